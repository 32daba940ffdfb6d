import { IAM, paginateListRoles } from '@aws-sdk/client-iam';
import { STS } from '@aws-sdk/client-sts';
import { expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';

const arn = (resource: string) => `arn:aws:iam::111122223333:${resource}`;
const OPS = arn('role/teams/Ops');

const sandbox = useSandbox({
  alias: 'example',
  principals: [{ arn: arn('user/intern'), createdAt: '2026-01-02T03:04:05.678Z' }],
  deletedPrincipals: [arn('role/gone')],
  clusters: [
    {
      name: 'prod',
      nodegroups: [{ name: 'general', nodeRole: arn('role/nodes') }],
      entries: [OPS, arn('role/gone'), 'arn:aws:iam::444455556666:role/audit'].map((principalArn) => ({
        principalArn,
      })),
    },
  ],
});

it('names the account', async () => {
  expect((await new STS().getCallerIdentity()).Account).toBe('111122223333');
  expect((await new IAM().listAccountAliases()).AccountAliases).toEqual(['example']);
  sandbox.reset({});
  expect((await new IAM().listAccountAliases()).AccountAliases).toEqual([]);
});

it("lists the roles that clusters name, except deleted ones and other accounts'", async () => {
  sandbox.options.pageSize = 1;
  const pages = [];
  for await (const { Roles } of paginateListRoles({ client: new IAM() }, {})) pages.push(Roles.map((role) => role.Arn));
  expect(pages).toEqual([[arn('role/nodes')], [OPS]]);
  expect((await new IAM().listRoles({ PathPrefix: '/teams/' })).Roles).toMatchObject([
    { Path: '/teams/', RoleName: 'Ops' },
  ]);
});

it('finds a principal by name in any letter case, without its path', async () => {
  const iam = new IAM();
  expect((await iam.getRole({ RoleName: 'ops' })).Role.Arn).toBe(OPS);
  await expect(iam.getRole({ RoleName: 'teams/Ops' })).rejects.toMatchObject({ name: 'ValidationError' });
  await expect(iam.getRole({ RoleName: 'gone' })).rejects.toMatchObject({ name: 'NoSuchEntityException' });
});

it('keeps creation times in whole seconds', async () => {
  const iam = new IAM();
  const { User } = await iam.getUser({ UserName: 'intern' });
  expect(User.CreateDate).toEqual(new Date('2026-01-02T03:04:05Z'));
  expect((await iam.listUsers()).Users).toEqual([User]);
});

it('makes a role that is created again younger than its entry', async () => {
  const role = async () => (await new IAM().getRole({ RoleName: 'Ops' })).Role;
  const { createdAt } = sandbox.account.cluster('prod').entries.get(OPS);
  const before = await role();
  sandbox.account.removePrincipal(OPS);
  sandbox.account.addPrincipal(OPS);
  const after = await role();
  expect([before.CreateDate < createdAt, after.CreateDate > createdAt]).toEqual([true, true]);
  expect(after.RoleId).not.toBe(before.RoleId);
});

it('creates a role under a name that is free, and deletes only one that has no policies', async () => {
  const iam = new IAM();
  const PolicyDocument = JSON.stringify({ Statement: [] });
  const create = (RoleName: string, AssumeRolePolicyDocument = PolicyDocument) =>
    iam.createRole({ RoleName, Path: '/a/', AssumeRolePolicyDocument });
  await expect(create('ops')).rejects.toMatchObject({ name: 'EntityAlreadyExistsException' });
  await expect(create('x'.repeat(65))).rejects.toMatchObject({ name: 'ValidationError' });
  await expect(create('new', '{')).rejects.toMatchObject({ name: 'MalformedPolicyDocumentException' });
  expect((await create('new')).Role.Arn).toBe(arn('role/a/new'));

  const policy = { RoleName: 'new', PolicyName: 'own' };
  await iam.putRolePolicy({ ...policy, PolicyDocument });
  await expect(iam.deleteRole({ RoleName: 'new' })).rejects.toMatchObject({ name: 'DeleteConflictException' });
  await iam.deleteRolePolicy(policy);
  await iam.deleteRole({ RoleName: 'new' });
  await expect(iam.deleteRole({ RoleName: 'new' })).rejects.toMatchObject({ name: 'NoSuchEntityException' });
});
