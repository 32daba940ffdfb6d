// Whose step a question about names asks for. Pure, and runs in the browser too.
import type { Assumer } from '../../model/assumer.js';
import { remember } from '../../model/collections.js';
import { matching } from '../../model/glob.js';
import { asKnownName, isKnownAs, knownNames } from '../../model/known-as.js';
import type { Person } from '../../model/principal.js';
import { ALL_GROUPS } from '../../model/rule.js';
import { asLiteral } from '../select.js';

/** The groups that Kubernetes puts a service account in. */
const BUILT_IN_GROUP = /^group system:(authenticated$|serviceaccounts(:|$))/;

export const NOT_THEIRS = 'It is not theirs alone, and all who share it would lose it.';

/** With `wholeGroup`, it is the person's group that was named. */
export type NamedPart = { person: Person; wholeGroup?: true } | { assumer: Assumer };

export function namedIn(principals: string[] = []) {
  const isEveryone = principals.includes('*') || principals.every((name) => name.startsWith('!'));
  const isMatch = matching(isEveryone ? [] : principals.map(asKnownName));
  const isAsked = (name?: string) => name !== undefined && isMatch([name.toLowerCase(), asLiteral(name.toLowerCase())]);
  const verdicts = new Map<string, boolean>();
  const isNamed = (principalArn: string) =>
    remember(verdicts, principalArn, () => isMatch(knownNames({ principalArn })));
  return {
    isEveryone,
    /** Those behind a holder who are named. A permission set is named as an assumer, and not as its people. */
    partsAmong(people: Person[] = [], assumers: Assumer[] = []): NamedPart[] {
      return [
        ...people.flatMap((person): NamedPart | [] =>
          isAsked(person.name) ? { person } : isAsked(person.group) ? { person, wholeGroup: true } : [],
        ),
        ...assumers.flatMap((assumer) => (isNamed(assumer.principal) || isAsked(assumer.session) ? { assumer } : [])),
      ];
    },
    /** An answer about a name also has what that name shares with everyone. */
    isCommon: ({ principal }: { principal: string }) =>
      !isEveryone &&
      (principal === ALL_GROUPS || (BUILT_IN_GROUP.test(principal) && !isKnownAs({ principal }, principals))),
  };
}
