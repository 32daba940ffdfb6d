import type { Aws } from '../aws/connection.js';
import { readEntry } from '../inventory/entries.js';
import { readPrincipal } from '../inventory/principals.js';
import type { ClusterDiff, EntryDiff } from '../model/comparison.js';
import type { LiveEntry } from '../model/entry.js';
import type { EntryAction } from '../model/plan.js';
import { lockOutReason, WAYS_IN, type WayIn } from '../plan/lock-out.js';

/** The `lock-out` guard, against what EKS and IAM say now. Gives the reason to leave `entry` alone, if there is one. */
export async function recheckLockOut(
  aws: Aws,
  cluster: ClusterDiff,
  action: EntryAction,
  entry: LiveEntry,
): Promise<string | undefined> {
  for (const way of WAYS_IN) {
    const reason = way.isTakenBy(action, entry) && (await reasonToKeep(aws, cluster, way, entry));
    if (reason) return reason;
  }
  return undefined;
}

async function reasonToKeep(aws: Aws, cluster: ClusterDiff, way: WayIn, leaving: LiveEntry) {
  const others = cluster.entries.filter((diff) => diff.principalArn !== leaving.principalArn && way.counts(diff));
  // Those that stay, then those that go last: the first one read is nearly always enough.
  const likeliestFirst = [
    ...others.filter(({ wanted }) => wanted),
    ...others.filter(({ wanted }) => !wanted).reverse(),
  ].sort((a, b) => Number(b.confirmed) - Number(a.confirmed));

  let reason: string | undefined = way.reason;
  for (const diff of likeliestFirst) {
    const entry = await readEntry(aws, cluster.live, diff.principalArn);
    const works = entry && way.isHeldBy(entry) ? await checkPrincipal(aws, diff, entry) : 'no';
    if (works === 'unconfirmed') reason = lockOutReason(way, leaving, diff.principalArn);
    if (works === 'yes' || !reason) return undefined;
  }
  return reason;
}

/** Whether the entry's principal can use it. IAM cannot say for another account's, or when the call fails. */
async function checkPrincipal(aws: Aws, { dead, live }: EntryDiff, entry: LiveEntry) {
  if (dead && entry.accessEntryArn === live?.accessEntryArn) return 'no';
  return readPrincipal(aws, entry.principalArn).then(
    (principal) => (principal && principal.createdAt <= entry.createdAt ? 'yes' : 'no'),
    () => 'unconfirmed' as const,
  );
}
