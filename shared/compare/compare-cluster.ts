import { clusterAccess } from '../access/paths.js';
import type { ClusterAccess } from '../model/access.js';
import type { ClusterDiff } from '../model/comparison.js';
import type { ClusterBlock } from '../model/desired.js';
import { SECTIONS, type Section } from '../model/finding-kinds.js';
import { COMING_OR_GOING, type LiveCluster } from '../model/inventory.js';
import { refOf } from '../model/target.js';
import { count } from '../model/text.js';
import { PART_NAMES } from './aws-entries.js';
import { allowedBy, matches, modeOf } from './blocks.js';
import { compareEntries } from './compare-entries.js';
import { compareInside } from './compare-inside.js';
import { compareTrust, NO_TRUST } from './compare-trust.js';
import type { EntryChanges } from './diff-entry.js';
import { foldedChanges } from './effects.js';
import { compareProviders, compareSettings } from './settings.js';
import type { Context, InsideResult, TargetResult } from './target-result.js';
import { readOnly, unknownStatus, unmanaged } from './target-result.js';
import { uncheckedOn } from './unchecked.js';

const NO_ENTRIES = { entries: [], findings: [], failures: [] };

const NOT_COVERED =
  'Its authentication mode is CONFIG_MAP, so all access is in aws-auth, and no block gives it awsAuth. ' +
  'Add that list (init --kubernetes writes it), or switch the cluster to API_AND_CONFIG_MAP to use access entries.';

export function compareCluster(live: LiveCluster, context: Context): TargetResult<ClusterDiff> {
  const { desired } = context;
  const blocks = desired.clusters.filter((block) => matches(block, live));
  const isManaged = blocks.some((block) => block.accessEntries || block.awsAuth || block.roleBindings);
  const mode = modeOf(blocks, desired.mode);
  const target = { ...refOf(live), ...(isManaged && { mode }) };

  const pendingReason = COMING_OR_GOING.get(live.status);
  if (pendingReason) return readOnly({ ...target, status: 'pending', reason: pendingReason }, SECTIONS);
  if (live.failure) return readOnly({ ...target, ...unknownStatus([live.failure]) }, SECTIONS);

  // A run for named principals opens only their findings.
  const isWhole = live.principalArns === undefined;
  const isConfigMap = live.settings.authenticationMode === 'CONFIG_MAP';
  const hasEntries = !isConfigMap && blocks.some((block) => block.accessEntries);
  const access = clusterAccess(live, context.iam, context.partition);
  const settings = compareSettings(live, isWhole ? blocks : []);
  const providers = compareProviders(live, isWhole ? blocks : []);
  const inside = compareInside(live, blocks, access, context);
  const declaresMappings = blocks.some((block) => block.awsAuth);
  const changes = entryChanges(access, inside, declaresMappings);
  const compared = hasEntries ? compareEntries(live, blocks, { ...context, changes }) : NO_ENTRIES;
  const trust = context.checksTrust && isManaged ? compareTrust(live, blocks, access, context) : NO_TRUST;

  const parts = [settings, providers, compared, inside];
  const findings = [...parts, trust].flatMap((part) => part.findings);
  const failures = parts.flatMap((part) => part.failures);
  const lacks: [boolean, readonly Section[]][] = [
    [settings.failures.length > 0 || compared.failures.length > 0, SECTIONS],
    [providers.failures.length > 0, ['settings', 'identity-providers']],
    [inside.failures.length > 0 || !isWhole, ['aws-auth', 'rbac']],
    [hasEntries && Boolean(context.iam.failures.role || context.iam.failures.user), ['iam']],
    [(hasEntries || declaresMappings) && live.failedLookups.some(({ lookup }) => lookup !== 'capability'), ['nodes']],
    [trust.isUnread, ['trust']],
  ];
  const unread = [...new Set(lacks.flatMap(([isLacking, sections]) => (isLacking ? sections : [])))];
  const messages = [
    ...(hasEntries || declaresMappings ? lookupWarnings(live) : []),
    ...providers.warnings,
    ...inside.warnings,
    ...trust.warnings,
  ];
  const notes = isWhole && {
    warnings: messages.map((message) => ({ message, target: refOf(live) })),
    unchecked: uncheckedOn(live, blocks, access),
  };

  if (failures.length > 0)
    return { ...readOnly({ ...target, ...unknownStatus(failures) }, unread, findings), ...notes };
  if (!isManaged) {
    const notice = isWhole ? [unmanaged(live, desired.unmanaged, describeContents(live))] : [];
    const settingsOnly = blocks.some(statesSettings);
    const status = { status: 'unmanaged' as const, ...(settingsOnly && { settingsOnly }) };
    return { ...readOnly({ ...target, ...status }, [], [...findings, ...notice]), ...notes };
  }
  if (isConfigMap && !declaresMappings) {
    return { ...readOnly({ ...target, status: 'not-covered', reason: NOT_COVERED }, ['entries'], findings), ...notes };
  }
  const status = findings.length > 0 ? 'drifted' : 'in-sync';
  const diff = {
    mode,
    allow: allowedBy(blocks),
    live,
    entries: compared.entries,
    access,
    isDrift: inside.isDrift,
    isIgnored: inside.isIgnored,
    declaresMappings,
  };
  // Entries that no block manages are never written to.
  return {
    target: { ...target, status },
    findings,
    warnings: [],
    unread,
    ...((hasEntries || isConfigMap) && { diff }),
    ...notes,
  };
}

/**
 * Without its entry, a principal falls back on its mapping. But a mapping that nobody declared must not excuse an
 * undeclared entry that gives the same.
 */
function entryChanges(access: ClusterAccess, { isDrift }: InsideResult, hasMappings: boolean): EntryChanges {
  return (wanted, live) => {
    const arn = (wanted ?? live)?.principalArn ?? '';
    const before = access.withEntry(arn, wanted).filter((path) => wanted || (hasMappings && !isDrift(path)));
    return foldedChanges(before, access.withEntry(arn, live));
  };
}

function statesSettings({ settings, identityProviders }: ClusterBlock): boolean {
  return [...Object.values(settings), identityProviders].some((value) => value !== undefined);
}

function describeContents({ settings, entries }: LiveCluster): string {
  if (settings.authenticationMode === 'CONFIG_MAP') return 'its access';
  return `its ${count(entries.length, 'access entry', 'access entries')}`;
}

function lookupWarnings({ failedLookups }: LiveCluster): string[] {
  return failedLookups.map(
    ({ lookup, failure }) => `The ${PART_NAMES[lookup]} lookup failed, so some checks were left out: ${failure.reason}`,
  );
}
