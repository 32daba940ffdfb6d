import { describe, expect, it } from 'vitest';
import { selfGrantsIn } from '../../shared/access/iam/self-grant.js';
import { ACCOUNT, liveEntry, policy, role, ssoRole, user } from '../support/builders.js';
import { allowing, denying } from '../support/iam.js';
import { opened } from '../who/support.js';
import { ASSOCIATE, CREATE, grantsIn, having, trusting, wayOf, worldOf } from './support.js';

const CALLS = `${CREATE} > ${ASSOCIATE}`;
const EKS = having(allowing('eks:*'));
const SET = ssoRole('Ops', 'a');
const iam = (resource) => `arn:aws:iam::${ACCOUNT}:${resource}`;
const entryFor = (arn, name = 'ClusterAdmin') => ({
  clusters: [opened([], [], { entries: [liveEntry(arn, { accessPolicies: [policy(name)] })] })],
});
const wayOfUser = (statement, { ana, users, ...world } = {}) =>
  grantsIn({ ...world, users: { ana: { ...having(statement), ...ana }, ...users } })['user/ana prod'];

describe('assuming a role that can self-grant', () => {
  it('passes through chains, with their conditions', () => {
    const roles = {
      ci: { ...EKS, trust: trusting({ AWS: role('jump') }) },
      jump: { trust: trusting({ AWS: user('ana') }, { Bool: { 'aws:MultiFactorAuthPresent': 'true' } }) },
    };
    expect(grantsIn({ roles, users: { ana: {}, ben: {} } })).toEqual({
      'role/ci prod': `policy own > ${CALLS}`,
      'role/jump prod': `assume role/ci > policy own > ${CALLS}`,
      'user/ana prod': `assume role/jump > assume role/ci > policy own > ${CALLS} ? MFA`,
    });
  });

  it('names another account that the role trusts', () => {
    const other = 'arn:aws:iam::444455556666:root';
    const found = selfGrantsIn(worldOf({ roles: { ci: { ...EKS, trust: trusting({ AWS: other }) } } }));
    expect(found.find(({ principal }) => principal === other)).toMatchObject({ outside: true });
  });

  it('is not having access: neither an admin nor one who can assume it is listed', () => {
    expect(grantsIn({ ...entryFor(role('admin')), roles: { admin: {}, ci: having(allowing('sts:*')) } })).toEqual({});
  });
});

describe('taking over a principal', () => {
  const TRUST = 'iam:UpdateAssumeRolePolicy';

  it("rewrites the trust of an admin's role, and of no lesser one", () => {
    const world = (name) => ({ ...entryFor(role('ops'), name), roles: { ops: {} } });
    expect(wayOf(allowing(TRUST), world('ClusterAdmin'))).toBe(`policy own > ${TRUST} on role/ops`);
    expect(wayOf(allowing(TRUST, iam('role/o*')), world('ClusterAdmin'))).toBeDefined();
    expect(wayOf(allowing(TRUST, iam('role/app-*')), world('ClusterAdmin'))).toBeUndefined();
    expect(wayOf(allowing(TRUST), world('View'))).toBeUndefined();
  });

  it('goes on as that role: to its own rights, to roles that it assumes, and to further take-overs', () => {
    const only = allowing(TRUST, role('a'));
    expect(wayOf(only, { roles: { a: EKS } })).toBe(`policy own > ${TRUST} on role/a > policy own > ${CALLS}`);
    const admin = { trust: trusting({ AWS: role('a') }) };
    expect(wayOf(only, { ...entryFor(role('admin')), roles: { a: {}, admin } })).toMatch(
      /role\/a > assume role\/admin$/,
    );
    expect(wayOf(only, { roles: { a: having(allowing(TRUST, role('b'))), b: EKS } })).toMatch(
      /role\/a > .* role\/b > /,
    );
  });

  it("cannot change Identity Center's roles or service-linked ones, but can one that only looks like them", () => {
    const of = (arn) => wayOf(allowing(TRUST), { roles: { [arn]: EKS } });
    expect(of(SET)).toBeUndefined();
    expect(of(role('aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS'))).toBeUndefined();
    expect(of(role('AWSReservedSSO_Ops_0123456789abcdef'))).toBeDefined();
    expect(of(role('x:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Ops_0123456789abcdef'))).toBeDefined();
  });

  it.each(['CreateAccessKey', 'CreateLoginProfile', 'UpdateLoginProfile'])("takes a user's place by %s", (name) => {
    const world = { ...entryFor(user('root')), users: { root: having(allowing(`iam:${name}`)) } };
    expect(wayOfUser(allowing(`iam:${name}`), world)).toBe(`policy own > iam:${name} on user/root`);
    expect(wayOfUser(allowing(`iam:${name}`, iam('user/${aws:username}')), world)).toBeUndefined();
    expect(grantsIn(world)).toEqual({});
  });

  it.each([
    ['lambda', 'lambda:CreateFunction'],
    ['ec2', 'ec2:RunInstances'],
    ['ecs-tasks', 'ecs:RunTask'],
    ['codebuild', 'codebuild:CreateProject'],
    ['cloudformation', 'cloudformation:CreateStack'],
  ])('passes a role to %s', (service, start) => {
    const world = (name) => ({ roles: { run: { ...EKS, trust: trusting({ Service: `${name}.amazonaws.com` }) } } });
    const elsewhere = allowing('iam:PassRole', '*', { StringEquals: { 'iam:PassedToService': 'glue.amazonaws.com' } });
    expect(wayOf(allowing(['iam:PassRole', start]), world(service))).toBe(
      `policy own > iam:PassRole on role/run > ${start} > policy own > ${CALLS}`,
    );
    expect(wayOf(allowing(['iam:PassRole', start]), world('glue'))).toBeUndefined();
    expect(wayOf(allowing('iam:PassRole'), world(service))).toBeUndefined();
    expect(wayOf([elsewhere, allowing(start)], world(service))).toBeUndefined();
  });

  it('names the function as its policy asks', () => {
    const roles = { run: { ...EKS, trust: trusting({ Service: 'lambda.amazonaws.com' }) } };
    const create = allowing('lambda:CreateFunction', 'arn:aws:lambda:us-west-2:*:function:team-*');
    expect(wayOf([allowing('iam:PassRole'), create], { roles })).toBeDefined();
  });
});

describe('editing policies', () => {
  const PUT = 'iam:PutRolePolicy';
  const ATTACH = 'iam:AttachRolePolicy';

  it.each([PUT, ATTACH])('widens itself by %s, or a role that it can become', (action) => {
    const app = (trusted) => ({ roles: { app: { trust: trusting({ AWS: role(trusted) }) } } });
    const onApp = allowing(action, role('app'));
    expect(wayOf(allowing(action, role('ci')))).toBe(`policy own > ${action} on itself > ${CALLS}`);
    expect(wayOf(onApp, app('ci'))).toBe(`policy own > ${action} on role/app > assume role/app > ${CALLS}`);
    expect(wayOf(onApp, app('other'))).toBeUndefined();
    expect(wayOf([onApp, allowing('iam:UpdateAssumeRolePolicy')], app('other'))).toMatch(/UpdateAssumeRolePolicy/);
  });

  it.each(['PutUserPolicy', 'AttachUserPolicy'])('widens a user by %s', (name) => {
    expect(wayOfUser(allowing(`iam:${name}`))).toBe(`policy own > iam:${name} on itself > ${CALLS}`);
    expect(wayOfUser(allowing(`iam:${name}`, user('ben')), { users: { ben: {} } })).toBeUndefined();
  });

  it.each(['PutGroupPolicy', 'AttachGroupPolicy'])("widens a user's own group by %s", (name) => {
    const groups = { devs: {} };
    expect(wayOfUser(allowing(`iam:${name}`), { groups, ana: { groups: ['devs'] } })).toBe(
      `policy own > iam:${name} on group/devs > ${CALLS}`,
    );
    expect(wayOfUser(allowing(`iam:${name}`), { groups })).toBeUndefined();
  });

  it('joins a group that has the rights', () => {
    const groups = { devs: having(allowing('s3:*')), ops: { policies: { ops: allowing('eks:*') } } };
    expect(wayOfUser(allowing('iam:AddUserToGroup'), { groups })).toBe(
      `policy own > iam:AddUserToGroup on group/ops > policy ops > ${CALLS}`,
    );
    expect(wayOfUser(allowing('iam:AddUserToGroup', iam('group/devs')), { groups })).toBeUndefined();
  });

  it('attaches only what iam:PolicyARN allows', () => {
    const world = {
      managed: { 'team-eks': allowing('eks:*'), logs: allowing('logs:*') },
      roles: { holder: { attached: ['team-eks', 'logs'] } },
    };
    const attach = (name) =>
      wayOf(allowing(ATTACH, '*', { ArnLike: { 'iam:PolicyARN': iam(`policy/${name}`) } }), world);
    expect(attach('team-*')).toBe(`policy own > ${ATTACH} on itself > policy team-eks > ${CALLS}`);
    expect(attach('logs')).toBeUndefined();
    expect(attach('unread')).toMatch(/\? policy unread, which was not read, allows it$/);
  });

  it("rewrites a customer's policy that it holds, even as a permission set, and never AWS's", () => {
    const version = having(allowing('iam:CreatePolicyVersion'));
    const managed = { base: allowing('s3:*') };
    const roles = { [SET]: { ...version, attached: ['base'] }, aws: { ...version, attached: ['ReadOnlyAccess'] } };
    expect(Object.values(grantsIn({ managed, roles }))).toEqual([
      `policy own > iam:CreatePolicyVersion on policy/base > ${CALLS}`,
    ]);
    expect(grantsIn({ roles: { [SET]: having(allowing([PUT, ATTACH])) } })).toEqual({});
  });

  it('goes back to a version that had the rights', () => {
    const withVersion = (action) => {
      const ci = { ...having(allowing('iam:SetDefaultPolicyVersion')), attached: ['base'] };
      const world = worldOf({ managed: { base: allowing('s3:*') }, roles: { ci } });
      const statements = [{ id: '1', effect: 'Allow', actions: { patterns: [action] }, conditions: [] }];
      world.policies.policies.find(({ name }) => name === 'base').otherVersions = [{ statements }];
      return selfGrantsIn(world).map(({ via }) => via[1]);
    };
    expect(withVersion('eks:*')).toEqual(['iam:SetDefaultPolicyVersion on policy/base']);
    expect(withVersion('sqs:*')).toEqual([]);
  });

  it.each(['iam:DeleteRolePermissionsBoundary', 'iam:PutRolePermissionsBoundary', 'iam:CreatePolicyVersion'])(
    'lifts its boundary by %s, if the boundary allows that',
    (action) => {
      const within = (allowed) => wayOf(allowing(['eks:*', action]), { ci: { boundary: allowing(allowed) } });
      expect(within(action)).toMatch(new RegExp(`^policy own > ${action} on .* > ${CALLS}$`));
      expect(within('s3:*')).toBeUndefined();
    },
  );

  it('stays within its boundary, its Denies and the SCPs', () => {
    expect(wayOf(allowing(PUT), { ci: { boundary: allowing(PUT) } })).toBeUndefined();
    expect(wayOf([allowing(PUT), denying(['eks:*', 'iam:CreateRole', 'iam:CreateUser'])])).toBeUndefined();
    expect(wayOf(allowing('*'), { organization: { scps: [[[allowing('*'), denying('eks:*')]]] } })).toBeUndefined();
  });

  it('takes one step after another: a policy, and then the boundary or a role to assume', () => {
    expect(wayOf(allowing(PUT), { ci: { boundary: allowing([PUT, 'iam:DeleteRolePermissionsBoundary']) } })).toBe(
      `policy own > ${PUT} on itself > iam:DeleteRolePermissionsBoundary on itself > ${CALLS}`,
    );
    const world = { ...entryFor(role('admin')), roles: { admin: {} }, ci: { boundary: allowing([PUT, 'sts:*']) } };
    expect(wayOf(allowing(PUT, role('ci')), world)).toBe(`policy own > ${PUT} on itself > assume role/admin`);
  });

  it.each([undefined, { Bool: { 'aws:MultiFactorAuthPresent': 'true' } }])(
    'finds the one role of hundreds whose boundary lets it in (condition: %j)',
    (condition) => {
      const bounded = Array.from({ length: 200 }, (_, n) => [`app-${n}`, { boundary: allowing('s3:*') }]);
      const roles = { ...Object.fromEntries(bounded), 'app-last': { boundary: allowing('eks:*') } };
      const way = wayOf(allowing([PUT, 'sts:AssumeRole'], role('app-*'), condition), { roles });
      expect(way).toContain(`${PUT} on role/app-last > assume role/app-last > ${CALLS}`);
    },
  );

  describe('among roles that an edit leaves alike', () => {
    const app = { attached: ['PowerUserAccess'], boundary: 'apps' };
    const apps = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`app-${n}`, app]));
    const editor = allowing(['iam:DeleteRolePermissionsBoundary', 'sts:AssumeRole'], role('app-*'));

    it('finds the one that has an entry to change', () => {
      const roles = Object.fromEntries(Object.keys(apps).map((name) => [name, { boundary: 'apps' }]));
      const world = { ...entryFor(role('app-7'), 'View'), roles, managed: { apps: allowing(ASSOCIATE) } };
      expect(wayOf(allowing([PUT, 'sts:AssumeRole'], role('app-*')), world)).toBe(
        `policy own > ${PUT} on role/app-7 > assume role/app-7 > ${ASSOCIATE}`,
      );
    });

    it('finds the one that an admin role trusts', () => {
      const clusters = entryFor(role('admin')).clusters;
      const organization = { scps: [[[allowing('*'), denying('eks:*'), denying('iam:*', role('admin'))]]] };
      const roles = { ...apps, admin: { trust: trusting({ AWS: role('app-7') }) } };
      const way = wayOf(editor, { clusters, organization, roles, managed: { apps: allowing('s3:*') } });
      expect(way).toContain('on role/app-7 > assume role/app-7 > assume role/admin');
    });
  });

  it('attaches to another role the one policy that it may, where an SCP refuses the mightiest', () => {
    const attach = allowing(ATTACH, role('app'), { ArnEquals: { 'iam:PolicyARN': iam('policy/eks') } });
    const ofAws = denying(ATTACH, '*', { ArnLike: { 'iam:PolicyARN': 'arn:aws:iam::aws:policy/*' } });
    const organization = { scps: [[[allowing('*'), denying(PUT), ofAws]]] };
    const world = { organization, managed: { eks: allowing('eks:*') }, roles: { app: {}, ops: { attached: ['eks'] } } };
    expect(wayOf([attach, allowing('sts:AssumeRole', role('app'))], world)).toContain(`${ATTACH} on role/app`);
  });

  it('makes a role of its own, unless that must have a boundary which stops it', () => {
    const make = (condition) => allowing(['iam:CreateRole', ATTACH], iam('role/app-*'), condition);
    const bounded = (name) => make({ StringEquals: { 'iam:PermissionsBoundary': iam(`policy/${name}`) } });
    const world = {
      managed: { narrow: allowing('s3:*'), wide: allowing('eks:*') },
      roles: { a: { boundary: 'narrow' }, b: { boundary: 'wide' } },
    };
    const way = `policy own > iam:CreateRole > ${ATTACH} on the new role > ${CALLS}`;
    expect(wayOf([make(), denying('eks:*')])).toBe(way);
    expect(wayOf(bounded('wide'), world)).toBe(way);
    expect(wayOf(bounded('narrow'), world)).toBeUndefined();
    expect(wayOf(allowing('iam:CreateRole'))).toBeUndefined();
  });
});
