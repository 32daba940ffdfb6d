import { clusterAccess } from '../access/paths.js';
import type { ClusterDiff, Warning } from '../model/comparison.js';
import { SECTIONS, type Section } from '../model/finding-kinds.js';
import type { LiveCluster } from '../model/inventory.js';
import { refOf } from '../model/target.js';
import { count } from '../model/text.js';
import { PART_NAMES } from './aws-entries.js';
import { allowedBy, matches, modeOf } from './blocks.js';
import { compareEntries } from './compare-entries.js';
import { compareSettings } from './settings.js';
import type { Context, TargetResult } from './target-result.js';
import { readOnly, unknownStatus, unmanaged } from './target-result.js';

const PENDING_REASONS = new Map([
  ['CREATING', 'It is being created.'],
  ['PENDING', 'It is being created.'],
  ['DELETING', 'It is being deleted.'],
]);

const NOT_COVERED =
  'Its authentication mode is CONFIG_MAP, so all access is in aws-auth, which the EKS API cannot read. ' +
  'Switch it to API_AND_CONFIG_MAP to use access entries.';

export function compareCluster(live: LiveCluster, context: Context): TargetResult<ClusterDiff> {
  const { desired } = context;
  const blocks = desired.clusters.filter((block) => matches(block, live));
  const isManaged = blocks.some((block) => block.accessEntries);
  const mode = modeOf(blocks, desired.mode);
  const target = { ...refOf(live), ...(isManaged && { mode }) };

  const pendingReason = PENDING_REASONS.get(live.status ?? '');
  if (pendingReason) return readOnly({ ...target, status: 'pending', reason: pendingReason }, SECTIONS);
  if (live.failure) return readOnly({ ...target, ...unknownStatus([live.failure]) }, SECTIONS);

  // A run for named principals opens only their findings.
  const isWhole = live.principalArns === undefined;
  const settings = compareSettings(live, isWhole ? blocks : []);
  if (!isManaged || live.settings.authenticationMode === 'CONFIG_MAP') {
    const { findings, failures } = settings;
    if (failures.length > 0) return readOnly({ ...target, ...unknownStatus(failures) }, SECTIONS, findings);
    if (isManaged) return readOnly({ ...target, status: 'not-covered', reason: NOT_COVERED }, ['entries'], findings);
    const notice = isWhole ? [unmanaged(live, desired.unmanaged, describeContents(live))] : [];
    const settingsOnly = blocks.some((block) => Object.values(block.settings).some((value) => value !== undefined));
    return readOnly(
      { ...target, status: 'unmanaged', ...(settingsOnly && { settingsOnly }) },
      [],
      [...findings, ...notice],
    );
  }

  const access = clusterAccess(live, context.iam, context.partition);
  const compared = compareEntries(live, blocks, context);
  const findings = [...settings.findings, ...compared.findings];
  const failures = [...settings.failures, ...compared.failures];
  const warnings = isWhole ? warningsAbout(live) : [];
  if (failures.length > 0)
    return { ...readOnly({ ...target, ...unknownStatus(failures) }, SECTIONS, findings), warnings };
  const unread: Section[] = [];
  if (context.iam.failures.role || context.iam.failures.user) unread.push('iam');
  if (live.failedLookups.some(({ lookup }) => lookup !== 'capability')) unread.push('nodes');
  const status = findings.length > 0 ? 'drifted' : 'in-sync';
  const diff = { mode, allow: allowedBy(blocks), live, entries: compared.entries, access };
  return { target: { ...target, status }, findings, warnings, unread, diff };
}

function describeContents({ settings, entries }: LiveCluster): string {
  if (settings.authenticationMode === 'CONFIG_MAP') return 'its access';
  return `its ${count(entries.length, 'access entry', 'access entries')}`;
}

function warningsAbout(cluster: LiveCluster): Warning[] {
  const messages = cluster.failedLookups.map(
    ({ lookup, failure }) => `The ${PART_NAMES[lookup]} lookup failed, so some checks were left out: ${failure.reason}`,
  );
  if (cluster.settings.authenticationMode === 'API_AND_CONFIG_MAP') {
    messages.push('It still honours the aws-auth ConfigMap, whose mappings are unseen and may grant more access.');
  }
  return messages.map((message) => ({ message, target: refOf(cluster) }));
}
