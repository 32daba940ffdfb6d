import type { Compared } from '../model/comparison.js';
import type { DesiredSource, PinnedState } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import { isBefore, later } from '../model/time.js';
import { awaitedFindings, DEPLOYMENT_MS } from '../plan/deployments.js';

/** Each costs a read and a comparison. */
const MOST_VERSIONS = 20;

type EarlierVersion = PinnedState & { replacedAt: string };

/**
 * The versions before `current`, newest first, back to a version or to the one that was in force at a time. If there are
 * too many, the version that was named is still the last. SSM numbers them in order, and files keep none.
 */
export async function earlierVersions(
  desired: DesiredSource,
  current: PinnedState,
  backTo: { version?: number; time?: string },
): Promise<EarlierVersion[]> {
  const newest = Number(current.revision.version) - 1;
  const length = Math.min(newest - (backTo.version ?? 1) + 1, MOST_VERSIONS);
  const found: EarlierVersion[] = [];
  for (let index = 0; index < length; index++) {
    const replacedAt = (found.at(-1) ?? current).revision.publishedAt;
    if (!replacedAt || (backTo.time && !isBefore(backTo.time, replacedAt))) break;
    const version = (index === length - 1 && backTo.version) || newest - index;
    try {
      found.push({ ...(await desired.read(String(version))), replacedAt });
    } catch (error) {
      // A version that is gone, or that no run could use, must not stop the runs after it.
      if (!(error instanceof UserError)) throw error;
    }
  }
  return found;
}

/** By finding ID, the owner that is still applying a recent version, and how long it has. */
export async function findDeploying(desired: DesiredSource, { pinned, inventory, comparison }: Compared, now: Date) {
  const deploying = new Map<string, { owner: string; until: string }>();
  for (const { state, replacedAt } of await earlierVersions(desired, pinned, { time: later(now, -DEPLOYMENT_MS) })) {
    for (const [id, owner] of awaitedFindings(comparison, state, inventory, now)) {
      if (!deploying.has(id)) deploying.set(id, { owner, until: later(replacedAt, DEPLOYMENT_MS) });
    }
  }
  return deploying;
}
