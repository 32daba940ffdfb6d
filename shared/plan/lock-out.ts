import type { EntryDiff } from '../model/comparison.js';
import { type Entry, isClusterAdmin, STANDARD } from '../model/entry.js';
import { afterWrite } from '../model/entry-writes.js';
import type { EntryAction } from '../model/plan.js';
import { isServiceLinked } from '../model/principal.js';

/** A way into the cluster, of which one must remain. The planner and the check before each write both ask these. */
export interface WayIn {
  /** Whether the action takes it from `entry`. */
  isTakenBy(action: EntryAction, entry: Entry): boolean;
  /** Whether this principal counts as the one that remains, provided that it has it. */
  counts(diff: EntryDiff): boolean;
  isHeldBy(entry: Entry | undefined): boolean;
  /** Why the last one is kept. */
  reason: string;
}

export const WAYS_IN: WayIn[] = [
  {
    isTakenBy: (action, entry) => isClusterAdmin(entry) && !isClusterAdmin(afterWrite(action.subject, entry, action)),
    counts: ({ standing, wanted }) => standing === 'declared' && isClusterAdmin(wanted),
    isHeldBy: (entry) => entry?.type === STANDARD && isClusterAdmin(entry),
    reason: 'It takes cluster admin away, and 0 declared admins with a working entry would remain. Declare one first.',
  },
  {
    isTakenBy: (action, entry) => action.operation === 'DeleteAccessEntry' && entry.type === STANDARD,
    counts: ({ standing, principalArn }) => standing !== 'aws' && !isServiceLinked(principalArn),
    isHeldBy: (entry) => entry?.type === STANDARD,
    reason: "It deletes the cluster's last working STANDARD entry: 0 would remain, AWS's own aside.",
  },
];
