import { clusterAccess, honoursAwsAuth } from '../access/paths.js';
import { powersWhere } from '../access/select.js';
import { isServiceAccounts } from '../access/who/cluster-routes.js';
import type { AccessPath, ClusterAccess } from '../model/access.js';
import { sortedSet } from '../model/collections.js';
import type { ClusterDiff } from '../model/comparison.js';
import { failedSourcesIn, type Gap, scanFailuresIn } from '../model/coverage.js';
import type { ClusterBlock } from '../model/desired.js';
import { COMING_OR_GOING, type LiveCluster, wasRead } from '../model/inventory.js';
import { isServiceLinked, shortPrincipal } from '../model/principal.js';
import { ALL_SOURCES, SOURCES, type Source } from '../model/sources.js';
import { refOf, type Target } from '../model/target.js';
import { count, listOf } from '../model/text.js';
import { allowedBy, listsAllEntries, managesCluster, matches, modeOf } from './blocks.js';
import { compareBindings } from './compare-bindings.js';
import { compareEntries } from './compare-entries.js';
import { compareMappings } from './compare-mappings.js';
import { compareTrust } from './compare-trust.js';
import type { EntryChanges } from './diff-entry.js';
import { foldedChanges } from './effects.js';
import { reportedOnly } from './findings.js';
import { fixesFor, sparingLastAdmin } from './fixes.js';
import { compareProviders, compareSettings } from './settings.js';
import { driftOn } from './standing.js';
import {
  type Context,
  type InsideContext,
  type Part,
  readOnly,
  type TargetResult,
  unknownStatus,
  unmanaged,
} from './target-result.js';

const NOTHING = { entries: [], findings: [], failures: [], warnings: [] };

/** A mapping is graded by RBAC, and a binding is held by whoever is mapped, so neither is judged without the other. */
const INSIDE: Source[] = ['aws-auth', 'rbac'];

const NOT_COVERED =
  'Its authentication mode is CONFIG_MAP, so all access is in aws-auth, and reading that is turned off. ' +
  'Turn it on, or switch the cluster to API_AND_CONFIG_MAP to use access entries.';

export function compareCluster(live: LiveCluster, allGaps: Gap[], context: Context): TargetResult<ClusterDiff> {
  const { desired, read } = context;
  const blocks = desired.clusters.filter((block) => matches(block, live));
  const { isManaged, isCompared, hasEntries, hasUnmanaged, isConfigMap, isCovered } = managementOf(live, blocks);
  const mode = modeOf(blocks, desired.mode);
  const target = { ...refOf(live), ...(isCompared && { mode }) };

  const pendingReason = COMING_OR_GOING.get(live.status);
  if (pendingReason)
    return readOnly({ ...target, status: 'pending', reason: pendingReason, comingOrGoing: true }, ALL_SOURCES);
  if (live.failure) return readOnly({ ...target, ...unknownStatus([live.failure]) }, ALL_SOURCES);

  // A run for named principals opens only their findings.
  const isWhole = live.principalArns === undefined;
  const access = clusterAccess(live, context.iam, context.partition);
  const within = { ...context, cluster: live, access, fixes: fixesFor(live, context) };
  const drift = driftOn(live, context);
  const settings = compareSettings(live, isWhole ? blocks : []);
  const providers = isWhole ? compareProviders(blocks, isManaged, within) : NOTHING;
  const inside = isManaged ? compareInside(blocks, within) : NOTHING;
  const changes = entryChanges(access, drift.isDrift);
  const compared = hasEntries ? compareEntries(live, blocks, { ...context, changes }) : NOTHING;
  const trust = isManaged && read.scope.iam !== false ? compareTrust(live, blocks, access, context) : NOTHING;

  // Nothing is compared on an unmanaged cluster, but its finding names the admins, so it needs every way in.
  const gaps = allGaps.filter((gap) => isCompared || isWayIn(gap));
  // Each part, and the sources that get no verdict if it fails.
  const parts: [Part, readonly Source[]][] = [
    [settings, ALL_SOURCES],
    [providers, ['identity-providers']],
    [compared, ALL_SOURCES],
    [inside, INSIDE],
    [trust, ['trust']],
  ];
  // A run for named principals cuts the lookups short on purpose.
  const unplanned = gaps.filter(({ source }) => isWhole || source !== 'nodes');
  const failures = [...scanFailuresIn(unplanned, read.scope), ...parts.flatMap(([part]) => part.failures)];
  const unread = new Set(failedSourcesIn(gaps));
  for (const [part, sources] of parts) if (part.failures.length > 0) for (const source of sources) unread.add(source);
  if (!isWhole || INSIDE.some((source) => unread.has(source))) for (const source of INSIDE) unread.add(source);
  if (!isCovered) unread.add('grants');

  const diff = { mode, allow: allowedBy(blocks), live, entries: compared.entries, access, ...drift };
  const found = parts.flatMap(([part]) => part.findings);
  if (isWhole && hasUnmanaged)
    found.push(unmanaged(live, desired.unmanaged, describeContents(live, access, gaps, context), hasEntries));
  const { takings } = within.fixes;
  const findings =
    isWhole && takings.size > 0 ? sparingLastAdmin(found, takings, withAllEntries(), context.iam) : found;

  /** An entry that no block manages can still be the admin that remains. */
  function withAllEntries(): ClusterDiff {
    return hasEntries ? diff : { ...diff, entries: compareEntries(live, [], { ...context, changes }).entries };
  }

  function statusOf(): Omit<Target, keyof typeof target> {
    if (failures.length > 0) return unknownStatus(failures);
    if (!isCompared) return { status: 'unmanaged', ...(blocks.some(statesSettings) && { settingsOnly: true }) };
    if (!isCovered) return { status: 'not-covered', reason: NOT_COVERED };
    return { status: findings.length > 0 ? 'drifted' : 'in-sync' };
  }

  // Entries that no block manages are never written to. What else was not read is for the guards to weigh.
  const isWritable = (isConfigMap ? isCompared : hasEntries) && !unread.has('grants') && inside.failures.length === 0;
  return {
    target: { ...target, ...statusOf() },
    findings: isWritable ? findings : findings.map(reportedOnly),
    warnings: isWhole ? inside.warnings.map((message) => ({ message, target: refOf(live) })) : [],
    unread: [...unread],
    ...(isWritable && { diff }),
  };
}

/** What only the Kubernetes API shows, as far as it was read. A list that no block gives is empty. */
function compareInside(blocks: ClusterBlock[], context: InsideContext): Required<Part> {
  const { awsAuth, rbac, principalArns } = context.cluster;
  const parts = [
    ...(honoursAwsAuth(context.cluster) && wasRead(awsAuth) ? [compareMappings(awsAuth, blocks, context)] : []),
    ...(wasRead(rbac) ? [compareBindings(rbac, blocks, context)] : []),
  ];
  return {
    // A run for named principals reads too few entries and node groups to judge by.
    findings: principalArns ? [] : parts.flatMap((part) => part.findings),
    failures: parts.flatMap((part) => part.failures),
    warnings: parts.flatMap((part) => part.warnings ?? []),
  };
}

/** How much of the cluster its blocks speak for. */
function managementOf({ settings, awsAuth }: LiveCluster, blocks: ClusterBlock[]) {
  const isConfigMap = settings.authenticationMode === 'CONFIG_MAP';
  const isCovered = !isConfigMap || awsAuth !== undefined;
  const isManaged = managesCluster(blocks);
  // The entries of a partial block are compared and repaired even where nothing else is.
  const givesEntries = blocks.some((block) => block.accessEntries);
  // With all its access in an aws-auth that its own block leaves out, there is nothing to manage.
  const isExcused = !isCovered && blocks.some(({ kubernetes }) => kubernetes === false);
  return {
    isConfigMap,
    isCovered,
    isManaged,
    isCompared: isManaged || givesEntries,
    hasEntries: givesEntries && !isConfigMap,
    hasUnmanaged: !isExcused && !(isConfigMap ? isManaged : blocks.some(listsAllEntries)),
  };
}

const isWayIn = ({ source }: Gap) => SOURCES[source].switch === 'kubernetes';

/**
 * Without its entry, a principal falls back on its mapping. But a mapping that nobody declared must not excuse an
 * undeclared entry that gives the same.
 */
function entryChanges(access: ClusterAccess, isDrift: (path: AccessPath) => boolean): EntryChanges {
  return (wanted, live) => {
    const arn = (wanted ?? live)?.principalArn ?? '';
    const before = access.withEntry(arn, wanted).filter((path) => wanted || !isDrift(path));
    return foldedChanges(before, access.withEntry(arn, live));
  };
}

function statesSettings({ settings, identityProviders }: ClusterBlock): boolean {
  return [...Object.values(settings), identityProviders].some((value) => value !== undefined);
}

function describeContents(
  { settings, entries }: LiveCluster,
  access: ClusterAccess,
  gaps: Gap[],
  { account }: Context,
) {
  const holds =
    settings.authenticationMode === 'CONFIG_MAP'
      ? 'its access'
      : `its ${count(entries.length, 'access entry', 'access entries')}`;
  const asAdmin = powersWhere(({ grade }) => grade === 'cluster-admin');
  const admins = access.routes().filter(({ principal, powers }) => asAdmin(powers)[0] && !isServiceLinked(principal));
  // People come before the service accounts that run in the cluster.
  const names = [false, true]
    .flatMap((isLast) =>
      sortedSet(admins.filter((route) => isServiceAccounts(route) === isLast).map(({ principal }) => principal)),
    )
    .map((principal) => shortPrincipal(principal, account));
  const among = gaps.some(isWayIn) ? 'Its admins, as far as it was read' : 'Its admins';
  return names.length > 0 ? `${holds}. ${among}: ${listOf(names, 10)}` : holds;
}
