import pMap from 'p-map';
import { countBefore, sortedSet } from '../model/collections.js';
import type { Grade } from '../model/effect.js';
import { UserError } from '../model/errors.js';
import { selectsAllOf, unmatchedPattern } from '../model/glob.js';
import { permissionSetOf } from '../model/principal.js';
import { isFullScope, isInScope, typesIn } from '../model/scope.js';
import { refOf, type Scope, TARGET_TYPES, type TargetRef, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { DAY, isBefore, later, latest } from '../model/time.js';
import type { Store } from '../store/store.js';
import type { Answer, Gap, Period, Span } from './answer.js';
import { Archive, monthOf, STORE_CALLS } from './archive.js';
import { assumersRecorded } from './assumers.js';
import {
  INTERVALS_SAMPLED,
  isWithin,
  mergeGaps,
  overlaps,
  regionGaps,
  scanGaps,
  subjectGaps,
  targetGaps,
} from './gaps.js';
import { wording } from './in-words.js';
import { limitsOf } from './limits.js';
import { monthIndex } from './month-index.js';
import { mayBeNamed, selected, withGrade, withIndividuals } from './narrow.js';
import { trustsIn, withPeople } from './people.js';
import { type DatedPeriod, periodsOf, withoutGraded, withPoliciesJoined } from './periods.js';
import { isDueToName, isScheduled, isWhole, runsOf, sightingsOf, targetsIn } from './sightings.js';
import type { Read, Section, View } from './stored-formats.js';
import { grantsBehind, readLendings, termsBehind } from './terms.js';
import { timelineOf } from './timeline.js';

/** `since` defaults to the start of the record, and `until` to now. */
export interface Question extends Partial<Span>, Omit<Scope, 'targets' | 'kubernetes' | 'people' | 'withoutNames'> {
  /** Principals, VPN groups or people, by ARN, name or glob. */
  principals?: string[];
  /** Only this grade or more, and whoever could become cluster admin. */
  grade?: Grade;
}

export function checkQuestion({ grade, endpoints }: Question): void {
  if (grade && endpoints)
    throw new UserError('A grade asks about clusters, so it cannot go with a VPN endpoint. Ask twice.');
}

/** Who had what access at a time, or over a span. */
export async function askHistory(store: Store, question: Question, now: Date): Promise<Answer> {
  const { grade, principals, endpoints } = question;
  checkQuestion(question);
  // A few days' own documents are fewer than it takes to check an index.
  const isLong = !question.since || isBefore(later(question.since, 7 * DAY), question.until ?? now.toISOString());
  const archive = new Archive(store, isLong && store.stamps ? monthIndex(store) : undefined);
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
  const reads = around.slice(countBefore(around, ({ startedAt }) => startedAt >= start.at));
  const runs = runsOf(reads);
  const firsts = runs.map(({ first }) => first);
  const regions = sortedSet(firsts.flatMap(({ view }) => view.regions));
  const { targets: seen, hasInside } = targetsIn(reads);
  const targets = seen
    .filter((target) => isInScope(target, question) && (!grade || target.type === 'cluster'))
    .sort((a, b) => byText(targetKey(a), targetKey(b)));

  const hasPeople = firsts.some(({ view }) => view.people);
  const clusters = targets.filter(({ type }) => type === 'cluster');
  const assumers = clusters[0] && (await assumersRecorded(archive, reads, start.account, span, now));
  const trusts = await trustsIn(archive, reads, span, assumers);
  const isAssumedByNamed = assumers?.leadFrom(principals ?? []);
  const isWanted = mayBeNamed(
    principals,
    (role) => isAssumedByNamed?.(role) || (hasPeople && (!!permissionSetOf(role) || trusts.of(role).length > 0)),
  );
  const lent = await readLendings(store, span);

  const follow = (part: Section) =>
    timelineOf(archive, part, sightingsOf(part, reads), part.type === 'cluster' ? isWanted : undefined);

  async function examineSection(part: Section) {
    const target = refOf(part);
    const mark = <T>(item: T) => (part.section ? { ...item, section: 'kubernetes' } : item) as T;
    const timeline = await follow(part);
    const gaps = targetGaps(target, timeline.sightings, now);
    const gapsOf = subjectGaps(target, timeline, gaps, now);
    return { timeline, gaps: gaps.map(mark), periods: periodsOf(target, timeline, gapsOf, span).map(mark) };
  }

  async function examine(target: TargetRef) {
    const [own, inside, recordedTerms] = await Promise.all([
      examineSection(target),
      hasInside.has(targetKey(target)) ? examineSection({ ...target, section: 'kubernetes' }) : undefined,
      follow({ ...target, section: 'terms' }),
    ]);
    const periods = withPoliciesJoined(
      own.periods.map((period) => withoutGraded(period, inside?.timeline, span)),
      inside?.periods ?? [],
    );
    return {
      gaps: [...own.gaps, ...(inside?.gaps ?? [])],
      periods: withGrade(withIndividuals(periods, principals, span), grade),
      termsOf: termsBehind(recordedTerms, span),
      lackedIam: own.timeline.lackedIam,
      bases: bearingOn(span, inside?.timeline.bases ?? []).map(({ basis }) => basis),
    };
  }
  const found = await pMap(targets, examine, { concurrency: targetsAtOnce(reads) });

  const types = typesIn(question).filter((type) => !grade || type === 'cluster');
  const unlisted = regions
    .filter((region) => question.regions?.includes(region) ?? true)
    .flatMap((region) => regionGaps(region, types, reads, now));
  const unscanned = scanGaps(
    runs.filter(({ first }) => covers(first, question)),
    now,
  );
  const unread = [...found.flatMap((item) => item.gaps), ...(assumers?.gaps ?? [])];
  const gaps = mergeGaps([...unscanned, ...unlisted, ...unread], start.at).filter((gap) => overlaps(gap, span));
  if (gaps.every(({ target }) => target && target.type !== 'region')) checkFiltersMatch(question, regions, targets);

  const periods = found.flatMap((item) => item.periods).map((period) => assumers?.addTo(period) ?? period);
  const named = hasPeople ? await withPeople(archive, periods, { reads, span, now, trusts }) : { periods, gaps: [] };
  const isOutage = (gap: Gap) =>
    gap.cause === 'not-scanned' && gaps.some((other) => !other.target && isWithin(gap, other));

  const inWords = wording();
  const termsOn = new Map(targets.map((target, place) => [targetKey(target), found[place]?.termsOf]));
  function explained({ people, peopleUnknown, ...dated }: DatedPeriod): Period {
    const period = inWords(dated);
    const terms = termsOn.get(targetKey(period.target))?.(period, dated.reads) ?? [];
    const onRequest = grantsBehind(period, dated.reads, lent.grants);
    return {
      ...period,
      ...(terms.length > 0 && { terms }),
      ...(onRequest.length > 0 && { onRequest }),
      ...(people && { people }),
      ...(peopleUnknown && { peopleUnknown }),
    };
  }
  const scans = firsts.filter(isScheduled);

  return {
    schemaVersion: 1,
    account: start.account,
    ...span,
    ...(question.mayMatchNothing && { targets }),
    recordStartsAt: start.at,
    regions,
    periods: selected(named.periods, { principals, endpoints })
      .map(explained)
      .sort((a, b) => byText(targetKey(a.target), targetKey(b.target)) || byText(a.subject, b.subject)),
    gaps: [...gaps, ...named.gaps.filter((gap) => !isOutage(gap))],
    cannotSee: limitsOf({
      clusters,
      hasInside,
      bases: found.flatMap(({ bases }) => bases),
      hasPeople,
      hasAssumers: assumers !== undefined,
      hasTrust: !trusts.hasExpired && bearingOn(span, scans).every(({ view }) => view.trust || !namesRoles(view)),
      unreadGrants: lent.unread,
      lackedIam: found.some((item) => item.lackedIam),
    }),
  };
}

/** A scan of endpoints alone has no use for roles. */
const namesRoles = ({ targets }: View) => targets.some(({ type }) => type === 'cluster');

/** Those that started within the span, and the last one before it. */
function bearingOn<T extends { startedAt: string }>({ since, until }: Span, items: T[]): T[] {
  const upTo = (time: string) => countBefore(items, ({ startedAt }) => startedAt > time);
  return items.slice(Math.max(upTo(since) - 1, 0), Math.max(upTo(until), 1));
}

/** Each target fetches all its months at once, so a long span needs few targets in flight, and has no room for more. */
function targetsAtOnce(reads: Read[]): number {
  const months = new Set(runsOf(reads).map(({ first }) => monthOf(first.startedAt)));
  return Math.max(Math.floor(STORE_CALLS.concurrency / Math.max(months.size, 1)), 2);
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
  const hasAssumers = ({ view }: Read) => view.assumers && 'state' in view.assumers;
  if (all.some(hasAssumers) && outside.some(({ view }) => view.assumers) && !outside.some(hasAssumers)) return false;
  const shows = (part: Section) =>
    sightingsOf(part, outside).some((sight) => isWhole(sight) || ('cause' in sight && sight.cause === 'not-covered'));
  const { targets, hasInside } = targetsIn(all);
  return targets
    .filter((target) => isInScope(target, question))
    .every(
      (target) => shows(target) && (!hasInside.has(targetKey(target)) || shows({ ...target, section: 'kubernetes' })),
    );
}

/** Whether a read looked for everything that the question is about. */
function covers(read: { view: View }, question: Question): boolean {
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

/** A mistyped filter would otherwise read as "nobody had access". */
function checkFiltersMatch(question: Question, regions: string[], targets: TargetRef[]): void {
  const region = question.regions?.find((name) => !regions.includes(name));
  if (region) {
    throw new UserError(
      `The region ${region} was not read around then, only ${regions.join(', ')}. Check its spelling.`,
    );
  }
  if (question.mayMatchNothing) return;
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
