// The people behind roles and VPN groups, as IAM Identity Center knows them. Only names and IDs are kept.

import { groupBy, uniqueBy } from './collections.js';
import { principalKey } from './iam.js';
import type { Directory, DirectoryGroup, DirectoryRole } from './inventory.js';
import { type Inventory, type ReadFailure, wasRead } from './inventory.js';
import { type DirectoryUser, type Person, permissionSetOf } from './principal.js';
import { ALL_GROUPS } from './rule.js';
import type { TargetRef } from './target.js';
import { byText } from './text.js';

export type People =
  /** By name. Someone who is reached in several ways is listed once for each. */
  | { status: 'known'; people: Person[]; strays?: number }
  /** The read failed. */
  | ({ status: 'unknown' } & ReadFailure)
  /** Identity Center does not decide who this is: an ordinary role, or another provider's group. */
  | { status: 'unnamed'; reason: string }
  /** This run did not ask about it. */
  | { status: 'not-read' };

const ABSENT_ROLE = 'Identity Center has no such permission set for that account.';
const ABSENT_GROUP = 'Identity Center has no group with this ID. It may belong to another identity provider.';

/** `holder` is a principal's ARN or a VPN group's ID. */
export function peopleOf({ people: directory }: Pick<Inventory, 'people'>, holder: string): People {
  if (!directory) return { status: 'not-read' };
  const isArn = holder.startsWith('arn:');
  if (holder === ALL_GROUPS) return { status: 'unnamed', reason: 'It admits everyone who can connect.' };
  if (wasRead(directory)) {
    const role = isArn && directory.roles.find(({ arn }) => principalKey(arn) === principalKey(holder));
    if (role) return peopleOfRole(role, directory);
    const group = groupOf(directory, holder);
    if (group) return peopleOfGroup(group);
  }
  // aws-auth names a role without its path.
  const mayBeKnown = !isArn || permissionSetOf(holder) || (!wasRead(directory) && /\/AWSReservedSSO_/.test(holder));
  if (!mayBeKnown) return { status: 'unnamed', reason: 'It is not a role of Identity Center.' };
  return wasRead(directory) ? { status: 'not-read' } : { status: 'unknown', ...directory.failure };
}

const groupOf = ({ groups }: Directory, id: string) => groups.find((group) => group.id === id);

export function groupNameOf({ people }: Pick<Inventory, 'people'>, id: string): string | undefined {
  const group = wasRead(people) ? groupOf(people, id) : undefined;
  return group && 'name' in group ? group.name : undefined;
}

function peopleOfGroup(group: DirectoryGroup): People {
  if ('failure' in group) return { status: 'unknown', ...group.failure };
  if ('absent' in group) return { status: 'unnamed', reason: ABSENT_GROUP };
  return { status: 'known', people: group.members.map((member) => ({ ...member, group: group.name })) };
}

function peopleOfRole(role: DirectoryRole, directory: Directory): People {
  if ('failure' in role) return { status: 'unknown', ...role.failure };
  if ('absent' in role) return { status: 'unnamed', reason: ABSENT_ROLE };
  const groups = role.groupIds.flatMap((id) => groupOf(directory, id) ?? []).map(peopleOfGroup);
  const failed = groups.find(({ status }) => status === 'unknown');
  if (failed) return failed;
  const people: Person[] = [...role.users, ...groups.flatMap((group) => ('people' in group ? group.people : []))];
  people.sort((a, b) => byText(a.name, b.name) || byText(a.group ?? '', b.group ?? ''));
  const strays = (role.strays ?? 0) + groups.filter(({ status }) => status === 'unnamed').length;
  return { status: 'known', people, ...(strays > 0 && { strays }) };
}

/** Everyone whom the read met, once for each role or group that has them. */
export function usersIn({ people }: Pick<Inventory, 'people'>): DirectoryUser[] {
  const { roles = [], groups = [] } = wasRead(people) ? people : {};
  return [
    ...roles.flatMap((role) => ('users' in role ? role.users : [])),
    ...groups.flatMap((group) => ('members' in group ? group.members : [])),
  ];
}

/** Each once, and without those who are disabled. */
export function userNames(people: readonly Person[]): string[] {
  return [...new Set(people.filter(({ disabled }) => !disabled).map(({ name }) => name))];
}

/** Why some or all of the directory could not be read. Empty if it was, or was not asked for. */
export function directoryFailures({ people }: Pick<Inventory, 'people'>): ReadFailure[] {
  const parts = wasRead(people) ? [...people.roles, ...people.groups] : people ? [people] : [];
  const failures = parts.flatMap((part) => ('failure' in part ? part.failure : []));
  return uniqueBy(failures, ({ reason }) => reason);
}

/** Stands for Identity Center among a report's targets, where it appears only if it could not be read. */
export const DIRECTORY: TargetRef = { type: 'directory', region: 'global', name: 'IAM Identity Center' };

/** `ana, ben (group Platform); cy (directly)` */
export function describePeople(people: readonly Person[]): string {
  const ways = [...groupBy(people, ({ group }) => group)].map(([group, reached]) => {
    const names = reached.map(({ name, disabled }) => (disabled ? `${name} [disabled]` : name));
    return `${names.join(', ')} (${group === undefined ? 'directly' : `group ${group}`})`;
  });
  return ways.join('; ');
}
