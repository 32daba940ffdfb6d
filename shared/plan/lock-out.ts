import { accessChanges } from '../access/changes.js';
import type { EntryDiff } from '../model/comparison.js';
import type { Grade } from '../model/effect.js';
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

/** RBAC may bind a group or a username to anything, so ungraded access may be an admin's. */
const MAY_BE_ADMIN: Grade[] = ['cluster-admin', 'admin', 'ungraded'];

/**
 * Why `leaving` must keep a way in that no principal confirmed by IAM would still have. `unconfirmed` is another that
 * would have it. That may be a mistyped ARN, so it can stand in for a viewer but not for an admin.
 */
export function lockOutReason(way: WayIn, leaving: Entry, unconfirmed: string | undefined): string | undefined {
  if (!unconfirmed) return way.reason;
  if (!accessChanges(undefined, leaving).some(({ grade }) => MAY_BE_ADMIN.includes(grade))) return undefined;
  return `It may remove the last working admin. ${unconfirmed} would remain, but it is in another account or IAM did not confirm that it exists. Check that it can get in, or declare an admin that this account's IAM can confirm.`;
}
