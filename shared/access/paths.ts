// Who can get into a cluster, and how. Effects, severities, guards, the history and `who` all ask this.
import type { AccessPath, BoundSubject, ClusterAccess, Rights } from '../model/access.js';
import { type Entry, policyName, STANDARD } from '../model/entry.js';
import { deathOf, type Iam, indexIam } from '../model/iam.js';
import { type Inventory, type LiveCluster, wasRead } from '../model/inventory.js';
import {
  AUTHENTICATED,
  type Binding,
  describeBinding,
  describeRole,
  describeSubject,
  type IdentityProvider,
  MASTERS,
  type Mapping,
  type PolicyRule,
  type RbacSubject,
} from '../model/kubernetes.js';
import { generatedUsername, isGeneratedUsername, parsePrincipalArn } from '../model/principal.js';
import { isDefaultBinding } from './default-bindings.js';
import { doubtAboutEntry, doubtAboutMapping, doubtAboutTrust } from './doubts.js';
import { escalationsOf, gradePolicy, gradeRules, withJointEscalation } from './grades.js';
import { indexRbac } from './rbac.js';
import { fillTemplate, isTemplate, namesMatching } from './templates.js';

export const BY_ENTRY = 'access entry';
export const BY_MAPPING = 'aws-auth';

/** All that bears on who gets in. A section that was not read adds no path, so callers must say what is missing. */
export type ClusterDoors = Pick<
  LiveCluster,
  'settings' | 'entries' | 'readAt' | 'awsAuth' | 'rbac' | 'identityProviders'
>;

/** Who a caller is to Kubernetes. */
interface Identity {
  principal: string;
  door: string;
  username: string;
  groups: string[];
  /** What its entry's access policies give. */
  policies?: AccessPath[];
}

const NODE_TYPES = ['EC2', 'EC2_LINUX', 'EC2_WINDOWS', 'FARGATE_LINUX', 'HYBRID_LINUX', 'HYPERPOD_LINUX'];
export const NODE_GROUPS = ['system:nodes', 'system:bootstrappers', 'system:node-proxier', 'eks:kube-proxy-windows'];

/** Callers who have these names without any IAM principal, so that their bindings always get a row of their own. */
const WITHOUT_IAM = /^system:(authenticated$|unauthenticated$|anonymous$|serviceaccounts?(:|$))/;

/** The authenticator rebuilds a role's ARN from its session, which has no path. A user's keeps its path. */
export const withoutRolePath = (arn: string) => arn.replace(/:role\/.*\//, ':role/');

/** What the authenticator compares. */
export const signInKey = (arn: string) => withoutRolePath(arn.toLowerCase());

/** For a path through aws-auth: the `signInKey` of what its item names. */
export function mappingKey({ principal, via }: AccessPath): string {
  return via[1]?.startsWith('account ') ? via[1].slice('account '.length) : signInKey(principal);
}

export function honoursAwsAuth({ settings }: Pick<LiveCluster, 'settings'>): boolean {
  return settings.authenticationMode === 'CONFIG_MAP' || settings.authenticationMode === 'API_AND_CONFIG_MAP';
}

export function clusterAccess(cluster: ClusterDoors, iam: Iam, partition: string): ClusterAccess {
  const rbac = wasRead(cluster.rbac) ? indexRbac(cluster.rbac) : undefined;
  const awsAuth = honoursAwsAuth(cluster) && wasRead(cluster.awsAuth) ? cluster.awsAuth : undefined;
  const inForce = awsAuth?.mappings.filter(({ dead }) => !dead) ?? [];
  const mappings = new Map(inForce.map((mapping) => [signInKey(mapping.principal), mapping]));
  const outranked = inForce.filter((mapping) => mappings.get(signInKey(mapping.principal)) !== mapping);
  const twinned = new Set(outranked.map(({ principal }) => signInKey(principal)));
  const entries = new Map(cluster.entries.map((entry) => [signInKey(entry.principalArn), entry]));
  const providers = wasRead(cluster.identityProviders) ? cluster.identityProviders.providers : [];
  const sorted = {
    users: [...(rbac?.users.keys() ?? [])].sort(),
    groups: [...(rbac?.groups.keys() ?? []), MASTERS].sort(),
  };
  const placement = honoursAwsAuth(cluster) ? (awsAuth?.absent ? 'absent' : 'present') : undefined;
  const graded = new Map<PolicyRule[], Map<string, Rights | undefined>>();

  function rightsOf(binding: Pick<Binding, 'roleRef' | 'namespace'>): Rights | undefined {
    const { namespace } = binding;
    const rules = rbac?.rulesOf(binding);
    if (!rules) return undefined;
    // Thousands of bindings name the same few roles, which give the same in every namespace but kube-system.
    const known = graded.get(rules) ?? new Map<string, Rights | undefined>();
    const where = namespace === undefined || namespace === 'kube-system' ? `${namespace}` : '';
    if (!known.has(where)) graded.set(rules, known.set(where, gradeRules(rules, { namespace, awsAuth: placement })));
    return known.get(where);
  }

  function isJoined({ kind, name }: RbacSubject): boolean {
    if (kind === 'User') return inForce.some(({ username }) => username === name);
    const takesIt = ({ principal, groups }: Mapping) =>
      groups.some((group) => namesMatching(fillTemplate(group, principal), [name]).length > 0);
    return inForce.some(takesIt) || providers.some((provider) => canClaim(provider, { kind: 'Group', name }));
  }

  const isDefault = (bound: BoundSubject, rights?: Rights) => isDefaultBinding(bound, rights, isJoined);

  function throughBinding(principal: string, start: string[], { subject, binding }: BoundSubject): AccessPath[] {
    const rights = rightsOf(binding);
    if (!rights) return [];
    const via = [...start, describeSubject(subject), describeBinding(binding), describeRole(binding.roleRef)];
    return [{ principal, ...rights, ...(binding.namespace !== undefined && { namespaces: [binding.namespace] }), via }];
  }

  /** `reached` collects the bindings that the caller has under a fixed name or a chosen one. */
  function ofIdentity(
    { principal, door, username, groups, policies = [] }: Identity,
    reached?: Set<BoundSubject>,
  ): AccessPath[] {
    const isNode = groups.includes('system:nodes');
    const follow = (kind: 'users' | 'groups', written: string): AccessPath[] => {
      const template = fillTemplate(written, principal);
      const names = isTemplate(template) ? [...new Set(namesMatching(template, sorted[kind]))] : [template];
      return names.flatMap((name) => {
        const paths = kind === 'groups' && name === MASTERS ? [builtIn('cluster-admin', `group ${MASTERS}`)] : [];
        for (const bound of rbac?.[kind].get(name) ?? []) {
          reached?.add(bound);
          const isBuiltIn = kind === 'groups' && (name === MASTERS || (isNode && NODE_GROUPS.includes(name)));
          if (isBuiltIn && isDefaultBinding(bound, rightsOf(bound.binding))) continue;
          paths.push(...throughBinding(principal, [door], bound));
        }
        const condition = `the session is named so that ${template} is ${name}`;
        return name === template ? paths : paths.map((path) => ({ ...path, condition }));
      });
    };
    const builtIn = (grade: Rights['grade'], step: string): AccessPath => ({ principal, grade, via: [door, step] });
    const paths = [...new Set([...groups, AUTHENTICATED])].flatMap((group) => follow('groups', group));
    if (rbac) paths.push(...follow('users', username));
    if (isNode && door === BY_MAPPING) paths.push(builtIn('node', 'group system:nodes'));
    if (rbac) return withJointEscalation([...policies, ...paths], rbac);

    const unknown = groups.filter((group) => group !== MASTERS && !(isNode && NODE_GROUPS.includes(group)));
    const hasOwnName = username !== '' && !isNode && !isGeneratedUsername(principal, username);
    const steps = [...unknown.map((group) => `group ${group}`), ...(hasOwnName ? [`username ${username}`] : [])];
    return [...policies, ...paths, ...steps.map((step) => builtIn('ungraded', step))];
  }

  function ofEntry(entry: Entry, reached?: Set<BoundSubject>): AccessPath[] {
    const { principalArn: principal, type, username = generatedUsername(principal), kubernetesGroups } = entry;
    const policies = entry.accessPolicies.map(({ policyArn, accessScope }) => ({
      principal,
      ...gradePolicy({ policyArn, accessScope }),
      ...(accessScope.type === 'namespace' && { namespaces: accessScope.namespaces }),
      via: [BY_ENTRY, policyName(policyArn)],
    }));
    const identity = { principal, door: BY_ENTRY, username, groups: kubernetesGroups };
    if (type === STANDARD) return ofIdentity({ ...identity, policies }, reached);
    const ofType: AccessPath = {
      principal,
      grade: NODE_TYPES.includes(type) ? 'node' : 'ungraded',
      via: [BY_ENTRY, type],
    };
    // EKS chooses a node's username and groups, so a declared node entry states neither.
    const groups = kubernetesGroups.length > 0 ? kubernetesGroups : ['system:nodes'];
    return [ofType, ...policies, ...(rbac ? ofIdentity({ ...identity, groups }, reached) : [])];
  }

  function principalOf({ list, principal }: Mapping): string {
    if (list === 'mapAccounts') return `arn:${partition}:iam::${principal}:root`;
    const found = findInIam(principal);
    if (typeof found === 'object') return found.arn;
    const asWritten = parsePrincipalArn(principal) ? principal : principal.toLowerCase();
    return entries.get(signInKey(principal))?.principalArn ?? asWritten;
  }

  function findInIam(mapped: string): ReturnType<Iam['find']> {
    const found = iam.find(mapped.toLowerCase());
    return typeof found === 'object' && signInKey(found.arn) !== signInKey(mapped) ? 'absent' : found;
  }

  function ofMapping(mapping: Mapping, principal = principalOf(mapping), reached?: Set<BoundSubject>): AccessPath[] {
    if (mapping.dead) return [];
    const { username, groups } = mapping;
    const identity = { principal, door: BY_MAPPING, username, groups };
    if (mapping.list === 'mapAccounts') {
      // Each of the account's principals signs in under its own ARN, which for a role has no path.
      const paths = ofIdentity({ ...identity, username: rbac ? withoutRolePath(principal) : '' }, reached);
      return paths.map((path) => ({
        ...path,
        via: [BY_MAPPING, `account ${mapping.principal}`, ...path.via.slice(1)],
      }));
    }
    const paths = ofIdentity(identity, reached);
    // aws-auth goes by name alone, so whoever creates a principal of that name gets the access.
    return findInIam(principal) === 'absent' ? onCondition(paths, 'someone creates a principal of that name') : paths;
  }

  function mappingOf(principalArn: string): Mapping | undefined {
    return mappings.get(signInKey(principalArn)) ?? mappings.get(principalArn.split(':')[4] ?? '');
  }

  function doubtAbout(principalArn: string, entry: Entry | undefined): string | undefined {
    const mapping = entry ? undefined : mappingOf(principalArn);
    const atDoor = mapping
      ? doubtAboutMapping(mapping, withoutRolePath(principalArn), twinned.has(signInKey(principalArn)))
      : entry?.type === STANDARD && doubtAboutEntry(entry);
    return atDoor || doubtAboutTrust(principalArn, iam);
  }

  function paths(): AccessPath[] {
    const reached = new Set<BoundSubject>();
    const isWorking = (entry: LiveCluster['entries'][number]) => !deathOf(entry, iam, cluster.readAt);
    const byEntry = cluster.entries.filter(isWorking).flatMap((entry) => ofEntry(entry, reached));

    const inMappedAccounts = sorted.users.flatMap((name) => {
      const mapping = parsePrincipalArn(name) && name === withoutRolePath(name) && mappingOf(name);
      return mapping && mapping.list === 'mapAccounts' ? [{ mapping, principal: name }] : [];
    });
    const mapped = inForce.map((mapping) => ({ mapping, principal: principalOf(mapping) }));
    const byMapping = [...mapped, ...inMappedAccounts].flatMap(({ mapping, principal }) => {
      const entry =
        principal.endsWith(':root') && mapping.list === 'mapAccounts' ? undefined : entries.get(signInKey(principal));
      if (entry && isWorking(entry)) return [];
      const own = ofMapping(mapping, principal, reached);
      // AWS does not say whether the entry of a re-created role still outranks its mapping.
      return entry ? onCondition(own, 'its dead access entry does not hide the mapping') : own;
    });

    const bound = [...(rbac?.users.values() ?? []), ...(rbac?.groups.values() ?? [])].flat();
    const bySubject = bound.flatMap((one) => {
      const { subject, binding } = one;
      if (isDefault(one, rightsOf(binding))) return [];
      const needsNoIam = subject.kind === 'ServiceAccount' || WITHOUT_IAM.test(subject.name);
      const provider = needsNoIam ? undefined : providers.find((candidate) => canClaim(candidate, subject));
      if (reached.has(one) && !provider && !needsNoIam) return [];
      return throughBinding(describeSubject(subject), provider ? [`OIDC provider ${provider.issuerUrl}`] : [], one);
    });
    // With no prefix, a provider can put its users in any group, and this one needs no binding.
    const byClaim = providers
      .filter((provider) => canClaim(provider, { kind: 'Group', name: MASTERS }))
      .map(
        ({ issuerUrl }): AccessPath => ({
          principal: `group ${MASTERS}`,
          grade: 'cluster-admin',
          via: [`OIDC provider ${issuerUrl}`, `group ${MASTERS}`],
          condition: 'the provider puts someone in that group',
        }),
      );
    return [...byEntry, ...byMapping, ...bySubject, ...byClaim];
  }

  return {
    paths,
    rbac,
    rightsOf,
    escalationsOf: (binding) =>
      rightsOf(binding)?.escalation
        ? escalationsOf(rbac?.rulesOf(binding) ?? [], { namespace: binding.namespace, awsAuth: placement })
        : [],
    isDefault,
    principalOf,
    mappingOf,
    doubtAbout,
    isConfirmed: (principalArn) => typeof iam.find(principalArn) === 'object',
    withInside: (inside) => clusterAccess({ ...cluster, ...inside }, iam, partition),
    ofMapping: (mapping) => ofMapping(mapping),
    withEntry(principalArn, entry) {
      if (entry) return ofEntry(entry);
      const mapping = mappingOf(principalArn);
      return mapping ? ofMapping(mapping, principalArn) : [];
    },
  };
}

function onCondition(paths: AccessPath[], condition: string): AccessPath[] {
  return paths.map((path) => ({
    ...path,
    condition: path.condition ? `${condition}, and ${path.condition}` : condition,
  }));
}

/** Whether a token from this provider could carry the subject's name. */
function canClaim(provider: IdentityProvider, { kind, name }: RbacSubject): boolean {
  const { issuerUrl, usernameClaim, usernamePrefix, groupsClaim, groupsPrefix = '' } = provider;
  if (kind === 'Group') return Boolean(groupsClaim) && name.startsWith(groupsPrefix);
  const prefix = usernamePrefix === '-' ? '' : usernamePrefix || (usernameClaim === 'email' ? '' : `${issuerUrl}#`);
  return kind === 'User' && name.startsWith(prefix);
}

/** Every path into every cluster whose entries were read. */
export function accessPaths(inventory: Inventory): { cluster: LiveCluster; paths: AccessPath[] }[] {
  const iam = indexIam(inventory);
  return inventory.clusters
    .filter(({ failure }) => !failure)
    .map((cluster) => ({ cluster, paths: clusterAccess(cluster, iam, inventory.partition).paths() }));
}
