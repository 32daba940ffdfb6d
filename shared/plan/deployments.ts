// Publishing and applying are two steps of one deployment. Between them, what changed in the file looks like drift.
import { compare } from '../compare/compare.js';
import type { Comparison, EntryDiff, RuleDiff } from '../model/comparison.js';
import type { DesiredState } from '../model/desired.js';
import { findPolicy } from '../model/entry.js';
import { FINDING_KINDS, type Finding } from '../model/finding.js';
import type { Inventory } from '../model/inventory.js';
import { subjectKey } from '../model/target.js';
import { MINUTE } from '../model/time.js';

/** How long an owner has to apply what was published. An apply that also changes a cluster can take most of it. */
export const DEPLOYMENT_MS = 60 * MINUTE;

type Diff = EntryDiff | RuleDiff;

/** By finding ID, the owner that is expected to end each finding which the step from `earlier` may have caused. */
export function awaitedFindings(
  comparison: Comparison,
  earlier: DesiredState,
  inventory: Inventory,
  now: Date,
): Map<string, string> {
  const before = diffsOf(compare(earlier, inventory, now));
  const awaited = new Map<string, string>();
  for (const [key, diff] of diffsOf(comparison)) {
    for (const finding of diff.findings) {
      const owner = awaitedOwner(finding, diff, before.get(key));
      if (owner !== undefined) awaited.set(finding.id, owner);
    }
  }
  return awaited;
}

function awaitedOwner({ kind, item }: Finding, diff: Diff, before: Diff | undefined): string | undefined {
  if (FINDING_KINDS[kind].drift !== 'extra') {
    return JSON.stringify(diff.wanted) === JSON.stringify(before?.wanted)
      ? undefined
      : (diff.managedBy ?? before?.managedBy);
  }
  // What neither version declares is nobody's to destroy, even on an entry that the deployment changes.
  if (!before?.wanted) return undefined;
  const wasDeclared = item === undefined || ('principalArn' in before && findPolicy(before.wanted, item));
  return wasDeclared ? before.managedBy : undefined;
}

function diffsOf({ clusters, endpoints }: Comparison): Map<string, Diff> {
  return new Map<string, Diff>([
    ...clusters.flatMap(({ live, entries }) =>
      entries.map((one) => [subjectKey(live, one.principalArn), one] as const),
    ),
    ...endpoints.flatMap(({ live, rules }) => rules.map((one) => [subjectKey(live, one.subject), one] as const)),
  ]);
}
