import { remember } from '../model/collections.js';
import type { Effect, Named } from '../model/effect.js';
import { type Inventory, wasRead } from '../model/inventory.js';
import { groupNameOf, peopleOf } from '../model/people.js';

/** An effect is stored and sent whole, and a group may have thousands of members. `who` lists them all. */
const MOST_NAMED = 8;

/** Gives a function that adds people's names to the effects of a finding or an action. */
export function peopleNamer(inventory: Pick<Inventory, 'people'>) {
  const known = new Map<string, Named>();

  function name(effect: Effect): Effect {
    const holder = 'group' in effect ? effect.group : effect.principalArn;
    const groupName = 'group' in effect && (effect.groupName ?? groupNameOf(inventory, holder));
    return { ...effect, ...(groupName && { groupName }), ...remember(known, holder, () => namesOf(inventory, holder)) };
  }

  return <Item extends { effects: readonly Effect[] }>(item: Item): Item =>
    wasRead(inventory.people) ? { ...item, effects: item.effects.map(name) } : item;
}

export function namesOf(inventory: Pick<Inventory, 'people'>, holder: string): Named {
  const answer = peopleOf(inventory, holder);
  if (answer.status !== 'known') return {};
  const enabled = answer.people.filter(({ disabled }) => !disabled);
  const people = enabled.filter(({ name }, index) => name !== enabled[index - 1]?.name);
  const morePeople = people.splice(MOST_NAMED).length;
  return { people, ...(morePeople > 0 && { morePeople }) };
}
