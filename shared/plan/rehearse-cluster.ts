import type { ClusterDiff } from '../model/comparison.js';
import type { Entry } from '../model/entry.js';
import { afterWrite } from '../model/entry-writes.js';
import type { EntryAction, Hold } from '../model/plan.js';
import { byStep, isReady, skip, unitsOf, unmetDependency } from './actions.js';
import { lockOutReason, WAYS_IN } from './lock-out.js';
import type { PlanOptions } from './options.js';

/** Plays the ready actions through in order, and objects to each that would lock people out at its turn. */
export function rehearseCluster(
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
