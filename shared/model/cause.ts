import { groupBy } from './collections.js';
import type { Finding } from './finding.js';

/** Items that differ only in their target. There is at least one. */
export type Alike<T> = [T, ...T[]];

/** Equal for findings that say the same of different targets. */
export function causeOf({ kind, targetType, target, subject, item, summary, fix }: Finding): unknown[] {
  return [kind, targetType, subject === target ? '' : subject, item, summary, ...(fix?.first ? [fix.first] : [])];
}

/** Groups come in the order of their first items. One with fewer than `fewest` is split into single items. */
export function groupAlike<T>(items: readonly T[], keyOf: (item: T) => unknown, fewest = 1): Alike<T>[] {
  const keyed = items.map((item) => ({ item, key: JSON.stringify(keyOf(item)) }));
  const groups = groupBy(keyed, ({ key }) => key);
  return keyed.flatMap((one) => {
    const group = groups.get(one.key) ?? [];
    if (group.length < fewest) return [[one.item]];
    return group[0] === one ? [group.map(({ item }) => item) as Alike<T>] : [];
  });
}
