export type Group<T> = [T, ...T[]];

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, Group<T>> {
  const groups = new Map<K, Group<T>>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** For each key its last item, in the place of its first. */
export function uniqueBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

export function sortedSet(items: Iterable<string>): string[] {
  return [...new Set(items)].sort();
}

export function without(items: readonly string[], removed: readonly string[]): string[] {
  const gone = new Set(removed);
  return items.filter((item) => !gone.has(item));
}

export function sameSet(a: readonly string[], b: readonly string[]): boolean {
  const identical = a.length === b.length && a.every((item, index) => item === b[index]);
  return identical || (without(a, b).length === 0 && without(b, a).length === 0);
}

/** The cached value, which is made the first time that it is asked for. */
export function remember<K, V>(
  cache: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  make: () => V,
): V {
  const known = cache.get(key);
  if (known !== undefined) return known;
  const value = make();
  cache.set(key, value);
  return value;
}

/** Makes its value when that is first asked for. */
export function once<V>(make: () => V): () => V {
  let value: V | undefined;
  return () => (value ??= make());
}

/** How many items come before the first that passes, in a list where all those after it pass too. A binary search. */
export function countBefore<T>(items: readonly T[], passes: (item: T) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** For JSON values, in which a field that is undefined is one that is left out. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  const [one, other] = [a, b] as [Record<string, unknown>, Record<string, unknown>];
  for (const key in one) if (!isSame(one[key], other[key])) return false;
  for (const key in other) if (one[key] === undefined && other[key] !== undefined) return false;
  return true;
}
