// Works out the steps that end the page's paths, and keeps each once.
import { addRemovals, holdEverywhere } from '../../access/removal/of-answer.js';
import { removalsIn } from '../../access/removal/removal.js';
import { declaredIn } from '../../compare/declared-at.js';
import { once, uniqueBy } from '../../model/collections.js';
import type { DesiredState } from '../../model/desired.js';
import type { Inventory } from '../../model/inventory.js';
import type { Removal } from '../../model/removal.js';
import type { Answer } from '../../model/who.js';
import type { PageData } from './data.js';
import { keyOfAssumer, keyOfGroup, keyOfPerson, type Place, withoutPlace } from './ends.js';

/** These keep the file to a few megabytes. Beyond them, a card says to ask `who`. */
const MOST = { steps: 4000, paths: 100_000, behind: 2000 };

export interface Read {
  inventory: Inventory;
  desired?: DesiredState;
  who: Answer;
}

export type Removals = ReturnType<typeof removalsOf>;

/** `atHand` says where access is declared, though nothing was compared with it. */
export function removalsOf(reads: Read[], atHand?: DesiredState) {
  for (const { inventory, desired = atHand, who } of reads)
    addRemovals(who, inventory, desired && declaredIn(inventory, desired));
  holdEverywhere({
    question: {},
    routes: reads.flatMap(({ who }) => who.routes),
    vpn: reads.flatMap(({ who }) => who.vpn),
    selfGrant: reads.flatMap(({ who }) => who.selfGrant ?? []),
  });

  const removals: Removal[] = [];
  const places = new Map<string, number>();
  let paths = 0;
  function placeOf(removal: Removal): number {
    const text = JSON.stringify(removal);
    if (!places.has(text) && removals.length < MOST.steps) places.set(text, removals.push(removal) - 1);
    return places.get(text) ?? -1;
  }
  return {
    lists: { removals, removalsBehind: removalsBehind(reads) },
    /** Their places in the page's `removals`. */
    pack(own: Removal[] = [], place: Place): number[] {
      paths += own.length;
      return paths > MOST.paths ? [] : own.map((removal) => placeOf(withoutPlace(removal, place)));
    },
  };
}

/** For each person, group and assumer, the step that ends their way to a role or a group, and leaves everyone else's. */
function removalsBehind(reads: Read[]): PageData['removalsBehind'] {
  const found = new Map<string, Removal>();
  for (const { inventory, who } of reads) {
    const removalOf = once(() => removalsIn(inventory));
    const tried = new Set<string>();
    function add(key: string, make: () => Removal | undefined): void {
      if (tried.has(key) || (found.size >= MOST.behind && !found.has(key))) return;
      tried.add(key);
      const removal = make();
      // A membership counts in every account, so one that would lock any of them out has no command.
      if (removal && !found.get(key)?.first) found.set(key, removal);
    }
    const ways = [...who.routes, ...who.vpn, ...(who.selfGrant ?? [])];
    for (const way of uniqueBy(ways, ({ people }) => people)) {
      for (const person of way.people ?? []) add(keyOfPerson(person, way), () => way.removalOfPerson?.(person));
    }
    for (const way of uniqueBy([...who.routes, ...(who.selfGrant ?? [])], ({ people }) => people)) {
      for (const person of uniqueBy(way.people ?? [], ({ group, through }) => `${group} ${through}`))
        if (person.group) add(keyOfGroup(person, way), () => removalOf()(way, { person, wholeGroup: true }));
    }
    for (const route of uniqueBy(who.routes, ({ principal }) => principal)) {
      for (const assumer of route.assumedBy?.filter(({ administrator }) => !administrator) ?? [])
        add(keyOfAssumer(assumer, route), () => removalOf()(route, { assumer }));
    }
  }
  return Object.fromEntries(found);
}
