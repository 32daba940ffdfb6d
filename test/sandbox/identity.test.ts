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
