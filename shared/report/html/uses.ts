// Last use as the page holds it. Pure, and runs in the browser too.
import { groupBy } from '../../model/collections.js';
import { type LastUse, mergeSeen, type Seen } from '../../model/last-use.js';
import type { Person } from '../../model/principal.js';
import type { Used } from '../../model/who.js';

/** One way's use on one target. Most people of a large group are alike, so they are not named. */
export interface PageUse {
  own: LastUse;
  named?: [use: LastUse, names: string[]][];
  others?: LastUse;
}

export function packUse({ seen, people = [] }: Used & { people?: Person[] }): PageUse | undefined {
  if (!seen) return undefined;
  const alike = [...groupBy(people, (person) => JSON.stringify(seen(person).use)).values()];
  const named = alike
    .sort((a, b) => a.length - b.length)
    .map((same): [LastUse, string[]] => [seen(same[0]).use, same.map(({ name }) => name)]);
  const others = named.pop()?.[0];
  return { own: seen().use, named: named[0] && named, others };
}

/** `people` are those whom the view leaves on the way. With `isTheirs`, it asks about them and not about their role. */
export function unpackUse(
  { own, named = [], others = own }: PageUse,
  people: Person[] | undefined,
  isTheirs: boolean,
): Required<Pick<Used, 'seen'>> {
  const uses = new Map(named.flatMap(([use, names]) => names.map((name) => [name, use])));
  const of = ({ name }: Person): Seen => ({ use: uses.get(name) ?? others });
  const whole = isTheirs && people?.[0] ? mergeSeen(people.map(of)) : { use: own };
  return { seen: (person) => (person ? of(person) : whole) };
}
