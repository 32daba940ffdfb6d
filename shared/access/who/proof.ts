// Whether an answer proves that its names have no access.

import { without } from '../../model/collections.js';
import { UserError } from '../../model/errors.js';
import { isKnownAs } from '../../model/known-as.js';
import type { Answer, WhoName } from '../../model/who.js';
import { bareName } from './names.js';

export type Proof =
  | { verdict: 'left' | 'incomplete' | 'namesake' | 'none' }
  /** Nothing has these names. With `near`, others that may have been meant do. */
  | { verdict: 'unknown-name'; names: string[]; near: string[] };

/** An exclusion could hide one of their paths, so none is part of the question. Each only names someone else, or their account. */
export function namesToProve(given: string[], isDeleted: boolean) {
  const names = given.filter((name) => !name.trim().startsWith('!'));
  const excluded = without(given, names).map((name) => bareName(name.trim()));
  const otherAccounts = excluded.filter((name) => /^\d{12}$/.test(name));
  const others = without(excluded, otherAccounts);
  if (names.length === 0) throw new UserError('--expect-none needs a name, as in: who ana@example.com --expect-none');
  if (!isDeleted && others.some((name) => !name.startsWith('user/')))
    throw new UserError('--expect-none takes an exclusion only with --deleted, since it could hide their access.');
  return { names, others, otherAccounts };
}

/**
 * Someone who was deleted everywhere looks just like a slip of the keyboard, so the asker has to say `isDeleted`.
 * Even then a near name stands in the way, unless it is among `others`.
 */
export function proveNone(answer: Answer, isDeleted: boolean, others: string[]): Proof {
  const { routes, vpn, selfGrant = [], complete, names = [] } = answer;
  if (routes.length + vpn.length + selfGrant.length > 0) return { verdict: 'left' };
  if (!complete) return { verdict: 'incomplete' };
  const unknown = names.filter(({ status }) => status !== 'known');
  const patterns = others.map((one) => one.replace(/^(role|user)\//, ''));
  const isOther = (principal: string) => patterns.length > 0 && isKnownAs({ principal }, patterns);
  const isInTheWay = ({ status, near = [] }: WhoName) => status === 'known' && !near.every(isOther);
  if (names.some(isInTheWay)) return { verdict: 'namesake' };
  const near = unknown.flatMap((one) => one.near ?? []).filter((name) => !isOther(name));
  const isProven = unknown.length === 0 || (isDeleted && near.length === 0);
  return isProven ? { verdict: 'none' } : { verdict: 'unknown-name', names: unknown.map(({ name }) => name), near };
}
