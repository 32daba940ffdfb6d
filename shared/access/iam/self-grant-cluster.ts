// The calls to EKS that make a caller admin of one cluster. The access table says what each would give.
import { type AccessPath, canBeAdmin, isFullAdmin } from '../../model/access.js';
import { once, remember } from '../../model/collections.js';
import {
  type AccessScope,
  CLUSTER_ADMIN_POLICY,
  type Entry,
  type LiveEntry,
  policyArn,
  STANDARD,
} from '../../model/entry.js';
import { deathOf, indexIam, principalKey } from '../../model/iam.js';
import { type Inventory, type LiveCluster, wasRead } from '../../model/inventory.js';
import { MASTERS } from '../../model/kubernetes.js';
import type { Policy } from '../../model/policy.js';
import { parsePrincipalArn, shortPrincipal } from '../../model/principal.js';
import { conditionOf, viaOf } from '../../model/steps.js';
import { isAwsAuthUnread } from '../admins.js';
import { clusterAccess, honoursAwsAuth } from '../paths.js';
import { POLICY_RULES } from '../policies.js';
import { type Caller, policiesOver } from './callers.js';
import { mayEverCall } from './evaluate.js';
import { statementsAbout, statementsOf } from './rules.js';
import { type Attempt, bestOf, type Calls, call, inTurn, oneOf, valuesNamed } from './self-grant-calls.js';

const CREATE = 'eks:CreateAccessEntry';
const ASSOCIATE = 'eks:AssociateAccessPolicy';
const UPDATE = 'eks:UpdateAccessEntry';
const DELETE = 'eks:DeleteAccessEntry';
const ADD_PROVIDER = 'eks:AssociateIdentityProviderConfig';

export const CLUSTER_ACTIONS = [CREATE, ADD_PROVIDER];
export const ENTRY_ACTIONS = [ASSOCIATE, UPDATE, DELETE];

const [GROUPS, USERNAME, PRINCIPAL] = ['eks:kubernetesgroups', 'eks:username', 'eks:principalarn'];
const [POLICY, SCOPE, NAMESPACES] = ['eks:policyarn', 'eks:accessscope', 'eks:namespaces'];

/** What EKS refuses in a STANDARD entry. */
const RESERVED = { groups: /^system:/, users: /^(system|eks|aws|amazon|iam):/ };
/** EKS chooses the ID that ends a new ARN, so only a wildcard covers it. */
const NEW_ID = '00000000-0000-0000-0000-000000000000';
const POLICIES = [...new Set([CLUSTER_ADMIN_POLICY, ...POLICY_RULES.keys()])];

const IF_BOUND = 'RBAC, which was not read, binds a group or a username to admin';
const IF_ISSUER = 'it controls an issuer that the policy allows';
const IF_OLD_NAMES = "IAM judges an update by the entry's old groups and username";
const IF_MAPPED = 'aws-auth or RBAC, which was not read, makes it admin';

/** Whether a self-grant with this condition is only a guess at what the cluster holds. */
export const isGuessAtInside = (condition = '') => [IF_BOUND, IF_MAPPED].some((one) => condition.includes(one));

/** What an entry can be given, to be admin by RBAC alone. */
interface Names {
  groups: string[];
  username?: string;
  /** Follows the call that gives them. */
  outcome: Calls;
}

type Asked = Omit<Attempt, 'action'>;

/** A principal whose entry the caller could use, with the calls that take it there. */
export type Held = [principal: string, assume: Calls];

export function clusterGrants(cluster: LiveCluster, inventory: Inventory) {
  const { account, partition } = inventory;
  const { name, region, settings, identityProviders } = cluster;
  const iam = indexIam(inventory);
  const access = clusterAccess(cluster, iam, partition);
  const arnOf = (resource: string) => `arn:${partition}:eks:${region}:${account}:${resource}`;
  const entries = once(() => new Map(cluster.entries.map((entry) => [principalKey(entry.principalArn), entry])));
  // A STANDARD entry may name another account's principal, and anyone can open an account.
  const outsider = `arn:${partition}:iam::000000000000:role/outsider`;
  const blank: Entry = { principalArn: outsider, type: STANDARD, kubernetesGroups: [], accessPolicies: [] };
  const pathsWith = (fields: Partial<Entry>) => access.withEntry(outsider, { ...blank, ...fields });

  const onCluster = (context: Asked['context'], chosen?: string[]): Asked => ({
    resource: arnOf(`cluster/${name}`),
    tags: cluster.tags,
    context,
    chosen,
  });

  /** `entry` is left out for one that is yet to be made, whose names and tags the caller chooses. */
  function onEntry(principal: string, entry?: LiveEntry): Asked {
    const { kind, account: owner, name: own } = parsePrincipalArn(principal) ?? {};
    return {
      resource: entry?.accessEntryArn ?? arnOf(`access-entry/${name}/${kind}/${owner}/${own}/${NEW_ID}`),
      tags: entry?.tags,
      context: {
        'eks:clustername': [name],
        ...identityOf(principal, entry?.type),
        ...(entry && { [GROUPS]: entry.kubernetesGroups, [USERNAME]: [entry.username] }),
      },
      chosen: entry ? [] : [GROUPS, USERNAME, 'aws:resourcetag/*'],
    };
  }

  const graded = new Map<string, AccessPath | false>();
  function adminBy(policy: string, namespace: string | undefined): AccessPath | false {
    const accessScope: AccessScope = namespace ? { type: 'namespace', namespaces: [namespace] } : { type: 'cluster' };
    const accessPolicies = [{ policyArn: policyArn(policy, partition), accessScope }];
    return remember(graded, `${policy} ${namespace}`, () => pathsWith({ accessPolicies }).find(canBeAdmin) ?? false);
  }

  function associate(caller: Caller, { context, chosen = [], ...entry }: Asked): Calls {
    const ask = (known: Asked['context'], free: string[]) =>
      call(caller, { ...entry, action: ASSOCIATE, context: { ...context, ...known }, chosen: [...chosen, ...free] });
    const mayAny = once(() => ask({}, [POLICY, SCOPE, NAMESPACES]) ?? false);
    const withPolicy = (policy: string) => {
      const named = { [POLICY]: [policyArn(policy, partition)] };
      const inScope = (namespace?: string) => {
        const path = adminBy(policy, namespace);
        const scope = namespace ? { [SCOPE]: ['namespace'], [NAMESPACES]: [namespace] } : { [SCOPE]: ['cluster'] };
        const calls = path ? ask({ ...named, [NAMESPACES]: undefined, ...scope }, []) : undefined;
        if (!calls || (policy === CLUSTER_ADMIN_POLICY && !namespace)) return calls;
        return [...calls, { words: namespace ? `${policy} in ${namespace}` : policy }];
      };
      // The pattern `*` takes in kube-system, and gets past a Deny that names it.
      const inSome = () => bestOf(['kube-system', '*', ...valuesNamed(caller, NAMESPACES)], inScope);
      return oneOf(inScope, () => (mayAny() ? inSome() : undefined));
    };
    return bestOf(POLICIES, (policy) => (policy === CLUSTER_ADMIN_POLICY || mayAny() ? withPolicy(policy) : undefined));
  }

  /** Those that give everything come first. */
  const adminNames = once((): Names[] => {
    const { rbac } = access;
    if (!rbac) return [];
    if (pathsWith({}).some(canBeAdmin)) return [{ groups: [], outcome: [{ words: 'group system:authenticated' }] }];
    const free = (kind: 'groups' | 'users') => [...rbac[kind].keys()].filter((one) => !RESERVED[kind].test(one));
    const options: Names[] = [
      ...free('groups').map((group) => ({ groups: [group], outcome: [{ words: `group ${group}` }] })),
      ...free('users').map((username) => ({ groups: [], username, outcome: [{ words: `username ${username}` }] })),
    ];
    return options
      .map((names) => ({ names, paths: pathsWith({ kubernetesGroups: names.groups, username: names.username }) }))
      .filter(({ paths }) => paths.some(canBeAdmin))
      .sort((a, b) => Number(b.paths.some(isFullAdmin)) - Number(a.paths.some(isFullAdmin)))
      .map(({ names }) => names);
  });

  function giveNames(caller: Caller, action: string, { context, chosen: _, ...rest }: Asked): Calls {
    const { [GROUPS]: _groups, [USERNAME]: _username, ...fixed } = context ?? {};
    const ask = (known: Asked['context'], chosen: string[]) =>
      call(caller, { ...rest, action, context: { ...fixed, ...known }, chosen });
    const any = ask({}, [GROUPS, USERNAME]);
    if (!any || !access.rbac) return any && [...any, { condition: IF_BOUND }];
    return bestOf(adminNames(), ({ groups, username, outcome }) =>
      inTurn(
        () =>
          username
            ? ask({ [USERNAME]: [username] }, [GROUPS])
            : // A group that the policy insists on can go beside the one that is wanted.
              bestOf([[], ...valuesNamed(caller, GROUPS).map((group) => [group])], (beside) =>
                ask({ [GROUPS]: [...groups, ...beside] }, [USERNAME]),
              ),
        () => outcome,
      ),
    );
  }

  function create(caller: Caller, principal: string): Calls {
    const request = onCluster(identityOf(principal), [GROUPS, USERNAME]);
    const existing = entries().get(principalKey(principal));
    const withPolicy = () =>
      inTurn(
        () => call(caller, { ...request, action: CREATE }),
        () => associate(caller, onEntry(principal)),
      );
    return inTurn(
      () => (existing ? call(caller, { ...onEntry(principal, existing), action: DELETE }) : []),
      () => oneOf(withPolicy, () => giveNames(caller, CREATE, request)),
    );
  }

  function byNewEntry(caller: Caller, assumable: () => Held[]): Calls {
    if (!tellsEntriesApart(caller)) return create(caller, outsider);
    const forAnyone = onCluster({ 'eks:accessentrytype': [STANDARD] }, [PRINCIPAL, GROUPS, USERNAME]);
    if (!call(caller, { ...forAnyone, action: CREATE })) return undefined;
    return oneOf(
      () => create(caller, caller.arn),
      () => forWhom(create(caller, outsider), "another account's role", []),
      () =>
        bestOf(assumable(), ([role, assume]) => forWhom(create(caller, role), shortPrincipal(role, account), assume)),
    );
  }

  /** Such a cluster has no entries until its mode is changed. */
  function allowEntries(caller: Caller): Calls {
    if (settings.authenticationMode !== 'CONFIG_MAP') return [];
    const request = onCluster({ 'eks:authenticationmode': ['API_AND_CONFIG_MAP'] }, ['eks:*']);
    return call(caller, { ...request, action: 'eks:UpdateClusterConfig' });
  }

  function byProvider(caller: Caller): Calls {
    const add = (issuer: Asked['context']) =>
      call(caller, { ...onCluster(issuer, ['eks:clientid', 'eks:issuerurl']), action: ADD_PROVIDER });
    const any = add({});
    if (!any) return undefined;
    // A cluster has one provider at most.
    const [present] = wasRead(identityProviders) ? identityProviders.providers : [];
    const resource = arnOf(`identityproviderconfig/${name}/oidc/${present?.name}/${NEW_ID}`);
    return inTurn(
      () => (present ? call(caller, { action: 'eks:DisassociateIdentityProviderConfig', resource }) : []),
      () => add({ 'eks:issuerurl': ['https://issuer.invalid'] }) ?? [...any, { condition: IF_ISSUER }],
      // With no prefix, a provider can put its users in this group, which needs no binding.
      () => [{ words: `group ${MASTERS}` }],
    );
  }

  function change(caller: Caller, entry: LiveEntry): Calls {
    const request = onEntry(entry.principalArn, entry);
    // AWS does not say whether the keys of an update hold the entry's old names or its new ones.
    const byOldNames = () =>
      inTurn(
        () => call(caller, { ...request, action: UPDATE }),
        () => (access.rbac ? adminNames()[0]?.outcome : [{ condition: IF_BOUND }]),
        () => [{ condition: IF_OLD_NAMES }],
      );
    return oneOf(
      () => associate(caller, request),
      () => giveNames(caller, UPDATE, request) ?? byOldNames(),
    );
  }

  function uncover(caller: Caller, entry: LiveEntry): Calls {
    if (!honoursAwsAuth(cluster) || !mayEverCall(caller, DELETE)) return undefined;
    const hidden = access.withEntry(entry.principalArn, undefined);
    const admin = hidden.find(isFullAdmin) ?? hidden.find(canBeAdmin);
    const isUnknown = isAwsAuthUnread(cluster) || (!access.rbac && access.mappingOf(entry.principalArn));
    const outcome = admin
      ? [...viaOf(admin.steps).map((words) => ({ words })), conditionOf(admin)]
      : isUnknown && [{ condition: IF_MAPPED }];
    if (!outcome) return undefined;
    return call(caller, { ...onEntry(entry.principalArn, entry), action: DELETE })?.concat(outcome);
  }

  const changeable = once(
    () => new Set(cluster.entries.filter((one) => one.type === STANDARD && !deathOf(one, iam, cluster.readAt))),
  );
  const changes = new Map<string, Calls | false>();

  return {
    /** It depends on the caller only as `sameness` does. */
    fromNothing: (caller: Caller, assumable: () => Held[]): Calls =>
      oneOf(
        () => {
          const first = mayEverCall(caller, CREATE) ? allowEntries(caller) : undefined;
          const then = first && byNewEntry(caller, assumable);
          return then && first.concat(then);
        },
        () => byProvider(caller),
      ),

    /** By what the principal's entry can be made to give, or by what it hides. */
    fromEntry(caller: Caller, entry: LiveEntry, [principal, assume]: Held): Calls {
      const key = tellsEntriesApart(caller) ? `${caller.likeness} ${principal}` : caller.likeness;
      const calls = oneOf(
        () => (changeable().has(entry) && remember(changes, key, () => change(caller, entry) ?? false)) || undefined,
        () => uncover(caller, entry),
      );
      return principal === caller.arn ? calls : forWhom(calls, shortPrincipal(principal, account), assume);
    },
  };
}

function identityOf(principal: string, type = STANDARD): Asked['context'] {
  return { [PRINCIPAL]: [principal], 'eks:accessentrytype': [type] };
}

function forWhom(calls: Calls, name: string, assume: Calls): Calls {
  return calls && assume && [...calls, { words: `for ${name}` }, ...assume.map(({ condition }) => ({ condition }))];
}

/** Equal for callers that have the same ways into every cluster, but for those through entries that exist. */
export const sameness = (caller: Caller) =>
  tellsEntriesApart(caller) ? `${caller.likeness} ${caller.arn}` : caller.likeness;

const OF_ENTRY = /^(eks:(principalarn|kubernetesgroups|username)|aws:resourcetag\/.*)$/i;
/** Patterns that take in all of a cluster's entries or none. */
const WHOLE =
  /^(\*|arn:[^:]*:[^:]*:[^:]*:[^:]*:(\*|access-entry\/([^/*?]+\/|[^/*?]*(\*\/)?)\*|(?!access-entry)[a-z]{3}.*))$/;

const telling = new WeakMap<Policy, boolean>();
const tellingCallers = new WeakMap<Caller, boolean>();

/** If not, one entry answers for all those of its cluster. */
function tellsEntriesApart(caller: Caller): boolean {
  const tells = (policy: Policy) =>
    [CREATE, ...ENTRY_ACTIONS]
      .flatMap((action) => statementsAbout(statementsOf(policy), action))
      .some(
        ({ resources, conditions }) =>
          resources?.patterns.some((pattern) => !WHOLE.test(pattern)) ||
          conditions.some(({ key }) => OF_ENTRY.test(key)),
      );
  return remember(tellingCallers, caller, () =>
    policiesOver(caller).some((policy) => remember(telling, policy, () => tells(policy))),
  );
}
