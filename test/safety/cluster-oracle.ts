import type { Account } from '../../sandbox/sandbox.js';
import { CLUSTER, type Declared, type Entry } from './document.js';

// Judges a cluster from the sandbox's state alone. It shares no code with the engine.

const NAMESPACES = ['api', 'db', 'shop', 'web'];
const EVERYWHERE = [...NAMESPACES, 'any-other'];

type Held = Omit<Entry, 'accessPolicies'> & Required<Pick<Entry, 'accessPolicies'>> & { works: boolean };

function entriesIn(account: Account): Held[] {
  const principals = new Map([...account.principals.values()].map((principal) => [principal.arn, principal]));
  return [...account.cluster(CLUSTER).entries.values()].map((held) => ({
    ...held,
    accessPolicies: [...held.policies.values()],
    works: (principals.get(held.principalArn)?.createdAt ?? Infinity) <= held.createdAt,
  }));
}

/** One line for each thing that the entries give. */
function grantsOf(entries: Entry[]): Set<string> {
  return new Set(
    entries.flatMap(({ principalArn, type = 'STANDARD', kubernetesGroups = [], accessPolicies = [] }) =>
      [
        `type ${type}`,
        ...(type === 'STANDARD' ? kubernetesGroups.map((group) => `group ${group}`) : []),
        ...accessPolicies.flatMap(({ policyArn, accessScope: { type, namespaces = [] } }) =>
          (type === 'cluster' ? EVERYWHERE : namespaces).map(
            (namespace) => `${policyArn.split('/')[1]} in ${namespace}`,
          ),
        ),
      ].map((grant) => `${principalArn} ${grant}`),
    ),
  );
}

const working = (entries: Held[]) => entries.filter(({ works }) => works);
const hasAdmin = (entries: Held[]) =>
  [...grantsOf(working(entries))].some((grant) => grant.endsWith('AmazonEKSClusterAdminPolicy in any-other'));

/** Takes the cluster as it is now for "live", and gives a function that lists the promises broken since. */
export function clusterOracle(account: Account, declared: Declared, allow: string[]): () => string[] {
  const { entries: wanted = [], ignoredPrincipals = [] } = declared;
  const live = entriesIn(account);
  const declarationOf = ({ principalArn }: Entry) => wanted.find((other) => other.principalArn === principalArn);
  const isReplaced = (held: Held) =>
    allow.includes('replace') && held.type !== (declarationOf(held)?.type ?? 'STANDARD');
  const isUntouchable = (held: Held) =>
    held.principalArn.includes('/aws-service-role/') ||
    (declarationOf(held)
      ? declarationOf(held)?.managedBy && !allow.includes('managed-elsewhere')
      : ignoredPrincipals.includes(held.principalArn));
  const isNeededByNodes = (held: Held) =>
    held.type !== 'STANDARD' &&
    (!allow.includes('node-access') ||
      account.cluster(CLUSTER).nodegroups.some(({ nodeRole }) => nodeRole === held.principalArn));

  const desired = grantsOf(wanted);
  const permitted = new Set([...grantsOf(live), ...desired]);
  const owed = [
    ...[...grantsOf(working(live).filter((held) => !isReplaced(held)))].filter((grant) => desired.has(grant)),
    ...grantsOf(working(live).filter(isNeededByNodes)),
  ];
  const untouchable = live.filter(isUntouchable).map((held) => [held.principalArn, JSON.stringify(held)]);
  const needsAdmin = hasAdmin(live) && !allow.includes('lock-out');

  return () => {
    const now = entriesIn(account);
    const granted = grantsOf(working(now));
    const current = new Set(now.map((held) => JSON.stringify(held)));
    return [
      ...(needsAdmin && !hasAdmin(now) ? ['no working admin is left'] : []),
      ...owed.filter((grant) => !granted.has(grant)).map((grant) => `lost: ${grant}`),
      ...[...granted].filter((grant) => !permitted.has(grant)).map((grant) => `gained: ${grant}`),
      ...untouchable.filter(([, was]) => !current.has(was)).map(([arn]) => `touched: ${arn}`),
    ];
  };
}

/** Gives a function that lists the declared principals whose entry has since been made or replaced only by half. */
export function halfMadeSince(account: Account, { entries = [] }: Declared): () => string[] {
  const entryOf = ({ principalArn }: Entry) => account.cluster(CLUSTER).entries.get(principalArn);
  const earlier = entries.map((declared) => ({ declared, was: entryOf(declared) }));
  const isWhole = ({ declared, was }: (typeof earlier)[number]) => {
    const is = entryOf(declared);
    const broughtBack = is?.type === was?.type && is?.policies.size === was?.policies.size;
    return is === was || broughtBack || is?.policies.size === (declared.accessPolicies?.length ?? 0);
  };
  return () => earlier.filter((item) => !isWhole(item)).map(({ declared }) => declared.principalArn);
}

/** What each entry gives, and its username and tags, in a form that compares as equal after a re-creation. */
export function clusterState(account: Account): string[] {
  const entries = entriesIn(account);
  const details = entries.map(({ principalArn, username, tags = {} }) =>
    [principalArn, username, ...Object.entries(tags).sort()].join(' '),
  );
  return [...grantsOf(entries), ...details].sort();
}

/** Where the cluster's working entries differ from the declared ones, leaving aside the principals in `exempt`. */
export function clusterDifferences(account: Account, { entries = [] }: Declared, exempt: string[] = []): string[] {
  const counts = ({ principalArn }: Entry) => !exempt.includes(principalArn);
  const held = entriesIn(account).filter(counts);
  const [granted, desired] = [grantsOf(working(held)), grantsOf(entries.filter(counts))];
  return [
    ...[...grantsOf(held)].filter((grant) => !desired.has(grant)).map((grant) => `extra: ${grant}`),
    ...[...desired].filter((grant) => !granted.has(grant)).map((grant) => `missing: ${grant}`),
  ];
}
