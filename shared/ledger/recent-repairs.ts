// Lists runs from their undo records. A run may have thousands, so only a few of each are read.
import pMap from 'p-map';
import * as z from 'zod';
import type { UndoRecord } from '../apply/undo-records.js';
import { groupBy } from '../model/collections.js';
import { describeError } from '../model/errors.js';
import type { Snooze } from '../model/memory.js';
import { STORE_PREFIXES } from '../model/names.js';
import { wasWritten } from '../model/plan.js';
import type { RecentRepair } from '../model/report.js';
import { subjectKeyOf } from '../model/target.js';
import { byText } from '../model/text.js';
import { isBefore, later } from '../model/time.js';
import type { Store } from '../store/store.js';
import { readDocument } from '../store/store.js';
import { readControls, UNDO_SNOOZE_MS } from './controls.js';

const MOST_RUNS = 10;
/** This month and those before it. */
const MONTHS = 4;
const MOST_RECORDS = 5;
const MOST_ACTIONS = 5;

/** Until 0.3.0, only this summary of its findings marked a record as an undo's. */
const SUMMARY_IN_UNDO = 'Differs from how it was before that run.';

/** A run's ID starts with the time that it began, and a record's name with the time that it was stored. */
const KEY = /^[^/]+\/(\d{8}-\d{6}-[a-z0-9]+)\/(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3})-[^/]*\.json$/;

const text = z.string();
const SHAPE = z.object({
  writtenBy: text,
  requestedBy: text.optional(),
  undoOf: text.optional(),
  totals: z.object({ written: z.number(), left: z.number() }).optional(),
  actions: z.array(
    z.object({ targetType: text, region: text, target: text, subject: text, summary: text, status: text }),
  ),
  findings: z.array(z.object({ summary: text })),
});

interface StoredRun {
  runId: string;
  at: string;
  keys: string[];
}

interface Run {
  repair: RecentRepair;
  /** Those that were read. */
  records: UndoRecord[];
}

/** Newest first. A record that cannot be read costs only what it would have said. */
export async function recentRepairs(store: Store, now: Date): Promise<RecentRepair[]> {
  const runs = await pMap(await listRuns(store, now), (run) => readRun(store, run), { concurrency: 4 });
  if (runs.some(({ repair }) => repair.undo && !repair.undo.of)) await traceUndos(store, runs, now);
  for (const undo of runs) markUndone(undo, runs);
  return runs.map(({ repair }) => repair);
}

async function listRuns(store: Store, now: Date): Promise<StoredRun[]> {
  const runs: StoredRun[] = [];
  for (let back = 0; back < MONTHS && runs.length < MOST_RUNS; back++) {
    const month = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)).toISOString().slice(0, 7);
    const records = (await store.list(STORE_PREFIXES.undo + month.replace('-', ''))).flatMap((key) => {
      const at = key.replace(KEY, '$2-$3-$4T$5:$6:$7.$8Z');
      return KEY.test(key) && Date.parse(at) ? { key, at, runId: key.replace(KEY, '$1') } : [];
    });
    for (const [runId, own] of groupBy(records, (record) => record.runId))
      runs.push({ runId, at: own[0].at, keys: own.map(({ key }) => key) });
  }
  return runs.sort((a, b) => byText(b.at, a.at)).slice(0, MOST_RUNS);
}

async function readRun(store: Store, { runId, at, keys }: StoredRun): Promise<Run> {
  const chosen = keys.filter((_, index) => index < MOST_RECORDS - 1 || index === keys.length - 1);
  const read = await Promise.allSettled(chosen.map((key) => readDocument<UndoRecord>(store, key, SHAPE)));
  const records = read.flatMap((one) => (one.status === 'fulfilled' && one.value) || []);
  const failure = read.find((one) => one.status === 'rejected');
  const actions = records.flatMap((record) => record.actions).sort((a, b) => a.step - b.step);
  const { requestedBy, writtenBy, undoOf, findings } = records[0] ?? {};
  const isUndo = undoOf !== undefined || findings?.some(({ summary }) => summary === SUMMARY_IN_UNDO);
  const repair: RecentRepair = {
    runId,
    at,
    requestedBy,
    writtenBy,
    actions: actions.slice(0, MOST_ACTIONS).map(({ targetType, region, target, subject, summary, status }) => {
      return { targetType, region, target, subject, summary, status };
    }),
    ...((actions.length > MOST_ACTIONS || keys.length > chosen.length) && { moreActions: true }),
    ...(isUndo && { undo: { of: undoOf } }),
    ...(failure && { unreadable: describeError(failure.reason) }),
  };
  return { repair, records };
}

/**
 * Until 0.3.0, an undo named its run only in the snoozes that it made before its first write. Once those are gone,
 * its run is taken to be the last before it that wrote to the same principal or rule.
 */
async function traceUndos(store: Store, runs: Run[], now: Date): Promise<void> {
  const controls = await readControls(store, now).catch(() => undefined);
  const snoozes = [...(controls?.snoozes ?? []), ...(controls?.ended ?? [])];
  const subjectsOf = ({ records }: Run) => records.flatMap(({ actions }) => actions.map(subjectKeyOf));
  for (const [index, run] of runs.entries()) {
    const { undo, at } = run.repair;
    if (!undo || undo.of) continue;
    const earlier = runs.slice(index + 1);
    const isOwn = ({ undoOf, until }: Snooze) => {
      const madeAt = later(until, -UNDO_SNOOZE_MS);
      return undoOf && !isBefore(at, madeAt) && !isBefore(madeAt, earlier[0]?.repair.at);
    };
    const subjects = new Set(subjectsOf(run));
    undo.of =
      snoozes.findLast(isOwn)?.undoOf ??
      earlier.find((other) => subjectsOf(other).some((subject) => subjects.has(subject)))?.repair.runId;
  }
}

/** Called newest first, so the latest undo decides, and one that was itself undone counts for nothing. */
function markUndone({ repair: { runId, at, requestedBy, undo, undone }, records }: Run, runs: Run[]): void {
  const reversed = runs.find(({ repair }) => repair.runId === undo?.of)?.repair;
  if (!reversed || reversed.undone || (undone && !undone.partly)) return;
  const { totals, undoOf } = records.at(-1) ?? {};
  // 0.1.0 left a write `ready` if it succeeded.
  const made = records.flatMap(({ actions }) => actions.map((one) => wasWritten(one) || one.status === 'ready'));
  if (totals ? totals.written === 0 : !made.includes(true)) return;
  const partly = undone || (undoOf ? totals?.left !== 0 : made.includes(false));
  reversed.undone = { runId, at, requestedBy, ...(partly && { partly: true }) };
}
