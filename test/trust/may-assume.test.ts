import { describe, expect, it } from 'vitest';
import { callersIn, unreadCaller } from '../../shared/access/iam/callers.js';
import { mayAssume, principalsNamedBy, roleIn } from '../../shared/access/iam/may-assume.js';
import { ACCOUNT, role, user } from '../support/builders.js';
import { allowing, denying, iamOf, trustPolicy } from '../support/iam.js';
import { allow, anyone, deny, wordsOf } from './support.js';

const OTHER = '444455556666';
const TARGET = role('ci/deploy');
const [ANA, JUMP, PARTNER] = [user('ana'), role('team/jump'), `arn:aws:iam::${OTHER}:role/partner`];
const ENGINEERS = role('aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Engineers_0123456789abcdef');
const LINKED = role('aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS');

const account = (condition?) => allow({ AWS: `arn:aws:iam::${ACCOUNT}:root` }, condition);
const named = (arn: string) => allow({ AWS: arn });
const arnLike = (pattern: string) => ({ ArnLike: { 'aws:PrincipalArn': pattern } });
const ASSUME = allowing('sts:AssumeRole', TARGET);
const [ALL, S3] = [allowing('*'), allowing('s3:*')];
const holding = (...statements) => ({ policies: { own: statements } });
const MAY = holding(ASSUME);
const MFA = { Bool: { 'aws:MultiFactorAuthPresent': true } };

function verdictOf(trust, arn: string, holder = {}, { tags, ...rest } = {}) {
  const own = { [arn.includes(':user/') ? 'users' : 'roles']: { [arn]: holder } };
  const target = { [TARGET]: { trust, tags } };
  const isHere = arn.includes(ACCOUNT);
  const home = iamOf({ ...rest, ...(isHere && own), roles: { ...(isHere && own.roles), ...target } });
  const callers = callersIn(isHere ? home : iamOf({ account: OTHER, ...own }));
  return mayAssume(
    callers.find((caller) => caller.arn === arn),
    roleIn(home, TARGET),
  );
}
const ask = (...question) => wordsOf(verdictOf(...question));

it.each([
  ['the account, and an Allow', [account(), ANA, MAY], 'yes'],
  ['the account alone', [account(), ANA], 'no'],
  ['this user', [named(ANA), ANA], 'yes'],
  ['this user, who is denied', [named(ANA), ANA, holding(denying('sts:*'))], 'no'],
  ['this role, whose boundary is silent', [named(JUMP), JUMP, { boundary: S3 }], 'no'],
  ['the account, and only the boundary allows', [account(), JUMP, { boundary: ASSUME }], 'no'],
  ['* with its ARN', [anyone(arnLike(JUMP)), JUMP], 'yes'],
  ['the account with its ARN', [account(arnLike(JUMP)), JUMP], 'no'],
  ["another account's role alone", [named(PARTNER), PARTNER], 'no'],
  ['another account, and an Allow', [named(OTHER), PARTNER, MAY], 'yes'],
  ['a service', [allow({ Service: 'lambda.amazonaws.com' }), ANA, MAY], 'no'],
  ['the account, below a silent level of SCPs', [account(), ANA, MAY, { organization: { scps: [[ALL], [S3]] } }], 'no'],
  ['the account, and NotAction', [account(), ANA, { attached: ['PowerUserAccess'] }], 'yes'],
  ['the account, and an action in other letters', [account(), ANA, holding(allowing('STS:assumerole'))], 'yes'],
  ['the account, and an ARN with no path', [account(), ANA, holding(allowing('sts:*', role('deploy')))], 'no'],
  ['the account with MFA', [account(MFA), ANA, MAY], 'if MFA'],
  [
    'the account, and a Deny outside a range',
    [account(), ANA, holding(ASSUME, denying('*', '*', { NotIpAddress: { 'aws:SourceIp': '203.0.113.0/24' } }))],
    'if aws:SourceIp is in 203.0.113.0/24',
  ],
  [
    'ForAllValues on an absent key',
    [account({ 'ForAllValues:StringEquals': { 'aws:username': 'x' } }), JUMP, MAY],
    'yes',
  ],
  ['a wildcard under StringEquals', [account({ StringEquals: { 'aws:PrincipalArn': role('*') } }), JUMP, MAY], 'no'],

  ['this user, whose boundary is silent', [named(ANA), ANA, { boundary: S3 }], /^if its boundary does not apply/],
  ['this user, whose boundary allows', [named(ANA), ANA, { boundary: ALL }], 'yes'],
  ['* with its ARN, and a silent boundary', [anyone(arnLike(JUMP)), JUMP, { boundary: S3 }], 'yes'],
  ['* with its ARN, and a boundary that denies', [anyone(arnLike(JUMP)), JUMP, { boundary: denying('*') }], 'no'],
  ['*, from another account with no Allow', [anyone(), PARTNER], 'no'],
  ['another account, whose boundary is silent', [named(PARTNER), PARTNER, { ...MAY, boundary: S3 }], 'no'],
  ['this account, from another', [account(), PARTNER, MAY], 'no'],
  ['this user, and denies the account', [[named(ANA), deny(named(ACCOUNT))], ANA], 'no'],
  ['the account, and denies someone else', [[account(), deny(named(JUMP))], ANA, MAY], 'yes'],
  ['this user for tags only', [allow({ AWS: ANA }, undefined, 'sts:TagSession'), ANA, MAY], 'no'],
  ['the account, and its group allows', [account(), ANA, { groups: ['ops'] }, { groups: { ops: MAY } }], 'yes'],
  ['this user with MFA, and the account without', [[allow({ AWS: ANA }, MFA), account()], ANA, MAY], 'yes'],
  ['a pattern that lacks its path', [account(arnLike(role('jump'))), JUMP, MAY], 'no'],
  ['an external ID', [account({ StringEquals: { 'sts:ExternalId': 'k3y' } }), ANA, MAY], /the one in the policy$/],
  ['what cannot be read', ['{', ANA], 'if its trust policy, which could not be read, allows it'],
])('a role that trusts %s', (_, question, expected) => {
  expect(ask(...question)).toEqual(typeof expected === 'string' ? expected : expect.stringMatching(expected));
});

describe('the organization', () => {
  const outsiders = { StringNotEquals: { 'aws:PrincipalAccount': ACCOUNT } };
  const rcps = [{ ...denying('sts:*', '*', outsiders), Principal: '*' }];

  it.each([
    ['binds a caller whom the trust names', ANA, { scps: [[S3]] }, 'no'],
    ['needs one Allow on each level', ANA, { scps: [[S3, ALL], [ALL]] }, 'yes'],
    ['spares the management account', ANA, { scps: [[S3]], isManagement: true }, 'yes'],
    ['spares a service-linked role', LINKED, { scps: [[S3]] }, 'yes'],
    ['gives a plain yes where SCPs were not read', ANA, {}, 'yes'],
    ['gives a plain yes where an SCP cannot be read', ANA, { scps: [['{']] }, 'yes'],
    ['keeps outsiders out with an RCP', PARTNER, { rcps }, 'no'],
    ['lets in whom the RCP misses', ANA, { rcps }, 'yes'],
    ["has no RCPs over the management account's roles", PARTNER, { rcps, isManagement: true }, 'yes'],
  ])('%s', (_, arn, organization, expected) => expect(ask(named(arn), arn, MAY, { organization })).toBe(expected));

  it('is known by its ID once that is read', () => {
    const trust = anyone({ StringEquals: { 'aws:PrincipalOrgID': 'o-1' } });
    const answers = [{ id: 'o-1' }, { id: 'o-2' }, undefined].map((organization) =>
      ask(trust, ANA, {}, { organization }),
    );
    expect(answers).toEqual(['yes', 'no', 'if aws:PrincipalOrgID is o-1']);
  });
});

describe('tags', () => {
  const byTeam = account({ StringEquals: { 'aws:PrincipalTag/Team': 'ops' } });

  it("are the caller's own, unless a session's may replace them", () => {
    const tagging = allow({ AWS: ACCOUNT }, undefined, 'sts:*');
    expect(ask(byTeam, JUMP, { ...MAY, tags: { team: 'ops' } })).toBe('yes');
    expect(ask(byTeam, JUMP, { ...MAY, tags: { team: 'web' } })).toBe('no');
    expect(ask(byTeam, JUMP, { ...MAY, tags: { team: 'web' }, trust: tagging })).toBe(
      'if aws:PrincipalTag/Team is ops',
    );
  });

  it("are matched with the role's", () => {
    const sameTeam = { StringEquals: { 'aws:ResourceTag/team': '${aws:PrincipalTag/team}' } };
    const holder = { ...holding(allowing('sts:AssumeRole', '*', sameTeam)), tags: { team: 'ops' } };
    const answers = [{ team: 'ops' }, { team: 'web' }, undefined].map((tags) => ask(account(), ANA, holder, { tags }));
    expect(answers).toEqual(['yes', 'no', 'no']);
  });
});

describe("a permission set's role", () => {
  const session = (name: string) =>
    named(`arn:aws:sts::${ACCOUNT}:assumed-role/${ENGINEERS.split('/').at(-1)}/${name}`);
  const like = (name: string) => account(arnLike(role(`aws-reserved/sso.amazonaws.com*/AWSReservedSSO_${name}_*`)));

  it('is trusted in the sessions that the policy names', () => {
    const verdict = verdictOf([session('ann'), session('bob'), deny(session('bob'))], ENGINEERS, { boundary: S3 });
    expect([wordsOf(verdict), verdict.sessions]).toEqual(['yes', ['ann']]);
    expect(ask(session('ann'), JUMP, MAY)).toBe('no');
  });

  it('is trusted in every session where another statement names the role', () => {
    expect(verdictOf([session('ann'), named(ENGINEERS)], ENGINEERS)).not.toHaveProperty('sessions');
    expect(ask([named(ENGINEERS), deny(session('bob'))], ENGINEERS)).toBe('if its session is not named bob');
  });

  it.each([
    ['its pattern', like('Engineers'), 'yes'],
    ['its pattern, which it also denies', [like('Engineers'), deny(like('Engineers'))], 'no'],
    ['its pattern, and denies another', [like('Engineers'), deny(like('Sales'))], 'yes'],
    ['another pattern', like('Sales'), 'no'],
  ])('gets one answer, read or not, from a role that trusts %s', (_, trust, expected) => {
    const unread = mayAssume(unreadCaller(ENGINEERS), { arn: TARGET, trust: trustPolicy(trust) });
    expect([ask(trust, ENGINEERS, MAY), wordsOf(unread)]).toEqual([expected, expected]);
  });
});

it('lists the roles and users that a trust policy names', () => {
  expect(principalsNamedBy(trustPolicy([named(OTHER), named(JUMP), deny(anyone())]))).toEqual([`${ACCOUNT}/role/jump`]);
});
