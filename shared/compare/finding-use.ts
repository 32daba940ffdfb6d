// Whether undeclared access has been used since it was made. The logs show a sign-in, and not what was done with it.
import type { Effect } from '../model/effect.js';
import { FINDING_KINDS, type Finding } from '../model/finding.js';
import type { Inventory } from '../model/inventory.js';
import type { LastUse } from '../model/last-use.js';
import { peopleOf } from '../model/people.js';
import { parsePrincipalArn } from '../model/principal.js';
import { ALL_GROUPS } from '../model/rule.js';
import { isBefore, latest } from '../model/time.js';
import { keyInLogs, lastUseIn, type TargetUsage, VPN_USERS } from '../model/usage.js';

/** Between which times the access was made. They are equal where that is known. */
export interface Made {
  from: string;
  by: string;
}

/** `isSure`: whoever signed in then gains by the finding. */
type Sighting = ReturnType<typeof lastUseIn> & { isSure: boolean };

const TOO_NEW = 'No sign-in shows yet, but the logs can be 15 minutes late.';
const NOT_SHOWN = 'The sign-in log shows IAM roles and users by name, and this is given to others.';

export function givesUndeclared({ kind, effects }: Finding): boolean {
  const { about, drift, inside } = FINDING_KINDS[kind];
  const isGrant = about !== 'target' && (drift === 'extra' || drift === 'members' || !!inside);
  return (isGrant || kind === 'entry-username') && effects.some(({ change }) => change === 'gains');
}

/** Without it the principal could not sign in, so that any sign-in is a use of it. */
export function isWayIn({ kind }: Finding): boolean {
  return kind === 'entry-unexpected' || kind === 'mapping-unexpected';
}

export function useOfFinding(finding: Finding, made: Made, usage: TargetUsage, inventory: Inventory): LastUse {
  const gains = finding.effects.filter(({ change }) => change === 'gains');
  const sightings = gains.flatMap((effect) => sightingsOf(effect, usage, inventory));
  const since = sightings.flatMap(({ at, isSure }) => (at && !isBefore(at, made.from) ? { at, isSure } : []));
  const certain = since.filter(({ at, isSure }) => isSure && (isWayIn(finding) || !isBefore(at, made.by)));

  if (certain.length > 0) return { lastUsed: certain.reduce((last, { at }) => latest(last, at), made.from) };
  if (since.length > 0) {
    const doubt = since.some(({ isSure }) => isSure) ? 'before this was made' : 'by someone who gains nothing by this';
    return { usageUnknown: `There was a sign-in, which may have been ${doubt}.` };
  }
  if (!usage.since) return { usageUnknown: usage.shortfall ?? TOO_NEW };
  if (sightings.some(({ since }) => !since)) return { usageUnknown: NOT_SHOWN };
  // Silence in the last few minutes must not let anyone go back to sleep.
  if (isBefore(usage.covered.at(-1)?.until ?? usage.since, made.from)) return { usageUnknown: TOO_NEW };
  return { unusedSince: sightings.reduce((last, { since }) => latest(last, since), latest(made.from, usage.since)) };
}

function sightingsOf(effect: Effect, usage: TargetUsage, inventory: Inventory): Sighting[] {
  if ('group' in effect) {
    const members = peopleOf(inventory, effect.group);
    const anyone = lastUseIn(usage, VPN_USERS);
    if (members.status !== 'known') return [{ ...anyone, isSure: effect.group === ALL_GROUPS }];
    return members.people.map(({ name }) => ({ ...lastUseIn(usage, VPN_USERS, name), isSure: true }));
  }
  const { principalArn, condition } = effect;
  if (parsePrincipalArn(principalArn)) return [{ ...lastUseIn(usage, keyInLogs(principalArn)), isSure: !condition }];
  // A subject may also stand for principals that are not listed, so silence about it means nothing.
  const subject = principalArn.replace(/^./, (first) => first.toUpperCase());
  return [{ at: usage.oidc && lastUseIn(usage.oidc, subject).at, isSure: true }];
}
