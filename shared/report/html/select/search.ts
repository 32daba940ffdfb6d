// Reads what was typed in the box for names, and finds the whole names that each term stands for.

import { startingParts, tailsOf } from '../../../access/name-parts.js';
import { asLiteral } from '../../../access/select.js';
import { mayBePerson } from '../../../access/who/names.js';
import { remember, uniqueBy } from '../../../model/collections.js';
import { isGlob, matching } from '../../../model/glob.js';
import { asKnownName, isKnownAs, knownNames } from '../../../model/known-as.js';
import { describeSubject } from '../../../model/kubernetes.js';
import { parsePrincipalArn, permissionSetOf } from '../../../model/principal.js';
import { ALL_GROUPS } from '../../../model/rule.js';
import { ownSubjectOf, stepOf } from '../../../model/steps.js';
import type { NameKind } from '../../../model/who.js';
import type { PageData } from '../data.js';
import { principalsIn, waysIn } from './unpack.js';

export interface Term {
  /** As typed, less any quotes. */
  text: string;
  /** As `select` takes it. */
  pattern: string;
  isExclusion: boolean;
  /** The further names of which it is a part. */
  others: string[];
  /** What it and those are the names of. */
  is: NameKind[];
  isKnown: boolean;
  mayBePerson: boolean;
}

interface Name {
  kind: NameKind;
  /** As someone would type it in full. */
  name: string;
  /** All that `select` knows it by. */
  known: string[];
  tails: string[];
}

/** These say what they name, or are an address, so nobody means them as a part of something longer. */
const IN_FULL = /^(arn:|role\/|user\/|(user|group|serviceaccount) )|.@.+\../i;

const KIND = /^(arn:.*\/|role\/|user\/|(user|group|serviceaccount) )/i;

/** What to type for this name and no other. */
export function searchFor(name: string): string {
  return IN_FULL.test(name) && !isGlob(name) && !/[,;"]/.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

export function termsOf(data: PageData, typed = ''): Term[] {
  // `Doe, Jane` may be one name.
  const whole = /[,;]/.test(typed) ? termOf(data, typed.trim(), true) : undefined;
  if (whole?.isKnown) return [whole];
  return [...typed.matchAll(/\s*"((?:[^"]|"")*)"?|[^,;]+/g)].flatMap(([all, quoted]) => {
    const text = quoted?.replaceAll('""', '"') ?? all.trim();
    if (!text) return [];
    const term = termOf(data, text, quoted !== undefined);
    const words = text.split(/\s+/);
    const isSeveral = !term.isKnown && quoted === undefined && words.length > 1 && !KIND.test(text);
    return isSeveral ? words.map((word) => termOf(data, word, false)) : term;
  });
}

/** What `select` is asked for them. */
export const principalsOf = (terms: Term[]) => [
  ...terms.map(({ pattern }) => pattern),
  ...terms.flatMap(({ others }) => others.map(asLiteral)),
];

function termOf(data: PageData, text: string, isQuoted: boolean): Term {
  // The page writes a permission set as `Admins (SSO)`.
  const name = namesIn(data).some((one) => one.name === text) ? text : text.replace(/ \(SSO\)$/, '');
  const pattern = isQuoted ? asLiteral(name) : name;
  const isExclusion = pattern.startsWith('!');
  const wanted = asKnownName(isExclusion ? name.slice(1) : name);
  const isMatch = !isQuoted && isGlob(wanted) ? matching([wanted]) : (known: string[]) => known.includes(wanted);
  const exact = namesIn(data).filter(({ known }) => isMatch(known));
  const isArn = () =>
    /[:*]/.test(wanted) && principalsIn(data).some((arn) => isKnownAs({ principalArn: arn }, [wanted]));
  const isExact = exact.length > 0 || isArn();

  const isWhole = isQuoted || name !== text || isGlob(name) || /^arn:/i.test(name) || (isExact && IN_FULL.test(name));
  const [kind = ''] = KIND.exec(wanted) ?? [];
  const hasPart = startingParts(name.slice(kind.length));
  const isLonger = (one: Name) => hasPart(one.tails) && one.name.startsWith(kind) && !isMatch(one.known);
  const longer = isWhole ? [] : namesIn(data).filter(isLonger);
  const kindsOf = (names: Name[]) => [...new Set(names.map((one) => one.kind))];
  return {
    ...{ text, pattern, isExclusion },
    others: [...new Set(longer.map((one) => one.name))],
    is: kindsOf([...exact, ...longer]),
    isKnown: isExact || longer.length > 0,
    mayBePerson: mayBePerson({ name: pattern, is: kindsOf(exact) }),
  };
}

const indexes = new WeakMap<PageData, Name[]>();

/** A role of one name in many accounts is there once. */
export function namesIn(data: PageData): Name[] {
  return remember(indexes, data, () => {
    const arns = uniqueBy(principalsIn(data), (arn) => (arn.endsWith(':root') ? arn : arn.slice(arn.lastIndexOf(':'))));
    const groups = data.holders.filter(({ isVpnGroup, principal }) => isVpnGroup && principal !== ALL_GROUPS);
    const subjects = [
      ...waysIn(data).flatMap((way) => ('powers' in way && ownSubjectOf(way)) || []),
      ...data.powers.flat().flatMap((power) => stepOf(power, 'subject')?.subject ?? []),
    ];
    const people = data.people.flat();
    const sessions = data.assumers.flat().flatMap(({ session }) => session ?? []);
    const plain = (kind: NameKind, names: string[]) =>
      [...new Set(names)].map((name) => entryOf(kind, name, [name.toLowerCase()]));
    return [
      ...plain('person', [...people.map(({ name }) => name), ...sessions]),
      ...plain(
        'group',
        people.flatMap(({ group }) => group ?? []),
      ),
      ...plain(
        'permission-set',
        people.flatMap(({ through }) => through ?? []),
      ),
      ...arns.map(entryOfArn),
      ...uniqueBy(groups, ({ principal, label }) => `${principal} ${label}`).map(({ principal, label }) =>
        entryOf('vpn-group', label, knownNames({ accessGroupId: principal, groupName: label })),
      ),
      ...uniqueBy(subjects, describeSubject).map((subject) =>
        entryOf('kubernetes-subject', describeSubject(subject), knownNames({ subject }), subject.name),
      ),
    ];
  });
}

/** Only its own name has parts: every permission set's role is called `AWSReservedSSO_...`. */
function entryOfArn(principalArn: string): Name {
  const [set, parsed, known] = [
    permissionSetOf(principalArn),
    parsePrincipalArn(principalArn),
    knownNames({ principalArn }),
  ];
  if (set) return entryOf('permission-set', set, known);
  if (!parsed) return entryOf('user', principalArn, known, principalArn.split(':').slice(4).join(' '));
  const { kind, path, name } = parsed;
  return entryOf(kind, `${kind}${path}${name}`, known, path + name.replace(/^AWSReservedSSO_/, ''));
}

const entryOf = (kind: NameKind, name: string, known: string[], own = name): Name => ({
  kind,
  name,
  known,
  tails: tailsOf(own),
});
