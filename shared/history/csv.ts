import type { TargetRef } from '../model/target.js';
import { type CsvRow, csvOf } from '../report/csv.js';
import type { Answer, Change, Period } from './answer.js';

const CHANGE_COLUMNS = ['after', 'by', 'actor', 'actor_arn', 'event_id', 'run_id', 'desired_state', 'source'];

const COLUMNS = [
  ...['row', 'account', 'region', 'target_type', 'target', 'subject', 'group_name'],
  ...['grade', 'via', 'namespaces', 'certainty', 'first_seen_at', 'last_seen_at'],
  ...['began', 'ended'].flatMap((end) => CHANGE_COLUMNS.map((column) => `${end}_${column}`)),
  ...['gap_from', 'gap_to', 'gap_cause', 'note', 'section', 'escalation', 'condition'],
];

/** One row for each way in. Gaps and limits are rows too, so that the file cannot be passed on without them. */
export function historyCsv({ account, since, until, recordStartsAt, regions, ...answer }: Answer): string {
  const notes = [
    `Asked about ${since} to ${until}. The record starts at ${recordStartsAt}. Regions read: ${regions.join(' ')}.`,
    ...answer.cannotSee.map((limit) => `Not shown: ${limit}`),
  ];
  const rows: CsvRow[] = [
    ...answer.gaps.map(({ target, section, from, to, cause, reason }) => ({
      row: 'gap',
      section,
      ...targetCells(target),
      ...{ gap_from: from, gap_to: to, gap_cause: cause, note: reason },
    })),
    ...answer.periods.flatMap(accessRows),
    ...notes.map((note) => ({ row: 'note', note })),
  ];
  return csvOf(
    COLUMNS,
    rows.map((row) => ({ account, ...row })),
  );
}

function accessRows({ target, subject, grant, access, certainty, ...period }: Period): CsvRow[] {
  const row = {
    row: 'access',
    ...targetCells(target),
    section: period.section,
    subject,
    certainty,
    first_seen_at: period.firstSeenAt,
    last_seen_at: period.lastSeenAt,
    ...changeCells('began', period.began),
    ...changeCells('ended', period.ended),
  };
  if ('targetNetworkCidr' in grant) return [{ ...row, group_name: grant.groupName, via: grant.targetNetworkCidr }];
  if (access.length === 0)
    return [{ ...row, grade: 'none', note: 'dead' in grant ? grant.dead && `The entry is ${grant.dead}.` : undefined }];
  return access.map(({ namespaces, ...way }) => ({ ...row, ...way, namespaces: namespaces?.join(' ') }));
}

function targetCells(target: TargetRef | undefined): CsvRow {
  return { region: target?.region, target_type: target?.type, target: target?.name };
}

function changeCells(end: string, change: Change | undefined): CsvRow {
  if (!change) return {};
  const { after, by, actor, runId, desiredState } = change;
  const cells = [after, by, actor?.name, actor?.arn, actor?.eventId, runId, desiredState.version, desiredState.source];
  return Object.fromEntries(CHANGE_COLUMNS.map((column, index) => [`${end}_${column}`, cells[index]]));
}
