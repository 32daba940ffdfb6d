import pMap from 'p-map';
import { sortedSet } from '../model/collections.js';
import type { Grade } from '../model/effect.js';
import { UserError } from '../model/errors.js';
import { selectsAllOf, unmatchedPattern } from '../model/glob.js';
import { isFullScope, isInScope, typesIn } from '../model/scope.js';
import { refOf, type Scope, TARGET_TYPES, type TargetRef, targetKey } from '../model/target.js';
import { byText, listOf } from '../model/text.js';
import { isBefore, latest } from '../model/time.js';
import type { Store } from '../store/store.js';
import type { Answer, Gap, Span } from './answer.js';
import { Archive, monthOf, STORE_CALLS } from './archive.js';
import { INTERVALS_SAMPLED, isScheduled, overlaps, regionGaps, scanGaps, subjectGaps, targetGaps } from './gaps.js';
import { askedInside, INSIDE, withoutGraded } from './inside.js';
import { mayBeNamed, withGrade, withNamed } from './narrow.js';
import { withPeople } from './people.js';
import { periodsOf } from './periods.js';
import { seriesOf } from './series.js';
import { foundIn, isDueToName, isWhole, sightingsOf, targetsOf } from './sightings.js';
import type { Read, Section } from './stored-formats.js';
import { grantsBehind, readLendings, termsBehind } from './terms.js';
import { timelineOf } from './timeline.js';

/** `since` defaults to the start of the record, and `until` to now. */
export interface Question extends Partial<Span>, Omit<Scope, 'targets' | 'kubernetes' | 'people' | 'withoutNames'> {
  /** Principals, VPN groups or people, by ARN, name or glob. */
  principals?: string[];
  /** Only this grade or more, and whoever could become cluster admin. */
  grade?: Grade;
}

const NO_INSIDE = [
  "Access through the aws-auth ConfigMap, or a cluster creator's hidden admin access.",
  'What Kubernetes RBAC gives to a group or a username.',
];
const BEYOND_INSIDE = [
  "A cluster creator's hidden admin access, and who signed in through an OIDC provider.",
  'Service accounts that had less than cluster admin.',
];
const NO_PEOPLE = 'Who could assume a role, and who was in a VPN group.';
const BEYOND_PEOPLE = 'Who could assume an ordinary role, and sessions that outlasted their assignment.';
const BETWEEN_READS = 'Access that came and went between two reads.';
const IAM_UNLISTED = 'Whether every role and user still existed: IAM could not be listed for some of these reads.';

/** Who had what access at a time, or over a span. */
export async function askHistory(store: Store, question: Question, now: Date): Promise<Answer> {
  const { grade, principals, endpoints } = question;
  if (grade && endpoints)
    throw new UserError('A grade asks about clusters, so it cannot go with a VPN endpoint. Ask twice.');
  const archive = new Archive(store);
  const start = await startOf(archive);
  if (!start) {
    throw new UserError(
      `${store.location} holds no history. Give --state the directory that scans were run with, or the stack's StateStore output.`,
    );
  }
  const { until = now.toISOString() } = question;
  const span = { since: question.since ?? (isBefore(until, start.at) ? until : start.at), until };
  const around = await archive.readsAround(latest(span.since, start.at), latest(until, start.at), (outside, all) =>
    isEnough(question, outside, all),
  );
  const reads = around.filter(({ startedAt }) => startedAt >= start.at);
  const regions = sortedSet([...new Set(reads.map(({ view }) => view))].flatMap((view) => view.regions));
  const seen = foundIn(reads);
  const targets = targetsOf(seen)
    .filter((target) => isInScope(target, question) && (!grade || target.type === 'cluster'))
    .sort((a, b) => byText(targetKey(a), targetKey(b)));

  const hasInside = askedInside(seen);
  const hasPeople = reads.some(({ view }) => view.people);
  const isWanted = principals && mayBeNamed(principals, hasPeople);
  const lent = await readLendings(store, span);

  const follow = (part: Section) =>
    timelineOf(archive, part, sightingsOf(part, reads), part.type === 'cluster' ? isWanted : undefined);

  async function examineSection(part: Section) {
    const target = refOf(part);
    const mark = <T>(item: T) => (part.section ? { ...item, section: INSIDE } : item) as T;
    const timeline = await follow(part);
    const gaps = targetGaps(target, timeline.sightings, now);
    const gapsOf = subjectGaps(target, timeline, gaps, now);
    return { timeline, gaps: gaps.map(mark), periods: periodsOf(target, timeline, gapsOf, span).map(mark) };
  }

  async function examine(target: TargetRef) {
    const [own, inside, recordedTerms] = await Promise.all([
      examineSection(target),
      hasInside.has(targetKey(target)) ? examineSection({ ...target, section: INSIDE }) : undefined,
      follow({ ...target, section: 'terms' }),
    ]);
    const termsOf = termsBehind(recordedTerms, span);
    const periods = [
      ...own.periods.map((period) => withoutGraded(period, inside?.timeline, span)),
      ...(inside?.periods ?? []),
    ]
      .flatMap((period) => withGrade(period, grade))
      .map((period) => {
        const [terms, onRequest] = [termsOf(period), grantsBehind(period, lent.grants)];
        return { ...period, ...(terms.length > 0 && { terms }), ...(onRequest.length > 0 && { onRequest }) };
      });
    return { gaps: [...own.gaps, ...(inside?.gaps ?? [])], periods, lackedIam: own.timeline.lackedIam };
  }
  const found = await pMap(targets, examine, { concurrency: targetsAtOnce(reads) });

  const types = typesIn(question).filter((type) => !grade || type === 'cluster');
  const unlisted = regions
    .filter((region) => question.regions?.includes(region) ?? true)
    .flatMap((region) => regionGaps(region, types, reads, now));
  const unscanned = scanGaps(
    reads.filter((read) => covers(read, question)),
    now,
  );
  const gaps = mergeGaps([...unscanned, ...unlisted, ...found.flatMap((item) => item.gaps)], start.at).filter((gap) =>
    overlaps(gap, span),
  );
  if (gaps.every(({ target }) => target && target.type !== 'region')) checkFiltersMatch(question, regions, targets);

  const periods = found.flatMap((item) => item.periods);
  const named = hasPeople ? await withPeople(archive, periods, reads, span, now) : { periods, gaps: [] };
  const isOutage = (gap: Gap) =>
    gap.cause === 'not-scanned' && gaps.some((other) => !other.target && isWithin(gap, other));

  return {
    schemaVersion: 1,
    account: start.account,
    ...span,
    recordStartsAt: start.at,
    regions,
    periods: named.periods
      .flatMap(({ reads: _, ...period }) => withNamed(period, principals, !!endpoints))
      .sort((a, b) => byText(targetKey(a.target), targetKey(b.target)) || byText(a.subject, b.subject)),
    gaps: [...gaps, ...named.gaps.filter((gap) => !isOutage(gap))],
    cannotSee: [
      ...limitsInside(targets, hasInside),
      hasPeople ? BEYOND_PEOPLE : NO_PEOPLE,
      BETWEEN_READS,
      ...(lent.unread ? [lent.unread] : []),
      ...(found.some((item) => item.lackedIam) ? [IAM_UNLISTED] : []),
    ],
  };
}

/** Each target fetches all its months at once, so a long span needs few targets in flight, and has no room for more. */
function targetsAtOnce(reads: Read[]): number {
  const months = new Set(seriesOf(reads).map(({ month }) => month));
  return Math.max(Math.floor(STORE_CALLS.concurrency / Math.max(months.size, 1)), 2);
}

/** A cluster whose inside no scan asked for has no gap, or every answer would open with one. It is named here. */
function limitsInside(targets: TargetRef[], hasInside: Set<string>): string[] {
  const clusters = targets.filter(({ type }) => type === 'cluster');
  const names = clusters.filter((cluster) => !hasInside.has(targetKey(cluster))).map(({ name }) => name);
  if (names.length === clusters.length) return NO_INSIDE;
  const unasked = `Access through aws-auth and RBAC on ${listOf(names)}, which the scans around then did not ask for.`;
  return [...(names.length > 0 ? [unasked] : []), ...BEYOND_INSIDE];
}

/** A month's checkpoints are written first and so expire first. The record then starts with the next month. */
async function startOf(archive: Archive): Promise<{ account: string; at: string } | undefined> {
  const days = await archive.days();
  const [oldest] = days;
  if (!oldest) return undefined;
  const hasCheckpoint = await archive.checkpointsIn(monthOf(oldest));
  const views = (await archive.log(oldest))?.views ?? [];
  const isIntact = views.every(({ targets }) => targets.every((item) => 'cause' in item || hasCheckpoint(item)));
  const log = await archive.log(isIntact ? oldest : (days.find((day) => monthOf(day) > monthOf(oldest)) ?? oldest));
  return log?.reads[0] && { account: log.account, at: log.reads[0].startedAt };
}

/** Whether the reads on one side of the span show the schedule, and what each target was like. */
function isEnough(question: Question, outside: Read[], all: Read[]): boolean {
  if (outside.filter((read) => covers(read, question)).length <= INTERVALS_SAMPLED) return false;
  const hasDirectory = ({ view }: Read) => view.people?.every((one) => !('cause' in one) || one.cause !== 'unreadable');
  if (
    all.some((read) => isDueToName(read.view) && read.view.people) &&
    !outside.some((read) => isDueToName(read.view) && (hasDirectory(read) ?? true))
  )
    return false;
  const shows = (part: Section) =>
    sightingsOf(part, outside).some((sight) => isWhole(sight) || ('cause' in sight && sight.cause === 'not-covered'));
  const seen = foundIn(all);
  const hasInside = askedInside(seen);
  return targetsOf(seen)
    .filter((target) => isInScope(target, question))
    .every((target) => shows(target) && (!hasInside.has(targetKey(target)) || shows({ ...target, section: INSIDE })));
}

/** Whether a read looked for everything that the question is about. */
function covers(read: Read, question: Question): boolean {
  const { scope } = read.view;
  if (!isScheduled(read)) return false;
  if (isFullScope(scope)) return true;
  const hasAll = (sought: string[] = [], asked: string[] = []) => selectsAllOf(sought, asked);
  const hasRegions = !scope.regions?.length || (!!question.regions && hasAll(scope.regions, question.regions));
  if (!scope.clusters?.length && !scope.endpoints?.length) return hasRegions;
  const isNamed = !!(question.clusters || question.endpoints);
  return (
    hasRegions && isNamed && hasAll(scope.clusters, question.clusters) && hasAll(scope.endpoints, question.endpoints)
  );
}

function isWithin(gap: Gap, { from, to }: Gap): boolean {
  return (
    (from === undefined || (gap.from !== undefined && gap.from >= from)) &&
    (to === undefined || (gap.to !== undefined && gap.to <= to))
  );
}

/** Says once that nothing was scanned, rather than for each target or section, and tells an outage from the record's start. */
function mergeGaps(gaps: Gap[], recordStartsAt: string): Gap[] {
  const outages = gaps.filter(({ target }) => !target);
  const keyOf = ({ target, from, to }: Gap) => `${target && targetKey(target)} ${from} ${to}`;
  const ofWholeTargets = new Set(gaps.filter(({ section }) => !section).map(keyOf));
  const sinceStart = gaps
    .filter((gap) => !gap.section || !ofWholeTargets.has(keyOf(gap)))
    .filter((gap) => !gap.target || gap.cause !== 'not-scanned' || !outages.some((outage) => isWithin(gap, outage)))
    .filter(({ to }) => to === undefined || to > recordStartsAt);
  return [{ to: recordStartsAt, cause: 'before-record', reason: 'The record had not started.' }, ...sinceStart];
}

/** A mistyped filter would otherwise read as "nobody had access". */
function checkFiltersMatch(question: Question, regions: string[], targets: TargetRef[]): void {
  const region = question.regions?.find((name) => !regions.includes(name));
  if (region) {
    throw new UserError(
      `The region ${region} was not read around then, only ${regions.join(', ')}. Check its spelling.`,
    );
  }
  for (const [type, { noun, filter }] of Object.entries(TARGET_TYPES)) {
    const names = targets.flatMap((target) => (target.type === type ? target.name : []));
    const unmatched = unmatchedPattern(names, question[filter] ?? []);
    if (unmatched) {
      throw new UserError(
        `The scans of ${(question.regions ?? regions).join(', ')} around then found no ${noun} that matches ${unmatched}. Check its spelling, or use --since to search a longer time.`,
      );
    }
  }
}
