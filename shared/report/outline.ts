import { groupBy } from '../model/collections.js';
import type { Warning } from '../model/comparison.js';
import type { Finding } from '../model/finding.js';
import type { Report } from '../model/report.js';
import { type Target, type TargetRef, type TargetStatus, targetKey } from '../model/target.js';

/** The targets about which a report can promise nothing. */
export function gapsOf(targets: readonly Target[]): Target[] {
  return [...withStatus(targets, 'unknown'), ...withStatus(targets, 'not-covered')];
}

export function withStatus(targets: readonly Target[], status: TargetStatus): Target[] {
  return targets.filter((target) => target.status === status);
}

/** The report's findings, less those that its repair closed. */
export function openFindings({ findings, remaining }: Report): Finding[] {
  if (!remaining) return findings;
  const ids = new Set(remaining);
  return findings.filter((finding) => ids.has(finding.id));
}

/** The effects of a finding that the plan has actions for are the mirror image of theirs, so reports show only those. */
export function shownEffects({ plan }: Report): (finding: Finding) => Finding['effects'] {
  const keys = new Set(plan?.actions.flatMap(({ account, findingIds }) => findingIds.map((id) => `${account} ${id}`)));
  return ({ account, id, effects }) => (keys.has(`${account} ${id}`) ? [] : effects);
}

/** Gives a plan's notes about some targets, each message once. One that is not about them all names its own. */
export function notesOf({ plan }: Report): (targets: readonly TargetRef[]) => string[] {
  const untold = groupBy(plan?.notes ?? [], (note) => targetKey(note.target));
  return (targets) => {
    const notes = targets.flatMap((target) => untold.get(targetKey(target)) ?? []);
    for (const target of targets) untold.delete(targetKey(target));
    return [...groupBy(notes, ({ message }) => message)].map(([message, same]) =>
      same.length >= targets.length
        ? message
        : `${same.map(({ target: { account, name } }) => (account ? `${name} (${account})` : name)).join(', ')}: ${message}`,
    );
  };
}

/** The report's warnings, and one for each target that is still changing. */
export function warningsOf({ targets, warnings }: Report): Warning[] {
  const pending = withStatus(targets, 'pending');
  return [...pending.map((target) => ({ target, message: `Pending. ${target.reason ?? ''}`.trimEnd() })), ...warnings];
}

/** There were targets, and each was being created or deleted, or had no block or assertion to be compared with. */
export function comparedNothing({ targets, about }: Report): boolean {
  const isUncompared = ({ status, settingsOnly, asserted, comingOrGoing }: Target) =>
    comingOrGoing || (status === 'unmanaged' && !settingsOnly && !asserted);
  return !about && targets.length > 0 && targets.every(isUncompared);
}
