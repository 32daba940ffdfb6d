// What a read did not see. Every status, `complete`, exit code and "what this cannot see" is derived from here.
import { groupBy } from './collections.js';
import { COMING_OR_GOING, type Inventory, type LiveCluster, type LiveEndpoint, type ReadFailure } from './inventory.js';
import { DIRECTORY, directoryFailures } from './people.js';
import { refOf, type Sources, TARGET_TYPES, type TargetRef } from './target.js';
import { byText } from './text.js';

interface SourceFacts {
  /** Completes "Left out: ..." and "Could not read ...". */
  name: string;
  /** The key of the desired state, and the flag, that turn it off. Left out: it is always read. */
  switch?: keyof Sources;
}

export const SOURCES = {
  listing: { name: 'the list of targets' },
  grants: { name: 'access entries and VPN rules' },
  'aws-auth': { name: 'aws-auth', switch: 'kubernetes' },
  rbac: { name: 'RBAC', switch: 'kubernetes' },
  'identity-providers': { name: 'OIDC providers', switch: 'kubernetes' },
  // In CONFIG_MAP mode: an admin whom no API shows, so any name may be theirs. Leaving that mode gives them an entry.
  creator: { name: "the cluster's creator, an admin whom CONFIG_MAP mode hides" },
  'vpn-policy': { name: 'VPN authorization policies' },
  nodes: { name: 'node groups and Fargate profiles' },
  iam: { name: "IAM's roles and users", switch: 'iam' },
  trust: { name: 'trust policies', switch: 'iam' },
  people: { name: 'people', switch: 'people' },
} satisfies Record<string, SourceFacts>;
export type Source = keyof typeof SOURCES;

export interface Gap {
  source: Source;
  target: TargetRef;
  /** Left out: it was turned off, or no read can show it. */
  failure?: ReadFailure;
}

export type UnreadGap = Gap & { failure: ReadFailure };

export function isUnread(gap: Gap): gap is UnreadGap {
  return gap.failure !== undefined;
}

type Read = Pick<Inventory, 'scope' | 'iam'>;

/** Everything that the inventory lacks. */
export function gapsIn(inventory: Inventory): Gap[] {
  return [
    ...listingGaps(inventory),
    ...inventory.clusters.flatMap((cluster) => clusterGaps(cluster, inventory)),
    ...inventory.endpoints.flatMap(endpointGaps),
    ...peopleGaps(inventory),
  ];
}

export function listingGaps({ unlisted }: Pick<Inventory, 'unlisted'>): UnreadGap[] {
  return unlisted
    .toSorted((a, b) => byText(a.region, b.region) || byText(a.type, b.type))
    .map(({ region, type, failure }) => ({
      source: 'listing',
      target: { type: 'region', region, name: region },
      failure: { ...failure, reason: `Could not list its ${TARGET_TYPES[type].noun}s: ${failure.reason}` },
    }));
}

/** A cluster that is being created or deleted has none: nobody can get in. */
export function clusterGaps(cluster: LiveCluster, read: Read): Gap[] {
  const target = refOf(cluster);
  if (COMING_OR_GOING.has(cluster.status)) return [];
  if (cluster.failure) return [{ source: 'grants', target, failure: cluster.failure }];

  const { settings, awsAuth, rbac, identityProviders, failedLookups } = cluster;
  const gapOf = (source: Source, section: object | undefined): Omit<Gap, 'target'>[] =>
    !section ? [{ source }] : 'failure' in section ? [{ source, failure: section.failure as ReadFailure }] : [];
  const unparsed = awsAuth && 'unread' in awsAuth && awsAuth.unread;
  const gaps: Omit<Gap, 'target'>[] = [
    ...(settings.authenticationMode === 'API' ? [] : gapOf('aws-auth', awsAuth)),
    ...(unparsed ? gapOf('aws-auth', { failure: { reason: `In aws-auth, ${unparsed}`, transient: false } }) : []),
    ...gapOf('rbac', rbac),
    ...(settings.authenticationMode === 'CONFIG_MAP' ? gapOf('creator', undefined) : []),
    ...gapOf('identity-providers', identityProviders),
    // A capability matters only to an entry that looks like one's, and comparing that entry says so.
    ...failedLookups.flatMap(({ lookup, failure }) =>
      lookup === 'capability'
        ? []
        : gapOf('nodes', { failure: because(`Its ${LOOKED_UP[lookup]} could not be read`, failure) }),
    ),
    ...iamGaps(read),
  ];
  return gaps.map((gap) => ({ ...gap, target }));
}

const LOOKED_UP = { nodegroup: 'node groups', 'fargate-profile': 'Fargate profiles' };

const IAM_NOT_READ: ReadFailure = { reason: 'IAM was not read.', transient: true };

/** With `iam: false` the lists are still read, for the guards. But a refusal is then what was asked for. */
function iamGaps({ scope, iam }: Read): Omit<Gap, 'target'>[] {
  const [roles, users] = [iam?.roles, iam?.users].map((list) =>
    !list ? IAM_NOT_READ : 'failure' in list ? list.failure : undefined,
  );
  if (scope.iam === false) return [...(roles || users ? [{ source: 'iam' as const }] : []), { source: 'trust' }];
  if (roles) {
    const failure = because("IAM's roles and their trust policies could not be listed", roles);
    return [
      { source: 'iam', failure },
      { source: 'trust', failure },
    ];
  }
  return users ? [{ source: 'iam', failure: because("IAM's users could not be listed", users) }] : [];
}

export function endpointGaps(endpoint: LiveEndpoint): Gap[] {
  const { failure, authorizationPolicy: policy } = endpoint;
  const target = refOf(endpoint);
  if (failure) return [{ source: 'grants', target, failure }];
  if (!policy || !('failure' in policy)) return [];
  return [
    { source: 'vpn-policy', target, failure: because('Its authorization policy could not be read', policy.failure) },
  ];
}

export function peopleGaps(inventory: Pick<Inventory, 'scope' | 'people'>): Gap[] {
  if (inventory.scope.people === false) return [{ source: 'people', target: DIRECTORY }];
  return directoryFailures(inventory).map((failure) => ({ source: 'people', target: DIRECTORY, failure }));
}

function because(what: string, failure: ReadFailure): ReadFailure {
  return { ...failure, reason: `${what}: ${failure.reason}` };
}

/** A source that was turned off, in a report. */
export interface LeftOut {
  source: Source;
  targets: TargetRef[];
}

export function leftOutOf(gaps: readonly Gap[]): LeftOut[] {
  const off = groupBy(
    gaps.filter((gap) => !isUnread(gap)),
    ({ source }) => source,
  );
  return (Object.keys(SOURCES) as Source[]).flatMap((source) => {
    const targets = off.get(source)?.map(({ target }) => target);
    return targets ? [{ source, targets }] : [];
  });
}
