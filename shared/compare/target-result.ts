import type { ClusterAccess } from '../model/access.js';
import type { Warning } from '../model/comparison.js';
import type { DesiredState } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import { type Iam, indexIam } from '../model/iam.js';
import type { Inventory, LiveCluster, LiveEndpoint, ReadFailure } from '../model/inventory.js';
import type { Severity } from '../model/severity.js';
import type { Source } from '../model/sources.js';
import { TARGET_TYPES, type Target } from '../model/target.js';
import { listOf } from '../model/text.js';
import { newFinding, reportedOnly } from './findings.js';
import type { Fixes } from './fixes.js';

/** What the comparisons of all of a run's targets share. */
export interface Context {
  desired: DesiredState;
  account: string;
  partition: string;
  iam: Iam;
  now: Date;
  read: Pick<Inventory, 'scope'>;
}

export function contextFor(read: Inventory, desired: DesiredState, now = new Date(read.startedAt)): Context {
  return { desired, account: read.account, partition: read.partition, iam: indexIam(read), now, read };
}

/** What the comparisons of one cluster's aws-auth, RBAC and OIDC providers share. */
export interface InsideContext extends Context {
  cluster: LiveCluster;
  access: ClusterAccess;
  fixes: Fixes;
}

/** What the comparison of one part of a target gives. */
export interface Part {
  findings: Finding[];
  failures: ReadFailure[];
  warnings?: string[];
}

export interface TargetResult<Diff> {
  target: Target;
  findings: Finding[];
  warnings: Warning[];
  /** The sources about which this run has no full verdict. */
  unread: readonly Source[];
  /** Set if the target may be written to. */
  diff?: Diff;
}

/** For a desired state that does not say one thing. Like a failed read, it leaves its source without a verdict. */
export function ambiguity(reason: string): ReadFailure {
  return { reason, transient: false };
}

export function unknownStatus(failures: ReadFailure[]): Pick<Target, 'status' | 'reason' | 'transient'> {
  const reasons = [...new Set(failures.map(({ reason }) => reason))];
  const sentences = reasons.map((reason, index) => (reasons[index + 1] ? reason.replace(/\.?$/, '.') : reason));
  return { status: 'unknown', reason: listOf(sentences, 3, ' '), transient: failures.every((one) => one.transient) };
}

/** A target that may not be written to. What is certain about it is still reported. */
export function readOnly(target: Target, unread: readonly Source[], findings: Finding[] = []): TargetResult<never> {
  return { target, findings: findings.map(reportedOnly), warnings: [], unread };
}

export function unmanaged(
  target: LiveCluster | LiveEndpoint,
  severity: Severity,
  holds: string,
  hasPartial = false,
): Finding {
  const takesNoEntries = target.type === 'cluster' && target.settings.authenticationMode === 'CONFIG_MAP';
  const summary = hasPartial
    ? `Only partial blocks give it accessEntries, so nothing checks the rest of ${holds}.`
    : `No block gives it ${takesNoEntries ? 'awsAuth' : TARGET_TYPES[target.type].list}, so nothing checks ${holds}.`;
  return newFinding(target, target.name, { kind: 'target-unmanaged', severity, summary });
}
