import { groupBy } from '../model/collections.js';
import type { Warning } from '../model/comparison.js';
import type { Finding } from '../model/finding.js';
import type { Action } from '../model/plan.js';
import type { Report } from '../model/report.js';
import { type Target, type TargetRef, type TargetStatus, targetKey, targetOf } from '../model/target.js';

export interface TargetGroup<T> {
  target: TargetRef;
  items: T[];
}

/** The targets about which a report can promise nothing. */
export function gapsOf(targets: readonly Target[]): Target[] {
  return [...withStatus(targets, 'unknown'), ...withStatus(targets, 'not-covered')];
}

export function withStatus(targets: readonly Target[], status: TargetStatus): Target[] {
  return targets.filter((target) => target.status === status);
}

/** Targets come in the order of their first items, so findings that are worst first put the worst target first. */
export function byTarget<T extends Finding | Action>(items: readonly T[]): TargetGroup<T>[] {
  const groups = groupBy(items, (item) => targetKey(targetOf(item)));
  return [...groups.values()].map((group) => ({ target: targetOf(group[0] as T), items: group }));
}

/** The report's findings, less those that its repair closed. */
export function openFindings({ findings, remaining }: Report): Finding[] {
  if (!remaining) return findings;
  const ids = new Set(remaining);
  return findings.filter((finding) => ids.has(finding.id));
}

/** The findings that a plan has actions for. Their effects are the mirror image of the actions', so reports show one side. */
export function plannedFindingIds({ plan }: Report): Set<string> {
  return new Set(plan?.actions.flatMap((action) => action.findingIds));
}

/** A plan's notes, by target key. */
export function notesOf({ plan }: Report): Map<string, { message: string }[]> {
  return groupBy(plan?.notes ?? [], (note) => targetKey(note.target));
}

/** The report's warnings, and one for each target that is still changing. */
export function warningsOf({ targets, warnings }: Report): Warning[] {
  const pending = withStatus(targets, 'pending');
  return [...pending.map((target) => ({ target, message: `Pending. ${target.reason ?? ''}`.trimEnd() })), ...warnings];
}

/** There were targets, and no block gave any of them something to be compared with. */
export function comparedNothing({ targets, about }: Report): boolean {
  const isUncompared = ({ status, settingsOnly }: Target) => status === 'unmanaged' && !settingsOnly;
  return !about && targets.length > 0 && targets.every(isUncompared);
}
