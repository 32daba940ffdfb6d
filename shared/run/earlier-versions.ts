import type { DesiredSource, PinnedState } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import { isBefore } from '../model/time.js';

/** Each costs a read and a comparison. */
const MOST_VERSIONS = 20;

export type EarlierVersion = PinnedState & { replacedAt: string };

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
