import type { Answer, Change, Gap, Period, PersonPeriod, Span, Times, Way } from '../../history/answer.js';
import type { Term } from '../../history/stored-formats.js';
import { lends, throughsOf } from '../../history/terms.js';
import { groupBy } from '../../model/collections.js';
import { describeCaller, endOf, type Grant } from '../../model/grant.js';
import { latest } from '../../model/time.js';
import { type Columns, columns, csvChunks, hasOtherAssumers, type Line, PLACE } from '../csv.js';
import { recordsOf } from './fold.js';

interface HistoryLine extends Line {
  gap?: Gap;
  period?: Period;
  person?: PersonPeriod;
  /** The widest part of the span in which the row may have held, and how sure that is. */
  held?: Span & Pick<Times, 'certainty'>;
  terms?: Term[];
  grants?: Grant[];
}

type Cells = Columns<HistoryLine>;
type ChangeOf = (line: HistoryLine) => Change | undefined;

const began: ChangeOf = ({ period }) => period?.began;
const ended: ChangeOf = ({ period }) => period?.ended;

const change = (end: string, of: ChangeOf): Cells => ({
  [`${end}_after`]: (line) => of(line)?.after,
  [`${end}_by`]: (line) => of(line)?.by,
  [`${end}_actor`]: (line) => of(line)?.actor?.name,
  [`${end}_actor_arn`]: (line) => of(line)?.actor?.arn,
  [`${end}_event_id`]: (line) => of(line)?.actor?.eventId,
  [`${end}_run_id`]: (line) => of(line)?.runId,
  [`${end}_desired_state`]: (line) => of(line)?.desiredState.version,
  [`${end}_source`]: (line) => of(line)?.desiredState.source,
});

const bounds = (end: string, of: ChangeOf): Cells => ({
  [`${end}_earliest`]: (line) => of(line)?.after,
  [`${end}_latest`]: (line) => of(line)?.by,
});

const join = (values: (string | undefined)[] = []) =>
  values.length > 0 ? [...new Set(values.filter(Boolean))].join(' | ') : undefined;

const term =
  (kind: Term['kind'], field: keyof Term) =>
  ({ terms }: HistoryLine) =>
    join(terms?.filter((one) => one.kind === kind).map((one) => one[field]));

const COLUMNS: Cells = {
  ...PLACE,
  subject: ({ period, gap }) => period?.subject ?? gap?.subjects?.join(' '),
  group_name: ({ period }) => (period && 'groupName' in period.grant ? period.grant.groupName : undefined),
  grade: ({ way, period }) => way?.grade ?? (period && !way && !period.gradedInside ? 'none' : undefined),
  ...columns('via', 'namespaces'),
  certainty: ({ held }) => held?.certainty,
  first_seen_at: ({ period }) => period?.firstSeenAt,
  last_seen_at: ({ period }) => period?.lastSeenAt,
  ...change('began', began),
  ...change('ended', ended),
  gap_from: ({ gap }) => gap?.from,
  gap_to: ({ gap }) => gap?.to,
  gap_cause: ({ gap }) => gap?.cause,
  ...columns('note'),
  section: ({ period, gap }) => (period ?? gap)?.section,
  ...columns('escalation', 'condition', 'person', 'person_group'),
  people_unknown: ({ period }) => period?.peopleUnknown,
  held_from: ({ held }) => held?.since,
  held_until: ({ held }) => held?.until,
  ...bounds('began', began),
  ...bounds('ended', ended),
  ...bounds('joined', ({ person }) => person?.began),
  ...bounds('left', ({ person }) => person?.ended),
  reason: term('declared', 'reason'),
  expires: term('declared', 'expires'),
  ignored_reason: term('ignored', 'reason'),
  ignored_until: term('ignored', 'expires'),
  snooze_reason: term('snoozed', 'reason'),
  snooze_until: term('snoozed', 'expires'),
  snooze_requester: term('snoozed', 'requestedBy'),
  grant_requester: ({ grants }) => join(grants?.map(({ requestedBy }) => describeCaller(requestedBy))),
  grant_reason: ({ grants }) => join(grants?.map(({ reason }) => reason)),
  grant_until: ({ grants }) => join(grants?.map(endOf)),
  ...columns('assumed_by'),
};

/** One row for each way in and person. Gaps and limits are rows too, so that the file cannot be passed on without them. */
export function historyCsv(answer: Answer): Iterable<string> {
  return csvChunks(COLUMNS, linesOf(answer));
}

function* linesOf(answer: Answer): Generator<HistoryLine> {
  const { account, until } = answer;
  const records = new Map(recordsOf(answer).map((record) => [record.id, record]));
  for (const gap of answer.gaps)
    yield { row: 'gap', account: gap.account ?? account, target: gap.target, gap, note: gap.reason };
  for (const period of answer.periods) {
    const own = period.account ?? account;
    yield* accessLines(period, own, { since: (records.get(own) ?? answer).since, until });
  }
  for (const { id, since, recordStartsAt, regions } of records.values()) {
    const note = `Asked about ${since} to ${until}. The record starts at ${recordStartsAt}. Regions read: ${regions.join(' ')}.`;
    yield { row: 'note', account: id, note };
  }
  for (const limit of answer.cannotSee) yield { row: 'note', account, note: `Not shown: ${limit}` };
}

function* accessLines(period: Period, account: string, span: Span): Generator<HistoryLine> {
  const { target, grant, access, people, assumedBy, assumedByUnknown, terms = [] } = period;
  const placed = groupBy(terms.entries(), ([, { through }]) => through);
  const termsOf = (way: Way | undefined) =>
    [undefined, ...throughsOf(period, way)]
      .flatMap((through) => placed.get(through) ?? [])
      .sort(([a], [b]) => a - b)
      .map(([, one]) => one);

  for (const one of access.length > 0 ? access : [undefined]) {
    const range = 'targetNetworkCidr' in grant ? { via: [grant.targetNetworkCidr] } : undefined;
    const way = one ? { ...one, via: [one.via], assumedBy, assumedByUnknown } : range;
    const own = terms.length > 0 ? termsOf(one) : undefined;
    const grants = period.onRequest?.filter((lent) => lends(lent, period, one));
    const admitted = people?.filter(({ name }) => one?.people?.includes(name) ?? true) ?? [];
    const isForOthers = admitted.length === 0 || (one && hasOtherAssumers(assumedBy, admitted));
    for (const person of isForOthers ? [...admitted, undefined] : admitted) {
      const held = heldIn(span, person ? [period, person] : [period]);
      yield {
        row: 'access',
        account,
        target,
        period,
        way,
        person,
        held,
        terms: own,
        grants,
        note: person || admitted.length === 0 ? noteOn(period, one, person) : undefined,
      };
    }
  }
}

function noteOn({ grant, people, gradedInside }: Period, way?: Way, person?: PersonPeriod): string | undefined {
  if (person) return person.endedAsDisabled && 'The user was disabled.';
  if (people) return way?.condition ? 'No enabled user fits its condition.' : 'Identity Center listed no enabled user.';
  if (way) return undefined;
  if (gradedInside) return 'What its groups and username gave is in the kubernetes section.';
  return 'dead' in grant ? grant.dead && `The entry is ${grant.dead}.` : undefined;
}

function heldIn({ since, until }: Span, all: Times[]): HistoryLine['held'] {
  const isAny = (word: Times['certainty']) => all.some(({ certainty }) => certainty === word);
  return {
    since: latest(since, ...all.map(({ began, firstSeenAt }) => began?.after ?? firstSeenAt)),
    until: all.reduce((soonest, { ended }) => (ended && ended.by < soonest ? ended.by : soonest), until),
    certainty: isAny('changing') ? 'changing' : isAny('presumed') ? 'presumed' : 'seen',
  };
}
