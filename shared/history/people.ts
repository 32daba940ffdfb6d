// Each permission set's role and each VPN group has a record of its own, whatever number of targets it gets into.
// An answer joins that record with the periods in which the role or group held access.

import pMap from 'p-map';
import { countBefore, groupBy, remember, sortedSet } from '../model/collections.js';
import { principalKey } from '../model/iam.js';
import { DIRECTORY } from '../model/people.js';
import { permissionSetOf } from '../model/principal.js';
import { latest } from '../model/time.js';
import type { Gap, PersonPeriod, Span, Times } from './answer.js';
import { type Archive, STORE_CALLS } from './archive.js';
import type { Assumers } from './assumers.js';
import { overlaps, targetGaps } from './gaps.js';
import { type DatedPeriod, holdingsOf, partWithin, type Reads } from './periods.js';
import { isDueToName, peopleSection, sightingsOf, TRUST } from './sightings.js';
import type { Read } from './stored-formats.js';
import { timelineOf, wasReadBetween } from './timeline.js';

const NEVER_READ = 'No read named its people while it had this access.';

type Trusts = Awaited<ReturnType<typeof trustsIn>>;

/** For an ordinary role, the times within the span at which each permission set's people could take it. */
export async function trustsIn(archive: Archive, reads: Read[], span: Span, assumers: Assumers | undefined) {
  const timeline = await timelineOf(archive, TRUST, sightingsOf(TRUST, reads));
  const held = holdingsOf(timeline, () => [], span).flatMap((one) =>
    'setRole' in one.grant ? { ...one, ...one.grant } : [],
  );
  const byRole = groupBy(held, ({ role }) => role);

  /** What trust policies alone show is read more often, so it speaks for a permission set wherever it can. */
  function linksTo(role: string) {
    const trusted = byRole.get(principalKey(role)) ?? [];
    const isTrusted = ({ setRole, session, reads: { first, last } }: (typeof trusted)[number]) =>
      trusted.some(
        ({ reads, ...one }) =>
          one.setRole === setRole &&
          one.session === session &&
          reads.first <= first &&
          (!reads.last || (last !== undefined && last <= reads.last)),
      );
    const allowed = (assumers?.setRolesOf(role) ?? []).flatMap((one) =>
      'assumer' in one.grant
        ? { ...one, role, setRole: one.grant.assumer.principal, session: one.grant.assumer.session }
        : [],
    );
    return [...trusted, ...allowed.filter((link) => !isTrusted(link))];
  }
  const known = new Map<string, ReturnType<typeof linksTo>>();
  return {
    of: (role: string) => remember(known, role, () => linksTo(role)),
    hasExpired: timeline.sightings.some((sighting) => 'cause' in sighting),
  };
}

/** A time for which a permission set's role or a VPN group led to a period's access. */
type Link = Times & Reads & { holder: string; trust?: Times; session?: string };

function linksOf(period: DatedPeriod, trusts: Trusts): Link[] {
  const { grant, routes } = period;
  if ('targetNetworkCidr' in grant) return grant.accessGroupId ? [{ ...period, holder: grant.accessGroupId }] : [];
  if (routes.length === 0) return [];
  if (permissionSetOf(grant.principalArn)) return [{ ...period, holder: grant.principalArn }];
  return trusts.of(grant.principalArn).flatMap((trust) => {
    const part = partWithin(period, trust);
    return part ? { ...part, holder: trust.setRole, trust: part.own, session: trust.session } : [];
  });
}

/** Someone behind a trusted set came when the later of the two did, and went with the sooner. */
function throughTrust(person: PersonPeriod, { holder, trust }: Link): PersonPeriod {
  if (!trust) return person;
  const { began, ended, firstSeenAt, certainty } = trust;
  return {
    ...person,
    through: permissionSetOf(holder),
    ...(certainty !== 'seen' && { certainty }),
    ...(firstSeenAt && !person.began && { firstSeenAt }),
    ...(began && !(person.began && person.began.by > began.by) && { began }),
    ...(ended && !(person.ended && person.ended.by <= ended.by) && { ended }),
  };
}

/** Adds the people to each period, and gives the times within the periods for which they are not known. */
export async function withPeople(
  archive: Archive,
  periods: DatedPeriod[],
  { reads, span, now, trusts }: { reads: Read[]; span: Span; now: Date; trusts: Trusts },
) {
  const links = periods.map((period) => linksOf(period, trusts));
  const holders = sortedSet(links.flat().map(({ holder }) => holder));
  const records = new Map(
    await pMap(holders, async (holder) => [holder, await recordOf(archive, holder, reads, now)] as const, STORE_CALLS),
  );
  const scans = reads.filter(({ view }) => isDueToName(view)).map(({ startedAt }) => startedAt);
  const gaps: (Gap & { holder: string })[] = [];

  function follow(link: Link): { people: PersonPeriod[]; unknown?: string } {
    const { holder, began, ended, firstSeenAt, reads: held } = link;
    const record = records.get(holder);
    if (!record) return { people: [] };
    const until = ended && ended.by < span.until ? ended.by : span.until;
    const window = { since: latest(span.since, began?.after ?? firstSeenAt), until };
    const certain = {
      since: latest(span.since, held.first),
      until: held.last && held.last < until ? held.last : until,
    };
    const own = record.gaps.filter((gap) => overlaps(gap, certain));
    // A grant may begin and end between two scans, of which the first named the role's people.
    const from = scans[countBefore(scans, (time) => time > held.first) - 1] ?? held.first;
    const wasRead = wasReadBetween(record.timeline, from, held.last);
    if (!wasRead && own.length === 0) {
      own.push({ from: window.since, to: until, cause: 'not-covered', reason: NEVER_READ });
    }
    gaps.push(...own.map((gap) => ({ ...gap, holder })));

    // A role is not asked about while it has no access, so what changed meanwhile is no doubt about this period.
    const people = record
      .peopleIn(window)
      .filter(({ name }) => !link.session || name === link.session)
      .filter(({ reads: seen }) => own.length > 0 || !seen.last || seen.last >= held.first)
      .filter(({ reads: seen }) => own.length > 0 || !held.last || seen.first <= held.last)
      .map(({ reads: _, firstSeenAt, ...person }) => ({ ...person, ...(own.length > 0 && { firstSeenAt }) }));
    return { people: people.map((person) => throughTrust(person, link)), unknown: own[0]?.reason };
  }

  const named = periods.map((period, place): DatedPeriod => {
    const own = links[place] ?? [];
    const found = own.map(follow);
    const people = found.flatMap((one) => one.people);
    const unknown = found.find((one) => one.unknown)?.unknown;
    if (people.length === 0 && unknown) return { ...period, peopleUnknown: unknown };
    // A role may trust others too, so a trusted set with no people does not mean "nobody".
    if (people.length > 0 || own.some(({ trust }) => !trust)) return { ...period, people };
    if ('targetNetworkCidr' in period.grant) return { ...period, peopleUnknown: 'It admits everyone who can connect.' };
    return period.routes.length > 0 ? { ...period, peopleUnknown: 'It is not a role of Identity Center.' } : period;
  });

  const alike = groupBy(gaps, ({ from, to, cause, reason }) => JSON.stringify([from, to, cause, reason]));
  return {
    periods: named,
    gaps: [...alike.values()].map((same): Gap => {
      const { holder: _, ...gap } = same[0];
      return { ...gap, target: DIRECTORY, section: 'people', subjects: sortedSet(same.map(({ holder }) => holder)) };
    }),
  };
}

async function recordOf(archive: Archive, holder: string, reads: Read[], now: Date) {
  const section = peopleSection(holder);
  const timeline = await timelineOf(archive, section, sightingsOf(section, reads));
  const unread = new Map(
    timeline.sightings.flatMap((one) => ('cause' in one ? one.runs.map((run) => [run, one] as const) : [])),
  );
  // A scan that had no need to ask about it leaves no gap. A state that has expired does, which only the timeline knows.
  const attempts = sightingsOf(section, reads, true).map((one) => ({
    ...one,
    ...unread.get(one.runs[0]),
    runs: one.runs,
  }));
  const gaps = targetGaps(DIRECTORY, attempts, now);
  const known = new Map<string, (PersonPeriod & Pick<DatedPeriod, 'reads'>)[]>();

  function peopleIn(window: Span) {
    return holdingsOf(timeline, () => gaps, window).flatMap(({ subject: _, grant, next: after, ...times }) => {
      if (!('person' in grant) || grant.disabled) return [];
      const next = after?.grant;
      const wasDisabled = times.ended && next && 'person' in next && next.disabled;
      return {
        name: grant.person,
        group: grant.group,
        ...times,
        ...(wasDisabled && { endedAsDisabled: true as const }),
      };
    });
  }
  return {
    gaps,
    timeline,
    peopleIn: (window: Span) => remember(known, `${window.since} ${window.until}`, () => peopleIn(window)),
  };
}
