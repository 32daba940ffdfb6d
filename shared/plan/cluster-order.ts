import { groupBy } from '../model/collections.js';
import type { ClusterDiff } from '../model/comparison.js';
import type { EntryAction } from '../model/plan.js';
import { takesFromEntry } from './actions.js';
import { entryActions } from './entry-actions.js';

const GRANT = 0;
/** Gives and takes in one call, or in one replace. */
const EXCHANGE = 1;
const REMOVAL = 2;

/** A cluster's actions, grants first, each depending on what must be in place before it. */
export function clusterActions(cluster: ClusterDiff, firstStep: number): EntryAction[] {
  const phased = cluster.entries
    .flatMap((diff) =>
      entryActions(cluster.live, diff).map((action) => ({ action, diff, phase: phaseOf(action, diff) })),
    )
    .sort((a, b) => a.phase - b.phase);
  for (const [index, { action }] of phased.entries()) action.step = firstStep + index;

  const byPrincipal = groupBy(phased, ({ action }) => action.subject);
  for (const { action, diff, phase } of phased) {
    const own = byPrincipal.get(action.subject) ?? [];
    const successor = (diff.succeededBy && byPrincipal.get(diff.succeededBy)) || [];
    const wholeEntry = own.filter((other) => other.action.step < action.step && isWholeEntry(other.action));
    const grants = [...own, ...successor].filter((other) => other.phase < phase && !isTagging(other.action));
    action.dependsOn = [...wholeEntry, ...grants].map((other) => other.action.step);
  }
  return phased.map(({ action }) => action);
}

function phaseOf(action: EntryAction, { dead }: { dead: boolean }): number {
  // A dead entry has nothing to lose, and its successor may be the admin that later removals need.
  if (action.replaces) return dead ? GRANT : EXCHANGE;
  if (!takesFromEntry(action)) return GRANT;
  return action.effects.some(({ change }) => change === 'gains') ? EXCHANGE : REMOVAL;
}

function isWholeEntry({ operation }: EntryAction): boolean {
  return operation === 'CreateAccessEntry' || operation === 'DeleteAccessEntry';
}

function isTagging({ operation }: EntryAction): boolean {
  return operation === 'TagResource' || operation === 'UntagResource';
}
