// The lists of people, of assumers and of self-grants that the page holds. Each is there once, however many have it.
import { packAssumers } from '../../access/packed-assumers.js';
import { type Assumer, surprisingFirst } from '../../model/assumer.js';
import { groupBy, remember } from '../../model/collections.js';
import type { TargetRef } from '../../model/target.js';
import type { Answer } from '../../model/who.js';
import type { PageData, PageHolder, PageSelfGrant } from './data.js';
import type { Removals } from './removals.js';

export type SharedLists = ReturnType<typeof sharedLists>;

export function sharedLists() {
  const lists: Pick<PageData, 'people' | 'assumers' | 'means'> = { people: [], assumers: [], means: [] };
  const [placeOfPeople, placeOfMeans] = [placer(lists.people), placer(lists.means)];

  return {
    lists,
    placeOfPeople,
    /** For one account's roles. A question about names may leave each of a role's routes with other assumers. */
    assumersIn({ routes }: Answer): (role: string) => PageHolder['assumedBy'] {
      const byRole = new Map<string, Assumer[]>();
      for (const [role, own] of groupBy(routes, ({ principal }) => principal)) {
        const [first, ...others] = new Set(
          own.map((one) => one.assumedBy ?? one.presumed).filter((list) => list !== undefined),
        );
        if (first) byRole.set(role, others[0] ? [...new Set([first, ...others].flat())].sort(surprisingFirst) : first);
      }
      const packed = packAssumers([...byRole.values()], lists.assumers);
      return (role) => packed.get(byRole.get(role) ?? []);
    },
    selfGrantsIn(
      { selfGrant = [] }: Answer,
      indexOf: (target: TargetRef) => number,
      { pack }: Removals,
    ): PageSelfGrant[] {
      return selfGrant.map(
        ({ account, principal, targets, people, start: _, removals, removalOfPerson: _each, ...means }) => {
          const first = { ...(targets[0] as TargetRef), account };
          return {
            principal,
            ends: { steps: pack(removals, first), on: indexOf(first) },
            targets: targets.map((target) => indexOf({ ...target, account })),
            means: placeOfMeans(means),
            people: people && placeOfPeople(people),
          };
        },
      );
    },
  };
}

/** Adds a value to `all` unless an equal one is there, and gives its place. */
function placer<T extends object>(all: T[]): (value: T) => number {
  const places = new Map<T | string, number>();
  return (value) => remember(places, value, () => remember(places, JSON.stringify(value), () => all.push(value) - 1));
}
