// Weighs what was found, in one account or in several, into an answer. Pure.
import type { Gap } from '../../model/coverage.js';
import { UserError } from '../../model/errors.js';
import { idleExclusions } from '../../model/glob.js';
import { TARGET_TYPES, type TargetRef } from '../../model/target.js';
import { describeUnread } from '../../model/unread.js';
import type { Answer, WhoName } from '../../model/who.js';
import { coverageOf } from './coverage.js';
import { turnedOff } from './limits.js';
import {
  bareName,
  describeNamesakes,
  didYouMean,
  mayAssumeRoles,
  mayBePerson,
  namesakesOf,
  type Sighting,
} from './names.js';

export interface Found extends Omit<Answer, 'complete' | 'cannotSee' | 'names' | 'unread' | 'leftOut'> {
  /** Each target names its account. */
  gaps: Gap[];
  /** The sentences of `cannotSee` that no gap causes. */
  limits: string[];
  sightings: Sighting[];
  /** The targets that were listed, and that the question leaves out. */
  skipped: TargetRef[];
  requiresPeople: boolean;
  /** The question is about targets that the read left out, or a time that the logs do not cover. */
  asksBeyondRead: boolean;
  /** IAM and every target were searched for the names. */
  isSearchWide: boolean;
  /** Identity Center may have users without access, which the read does not hold. */
  hasUnlistedPeople: boolean;
}

export function conclude(found: Found): Answer {
  const answer = weigh(found);
  checkExclusions(found, answer);
  return answer;
}

/** A mistyped exclusion would hand over the very access that it was meant to leave out. */
function checkExclusions({ question, skipped, gaps }: Found, { names = [] }: Answer): void {
  const idle = names.find(({ name, status }) => name.startsWith('!') && status === 'unmatched');
  if (idle) throw new UserError(`${idle.name} excludes nothing. ${didYouMean(idle) || 'Check its spelling.'}`);
  if (gaps.some(({ source }) => source === 'listing')) return;
  for (const [type, { noun, filter }] of Object.entries(TARGET_TYPES)) {
    const spared = skipped.filter((target) => target.type === type).map(({ name }) => name);
    const [pattern] = idleExclusions(spared, question[filter] ?? []);
    if (pattern) throw new UserError(`${pattern} excludes no ${noun}. Check its spelling.`);
  }
}

/** Refuses no question, so it suits one account's part of an answer about several. */
export function weigh(found: Found): Answer {
  const { gaps, limits, sightings, requiresPeople, asksBeyondRead, isSearchWide, hasUnlistedPeople, ...rest } = found;
  const { targets: _, skipped, routes, vpn, selfGrant, holders, ...heading } = rest;
  const needs = {
    names: sightings.some(({ name }) => name !== '*' && !name.startsWith('!')),
    policies: sightings.some(mayAssumeRoles),
    people: requiresPeople || sightings.some(mayBePerson),
  };
  const coverage = coverageOf(found.targets, gaps, needs);
  const { targets, unread = [], leftOut } = coverage;
  const complete = coverage.complete && !asksBeyondRead && !found.unproven;

  const names = sightings.map(({ name, is, near }): WhoName => {
    const namesakes = namesakesOf({ name, is, near }, sightings);
    if (is.length > 0) return { name, status: 'known', is, ...(namesakes[0] && { near: namesakes }) };
    const couldBeUnseen =
      mayBePerson({ name: bareName(name), is }) &&
      (hasUnlistedPeople || gaps.some(({ source }) => source === 'people'));
    return { name, status: complete && isSearchWide && !couldBeUnseen ? 'unmatched' : 'unknown', is, near };
  });

  const place = found.accounts ? (target: TargetRef) => target : withoutAccount;
  return {
    ...heading,
    ...coverage,
    complete,
    ...(names.length > 0 && { names }),
    cannotSee: [
      ...unread.map(({ targets, reason }) => describeUnread({ targets: targets.map(place), reason })),
      ...targets.flatMap(({ status, reason = '', ...target }) =>
        status === 'pending' ? describeUnread({ targets: [place(target)], reason }) : [],
      ),
      ...turnedOff(leftOut),
      ...describeNamesakes(names),
      ...limits,
    ],
    routes,
    vpn,
    ...(selfGrant && { selfGrant }),
    ...(holders && { holders }),
  };
}

export const withoutAccount = ({ account: _, ...target }: TargetRef): TargetRef => target;

/** The sentences of `cannotSee` that are not about a target, for those who show the targets themselves. */
export function limitsOf({ cannotSee, unread = [], targets }: Omit<Answer, 'routes' | 'vpn'>): string[] {
  return cannotSee.slice(unread.length + targets.filter(({ status }) => status === 'pending').length);
}
