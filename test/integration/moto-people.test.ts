// moto plays Identity Center and STS, and the sandbox the clusters, IAM and the VPN.
import * as ids from '@aws-sdk/client-identitystore';
import * as sso from '@aws-sdk/client-sso-admin';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { beforeEach, expect, it } from 'vitest';
import { readAccess, whoHasAccess } from '../../shared/index.js';
import { ADMINS, DBA, directoryCalls, READER, SEED } from '../people/support.js';
import { VPN } from '../stack/account.js';
import { useSandbox } from '../support/sandbox.js';
import { ACCOUNT } from '../support/template.js';
import { useMoto } from './moto-server.js';

const sandbox = useSandbox({ ...SEED, directory: undefined });
const moto = useMoto();

beforeEach(() => {
  for (const service of ['SSO_ADMIN', 'IDENTITYSTORE', 'STS']) process.env[`AWS_ENDPOINT_URL_${service}`] = moto.url;
});

async function sessionOf(RoleArn: string) {
  const { Credentials: given } = await new STSClient().send(
    new AssumeRoleCommand({ RoleArn, RoleSessionName: 'test' }),
  );
  return { accessKeyId: given.AccessKeyId, secretAccessKey: given.SecretAccessKey, sessionToken: given.SessionToken };
}

/** Assigns the admins' set to a group of `members`, and to cy. Gives the group's ID. */
async function fillDirectory(members: string[], credentials?) {
  const [admin, store] = [new sso.SSOAdminClient({ credentials }), new ids.IdentitystoreClient({ credentials })];
  const [{ InstanceArn, IdentityStoreId }] = (await admin.send(new sso.ListInstancesCommand())).Instances;
  async function addUser(UserName: string) {
    const attributes = {
      DisplayName: 'PRIVATE',
      Name: { GivenName: 'PRIVATE', FamilyName: 'PRIVATE' },
      PhoneNumbers: [{ Value: 'PRIVATE' }],
      Addresses: [{ StreetAddress: 'PRIVATE' }],
    };
    return (await store.send(new ids.CreateUserCommand({ IdentityStoreId, UserName, ...attributes }))).UserId;
  }

  const { GroupId } = await store.send(new ids.CreateGroupCommand({ IdentityStoreId, DisplayName: 'Platform' }));
  for (const name of members) {
    const MemberId = { UserId: await addUser(name) };
    await store.send(new ids.CreateGroupMembershipCommand({ IdentityStoreId, GroupId, MemberId }));
  }
  const assigned = {
    Billing: [['USER', await addUser('fay')]],
    Cluster_Admins: [
      ['GROUP', GroupId],
      ['USER', await addUser('cy')],
    ],
  };
  for (const [Name, principals] of Object.entries(assigned)) {
    const { PermissionSet } = await admin.send(new sso.CreatePermissionSetCommand({ InstanceArn, Name }));
    const { PermissionSetArn } = PermissionSet;
    const target = { InstanceArn, PermissionSetArn, TargetId: ACCOUNT, TargetType: 'AWS_ACCOUNT' } as const;
    for (const [PrincipalType, PrincipalId] of principals) {
      await admin.send(new sso.CreateAccountAssignmentCommand({ ...target, PrincipalType, PrincipalId }));
    }
    // AWS does this with the first assignment, and moto does not.
    await admin.send(new sso.ProvisionPermissionSetCommand(target));
  }
  return GroupId;
}

it.each([
  { size: 2, roleArn: undefined },
  { size: 120, roleArn: undefined },
  { size: 2, roleArn: READER },
])('names a group of $size, through the role $roleArn', async ({ size, roleArn }) => {
  const members = Array.from({ length: size }, (_, n) => `user-${n}`).sort();
  const accessGroupId = await fillDirectory(members, roleArn && (await sessionOf(roleArn)));
  sandbox.account.putRule(VPN, { targetNetworkCidr: '10.2.0.0/16', accessGroupId });

  const inventory = await readAccess({ people: { roleArn } });
  const { access, complete, cannotSee } = whoHasAccess(inventory);
  const rowOf = (wanted: string) => access.find(({ principal }) => principal === wanted);

  expect(complete, cannotSee.join('\n')).toBe(true);
  expect(rowOf(ADMINS).people).toEqual(['cy', ...members]);
  expect(rowOf(accessGroupId).people).toEqual(members);
  expect(rowOf(DBA).peopleUnknown).toContain('no group with this ID');
  expect(JSON.stringify(inventory)).not.toMatch(/PRIVATE|fay/);
  expect(directoryCalls(sandbox)).toEqual([]);
});
