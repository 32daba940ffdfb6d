import { join } from 'node:path';
import type { Answer } from '../../shared/history/answer.js';
import { role } from '../fleet.js';
import { CLI, measureNode, type Row, scratch, seconds } from '../measure.js';
import { writeYear } from '../year.js';

const SIZE = { clusters: 100, entries: 100 };
const POLICIES_PER_ENTRY = 2;
const MOST_MEGABYTES = 300;

export async function history(): Promise<Row[]> {
  const state = join(scratch, 'year');
  const changes = writeYear(state, SIZE);

  async function measure(label: string, limit: number, args: string[], count: (out: string) => number, due: number) {
    const run = await measureNode([CLI, 'history', '--state', state, ...args]);
    const found = count(run.stdout);
    if (found !== due) throw new Error(`${label}: the answer has ${found} periods, and the record ${due}.`);
    return [
      {
        measure: `${label}: time`,
        result: seconds(run.seconds),
        beside: `${seconds(run.processorSeconds)} of processor time, ${found} periods`,
        target: [`under ${limit} s`, run.seconds < limit],
      },
      {
        measure: `${label}: peak memory`,
        result: `${run.megabytes} MB`,
        target: [`under ${MOST_MEGABYTES} MB`, run.megabytes < MOST_MEGABYTES],
      },
    ] satisfies Row[];
  }

  const inJson = (json: string) => (JSON.parse(json) as Answer).periods.length;
  const inCsv = (csv: string) => (csv.match(/^access,/gm)?.length ?? 0) / POLICIES_PER_ENTRY;
  const ofOne = SIZE.clusters + (changes.get(role('team-7')) ?? 0);
  const ofAll = [...changes.values()].reduce((sum, count) => sum + count, SIZE.clusters * SIZE.entries);
  return [
    ...(await measure('one principal', 3, ['--principal', 'team-7', '--format', 'json'], inJson, ofOne)),
    ...(await measure('everything as CSV', 10, ['--format', 'csv'], inCsv, ofAll)),
  ];
}
