import pMap from 'p-map';
import { sortedSet } from '../model/collections.js';
import { UserError } from '../model/errors.js';
import { selectsAllOf, unmatchedPattern } from '../model/glob.js';
import { isKnownAs } from '../model/known-as.js';
import { includesType, isFullScope, isInScope } from '../model/scope.js';
import { type Scope, TARGET_TYPES, type TargetRef, type TargetType, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { isBefore, latest } from '../model/time.js';
import type { Store } from '../store/store.js';
import type { Answer, Gap, Period, Span } from './answer.js';
import { Archive, monthOf, STORE_CALLS } from './archive.js';
import { INTERVALS_SAMPLED, isScheduled, overlaps, regionGaps, scanGaps, targetGaps } from './gaps.js';
import { periodsOf } from './periods.js';
import { isWhole, sightingsOf, targetsIn } from './sightings.js';
import type { Read } from './stored-formats.js';
import { timelineOf } from './timeline.js';

/** `since` defaults to the start of the record, and `until` to now. */
export interface Question extends Partial<Span>, Omit<Scope, 'targets'> {
  /** Principals or VPN groups, by ARN, name or glob. */
  principals?: string[];
}

const CANNOT_SEE = [
  "Access through the aws-auth ConfigMap, or a cluster creator's hidden admin access.",
  'What Kubernetes RBAC gives to a group or a username.',
  'Who could assume a role, and who was in a VPN group.',
  'Access that came and went between two reads.',
];
const IAM_UNLISTED = 'Whether every role and user still existed: IAM could not be listed for some of these reads.';

/** Who had what access at a time, or over a span. */
export async function askHistory(store: Store, question: Question, now: Date): Promise<Answer> {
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
  const targets = targetsIn(reads)
    .filter((target) => isInScope(target, question))
    .sort((a, b) => byText(targetKey(a), targetKey(b)));

  async function examine(target: TargetRef) {
    const timeline = await timelineOf(archive, target, sightingsOf(target, reads));
    const gaps = targetGaps(target, timeline.sightings, now);
    const gapsOf = (subject: string) =>
      timeline.readAlone.has(subject)
        ? targetGaps(target, timeline.sightings, now, timeline.readAlone.get(subject))
        : gaps;
    const periods = periodsOf(target, timeline, gapsOf, span).filter((period) => isAskedFor(period, question));
    return { gaps, periods: periods.sort((a, b) => byText(a.subject, b.subject)), withoutIam: timeline.withoutIam };
  }
  const found = await pMap(targets, examine, STORE_CALLS);

  const types = (Object.keys(TARGET_TYPES) as TargetType[]).filter((type) => includesType(question, type));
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

  return {
    schemaVersion: 1,
    account: start.account,
    ...span,
    recordStartsAt: start.at,
    regions,
    periods: found.flatMap((item) => item.periods),
    gaps,
    cannotSee: found.some((item) => item.withoutIam.length > 0) ? [...CANNOT_SEE, IAM_UNLISTED] : CANNOT_SEE,
  };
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
  return targetsIn(all)
    .filter((target) => isInScope(target, question))
    .every((target) =>
      sightingsOf(target, outside).some(
        (sight) => isWhole(sight) || ('cause' in sight && sight.cause === 'not-covered'),
      ),
    );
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

/** A rule for all groups admits any group, but would crowd every answer about a role. */
function isAskedFor({ grant }: Period, { principals, endpoints }: Question): boolean {
  if (!principals || isKnownAs(grant, principals)) return true;
  return !!endpoints && 'targetNetworkCidr' in grant && grant.accessGroupId === undefined;
}

/** Says once that nothing was scanned, rather than for each target, and tells an outage from the record's start. */
function mergeGaps(gaps: Gap[], recordStartsAt: string): Gap[] {
  const outages = gaps.filter(({ target }) => !target);
  const isWithin = (gap: Gap, { from, to }: Gap) =>
    (from === undefined || (gap.from !== undefined && gap.from >= from)) &&
    (to === undefined || (gap.to !== undefined && gap.to <= to));
  const sinceStart = gaps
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
