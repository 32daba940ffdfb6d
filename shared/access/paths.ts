// Who can get into a cluster, and how. Effects, severities, guards, the history and `who` all ask this.

import type {
  AccessPath,
  BoundSubject,
  ClusterAccess,
  Condition,
  Power,
  Rights,
  Route,
  Step,
} from '../model/access.js';
import { groupBy, once, remember } from '../model/collections.js';
import { type Entry, STANDARD } from '../model/entry.js';
import { deathOf, type Iam, indexIam } from '../model/iam.js';
import { type Inventory, type LiveCluster, wasRead } from '../model/inventory.js';
import {
  AUTHENTICATED,
  describeSubject,
  type IdentityProvider,
  MASTERS,
  type Mapping,
  type RbacSubject,
} from '../model/kubernetes.js';
import { accountOf, generatedUsername, isGeneratedUsername, parsePrincipalArn } from '../model/principal.js';
import { ENTRY, isByIam, MAPPING, stepOf } from '../model/steps.js';
import { isDefaultBinding } from './default-bindings.js';
import { doubtAboutEntry, doubtAboutMapping, doubtAboutTrust } from './doubts.js';
import { graderOf } from './grader.js';
import { indexRbac } from './rbac.js';
import { powersWhere } from './select.js';
import { fillTemplate, isTemplate, namesMatching } from './templates.js';

/** All that bears on who gets in. A section that was not read adds no path, so callers must say what is missing. */
export type ClusterDoors = Pick<
  LiveCluster,
  'settings' | 'entries' | 'readAt' | 'awsAuth' | 'rbac' | 'identityProviders'
>;

/** Who a caller is to Kubernetes. */
interface Identity {
  principal: string;
  door: Step[];
  username: string;
  groups: string[];
  /** What its entry's access policies give. */
  policies?: Power[];
}

const BY_ENTRY = [ENTRY];

const NODE_TYPES = ['EC2', 'EC2_LINUX', 'EC2_WINDOWS', 'FARGATE_LINUX', 'HYBRID_LINUX', 'HYPERPOD_LINUX'];
export const NODE_GROUPS = ['system:nodes', 'system:bootstrappers', 'system:node-proxier', 'eks:kube-proxy-windows'];

/** Callers who have these names without any IAM principal, so that their bindings always get a row of their own. */
const WITHOUT_IAM = /^system:(authenticated$|unauthenticated$|anonymous$|serviceaccounts?(:|$))/;

/** The authenticator rebuilds a role's ARN from its session, which has no path. A user's keeps its path. */
export const withoutRolePath = (arn: string) => arn.replace(/:role\/.*\//, ':role/');

/** What the authenticator compares. */
export const signInKey = (arn: string) => withoutRolePath(arn.toLowerCase());

/** For a path through aws-auth: the `signInKey` of what its item names. */
export function mappingKey(path: Pick<Route, 'principal' | 'steps'>): string {
  return stepOf(path, 'account')?.id ?? signInKey(path.principal);
}

export function honoursAwsAuth({ settings }: Pick<LiveCluster, 'settings'>): boolean {
  return settings.authenticationMode === 'CONFIG_MAP' || settings.authenticationMode === 'API_AND_CONFIG_MAP';
}

const tables = new WeakMap<ClusterDoors, WeakMap<Iam, ClusterAccess>>();

/** Built once for each read of a cluster, whoever asks. */
export function clusterAccess(cluster: ClusterDoors, iam: Iam, partition: string): ClusterAccess {
  const built = remember(tables, cluster, () => new WeakMap<Iam, ClusterAccess>());
  return remember(built, iam, () => build(cluster, iam, partition));
}

function build(cluster: ClusterDoors, iam: Iam, partition: string): ClusterAccess {
  const rbac = wasRead(cluster.rbac) ? indexRbac(cluster.rbac) : undefined;
  const awsAuth = honoursAwsAuth(cluster) && wasRead(cluster.awsAuth) ? cluster.awsAuth : undefined;
  const inForce = awsAuth?.mappings.filter(({ dead }) => !dead) ?? [];
  const mappings = new Map(inForce.map((mapping) => [signInKey(mapping.principal), mapping]));
  const outranked = inForce.filter((mapping) => mappings.get(signInKey(mapping.principal)) !== mapping);
  const twinned = new Set(outranked.map(({ principal }) => signInKey(principal)));
  const entries = once(() => new Map(cluster.entries.map((entry) => [signInKey(entry.principalArn), entry])));
  const providers = wasRead(cluster.identityProviders) ? cluster.identityProviders.providers : [];
  const sorted = {
    users: [...(rbac?.users.keys() ?? [])].sort(),
    groups: [...(rbac?.groups.keys() ?? []), MASTERS].sort(),
  };
  const placement = honoursAwsAuth(cluster) ? (awsAuth?.absent ? 'absent' : 'present') : undefined;
  const grader = graderOf(rbac, placement);
  const rightsOf = grader.ofBinding;
  const shared = new Map<BoundSubject[], Power[]>();
  const sharedBeyondDefault = new Map<BoundSubject[], Power[]>();

  /** Most usernames are the ones that EKS generates, which most clusters never bind. */
  const bindsSessions = sorted.users.some((name) => name.startsWith('arn:'));
  const mayBeBound = (username: string) => bindsSessions || !username.startsWith('arn:');

  function isJoined({ kind, name }: RbacSubject): boolean {
    if (kind === 'User') return inForce.some(({ username }) => username === name);
    const takesIt = ({ principal, groups }: Mapping) =>
      groups.some((group) => namesMatching(fillTemplate(group, principal), [name]).length > 0);
    return inForce.some(takesIt) || providers.some((provider) => canClaim(provider, { kind: 'Group', name }));
  }

  const isDefault = (bound: BoundSubject, rights?: Rights) => isDefaultBinding(bound, rights, isJoined);

  function powerOf({ subject, binding }: BoundSubject): Power | [] {
    const rights = rightsOf(binding);
    if (!rights) return [];
    const steps: Step[] = [
      { kind: 'subject', subject },
      { kind: 'binding', binding },
    ];
    return { ...rights, ...(binding.namespace !== undefined && { namespaces: [binding.namespace] }), steps };
  }

  /** A built-in group's default bindings are what its own grade stands for. */
  function powersOf(bound: BoundSubject[], isBuiltIn: boolean): Power[] {
    if (!isBuiltIn) return remember(shared, bound, () => bound.flatMap(powerOf));
    const isAdded = (one: BoundSubject) => !isDefaultBinding(one, rightsOf(one.binding));
    return remember(sharedBeyondDefault, bound, () => bound.filter(isAdded).flatMap(powerOf));
  }

  /** `reached` collects the bindings of each name that the caller has, fixed or chosen. */
  function ofIdentity(
    { principal, door, username, groups, policies }: Identity,
    reached?: Set<BoundSubject[]>,
  ): Route[] {
    const isNode = groups.includes('system:nodes');
    const found: Route[] = [];
    const add = (powers: Power[] = [], conditions?: Condition[]) => {
      if (powers.length > 0) found.push({ principal, steps: door, powers, ...(conditions && { conditions }) });
    };
    const follow = (kind: 'users' | 'groups', written: string) => {
      const template = fillTemplate(written, principal);
      for (const name of isTemplate(template) ? new Set(namesMatching(template, sorted[kind])) : [template]) {
        const conditions = name === template ? undefined : [{ kind: 'session-name' as const, template, name }];
        if (kind === 'groups' && name === MASTERS) add([ofGroup('cluster-admin', MASTERS)], conditions);
        const bound = rbac?.[kind].get(name);
        if (!bound) continue;
        reached?.add(bound);
        const isBuiltIn = kind === 'groups' && (name === MASTERS || (isNode && NODE_GROUPS.includes(name)));
        add(powersOf(bound, isBuiltIn), conditions);
      }
    };
    add(policies);
    for (const group of new Set([...groups, AUTHENTICATED])) follow('groups', group);
    if (rbac && mayBeBound(username)) follow('users', username);
    if (isNode && door[0] === MAPPING) add([ofGroup('node', 'system:nodes')]);
    if (rbac) return grader.together(found);

    const unknown = groups.filter((group) => group !== MASTERS && !(isNode && NODE_GROUPS.includes(group)));
    add(unknown.map((group) => ofGroup('ungraded', group)));
    if (username !== '' && !isNode && !isGeneratedUsername(principal, username)) {
      add([{ grade: 'ungraded', steps: [{ kind: 'username', name: username }] }]);
    }
    return found;
  }

  function ofEntry(entry: Entry, reached?: Set<BoundSubject[]>): Route[] {
    const { principalArn: principal, type, username = generatedUsername(principal), kubernetesGroups } = entry;
    const policies = entry.accessPolicies.map(grader.ofPolicy);
    const identity = { principal, door: BY_ENTRY, username, groups: kubernetesGroups, policies };
    if (type === STANDARD) return ofIdentity(identity, reached);
    const ofType: Power = {
      grade: NODE_TYPES.includes(type) ? 'node' : 'ungraded',
      steps: [{ kind: 'node-type', type }],
    };
    // EKS chooses a node's username and groups, so a declared node entry states neither.
    const groups = kubernetesGroups.length > 0 ? kubernetesGroups : ['system:nodes'];
    const bound = rbac ? ofIdentity({ ...identity, groups, policies: [] }, reached) : [];
    return [{ principal, steps: BY_ENTRY, powers: [ofType, ...policies] }, ...bound];
  }

  function principalOf({ list, principal }: Mapping): string {
    if (list === 'mapAccounts') return `arn:${partition}:iam::${principal}:root`;
    const found = findInIam(principal);
    if (typeof found === 'object') return found.arn;
    const asWritten = parsePrincipalArn(principal) ? principal : principal.toLowerCase();
    return entries().get(signInKey(principal))?.principalArn ?? asWritten;
  }

  function findInIam(mapped: string): ReturnType<Iam['find']> {
    const found = iam.find(mapped.toLowerCase());
    return typeof found === 'object' && signInKey(found.arn) !== signInKey(mapped) ? 'absent' : found;
  }

  function ofMapping(mapping: Mapping, principal = principalOf(mapping), reached?: Set<BoundSubject[]>): Route[] {
    if (mapping.dead) return [];
    const { username, groups } = mapping;
    if (mapping.list === 'mapAccounts') {
      const door: Step[] = [MAPPING, { kind: 'account', id: mapping.principal }];
      // Each of the account's principals signs in under its own ARN, which for a role has no path.
      return ofIdentity({ principal, door, groups, username: rbac ? withoutRolePath(principal) : '' }, reached);
    }
    const own = ofIdentity({ principal, door: [MAPPING], username, groups }, reached);
    // aws-auth goes by name alone, so whoever creates a principal of that name gets the access.
    return findInIam(principal) === 'absent' ? onCondition(own, { kind: 'principal-created' }) : own;
  }

  function mappingOf(principalArn: string): Mapping | undefined {
    if (mappings.size === 0) return undefined;
    return mappings.get(signInKey(principalArn)) ?? mappings.get(accountOf(principalArn));
  }

  function mappedRoutes(principalArn: string): Route[] {
    const mapping = mappingOf(principalArn);
    return mapping ? ofMapping(mapping, principalArn) : [];
  }

  function doubtAbout(principalArn: string, entry: Entry | undefined): string | undefined {
    const mapping = entry ? undefined : mappingOf(principalArn);
    const atDoor = mapping
      ? doubtAboutMapping(mapping, withoutRolePath(principalArn), twinned.has(signInKey(principalArn)))
      : entry?.type === STANDARD && doubtAboutEntry(entry);
    return atDoor || doubtAboutTrust(principalArn, iam);
  }

  function routesOf(wanted: LiveCluster['entries']): Route[] {
    const reached = new Set<BoundSubject[]>();
    const isWorking = (entry: LiveCluster['entries'][number]) => !deathOf(entry, iam, cluster.readAt);
    const byEntry = wanted.filter(isWorking).flatMap((entry) => ofEntry(entry, reached));

    const inMappedAccounts = sorted.users.flatMap((name) => {
      const mapping = parsePrincipalArn(name) && name === withoutRolePath(name) && mappingOf(name);
      return mapping && mapping.list === 'mapAccounts' ? [{ mapping, principal: name }] : [];
    });
    const mapped = inForce.map((mapping) => ({ mapping, principal: principalOf(mapping) }));
    const byMapping = [...mapped, ...inMappedAccounts].flatMap(({ mapping, principal }) => {
      const entry =
        principal.endsWith(':root') && mapping.list === 'mapAccounts' ? undefined : entries().get(signInKey(principal));
      if (entry && isWorking(entry)) return [];
      const own = ofMapping(mapping, principal, reached);
      // AWS does not say whether the entry of a re-created role still outranks its mapping.
      return entry ? onCondition(own, { kind: 'dead-entry' }) : own;
    });

    const bySubject = [...(rbac?.users.values() ?? []), ...(rbac?.groups.values() ?? [])].flatMap((bound) => {
      const added = bound.filter((one) => !isDefault(one, rightsOf(one.binding)));
      return [...groupBy(added, ({ subject }) => describeSubject(subject))].flatMap(([principal, own]) => {
        const { subject } = own[0] as BoundSubject;
        const needsNoIam = subject.kind === 'ServiceAccount' || WITHOUT_IAM.test(subject.name);
        const provider = needsNoIam ? undefined : providers.find((candidate) => canClaim(candidate, subject));
        if (reached.has(bound) && !provider && !needsNoIam) return [];
        const powers = own.flatMap(powerOf);
        const steps: Step[] = provider ? [{ kind: 'oidc', issuer: provider.issuerUrl }] : [];
        return powers.length > 0 ? grader.together([{ principal, steps, powers }], subject) : [];
      });
    });
    // With no prefix, a provider can put its users in any group, and this one needs no binding.
    const byClaim = providers
      .filter((provider) => canClaim(provider, { kind: 'Group', name: MASTERS }))
      .map(
        ({ issuerUrl }): Route => ({
          principal: `group ${MASTERS}`,
          steps: [{ kind: 'oidc', issuer: issuerUrl }],
          conditions: [{ kind: 'group-claim' }],
          powers: [ofGroup('cluster-admin', MASTERS)],
        }),
      );
    return [...byEntry, ...byMapping, ...bySubject, ...byClaim];
  }

  const everyRoute = once(() => routesOf(cluster.entries));

  function routes(isWanted?: (principal: string) => boolean): Route[] {
    if (!isWanted) return everyRoute();
    const own = routesOf(cluster.entries.filter(({ principalArn }) => isWanted(principalArn)));
    return own.filter((route) => isByIam(route) && isWanted(route.principal));
  }

  return {
    routes,
    paths: (wanted) => pathsOf(routes(), wanted),
    rbac,
    rightsOf,
    escalationsOf: grader.escalationsOf,
    isDefault,
    principalOf,
    mappingOf,
    doubtAbout,
    isConfirmed: (principalArn) => typeof iam.find(principalArn) === 'object',
    withInside: (inside) => build({ ...cluster, ...inside }, iam, partition),
    ofMapping: (mapping) => pathsOf(ofMapping(mapping)),
    mappedRoutes,
    withEntry: (principalArn, entry) => pathsOf(entry ? ofEntry(entry) : mappedRoutes(principalArn)),
  };
}

export function pathOf({ principal, steps, conditions }: Route, power: Power): AccessPath {
  const { grade, escalation, joint, namespaces } = power;
  return { principal, conditions, grade, escalation, joint, namespaces, steps: steps.concat(power.steps) };
}

export function pathsOf(routes: readonly Route[], wanted?: (power: Power) => boolean): AccessPath[] {
  const kept = wanted && powersWhere(wanted);
  const paths: AccessPath[] = [];
  for (const route of routes)
    for (const power of kept?.(route.powers) ?? route.powers) paths.push(pathOf(route, power));
  return paths;
}

function ofGroup(grade: Rights['grade'], name: string): Power {
  return { grade, steps: [{ kind: 'subject', subject: { kind: 'Group', name } }] };
}

export function onCondition<Way extends Pick<Route, 'conditions'>>(ways: Way[], condition: Condition): Way[] {
  return ways.map((way) => ({ ...way, conditions: [condition, ...(way.conditions ?? [])] }));
}

/** Whether a token from this provider could carry the subject's name. */
function canClaim(provider: IdentityProvider, { kind, name }: RbacSubject): boolean {
  const { issuerUrl, usernameClaim, usernamePrefix, groupsClaim, groupsPrefix = '' } = provider;
  if (kind === 'Group') return Boolean(groupsClaim) && name.startsWith(groupsPrefix);
  const prefix = usernamePrefix === '-' ? '' : usernamePrefix || (usernameClaim === 'email' ? '' : `${issuerUrl}#`);
  return kind === 'User' && name.startsWith(prefix);
}

/** Every route into every cluster whose entries were read. */
export function routesIn(inventory: Inventory): { cluster: LiveCluster; routes: readonly Route[] }[] {
  const iam = indexIam(inventory);
  return inventory.clusters
    .filter(({ failure }) => !failure)
    .map((cluster) => ({ cluster, routes: clusterAccess(cluster, iam, inventory.partition).routes() }));
}
