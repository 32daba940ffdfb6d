import pMap from 'p-map';
import type { Reading } from '../inventory/reading.js';
import { sortedSet } from '../model/collections.js';
import { UserError } from '../model/errors.js';
import type { Inventory, SectionRead } from '../model/inventory.js';
import type { Directory, DirectoryGroup, DirectoryRole } from '../model/people.js';
import { parsePrincipalArn, permissionSetOf } from '../model/principal.js';
import { byText } from '../model/text.js';
import { assignmentReader } from './assignments.js';
import type { Holders } from './holders.js';
import { AT_ONCE, readGroup, readUsers } from './identity-store.js';
import { explained, findInstance, type Instance, NAME_THE_REGION } from './instance.js';

const ABSENT = { absent: true } as const;

/** Roles and groups fail one by one: a member account is refused every permission set, but can name its VPN groups. */
export async function readDirectory(
  reading: Reading,
  inventory: Inventory,
  { roleArns, groupIds }: Holders,
): Promise<SectionRead<Omit<Directory, 'readAt'>>> {
  const instance = await findInstance(reading, inventory, roleArns);
  if ('failure' in instance) return instance;
  const inStore = explained(reading, 'permission');

  const roles = await readRoles(reading, instance, inventory.account, roleArns);
  const groups = await pMap(
    sortedSet([...groupIds, ...roles.flatMap((role) => ('groupIds' in role ? role.groupIds : []))]),
    async (id) => ({ id, ...((await readGroup(instance, id).catch(inStore)) ?? ABSENT) }),
    AT_ONCE,
  );
  const userIds = [...roles, ...groups].flatMap((holder) => ('userIds' in holder ? holder.userIds : []));
  const users = await readUsers(instance, sortedSet(userIds)).catch(inStore);
  if ('failure' in users) return users;

  const named = (ids: string[]) => ids.flatMap((id) => users.get(id) ?? []).sort((a, b) => byText(a.name, b.name));
  return {
    roles: roles.map((role): DirectoryRole => {
      if (!('userIds' in role)) return role;
      const strays = role.userIds.filter((id) => !users.has(id)).length;
      return { arn: role.arn, users: named(role.userIds), groupIds: role.groupIds, ...(strays > 0 && { strays }) };
    }),
    groups: groups.map(
      (group): DirectoryGroup =>
        'userIds' in group ? { id: group.id, name: group.name, members: named(group.userIds) } : group,
    ),
  };
}

function readRoles(reading: Reading, instance: Instance, homeAccount: string, roleArns: string[]) {
  const assignmentsOf = assignmentReader(instance);
  async function read(arn: string) {
    const [account = '', name = ''] = [parsePrincipalArn(arn)?.account, permissionSetOf(arn)];
    const assigned = await assignmentsOf(account, name);
    // Another account may be in another organization. This one's role would not exist without its set.
    if (assigned || account !== homeAccount) return assigned ?? ABSENT;
    throw new UserError(
      `The instance of IAM Identity Center in ${instance.region} has no permission set ${name} for this account, so it may be the wrong instance. ${NAME_THE_REGION}`,
    );
  }
  const refused = explained(reading, 'administrator', 'permission');
  return pMap(roleArns, async (arn) => ({ arn, ...(await read(arn).catch(refused)) }), AT_ONCE);
}
