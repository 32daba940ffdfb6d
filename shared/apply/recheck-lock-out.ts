import type { Aws } from '../aws/connection.js';
import { readEntry } from '../inventory/entries.js';
import { readPrincipal } from '../inventory/principals.js';
import type { ClusterDiff, EntryDiff } from '../model/comparison.js';
import type { LiveEntry } from '../model/entry.js';
import type { EntryAction } from '../model/plan.js';
import { WAYS_IN, type WayIn } from '../plan/lock-out.js';

/** The `lock-out` guard, against what EKS and IAM say now. Gives the reason to leave `entry` alone, if there is one. */
export async function recheckLockOut(
  aws: Aws,
  cluster: ClusterDiff,
  action: EntryAction,
  entry: LiveEntry,
): Promise<string | undefined> {
  for (const way of WAYS_IN) {
    if (way.isTakenBy(action, entry) && !(await remainsOpen(aws, cluster, way, action.subject))) return way.reason;
  }
  return undefined;
}

async function remainsOpen(aws: Aws, cluster: ClusterDiff, way: WayIn, leaving: string): Promise<boolean> {
  const others = cluster.entries.filter((diff) => diff.principalArn !== leaving && way.counts(diff));
  // Those that stay, then those that go last: the first one read is nearly always enough.
  const likeliestFirst = [
    ...others.filter(({ wanted }) => wanted),
    ...others.filter(({ wanted }) => !wanted).reverse(),
  ];
  for (const diff of likeliestFirst) {
    const entry = await readEntry(aws, cluster.live, diff.principalArn);
    if (entry && way.isHeldBy(entry) && !(await isKnownDead(aws, diff, entry))) return true;
  }
  return false;
}

async function isKnownDead(aws: Aws, { dead, live }: EntryDiff, entry: LiveEntry): Promise<boolean> {
  if (dead && entry.accessEntryArn === live?.accessEntryArn) return true;
  return readPrincipal(aws, entry.principalArn).then(
    (principal) => !principal || principal.createdAt > entry.createdAt,
    // Another account's principal, or a denied call, proves nothing.
    () => false,
  );
}
