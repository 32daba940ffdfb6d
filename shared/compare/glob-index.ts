import { remember } from '../model/collections.js';
import { matchesGlob } from '../model/glob.js';

/** Values by name or pattern. Trying each of thousands of patterns on each of thousands of names would take minutes. */
export class GlobIndex<T> {
  readonly values = new Map<string, T>();
  /** A name can match only the patterns that start and end as it does. */
  #patterns?: { byEnds: Map<string, string[]>; lengths: Map<string, [number, number]> };

  /** The value under exactly this name or pattern, which is made if there is none. */
  at(pattern: string, make: () => T): T {
    if (pattern.includes('*') && !this.values.has(pattern)) {
      const [start, end] = [pattern.slice(0, pattern.indexOf('*')), pattern.slice(pattern.lastIndexOf('*') + 1)];
      this.#patterns ??= { byEnds: new Map(), lengths: new Map() };
      this.#patterns.lengths.set(`${start.length} ${end.length}`, [start.length, end.length]);
      remember(this.#patterns.byEnds, `${start}*${end}`, () => []).push(pattern);
    }
    return remember(this.values, pattern, make);
  }

  matching(name: string): T[] {
    const keys = [name];
    for (const [start, end] of this.#patterns?.lengths.values() ?? []) {
      const candidates = this.#patterns?.byEnds.get(`${name.slice(0, start)}*${name.slice(name.length - end)}`) ?? [];
      keys.push(...candidates.filter((pattern) => pattern !== name && matchesGlob(name, pattern)));
    }
    return keys.map((key) => this.values.get(key)).filter((value) => value !== undefined);
  }
}
