// Builds the target that declarations describe, and scans it. Every gain, loss and grade of a diff comes from here.
import { clusterAccess, NODE_GROUPS, signInKey } from '../access/paths.js';
import { fillTemplate } from '../access/templates.js';
import { compare } from '../compare/compare.js';
import { declaredBindings } from '../compare/declared-bindings.js';
import { diffRules } from '../compare/diff-rules.js';
import { mergeEntry } from '../compare/merge-entry.js';
import { standInFor } from '../compare/stand-in.js';
import { isFullAdmin } from '../model/access.js';
import { groupBy, sortedSet, uniqueBy } from '../model/collections.js';
import { type DeclaredBinding, EMPTY_STATE } from '../model/desired.js';
import { STANDARD } from '../model/entry.js';
import type { Finding } from '../model/finding.js';
import { matchesGlob } from '../model/glob.js';
import { indexIam } from '../model/iam.js';
import type { Inventory, LiveCluster, LiveEndpoint } from '../model/inventory.js';
import {
  AUTHENTICATED,
  type Binding,
  describeSubject,
  MASTERS,
  type Mapping,
  NODE_USERNAMES,
  type RbacSubject,
} from '../model/kubernetes.js';
import { generatedUsername } from '../model/principal.js';
import { isBy } from '../model/steps.js';
import type { TargetType } from '../model/target.js';
import { untilOf } from './facts.js';
import { type Declared, only } from './statements.js';

/** A variable that is still in a declaration equals only itself, so the target is named after it. */
const ACCOUNT = '${account}';
const TARGET = { name: '${cluster}', region: '${region}', readAt: '' };
const BLOCK = { origin: '', names: [TARGET.name], allow: [], ignore: [], settings: {} };
const PARTITION = 'aws';
const NOTHING_READ: Inventory = {
  schemaVersion: 1,
  account: ACCOUNT,
  partition: PARTITION,
  startedAt: '',
  scope: { iam: false, people: false },
  regions: [TARGET.region],
  unlisted: [],
  clusters: [],
  endpoints: [],
};

/** Takes the place of a pattern's `*`, and of a session's name. */
const ANY_NAME = 'name';
export const standIn = (text: string) => text.replace(/\*|\{\{\w+\}\}/g, ANY_NAME);

/** A principal that exists, for a subject that may be a pattern or a permission set. */
function principalOf(subject: string): string {
  return standIn(subject.startsWith('arn:') ? subject : `arn:${PARTITION}:iam::${ACCOUNT}:role/${subject}`);
}

/** The users and groups that an entry or a mapping signs in as. They may be templates. */
export function namesOf(declared: Declared): RbacSubject[] {
  if (declared.kind !== 'entry' && declared.kind !== 'mapping') return [];
  const principal = principalOf(declared.subject);
  const { username = declared.kind === 'entry' ? generatedUsername(principal) : undefined } = declared.item;
  const groups = declared.kind === 'entry' ? declared.item.kubernetesGroups : declared.item.groups;
  return [
    ...[...groups, AUTHENTICATED].map((name) => ({ kind: 'Group' as const, name })),
    ...(username ? [{ kind: 'User' as const, name: username }] : []),
  ].map(({ kind, name }) => ({ kind, name: fillTemplate(name, principal) }));
}

export const asBinding = (item: DeclaredBinding): Declared => ({
  kind: 'binding',
  subject: describeSubject(item.subject),
  item,
});

/** The engine knows what these give, with no binding. */
const BUILT_IN = [MASTERS, AUTHENTICATED, ...NODE_GROUPS, ...NODE_USERNAMES];

/** A binding to any role, for each name that was chosen, that no binding declares, and that may be bound all the same. */
export function withUnknownRoles(all: Declared[], mayBeBound: (subject: RbacSubject) => boolean): Declared[] {
  const declared = only('binding', all).map(({ subject }) => subject);
  const unknown = all.flatMap((one) =>
    namesOf(one)
      .filter(({ name }) => !BUILT_IN.includes(name) && name !== generatedUsername(principalOf(one.subject)))
      .map(({ kind, name }) => ({ kind, name: standIn(name) }))
      .filter((subject) => mayBeBound(subject) && !matchesGlob(describeSubject(subject), declared))
      .map((subject) => asBinding({ subject, roleRef: { kind: 'ClusterRole', name: '*' }, maxGrade: 'ungraded' })),
  );
  return [...all, ...unknown];
}

/** The namespace of the service accounts that a subject stands for. */
export function homeOf(subject: string): string | undefined {
  if (subject === 'group system:serviceaccounts') return '*';
  return /^(?:serviceaccount |user system:serviceaccount:|group system:serviceaccounts:)([^:/]+)/.exec(subject)?.[1];
}

function inForce<K extends 'entry' | 'mapping' | 'binding' | 'rule'>(kind: K, all: readonly Declared[], time: number) {
  return only(kind, all).filter(({ item }) => untilOf(item) > time);
}

/** With one item for each principal. */
function declaredAt(all: readonly Declared[], time: number) {
  const entries = [...groupBy(inForce('entry', all, time), ({ subject }) => subject)].flatMap(([subject, same]) => {
    const items = same.map(({ item }) => ({
      ...item,
      origin: '',
      tags: undefined,
      accessPolicies: item.accessPolicies.filter((policy) => untilOf(policy) > time),
    }));
    return mergeEntry(principalOf(subject), items, PARTITION) ?? [];
  });
  const byPrincipal = groupBy(inForce('mapping', all, time), ({ subject }) => subject);
  const mappings = [...byPrincipal].map(([subject, same]): Mapping => {
    const isAccount = same.some(({ item }) => item.account);
    const principal = isAccount ? subject.replace('account ', '') : principalOf(subject);
    return {
      list: isAccount ? 'mapAccounts' : principal.includes(':user/') ? 'mapUsers' : 'mapRoles',
      principal,
      username: same.find(({ item }) => item.username)?.item.username ?? '',
      groups: sortedSet(same.flatMap(({ item }) => item.groups)),
    };
  });
  const bindings = inForce('binding', all, time).map(({ item }) => ({ ...item, expires: undefined }));
  return { entries, mappings, bindings };
}

function clusterOf(all: readonly Declared[], time: number): LiveCluster {
  const { entries, mappings, bindings } = declaredAt(all, time);
  const { allowing } = declaredBindings([{ ...BLOCK, roleBindings: bindings }], (text) => text);
  const names = [
    ...all.flatMap(namesOf).map(({ kind, name }) => ({ kind, name: standIn(name) })),
    ...bindings.map(({ subject }) => subject),
  ];
  const distinct = uniqueBy(names, describeSubject);
  const bound = bindings.flatMap(({ subject: written, roleRef, namespaces = [undefined] }) =>
    (written.name.includes('*') ? distinct : [written]).flatMap((subject) =>
      namespaces.flatMap((namespace): Binding | [] => {
        const binding = { name: '', namespace, roleRef, subjects: [subject] };
        const declarations = allowing({ subject, binding });
        return declarations.length > 0 ? { ...binding, gives: standInFor(binding, declarations) } : [];
      }),
    ),
  );
  const modes = only('setting', all).flatMap(({ subject, item }) => (subject === 'authenticationMode' ? item : []));
  return {
    ...TARGET,
    type: 'cluster',
    settings: { authenticationMode: sortedSet(modes).join() === 'API' ? 'API' : 'API_AND_CONFIG_MAP' },
    entries: entries.map((entry) => ({
      username: entry.type === STANDARD ? generatedUsername(entry.principalArn) : '',
      ...entry,
      tags: {},
      accessEntryArn: '',
      createdAt: '',
    })),
    awsRoles: [],
    failedLookups: [],
    awsAuth: { mappings, faults: [] },
    rbac: { roles: [], bindings: bound },
  };
}

/** What a scan against `desired` would find at that time, on a cluster that is just as `live` declares it. */
export function scanOf(live: readonly Declared[], desired: readonly Declared[], time: number): Finding[] {
  // Only gains are asked for, and an empty target has none.
  if (live.length === 0) return [];
  const wanted = declaredAt(desired, time);
  // A scan passes over most bindings of service accounts, unless they were declared once.
  const lapsed = only('binding', live).map(({ item }) => ({ ...item, expires: new Date(0).toISOString() }));
  const cluster = {
    ...BLOCK,
    accessEntries: wanted.entries,
    awsAuth: wanted.mappings.map(({ list, principal, username, groups }) => ({
      [list === 'mapAccounts' ? 'account' : 'principalArn']: principal,
      username: username || undefined,
      groups,
    })),
    roleBindings: [...wanted.bindings, ...lapsed],
  };
  const { findings } = compare(
    { ...EMPTY_STATE, clusters: [cluster] },
    { ...NOTHING_READ, clusters: [clusterOf(live, time)] },
    new Date(0),
  );
  const members = [desired, live].flatMap((all) => [...only('mapping', all), ...only('entry', all)]);
  const written = new Map(members.map(({ subject }) => [signInKey(principalOf(subject)), subject]));
  const asWritten = (principal: string) => written.get(signInKey(principal)) ?? principal;
  return findings.map((finding) => ({
    ...finding,
    effects: finding.effects.map((effect) =>
      'group' in effect ? effect : { ...effect, principalArn: asWritten(effect.principalArn) },
    ),
  }));
}

/** The same, on an endpoint. */
export function scanOfRules(live: Declared[], desired: Declared[], time: number, groupNames = EMPTY_STATE.groupNames) {
  return diffRules(endpointOf(live, time), rulesOf(desired, time), groupNames).flatMap(({ findings }) => findings);
}

const rulesOf = (all: readonly Declared[], time: number) =>
  inForce('rule', all, time).map(({ item }) => ({ ...item, description: undefined }));

function endpointOf(all: readonly Declared[], time: number): LiveEndpoint {
  const rules = rulesOf(all, time).map((rule) => ({
    ...rule,
    destinationCidr: rule.targetNetworkCidr,
    status: 'active' as const,
  }));
  return { ...TARGET, type: 'vpn-endpoint', rules };
}

/** An account with one target that is just as declared, whose principals have the names that `who` would know them by. */
export function inventoryOf(type: TargetType, all: readonly Declared[], account: string, time: number): Inventory {
  if (type === 'vpn-endpoint') return { ...NOTHING_READ, account, endpoints: [endpointOf(all, time)] };
  const setRoles = `arn:${PARTITION}:iam::${account}:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_`;
  const named = all.map((one) => {
    const set = (one.kind === 'entry' || one.kind === 'mapping') && one.item.permissionSet;
    return set ? { ...one, subject: `${setRoles}${set}_0` } : one;
  });
  return { ...NOTHING_READ, account, clusters: [clusterOf(named, time)] };
}

/** Whether one of these entries or mappings is a cluster admin at that time. */
export function hasAdmin(all: readonly Declared[], time: number): boolean {
  const paths = clusterAccess(clusterOf(all, time), indexIam({ account: ACCOUNT }), PARTITION).paths();
  return paths.some((path) => isFullAdmin(path) && (isBy(path, 'entry') || isBy(path, 'mapping')));
}
