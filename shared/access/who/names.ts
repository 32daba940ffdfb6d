// What each name in a question stands for, so that a slip of the keyboard does not read as "no access".
import { distance } from 'fastest-levenshtein';
import { groupBy, sortedSet } from '../../model/collections.js';
import { isGlob, matchesGlob } from '../../model/glob.js';
import { type Inventory, type LiveCluster, listedIn, wasRead } from '../../model/inventory.js';
import { type Grantee, isKnownAs } from '../../model/known-as.js';
import { describeSubject, type RbacSubject } from '../../model/kubernetes.js';
import { usersIn } from '../../model/people.js';
import { parsePrincipalArn, permissionSetOf } from '../../model/principal.js';
import { shellCommand } from '../../model/shell.js';
import { byText } from '../../model/text.js';
import type { NameKind, WhoName } from '../../model/who.js';

const MOST_NEAR = 3;
const MOST_EDITS = 2;

/** What one read knows of a name. */
export type Sighting = Pick<WhoName, 'name' | 'is'> & { near: string[] };

interface Known {
  kind: NameKind;
  /** As someone would type it. */
  name: string;
  /** Set where it has other names too. */
  grantee?: Grantee;
}

export const bareName = (name: string) => name.replace(/^!/, '');

/** `outsiders` are the principals of other accounts that trust policies name. */
export function sightNames(inventory: Inventory, names: string[] = [], outsiders: string[] = []): Sighting[] {
  const known = names.length > 0 ? knownIn(inventory, outsiders) : [];
  return names.map((name) => {
    const bare = bareName(name);
    const matching = known.filter(({ name, grantee }) =>
      grantee ? isKnownAs(grantee, [bare]) : matchesGlob(name.toLowerCase(), bare.toLowerCase()),
    );
    const isNamesake = (one: Known) =>
      isAddressOf(one.name, bare) || (one.kind === 'user' && isAddressOf(bare, one.name));
    const near = known.filter((one) => matching.length === 0 || isNamesake(one)).map((one) => one.name);
    return { name, is: kindsOf(matching.map(({ kind }) => kind)), near: nearest(bare, near) };
  });
}

const isAddressOf = (address: string, name: string) => address.toLowerCase().startsWith(`${name.toLowerCase()}@`);

/** The IAM user `ana` and `ana@example.com` are likely one person, so a question about either must not hide the other. */
export function namesakesOf({ name, is, near }: Sighting, asked: Sighting[]): string[] {
  const isAsked = (other: string) =>
    asked.some((one) => matchesGlob(other.toLowerCase(), bareName(one.name).toLowerCase()));
  const isNamesake = (other: string) =>
    (is.includes('user') && isAddressOf(other, name)) ||
    (is.includes('person') && isAddressOf(name, other) && !isAsked(`user/${other}`));
  return near.filter((other) => isNamesake(other) && !isAsked(other));
}

export function describeNamesakes(names: WhoName[] = []): string[] {
  return names.flatMap(({ name, status, near }) => {
    if (status !== 'known' || !near?.[0]) return [];
    return isAddressOf(name, near[0])
      ? `The access of ${near[0]}, which may be their IAM user. Give both names or, if that is someone else, add ${shellCommand([`!user/${near[0]}`])}.`
      : `The access of ${near.join(' and ')}, since ${name} is an IAM user's name. Give both names, or user/${name} for that user alone.`;
  });
}

/** One for each name, from those of several reads. */
export function mergeSightings(sightings: Sighting[]): Sighting[] {
  return [...groupBy(sightings, ({ name }) => name)].map(([name, same]) => {
    const near = same.flatMap((one) => one.near);
    return { name, is: kindsOf(same.flatMap(({ is }) => is)), near: nearest(bareName(name), near) };
  });
}

const kindsOf = (kinds: NameKind[]) => [...new Set(kinds)].sort(byText);

/**
 * Whether Identity Center could lead this name to a row. People are often named as their IAM users are, and groups as
 * their permission sets, so only a role's name, or a name that says what it is, rules that out.
 */
export function mayBePerson({ name, is }: Pick<Sighting, 'name' | 'is'>): boolean {
  if (name === '*' || /^(!|arn:|role\/|user\/|(user|group|serviceaccount) )/i.test(name)) return false;
  return isGlob(name) || is.length === 0 || is.some((kind) => kind !== 'role');
}

/** Whether IAM's policies could lead this name to a row. Only a Kubernetes subject's, given with its kind, is ruled out. */
export function mayAssumeRoles({ name }: Pick<Sighting, 'name'>): boolean {
  return name !== '*' && !/^(!|(user|group|serviceaccount) )/i.test(name);
}

function knownIn(inventory: Inventory, outsiders: string[]): Known[] {
  const { clusters, endpoints, people, trustedAccounts = [] } = inventory;
  const principals = sortedSet([
    ...[inventory, ...trustedAccounts].flatMap(listedIn),
    ...outsiders,
    ...clusters.flatMap(principalsIn),
  ]);
  const subjects = new Map(clusters.flatMap(subjectsIn).map((subject) => [describeSubject(subject), subject]));
  const groups = wasRead(people) ? people.groups : [];
  const vpnGroups = endpoints.flatMap(({ rules }) => rules.flatMap(({ accessGroupId }) => accessGroupId ?? []));
  const groupNames = groups.flatMap((group) => ('name' in group ? group.name : []));
  const userNames = usersIn(inventory).map(({ name }) => name);
  const plain = (kind: NameKind, names: string[]) => sortedSet(names).map((name) => ({ kind, name }));
  return [
    ...principals.flatMap(knownAs),
    ...[...subjects].map(([name, subject]): Known => ({ kind: 'kubernetes-subject', name, grantee: { subject } })),
    ...plain('vpn-group', vpnGroups),
    ...plain('group', groupNames),
    ...plain('person', userNames),
  ];
}

/** Those that a cluster names, whether or not they get anything. */
function principalsIn({ entries, awsAuth }: LiveCluster): string[] {
  const mappings = wasRead(awsAuth) ? awsAuth.mappings : [];
  return [...entries.map(({ principalArn }) => principalArn), ...mappings.map(({ principal }) => principal)];
}

function subjectsIn({ entries, awsAuth, rbac }: LiveCluster): RbacSubject[] {
  const groups = [
    ...entries.flatMap(({ kubernetesGroups }) => kubernetesGroups),
    ...(wasRead(awsAuth) ? awsAuth.mappings.flatMap(({ groups }) => groups) : []),
  ];
  const bound = wasRead(rbac) ? rbac.bindings.flatMap(({ subjects }) => subjects) : [];
  return [...groups.map((name): RbacSubject => ({ kind: 'Group', name })), ...bound];
}

function knownAs(principalArn: string): Known[] {
  const parsed = parsePrincipalArn(principalArn);
  const set = permissionSetOf(principalArn);
  return parsed
    ? [{ kind: set ? 'permission-set' : parsed.kind, name: set ?? parsed.name, grantee: { principalArn } }]
    : [];
}

/** Those that are a slip or two away, and then those that go together as `ana` and `ana@example.com` do. */
function nearest(typed: string, names: string[]): string[] {
  const core = (name: string) => name.toLowerCase().replace(/^(arn:.*\/|(role|user)\/|\w+ )|\*/g, '');
  const wanted = core(typed);
  const editsTo = (name: string) => {
    const [whole, [local = '']] = [core(name), core(name).split('@')];
    const edits = Math.min(distance(wanted, whole), distance(wanted, local));
    if (edits <= Math.min(MOST_EDITS, wanted.length / 3)) return edits;
    const isHeld = (wanted.length > 2 && whole.includes(wanted)) || wanted.startsWith(`${whole}@`);
    return isHeld ? MOST_EDITS + 1 : Infinity;
  };
  return sortedSet(names)
    .map((name) => ({ name, edits: editsTo(name) }))
    .filter(({ edits }) => edits < Infinity)
    .sort((a, b) => a.edits - b.edits)
    .slice(0, MOST_NEAR)
    .map(({ name }) => name);
}

export function didYouMean({ near = [] }: WhoName): string {
  return near.length > 0 ? `Did you mean ${near.join(' or ')}?` : '';
}
