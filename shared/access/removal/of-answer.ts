// Gives each route of an answer its removals: the holder's own or, where a name led to it, those of that name.

import { remember } from '../../model/collections.js';
import type { Inventory } from '../../model/inventory.js';
import { isKnownAs } from '../../model/known-as.js';
import { groupNameOf } from '../../model/people.js';
import type { Removal } from '../../model/removal.js';
import type { Answer } from '../../model/who.js';
import { sessionsNamedIn } from '../who/dormant.js';
import type { Declared, Part } from './cut.js';
import { joinRemovals, stepsOf, withheld } from './joined.js';
import { NOT_THEIRS, namedIn } from './named.js';
import { removalsIn, type Way } from './removal.js';

type Ways = Pick<Answer, 'question' | 'routes' | 'vpn' | 'selfGrant'>;

const waysOf = ({ routes, vpn, selfGrant = [] }: Ways): Way[] => [...routes, ...vpn, ...selfGrant];

const INSTEAD = `${NOT_THEIRS} End their sign-in instead, or ask with no name and --format csv for the command.`;

export function addRemovals(found: Ways, inventory: Inventory, declared?: Declared): void {
  const { principals, address } = found.question;
  const { isEveryone, partsAmong, isCommon } = namedIn(principals);
  const verdicts = new Map<string, boolean>();
  const isNamed = (principal: string) =>
    remember(verdicts, principal, () =>
      isKnownAs(
        principal.startsWith('arn:')
          ? { principalArn: principal }
          : { accessGroupId: principal, groupName: groupNameOf(inventory, principal) },
        principals ?? [],
      ),
    );

  const isForSession = sessionsNamedIn(found.question);

  /** Empty where the way is the named holder's own, or is bound to the named person alone. */
  function partsBehind(way: Way): Part[] {
    if ('isNarrowed' in way && way.isNarrowed) return (way.people ?? []).map((person) => ({ person }));
    if (isEveryone || isNamed(way.principal) || ('powers' in way && isForSession(way))) return [];
    return partsAmong(way.people, 'powers' in way ? (way.assumedBy ?? way.presumed) : []);
  }

  const behind = new Map(waysOf(found).map((way) => [way, partsBehind(way)]));
  function* together(): Generator<[Way, Part?]> {
    for (const [way, parts] of isEveryone ? [] : behind) {
      if (isCommon(way)) continue;
      for (const part of parts.length > 0 ? parts : [undefined]) yield [way, part];
    }
  }
  const removalOf = removalsIn(inventory, { declared, address, together: together() });
  const shared = new Map<object, Removal[]>();

  function removalsOf(way: Way, parts: Part[]): Removal[] {
    if (parts.length > 0) return [joinRemovals(parts.map((part) => removalOf(way, part)))];
    const spread = 'powers' in way && removalOf.spreadOf(way);
    if (!spread || spread === 'one') return [removalOf(way)];
    const each = () => way.powers.map((power) => removalOf(way, { power }));
    return spread === 'shared' ? remember(shared, way.powers, each) : each();
  }

  for (const [way, parts] of behind) {
    way.removals = removalsOf(way, parts);
    if (isCommon(way)) way.removals = way.removals.map(({ first: _, ...step }) => withheld(step, INSTEAD));
    if (way.people) way.removalOfPerson = removalOf.ofPeopleOn(way);
  }
}

/** A membership counts in every account, so one that would lock any of them out has no command in the others. */
export function holdEverywhere(answer: Ways): void {
  const steps = waysOf(answer).flatMap(({ removals = [], people }) => (people ? removals.flatMap(stepsOf) : []));
  const held = new Map(steps.flatMap((step) => (step.first ? [[step.key, step]] : [])));
  const hold = (removal: Removal) => joinRemovals(stepsOf(removal).map((step) => held.get(step.key) ?? step));
  for (const way of held.size > 0 ? waysOf(answer).filter(({ people }) => people) : []) {
    const { removals, removalOfPerson } = way;
    way.removals = removals?.map(hold);
    way.removalOfPerson = (person) => {
      const removal = removalOfPerson?.(person);
      return removal && hold(removal);
    };
  }
}
