// A cluster is created before its access, and loses its access before it is deleted. Neither is news.

import { type TargetRef, targetKey } from '../model/target.js';
import { DAY, hasLasted } from '../model/time.js';
import type { Ledger, Observation } from './ledger.js';

/** Long enough for a pull request's preview cluster. */
const NEW_FOR_MS = 7 * DAY;

/** When a cluster first appeared, if it did so lately, in a region that was already being scanned. */
export function appearanceOf(ledger: Ledger, { pinned, now }: Observation): (target: TargetRef) => string | undefined {
  const { targets, lastScan } = ledger;
  const records = new Map(targets.map((record) => [targetKey(record.target), record]));
  const regions = new Set(targets.map(({ target }) => target.region));
  const isSameVersion = lastScan?.desiredState.version === pinned.revision.version;
  const wasListed = (region: string) =>
    lastScan &&
    (isSameVersion || regions.has(region)) &&
    !records.has(targetKey({ type: 'region', region, name: region }));

  return (target) => {
    const record = records.get(targetKey(target));
    if (!record) return target.type === 'cluster' && wasListed(target.region) ? now.toISOString() : undefined;
    return record.appearedAt && !hasLasted(record.appearedAt, NEW_FOR_MS, now) ? record.appearedAt : undefined;
  };
}
