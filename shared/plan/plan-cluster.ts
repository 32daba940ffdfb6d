import { groupBy } from '../model/collections.js';
import type { ClusterDiff } from '../model/comparison.js';
import type { Entry } from '../model/entry.js';
import { afterWrite } from '../model/entry-writes.js';
import type { EntryAction, Hold } from '../model/plan.js';
import { byStep, isReady, skip, type TargetPlan, takesFromEntry, unitsOf, unmetDependency } from './actions.js';
import { entryActions } from './entry-actions.js';
import { lockOutReason, WAYS_IN } from './lock-out.js';
import type { PlanOptions } from './options.js';

const GRANT = 0;
/** Gives and takes in one call, or in one replace. */
const EXCHANGE = 1;
const REMOVAL = 2;

const AWS_AUTH_NOTES = {
  CreateAccessEntry: 'a new entry can hide a mapping that gives its principal more.',
  DeleteAccessEntry: 'a deleted entry can uncover a mapping that gives its principal more.',
};

export function planCluster(cluster: ClusterDiff, firstStep: number, options: PlanOptions): TargetPlan {
  const actions = clusterActions(cluster, firstStep);
  const notes = Object.entries(AWS_AUTH_NOTES)
    .filter(([operation]) => actions.some((action) => action.operation === operation))
    .map(
      ([, note]) =>
        `This cluster also honours aws-auth, which is unseen here, and an entry outranks a mapping: ${note}`,
    );
  return {
    actions,
    notes: cluster.live.settings.authenticationMode === 'API_AND_CONFIG_MAP' ? notes : [],
    simulate: (object) => simulateCluster(cluster, actions, options, object),
  };
}

/** A cluster's actions, grants first, each depending on what must be in place before it. */
function clusterActions(cluster: ClusterDiff, firstStep: number): EntryAction[] {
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
  // Replacing a dead entry takes nothing, and the new entry may be the admin that later removals rely on.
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

function simulateCluster(
  cluster: ClusterDiff,
  actions: EntryAction[],
  options: PlanOptions,
  object: (action: EntryAction, hold: Hold) => void,
): void {
  const steps = byStep(actions);
  const diffs = new Map(cluster.entries.map((diff) => [diff.principalArn, diff]));
  const working = new Map<string, Entry | undefined>();
  const waysIn = (options.allow.includes('lock-out') ? [] : WAYS_IN).map((way) => ({
    way,
    confirmed: new Set<string>(),
    unconfirmed: new Set<string>(),
  }));

  function setEntry(arn: string, entry: Entry | undefined): void {
    working.set(arn, entry);
    const diff = diffs.get(arn);
    for (const { way, confirmed, unconfirmed } of waysIn) {
      const holders = diff?.confirmed ? confirmed : unconfirmed;
      if (diff && way.counts(diff) && way.isHeldBy(entry)) holders.add(arn);
      else holders.delete(arn);
    }
  }

  function lockOut(action: EntryAction, entry: Entry): string | undefined {
    const another = ([first, second]: Set<string>) => (first === action.subject ? second : first);
    return waysIn
      .filter(({ way, confirmed }) => way.isTakenBy(action, entry) && !another(confirmed))
      .map(({ way, unconfirmed }) => lockOutReason(way, entry, another(unconfirmed)))
      .find(Boolean);
  }

  // A dead entry is as good as none.
  for (const { principalArn, live, dead } of cluster.entries) setEntry(principalArn, dead ? undefined : live);

  for (const unit of unitsOf(actions)) {
    for (const action of unit) {
      const entry = working.get(action.subject);
      const reason = entry && lockOut(action, entry);
      if (reason) for (const member of unit) object(member, { guard: 'lock-out', reason });

      const unmet = unmetDependency(action, steps, 'ready');
      if (unmet) skip(action, unmet);
      if (isReady(action)) setEntry(action.subject, afterWrite(action.subject, entry, action));
    }
  }
}
