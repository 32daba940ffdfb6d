import type { TargetRef } from '../model/target.js';
import { DAY, MINUTE } from '../model/time.js';
import type { Gap, Span } from './answer.js';
import { isWhole, type Sighting } from './sightings.js';
import type { Read, Unread } from './stored-formats.js';

/** How many intervals, on each side of a wait, show what the schedule was. */
export const INTERVALS_SAMPLED = 5;
/** One missed scan is not a gap, and two are. */
const USUAL_INTERVALS_ALLOWED = 2.5;
const SHORTEST_GAP_MS = 30 * MINUTE;
/** No stack may scan less often than weekly. */
const ALWAYS_A_GAP_MS = 8 * DAY;

const NOT_SCANNED = { cause: 'not-scanned', reason: 'No scan covered it.' } as const;

/** What one read says about whether a target could be seen. */
interface ReadAttempt {
  read: Read;
  unread?: Unread;
}

export function isScheduled({ view }: Read): boolean {
  return view.scope.targets === undefined;
}

export function overlaps({ from, to }: Pick<Gap, 'from' | 'to'>, { since, until }: Span): boolean {
  return (from === undefined || from < until) && (to === undefined || to > since);
}

/** For one principal, `readAlone` are the reads that named it, which count as much as whole ones. */
export function targetGaps(target: TargetRef, sightings: Sighting[], now: Date, readAlone?: Set<Read>): Gap[] {
  const attempts = sightings.flatMap((sighting): ReadAttempt | [] => {
    if ('cause' in sighting) return { read: sighting.read, unread: sighting };
    return isWhole(sighting) || readAlone?.has(sighting.read) ? { read: sighting.read } : [];
  });
  return gapsBetween(attempts, now).map((gap) => ({ target, ...gap }));
}

/** When none of these reads was made, so that even a cluster could have come and gone. */
export function scanGaps(reads: Read[], now: Date): Gap[] {
  return gapsBetween(
    reads.map((read) => ({ read })),
    now,
  );
}

/** When a region could not be listed, so that it may have held targets which the record has never seen. */
export function regionGaps(region: string, types: string[], reads: Read[], now: Date): Gap[] {
  const attempts = reads
    .filter((read) => isScheduled(read) && read.view.regions.includes(region))
    .map((read): ReadAttempt => {
      const listing = read.view.unlisted.find((item) => item.region === region && types.includes(item.type));
      return { read, unread: listing && { cause: 'unreadable', reason: listing.reason } };
    });
  return gapsBetween(attempts, now)
    .filter(({ cause }) => cause === 'unreadable')
    .map((gap) => ({ target: { type: 'region', region, name: region }, ...gap }));
}

/** Each runs from one good read to the next. */
function gapsBetween(attempts: ReadAttempt[], now: Date): Gap[] {
  const schedule = attempts.filter(({ read }) => isScheduled(read)).map(({ read }) => Date.parse(read.startedAt));
  const gaps: Gap[] = [];
  let from: string | undefined;
  let unread: Unread | undefined;

  function close(to?: string): void {
    const end = to === undefined ? now.getTime() : Date.parse(to);
    if (unread) gaps.push({ from, to, cause: unread.cause, reason: unread.reason });
    else if (from === undefined || isOverdue(Date.parse(from), end, schedule)) gaps.push({ from, to, ...NOT_SCANNED });
    [from, unread] = [to, undefined];
  }

  for (const attempt of attempts) {
    if (attempt.unread) unread = attempt.unread;
    else close(attempt.read.startedAt);
  }
  close();
  return gaps;
}

/** Judges a wait by the slower of the schedules before and after it, so that a change of schedule is not an outage. */
function isOverdue(from: number, to: number, schedule: number[]): boolean {
  const wait = to - from;
  if (wait <= SHORTEST_GAP_MS || wait > ALWAYS_A_GAP_MS) return wait > ALWAYS_A_GAP_MS;
  const before = schedule.filter((time) => time <= from).slice(-INTERVALS_SAMPLED - 1);
  const after = schedule.filter((time) => time >= to).slice(0, INTERVALS_SAMPLED + 1);
  return wait > USUAL_INTERVALS_ALLOWED * Math.max(usualInterval(before), usualInterval(after));
}

/** The lower median. A single interval is too few to show a schedule. */
function usualInterval(times: number[]): number {
  const intervals = times.slice(1).map((time, index) => time - (times[index] ?? time));
  return intervals.length < 2 ? 0 : (intervals.sort((a, b) => a - b)[(intervals.length - 1) >> 1] ?? 0);
}
