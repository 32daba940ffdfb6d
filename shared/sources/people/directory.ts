import {
  DescribePermissionSetCommand,
  paginateListAccountAssignments,
  paginateListPermissionSetsProvisionedToAccount,
} from '@aws-sdk/client-sso-admin';
import { sortedSet } from '../../model/collections.js';
import { errorCode, UserError } from '../../model/errors.js';
import type { Directory, DirectoryGroup, DirectoryRole, Inventory, SectionRead } from '../../model/inventory.js';
import { accountOf, permissionSetOf } from '../../model/principal.js';
import { byText } from '../../model/text.js';
import type { Reading } from '../reading.js';
import { allPages, required } from '../replies.js';
import { type Failures, failuresOf, undefinedIfAbsent } from './failures.js';
import type { Holders } from './holders.js';
import { readGroup, readUsers } from './identity-store.js';
import { findInstance, type Instance, NAME_THE_REGION } from './instance.js';

const ABSENT = { absent: true } as const;

/** Roles and groups fail one by one: a member account is refused every permission set, but can name its VPN groups. */
export async function readDirectory(
  reading: Reading,
  inventory: Inventory,
  { roleArns, groupIds }: Holders,
): Promise<SectionRead<Omit<Directory, 'readAt'>>> {
  const failures = failuresOf(reading);
  const instance = await findInstance(reading, inventory, roleArns, failures);
  if ('failure' in instance) return instance;

  const roles = await readRoles(instance, inventory.account, roleArns, failures);
  const groupsRead = await failures.readEach(
    sortedSet([...groupIds, ...roles.flatMap((role) => ('groupIds' in role ? role.groupIds : []))]),
    async (id) => (await readGroup(instance, id)) ?? ABSENT,
    'permission',
  );
  const groups = groupsRead.map(([id, group]) => ({ id, ...group }));
  const userIds = [...roles, ...groups].flatMap((holder) => ('userIds' in holder ? holder.userIds : []));
  const users = await readUsers(instance, sortedSet(userIds)).catch(failures.explained('permission'));
  if ('failure' in users) return users;

  const named = (ids: string[]) => ids.flatMap((id) => users.get(id) ?? []).sort((a, b) => byText(a.name, b.name));
  const { InstanceArn: arn, IdentityStoreId: storeId, region } = instance;
  return {
    instance: { arn, storeId, region, userIds: Object.fromEntries([...users].map(([id, { name }]) => [name, id])) },
    roles: roles.map((role): DirectoryRole => {
      if (!('userIds' in role)) return role;
      const strays = role.userIds.filter((id) => !users.has(id)).length;
      const { userIds, ...rest } = role;
      return { ...rest, users: named(userIds), ...(strays > 0 && { strays }) };
    }),
    groups: groups.map((group): DirectoryGroup => {
      if (!('userIds' in group)) return group;
      const { userIds, ...rest } = group;
      return { ...rest, members: named(userIds) };
    }),
  };
}

async function readRoles(instance: Instance, homeAccount: string, roleArns: string[], { readEach }: Failures) {
  const assignmentsOf = assignmentReader(instance);
  const wrongInstance = (lacks: string) =>
    new UserError(
      `The instance of IAM Identity Center in ${instance.region} ${lacks}, so it may be the wrong instance. ${NAME_THE_REGION}`,
    );

  async function read(arn: string) {
    const [account, name = ''] = [accountOf(arn), permissionSetOf(arn)];
    const assigned = await assignmentsOf(account, name).catch((error) => {
      const isAccountInstance = instance.isOwn && errorCode(error) === 'ValidationException' && !error.Reason;
      throw isAccountInstance ? wrongInstance("is this account's own and serves no permission sets") : error;
    });
    // Another account may be in another organization. This one's role would not exist without its set.
    if (assigned || account !== homeAccount) return assigned ?? ABSENT;
    throw wrongInstance(`has no permission set ${name} for this account`);
  }

  // A refusal of the first role stands for all, so it must not be one that only another account would get.
  const ownFirst = new Set([...roleArns.filter((arn) => accountOf(arn) === homeAccount), ...roleArns]);
  const roles = await readEach([...ownFirst], read, instance.isOwn ? 'permission' : 'administrator');
  return roles.map(([arn, role]) => ({ arn, ...role }));
}

// Who is assigned the permission set behind each role.

interface Assigned {
  setArn: string;
  userIds: string[];
  groupIds: string[];
}

/** Gives a reader of one set's assignments to one account. Its answer is undefined if the account has no such set. */
function assignmentReader({ admin, InstanceArn, abortSignal, once }: Instance) {
  const paging = { client: admin, pageSize: 100 };

  function listSets(AccountId: string): Promise<string[]> {
    const pages = paginateListPermissionSetsProvisionedToAccount(paging, { InstanceArn, AccountId }, { abortSignal });
    // AWS leaves the field out when there are none.
    return allPages(pages, (page) => page.PermissionSets ?? []);
  }

  function nameOf(PermissionSetArn: string): Promise<string | undefined> {
    return admin
      .send(new DescribePermissionSetCommand({ InstanceArn, PermissionSetArn }), { abortSignal })
      .then((reply) => required(required(reply, 'PermissionSet'), 'Name'), undefinedIfAbsent());
  }

  /** There is no look-up by name, so sets are described, each once, until it turns up. */
  async function findSet(account: string, name: string): Promise<string | undefined> {
    for (const arn of await once(`sets of ${account}`, () => listSets(account))) {
      if ((await once(arn, () => nameOf(arn))) === name) return arn;
    }
    return undefined;
  }

  return async (AccountId: string, name: string): Promise<Assigned | undefined> => {
    const PermissionSetArn = await findSet(AccountId, name);
    if (!PermissionSetArn) return undefined;
    const pages = paginateListAccountAssignments(paging, { InstanceArn, AccountId, PermissionSetArn }, { abortSignal });
    const all = await once(`${PermissionSetArn} in ${AccountId}`, () =>
      allPages(pages, (page) => required(page, 'AccountAssignments')),
    );
    const idsOf = (type: string) =>
      sortedSet(all.flatMap((one) => (required(one, 'PrincipalType') === type ? required(one, 'PrincipalId') : [])));
    return { setArn: PermissionSetArn, userIds: idsOf('USER'), groupIds: idsOf('GROUP') };
  };
}
