import type { ClusterDiff } from '../model/comparison.js';
import type { Entry } from '../model/entry.js';
import { afterWrite } from '../model/entry-writes.js';
import type { EntryAction, Hold } from '../model/plan.js';
import { byStep, isReady, skip, unitsOf, unmetDependency } from './actions.js';
import { WAYS_IN } from './lock-out.js';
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
  // A dead entry is as good as none.
  const working = new Map<string, Entry | undefined>(
    cluster.entries.map(({ principalArn, live, dead }) => [principalArn, dead ? undefined : live]),
  );
  const waysIn = (options.allow.includes('lock-out') ? [] : WAYS_IN).map((way) => {
    const isOpen = (arn: string) => {
      const diff = diffs.get(arn);
      return diff !== undefined && way.counts(diff) && way.isHeldBy(working.get(arn));
    };
    return { ...way, isOpen, holders: new Set([...diffs.keys()].filter(isOpen)) };
  });

  for (const unit of unitsOf(actions)) {
    for (const action of unit) {
      const { subject } = action;
      const entry = working.get(subject);
      const last = waysIn.find(
        ({ isTakenBy, holders }) =>
          entry && isTakenBy(action, entry) && holders.size === (holders.has(subject) ? 1 : 0),
      );
      if (last) for (const member of unit) object(member, { guard: 'lock-out', reason: last.reason });

      const unmet = unmetDependency(action, steps, 'ready');
      if (unmet) skip(action, unmet);
      if (!isReady(action)) continue;

      working.set(subject, afterWrite(subject, entry, action));
      for (const { isOpen, holders } of waysIn) {
        if (isOpen(subject)) holders.add(subject);
        else holders.delete(subject);
      }
    }
  }
}
