// How the page holds the steps that end paths. Pure, and runs in the browser too.
import type { Assumer } from '../../model/assumer.js';
import { type Person, permissionSetOf } from '../../model/principal.js';
import type { Removal } from '../../model/removal.js';

export interface Place {
  account: string;
  region: string;
  name: string;
}

/** Characters for private use, which no account's ID, region or target's name has. */
const BLANKS = { account: '\uE000', region: '\uE001', name: '\uE002' };
const PARTS = ['account', 'region', 'name'] as const;

/** A fleet's commands differ only in where they act. With that blanked out, one stands for them all. */
export function withoutPlace(removal: Removal, place: Place): Removal {
  return rewritten(removal, (text) =>
    // A Kubernetes name can hold anything, and must not turn into the name of a place.
    PARTS.reduce((rest, part) => rest.replaceAll(place[part], BLANKS[part]), text.replace(/[\uE000-\uE003]/g, guarded)),
  );
}

export function withPlace(removal: Removal, place: Place): Removal {
  return rewritten(removal, (text) =>
    PARTS.reduce((rest, part) => rest.replaceAll(BLANKS[part], place[part]), text).replace(/\uE003./g, restored),
  );
}

const shifted = (character: string, by: number) => String.fromCharCode(character.charCodeAt(0) + by);
const guarded = (blank: string) => `\uE003${shifted(blank, 4)}`;
const restored = (pair: string) => shifted(pair.slice(1), -4);

function rewritten(removal: Removal, change: (text: string) => string): Removal {
  return JSON.parse(JSON.stringify(removal), (_, value) => (typeof value === 'string' ? change(value) : value));
}

interface Holder {
  account: string;
  principal: string;
}

/** A membership is the same step wherever it leads. */
export function keyOfPerson({ name, group, through }: Person, { account, principal }: Holder): string {
  return JSON.stringify(group === undefined ? [name, account, through ?? permissionSetOf(principal)] : [name, group]);
}

/** For the step that takes a permission set from all of this person's group. */
export function keyOfGroup({ group, through }: Person, { account, principal }: Holder): string {
  return JSON.stringify([group, account, through ?? permissionSetOf(principal), 'is assigned']);
}

export function keyOfAssumer({ principal, through: [next], session }: Assumer, role: Holder): string {
  return JSON.stringify([principal, next ?? role.principal, session, 'assumes']);
}
