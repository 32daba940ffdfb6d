import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import * as z from 'zod';
import type { DesiredRevision } from '../model/desired.js';
import { STORE_PREFIXES } from '../model/names.js';
import { type Action, tookEffect, wasWritten } from '../model/plan.js';
import { byText } from '../model/text.js';
import type { Attempt } from '../plan/reverse.js';
import { readDocument, type Store, writeDocument } from '../store/store.js';

/** Stored before the writes that it lists, and again with their outcomes. */
export interface UndoRecord extends Attempt {
  schemaVersion: 1;
  runId: string;
  at: string;
  account: string;
  /** The identity whose permissions made the writes. */
  writtenBy: string;
  /** As the caller gave it: unverified. Left out in an unattended run. */
  requestedBy?: string;
  /** The run that this one reverses. Left out before 0.3.0. */
  undoOf?: string;
  /** Of the whole run's steps, on its last record, once it has ended. Left out before 0.3.0. */
  totals?: { written: number; left: number };
  desiredState: DesiredRevision;
  /** `unconfirmed`: the call failed or got no answer, and its subject could not be read back. */
  actions: (Action & { unconfirmed?: boolean })[];
}

type Steps = ReadonlyMap<number, Action>;

export interface OpenRecord {
  key: string;
  /** Stores what became of its writes, so that `undo` does not take someone else's change for one of them. */
  storeOutcomes(steps: Steps, totals?: UndoRecord['totals']): Promise<void>;
}

/** How the writers begin the reason of a pending action whose call may never have arrived. */
const NOT_KNOWN = 'It is not known whether';

const SHAPE = z.object({
  account: z.string(),
  actions: z.array(z.object({ operation: z.string(), subject: z.string() })),
  findings: z.array(z.object({ id: z.string() })),
});

/** One document for each record, so that a large run does not rewrite a growing one, nor a retry overwrite the first try's. */
export async function storeUndoRecord(store: Store, record: UndoRecord): Promise<OpenRecord> {
  const name = `${record.at.replaceAll(/\D/g, '')}-${String(record.actions[0]?.step).padStart(6, '0')}-${randomUUID().slice(0, 8)}`;
  const key = `${STORE_PREFIXES.undo}${record.runId}/${name}.json`;
  await writeDocument(store, key, record);
  let stored = record;
  return {
    key,
    async storeOutcomes(steps, totals) {
      const actions = record.actions.map((action) => {
        const { status, unsent, reason } = steps.get(action.step) ?? action;
        const unconfirmed = (status === 'pending' && reason?.startsWith(NOT_KNOWN)) || undefined;
        return { ...action, status, unsent, unconfirmed };
      });
      const next = { ...record, actions, ...(totals && { totals }) };
      if (!isDeepStrictEqual(next, stored)) await writeDocument(store, key, next);
      stored = next;
    },
  };
}

/** Once a run's steps have their outcomes. Its last record gets the totals, so that `status` need not read them all. */
export async function closeUndoRecords(records: OpenRecord[], steps: Steps): Promise<void> {
  const all = [...steps.values()];
  const totals = { written: all.filter(wasWritten).length, left: all.filter((step) => !tookEffect(step)).length };
  const inOrder = records.toSorted((a, b) => byText(a.key, b.key));
  for (const record of inOrder) await record.storeOutcomes(steps, record === inOrder.at(-1) ? totals : undefined);
}

/** Oldest first. None if there was no such run, or it changed nothing. */
export async function readUndoRecords(store: Store, runId: string): Promise<UndoRecord[]> {
  const keys = await store.list(`${STORE_PREFIXES.undo}${runId}/`);
  const records = await pMap(keys, (key) => readDocument<UndoRecord>(store, key, SHAPE), { concurrency: 16 });
  return records.filter((record) => record !== undefined);
}
