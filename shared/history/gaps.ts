import { countBefore, once, remember } from '../model/collections.js';
import { type TargetRef, targetKey } from '../model/target.js';
import { DAY } from '../model/time.js';
import type { Gap, Span } from './answer.js';
import { isScheduled, isWhole, type Run, runOf, runsOf, SHORTEST_GAP_MS, type Sighting } from './sightings.js';
import type { Read, Unread } from './stored-formats.js';
import type { Timeline } from './timeline.js';

/** How many intervals, on each side of a wait, show what the schedule was. */
export const INTERVALS_SAMPLED = 5;
/** One missed scan is not a gap, and two are. */
const USUAL_INTERVALS_ALLOWED = 2.5;
/** No stack may scan less often than weekly. */
const ALWAYS_A_GAP_MS = 8 * DAY;

const NOT_SCANNED = { cause: 'not-scanned', reason: 'No scan covered it.' } as const;

/** What successive reads say about whether a target could be seen. */
interface ReadAttempt {
  runs: Run[];
  unread?: Unread;
}

export function overlaps({ from, to }: Pick<Gap, 'from' | 'to'>, { since, until }: Span): boolean {
  return (from === undefined || from < until) && (to === undefined || to > since);
}

/** For one principal, `readAlone` are the reads that named it, which count as much as whole ones. */
export function targetGaps(target: TargetRef, sightings: Sighting[], now: Date, readAlone?: Set<Read>): Gap[] {
  const alone = (runs: Run[]) =>
    readAlone ? runs.flatMap((run) => run.reads()).flatMap((read) => (readAlone.has(read) ? runOf([read]) : [])) : [];
  const attempts = sightings.map((sighting): ReadAttempt => {
    const { runs } = sighting;
    return 'cause' in sighting ? { runs, unread: sighting } : { runs: isWhole(sighting) ? runs : alone(runs) };
  });
  return gapsBetween(attempts, now).map((gap) => ({ target, ...gap }));
}

/** The same for each subject. A read of one principal can change its gaps only by falling within one of the target's. */
export function subjectGaps(target: TargetRef, { sightings, readAlone }: Timeline, gaps: Gap[], now: Date) {
  const known = new Map<string, Gap[]>();
  const isInGap = ({ startedAt }: Read) =>
    gaps.some(({ from = startedAt, to = startedAt }) => from <= startedAt && startedAt <= to);
  return (subject: string) =>
    remember(known, subject, () => {
      const alone = readAlone.get(subject);
      return alone && [...alone].some(isInGap) ? targetGaps(target, sightings, now, alone) : gaps;
    });
}

/** When none of these reads was made, so that even a cluster could have come and gone. */
export function scanGaps(runs: Run[], now: Date): Gap[] {
  return gapsBetween([{ runs }], now);
}

/** When a region could not be listed, so that it may have held targets which the record has never seen. */
export function regionGaps(region: string, types: string[], reads: Read[], now: Date): Gap[] {
  if (runsOf(reads).every(({ first }) => first.view.unlisted.length === 0)) return [];
  const attempts = runsOf(reads)
    .filter(({ first }) => isScheduled(first) && first.view.regions.includes(region))
    .map((run): ReadAttempt => {
      const listing = run.first.view.unlisted.find((item) => item.region === region && types.includes(item.type));
      return { runs: [run], unread: listing && { cause: 'unreadable', reason: listing.reason } };
    });
  return gapsBetween(attempts, now)
    .filter(({ cause }) => cause === 'unreadable')
    .map((gap) => ({ target: { type: 'region', region, name: region }, ...gap }));
}

/** Each runs from one good read to the next. */
function gapsBetween(attempts: ReadAttempt[], now: Date): Gap[] {
  const schedule = once(() => attempts.flatMap(({ runs }) => runs).filter(({ first }) => isScheduled(first)));
  const gaps: Gap[] = [];
  let from: Read | undefined;
  let unread: Unread | undefined;

  function close(run?: Run): void {
    const to = run?.first;
    const end = to ? to.startedMs : now.getTime();
    const why = unread ?? (!from || isOverdue(from.startedMs, end, schedule) ? NOT_SCANNED : undefined);
    if (why) gaps.push({ from: from?.startedAt, to: to?.startedAt, cause: why.cause, reason: why.reason });
    from = run?.last;
    unread = undefined;
  }

  for (const attempt of attempts) {
    if (attempt.unread) unread = attempt.unread;
    else attempt.runs.forEach(close);
  }
  close();
  return gaps;
}

/** Judges a wait by the slower of the schedules before and after it, so that a change of schedule is not an outage. */
function isOverdue(from: number, to: number, schedule: () => Run[]): boolean {
  const wait = to - from;
  if (wait <= SHORTEST_GAP_MS || wait > ALWAYS_A_GAP_MS) return wait > ALWAYS_A_GAP_MS;
  const scans = schedule();
  const isLate = (place: number, step: 1 | -1) => wait > USUAL_INTERVALS_ALLOWED * usualInterval(scans, place, step);
  return (
    isLate(countBefore(scans, ({ first }) => first.startedMs > from) - 1, -1) &&
    isLate(
      countBefore(scans, ({ first }) => first.startedMs >= to),
      1,
    )
  );
}

/** The lower median, going back or on from the run at this place. A single interval is too few to show a schedule. */
function usualInterval(scans: Run[], place: number, step: 1 | -1): number {
  const intervals: number[] = [];
  let last: Read | undefined;
  for (let at = place; scans[at] && intervals.length < INTERVALS_SAMPLED; at += step) {
    const reads = scans[at]?.reads() ?? [];
    for (const read of step > 0 ? reads : reads.reverse()) {
      if (last && intervals.length < INTERVALS_SAMPLED) intervals.push(Math.abs(read.startedMs - last.startedMs));
      last = read;
    }
  }
  return intervals.length < 2 ? 0 : (intervals.sort((a, b) => a - b)[(intervals.length - 1) >> 1] ?? 0);
}

export function isWithin(gap: Gap, { from, to }: Gap): boolean {
  return (
    (from === undefined || (gap.from !== undefined && gap.from >= from)) &&
    (to === undefined || (gap.to !== undefined && gap.to <= to))
  );
}

/** Says once that nothing was scanned, rather than for each target or section, and tells an outage from the record's start. */
export function mergeGaps(gaps: Gap[], recordStartsAt: string): Gap[] {
  const outages = gaps.filter(({ target }) => !target);
  const keyOf = ({ target, from, to }: Gap) => `${target && targetKey(target)} ${from} ${to}`;
  const ofWholeTargets = new Set(gaps.filter(({ section }) => !section).map(keyOf));
  const sinceStart = gaps
    .filter((gap) => !gap.section || !ofWholeTargets.has(keyOf(gap)))
    .filter((gap) => !gap.target || gap.cause !== 'not-scanned' || !outages.some((outage) => isWithin(gap, outage)))
    .filter(({ to }) => to === undefined || to > recordStartsAt);
  return [{ to: recordStartsAt, cause: 'before-record', reason: 'The record had not started.' }, ...sinceStart];
}
