// Who could assume each role is one record for the account. An answer joins it with the periods in which a role held access.
import { keyOfAssumer, unpackAssumers } from '../access/packed-assumers.js';
import { type Assumer, setsAmong, surprisingFirst } from '../model/assumer.js';
import { once, remember } from '../model/collections.js';
import { principalKey } from '../model/iam.js';
import { isKnownAs } from '../model/known-as.js';
import { accountOf, parsePrincipalArn, permissionSetOf } from '../model/principal.js';
import type { TargetRef } from '../model/target.js';
import type { AssumerPeriod, Span } from './answer.js';
import type { Archive } from './archive.js';
import { overlaps, targetGaps } from './gaps.js';
import { type DatedPeriod, type Holding, holdingsOf, partWithin } from './periods.js';
import { ASSUMERS, runsOf, sightingsOf } from './sightings.js';
import type { Read } from './stored-formats.js';
import { type Stretch, timelineOf } from './timeline.js';

const NEVER_READ = "No read of IAM's policies covered this role while it had this access.";

export const isOrdinaryRole = (arn: string) => parsePrincipalArn(arn)?.kind === 'role' && !permissionSetOf(arn);

type Part = { assumer: Assumer };
export type Assumers = NonNullable<Awaited<ReturnType<typeof assumersRecorded>>>;

/** Undefined if none of these reads asked for IAM's policies. */
export async function assumersRecorded(archive: Archive, reads: Read[], account: string, span: Span, now: Date) {
  if (!runsOf(reads).some(({ first }) => first.view.assumers)) return undefined;
  const timeline = await timelineOf(archive, ASSUMERS, sightingsOf(ASSUMERS, reads));
  const target: TargetRef = { type: 'account', region: '*', name: account };
  const gaps = targetGaps(target, timeline.sightings, now);
  const wasUnread = gaps.some((gap) => gap.cause !== 'not-scanned' && overlaps(gap, span));
  const stretchesOf = (role: string) => timeline.stretches.get(principalKey(role)) ?? [];
  const held = (role: string, stretches: Map<string, Stretch[]>) =>
    holdingsOf({ stretches, lastReadOf: () => timeline.lastReadOf(principalKey(role)) }, () => gaps, span);

  /** From the stretches of a role's whole list, those of each thing that `grantsOf` makes of it. */
  function split(role: string, grantsOf: (assumers: Assumer[]) => Map<string, Part>): Holding[] {
    const stretches = new Map<string, Stretch[]>();
    let before: Map<string, Part> | undefined;
    let wasUnknown = false;
    for (const { grant, ...found } of stretchesOf(role)) {
      // A read that could not tell ends nobody's access, and dates no change.
      const times = wasUnknown ? { read: found.read, regraded: true as const } : found;
      wasUnknown = grant !== undefined && 'unknown' in grant;
      if (wasUnknown) continue;
      const seen = grantsOf(grant && 'assumable' in grant ? unpackAssumers(grant, grant.shared) : []);
      const isHidden = ({ assumer }: Part) => accountOf(assumer.principal) !== account && !assumer.outside;
      const hidden = grant && 'partial' in grant ? [...(before ?? [])].filter(([, part]) => isHidden(part)) : [];
      const after = hidden.length > 0 ? new Map([...hidden, ...seen]) : seen;
      for (const key of new Set([...(before?.keys() ?? []), ...after.keys()])) {
        if (before?.has(key) && after.has(key)) continue;
        remember(stretches, key, () => []).push({ ...times, grant: after.get(key) });
      }
      before = after;
    }
    return held(role, stretches);
  }

  const ids = new Map<Assumer[] | undefined, number>();
  const records = new Map<string, ReturnType<typeof recordOf>>();

  /** Most roles have the same past as many others, so it is worked out once for them all. */
  function pastOf(role: string) {
    const key = stretchesOf(role).map(({ grant, read, after }) => {
      const {
        assumable: _,
        shared,
        ...packed
      } = grant && 'assumable' in grant ? grant : { assumable: '', shared: undefined };
      return [read.startedAt, after, grant && packed, remember(ids, shared, () => ids.size)];
    });
    return remember(records, JSON.stringify(key), () => recordOf(role));
  }

  function recordOf(role: string) {
    return {
      whole: held(role, new Map([[role, stretchesOf(role)]])),
      each: once(() => split(role, eachAssumer)),
      sets: once(() => split(role, eachSet)),
      byPeriod: new Map<string, Pick<DatedPeriod, 'assumedBy' | 'assumedByUnknown'>>(),
    };
  }

  function assumersWithin(period: DatedPeriod, { whole, each }: ReturnType<typeof recordOf>) {
    const assumedBy = each().flatMap((holding): AssumerPeriod | [] => {
      const own = partWithin(period, holding)?.own;
      return own && 'assumer' in holding.grant ? { ...holding.grant.assumer, ...own } : [];
    });
    const recorded = whole.filter((holding) => partWithin(period, holding));
    const [reason] = recorded.flatMap(({ grant }) => ('unknown' in grant && grant.unknown) || []);
    // To presume that nobody could would show what was not read as empty.
    const isRead = assumedBy.length > 0 || recorded.some(({ certainty }) => certainty !== 'presumed' || !wasUnread);
    const unknown = reason ?? (isRead ? undefined : NEVER_READ);
    return {
      ...((assumedBy.length > 0 || !unknown) && { assumedBy: assumedBy.sort(surprisingFirst) }),
      ...(unknown && { assumedByUnknown: unknown }),
    };
  }

  return {
    gaps: gaps.map((gap) => ({ ...gap, section: 'assumers' as const })),
    addTo(period: DatedPeriod): DatedPeriod {
      const { subject, routes, reads } = period;
      if (routes.length === 0 || !isOrdinaryRole(subject)) return period;
      const past = pastOf(subject);
      return { ...period, ...remember(past.byPeriod, JSON.stringify(reads), () => assumersWithin(period, past)) };
    },
    /** The times at which each permission set's role could assume this one, by whatever chain. */
    setRolesOf: (role: string): Holding[] => pastOf(role).sets(),
    /** Gives a test of whether anyone of these names could ever assume a role. */
    leadFrom(names: string[]) {
      const known = new Map<Assumer[], boolean>();
      const hasNamed = (list: Assumer[] = []) =>
        remember(known, list, () => list.some(({ principal }) => isKnownAs({ principalArn: principal }, names)));
      return (role: string) =>
        stretchesOf(role).some(
          ({ grant }) => grant && 'assumable' in grant && (hasNamed(grant.shared) || hasNamed(grant.own)),
        );
    },
  };
}

const eachAssumer = (list: Assumer[]) => new Map(list.map((assumer) => [keyOfAssumer(assumer), { assumer }]));

/** Without their chains, since a change of those is none for their people. */
const eachSet = (list: Assumer[]) =>
  eachAssumer(setsAmong(list).map(({ principal, session }) => ({ principal, session, through: [] })));
