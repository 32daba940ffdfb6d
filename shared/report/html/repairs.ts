// What would end a finding. The planner decides, so that the page offers no command that a guard would hold.
import { groupBy, sortedSet } from '../../model/collections.js';
import { type Finding, isOwnersToRepair, ownerAdvice } from '../../model/finding.js';
import type { Guard } from '../../model/guard.js';
import type { Action } from '../../model/plan.js';
import type { PageFinding } from './data.js';

type Repair = Pick<PageFinding, 'repairable' | 'allow' | 'isRemoval' | 'remarks'>;

/** Whoever picks one finding to repair means to pass these. The others protect someone's access. */
const isLifted = (guard: Guard, { addition }: Finding) =>
  guard === 'snoozed' || guard === 'replace' || (guard === 'managed-elsewhere' && addition);

/** A finding says these itself. */
const TOLD: Guard[] = ['snoozed', 'managed-elsewhere'];

/** `actions` are one account's. */
export function repairsIn(actions: readonly Action[] = []): (finding: Finding) => Repair {
  const byFinding = groupBy(
    actions.flatMap((action) => action.findingIds.map((id) => ({ id, action }))),
    ({ id }) => id,
  );
  return (finding) => {
    const own = byFinding.get(finding.id)?.map(({ action }) => action) ?? [];
    const holds = own.flatMap(({ holds }) => holds);
    const guards = sortedSet(holds.map(({ guard }) => guard)) as Guard[];
    const waits = own.flatMap(({ status, reason }) => (status === 'skipped' && reason) || []);
    const held = holds.flatMap(({ guard, reason }) => (TOLD.includes(guard) ? [] : `Held by ${guard}: ${reason}`));
    const repairable = finding.repairable && !waits[0] && guards.every((guard) => isLifted(guard, finding));
    return {
      repairable,
      allow: repairable && guards[0] ? guards : undefined,
      isRemoval: (!finding.expired && own.some(({ removal }) => removal)) || undefined,
      remarks: [...new Set([...held, ...waits])],
    };
  };
}

export function adviceOn(finding: Finding): string | undefined {
  const { fix, managedBy, expired } = finding;
  const there = expired
    ? 'Take it out there, or it will come back.'
    : 'Apply it again or, if it was changed there on purpose, change the desired state.';
  return (
    [fix?.first, managedBy && ownerAdvice(finding), isOwnersToRepair(finding) && there].filter(Boolean).join(' ') ||
    undefined
  );
}
