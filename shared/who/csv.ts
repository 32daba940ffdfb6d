import { type CsvRow, csvOf } from '../report/csv.js';
import type { WhoAnswer } from './answer.js';

const COLUMNS = [
  ...['row', 'account', 'region', 'target_type', 'target', 'principal', 'grade', 'namespaces', 'ranges', 'via'],
  ...['escalation', 'condition', 'component', 'note'],
];

/** One row for each way in. What was not seen is in rows too, so that the file cannot be passed on without it. */
export function whoCsv({ account, readAt, question, targets, access, cannotSee }: WhoAnswer): string {
  const gaps = targets
    .filter(({ status }) => status !== 'read')
    .map(({ account, type, region, name, reason }) => ({
      row: 'gap',
      account,
      region,
      target_type: type,
      target: name,
      note: reason,
    }));
  const filters = Object.entries(question).flatMap(([key, value]) =>
    value ? ` Only ${key}: ${[value].flat().join(' ')}.` : [],
  );
  const notes = [`Read at ${readAt}.${filters.join('')}`, ...cannotSee.map((limit) => `Not shown: ${limit}`)];
  return csvOf(COLUMNS, [...gaps, ...access.map(accessRow), ...notes.map((note) => ({ row: 'note', account, note }))]);
}

function accessRow(access: WhoAnswer['access'][number]): CsvRow {
  const shared = { row: 'access', via: access.via.join(' > ') };
  return 'ranges' in access
    ? { ...access, ...shared, target_type: 'vpn-endpoint', ranges: access.ranges.join(' ') }
    : { ...access, ...shared, target_type: 'cluster', namespaces: access.namespaces?.join(' ') };
}
