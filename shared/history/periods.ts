// What aws-auth and RBAC give is a section of a cluster's record, with states, documents and gaps of its own. So a read
// that did not reach it says nothing about it, and its periods are joined with those of the entries only here.
import type { Power } from '../model/access.js';
import { groupBy, isSame } from '../model/collections.js';
import { isBy } from '../model/steps.js';
import type { TargetRef } from '../model/target.js';
import { later, latest } from '../model/time.js';
import type { Change, Gap, Period, Span, Times } from './answer.js';
import { routesOfEntry } from './routes.js';
import type { EntryOrRule, Grant, HeldRoute, Holder } from './stored-formats.js';
import { type Stretch, type Timeline, wasReadBetween } from './timeline.js';

/** CloudTrail gives whole seconds, so a call can seem to come just before the read that it followed. */
const TRAIL_ROUNDING_MS = 1000;

/** When the first and the last read that found something began, whatever the span. No `last`: it has not ended. */
export interface Reads {
  reads: { first: string; last?: string };
}

/** `only` names the people whom it admits, where those are fewer than the period's. */
export type AskedRoute = HeldRoute & { only?: string[] };

/** A period while it is worked on. Its access is put in words last. */
export type DatedPeriod = Omit<Period, 'grant' | 'access'> &
  Reads & { grant: EntryOrRule | Holder; routes: readonly AskedRoute[] };
export type Holding = Times & Reads & { subject: string; grant: Grant; next?: Stretch };

/** Every period that may have held at some time in the span. */
export function periodsOf(
  target: TargetRef,
  timeline: Timeline,
  gapsOf: (subject: string) => Gap[],
  span: Span,
): DatedPeriod[] {
  return holdingsOf(timeline, gapsOf, span).flatMap(({ subject, grant, next: _, ...times }) =>
    'principalArn' in grant || 'targetNetworkCidr' in grant
      ? { target, subject, grant, routes: routesOf(grant), ...times }
      : [],
  );
}

/** The same for any section, with what each was followed by. */
export function holdingsOf(
  timeline: Pick<Timeline, 'stretches' | 'lastReadOf'>,
  gapsOf: (subject: string) => Gap[],
  span: Span,
): Holding[] {
  return [...timeline.stretches].flatMap(([subject, stretches]) =>
    stretches.flatMap((stretch, index): Holding | [] => {
      const { read, earlier } = stretch;
      // As it was graded then, or last within the span.
      const grant = earlier?.find(({ until }) => until > span.until)?.grant ?? stretch.grant;
      const next = stretches[index + 1];
      const [began, ended] = [changeOf(stretch), next && changeOf(next)];
      const hasEnded = next !== undefined && (ended?.by ?? next.read.startedAt) <= span.since;
      if (!grant || hasEnded || (began?.after ?? read.startedAt) > span.until) return [];

      const lastSeenAt = ended ? undefined : (next?.after ?? timeline.lastReadOf(subject));
      // The part of the span in which it certainly held.
      const since = latest(span.since, began?.by ?? read.startedAt);
      const until = ended && ended.after < span.until ? ended.after : span.until;
      const isUnread =
        (lastSeenAt !== undefined && lastSeenAt < since && read.finishedAt < since) ||
        gapsOf(subject).some(({ from, to }) => from !== undefined && from < since && (to === undefined || to > until));
      const wasRead = read.startedAt <= span.until && read.finishedAt >= span.since;
      const isChanging = since > until && !(read.startedAt >= span.since && read.finishedAt <= span.until);
      return {
        subject,
        grant,
        next,
        reads: { first: read.startedAt, last: next?.after },
        certainty: isChanging ? 'changing' : isUnread && !wasRead ? 'presumed' : 'seen',
        ...(began && began.by >= span.since && { began }),
        ...(ended && ended.after <= span.until && { ended }),
        ...(!began && read.startedAt >= span.since && { firstSeenAt: read.startedAt }),
        ...(lastSeenAt !== undefined && lastSeenAt < span.until && { lastSeenAt }),
      };
    }),
  );
}

/**
 * The part of a period in which something about its role held too, with those of its `own` ends that lie within the
 * period. Only scans read IAM, so access that fell between two scans had what the first of them found.
 */
export function partWithin(period: DatedPeriod, holding: Holding): (Times & Reads & { own: Times }) | undefined {
  const { reads } = period;
  const [start, end] = [holding.reads.first, holding.next?.read.startedAt];
  if ((reads.last && start > reads.last) || (end && end <= reads.first)) return undefined;
  const startsLater = start > reads.first;
  const endsSooner = end !== undefined && (!reads.last || end <= reads.last);
  const { began, firstSeenAt } = startsLater ? holding : period;
  const { ended, reads: until } = endsSooner ? holding : period;
  return {
    ...{ certainty: period.certainty, began, firstSeenAt, ended },
    reads: { first: latest(start, reads.first), last: until.last },
    own: { certainty: holding.certainty, ...(startsLater && { began, firstSeenAt }), ...(endsSooner && { ended }) },
  };
}

function changeOf({ after, read, attribution, regraded }: Stretch): Change | undefined {
  if (after === undefined || regraded) return undefined;
  const { runId, finishedAt, view } = read;
  const change: Change = { after, by: finishedAt, datedBy: 'reads', runId, desiredState: view.desiredState };
  if (!attribution) return change;

  const { actor, firstCallAt } = attribution;
  const by = later(actor.time, 0);
  const isBetweenReads = (time: string) => time > later(after, -TRAIL_ROUNDING_MS) && time <= finishedAt;
  if (!isBetweenReads(by) || firstCallAt === undefined) return { ...change, actor };
  return { ...change, after: isBetweenReads(firstCallAt) ? firstCallAt : after, by, datedBy: 'cloudtrail', actor };
}

function routesOf(grant: EntryOrRule | Holder): readonly HeldRoute[] {
  if ('routes' in grant) return grant.routes;
  return 'principalArn' in grant && !grant.dead ? routesOfEntry(grant) : [];
}

export function awaitsRbac(power: Power): boolean {
  return power.grade === 'ungraded' && (isBy(power, 'subject') || isBy(power, 'username'));
}

/** Leaves an entry's groups and username to the inside's periods, if any read of the inside saw that entry. */
export function withoutGraded(period: DatedPeriod, inside: Timeline | undefined, { until }: Span): DatedPeriod {
  const routes = period.routes.filter(({ powers }) => !powers.some(awaitsRbac));
  if (!inside || routes.length === period.routes.length) return period;
  const { first, last } = period.reads;
  const end = latest(first, last && last < until ? last : until);
  return wasReadBetween(inside, first, end) ? { ...period, routes, gradedInside: true } : period;
}

/**
 * Both sections' periods. What RBAC adds to an access policy is shown on the policy's entry, unless it began or ended
 * within the span, which takes a period of its own to say.
 */
export function withPoliciesJoined(entries: DatedPeriod[], inside: DatedPeriod[]): DatedPeriod[] {
  const bySubject = groupBy(entries, ({ subject }) => subject);
  const regraded = new Map<Power, Power>();
  const rest = inside.flatMap((period) => {
    if (period.began || period.ended) return period;
    const routes = period.routes.filter(({ powers }) => {
      if (!powers[0] || !isBy(powers[0], 'policy')) return true;
      const own = bySubject.get(period.subject)?.flatMap(({ routes }) => routes.flatMap((route) => route.powers)) ?? [];
      for (const power of powers) {
        const isIt = ({ steps, namespaces }: Power) => isSame([steps, namespaces], [power.steps, power.namespaces]);
        for (const alone of own.filter(isIt)) regraded.set(alone, power);
      }
      return own.length === 0;
    });
    return routes.length > 0 ? { ...period, routes } : [];
  });
  const regrade = (route: HeldRoute) => ({ ...route, powers: route.powers.map((one) => regraded.get(one) ?? one) });
  const own =
    regraded.size > 0 ? entries.map((period) => ({ ...period, routes: period.routes.map(regrade) })) : entries;
  return [...own, ...rest];
}
