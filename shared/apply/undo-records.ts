import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import * as z from 'zod';
import type { DesiredRevision } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import { STORE_PREFIXES } from '../model/names.js';
import type { Action } from '../model/plan.js';
import { type Attempt, mayHaveBeenWritten } from '../plan/reverse.js';
import { readDocument, writeDocument } from '../store/documents.js';
import type { Store } from '../store/store.js';

/** Stored before the writes that it lists. Unless it was stored again with their outcomes, they may or may not have happened. */
export interface UndoRecord extends Attempt {
  schemaVersion: 1;
  runId: string;
  at: string;
  account: string;
  /** The identity whose permissions made the writes. */
  writtenBy: string;
  /** As the caller gave it: unverified. Left out in an unattended run. */
  requestedBy?: string;
  desiredState: DesiredRevision;
}

/** Marks a record's writes that are known not to have been made, so that `undo` does not take another's for them. */
export type StoreOutcomes = (steps: ReadonlyMap<number, Action>) => Promise<void>;

const SHAPE = z.object({
  account: z.string(),
  actions: z.array(z.object({ operation: z.string(), subject: z.string() })),
  findings: z.array(z.object({ id: z.string() })),
});

/** One document for each record, so that a large run does not rewrite a growing one, nor a retry overwrite the first try's. */
export async function storeUndoRecord(store: Store, record: UndoRecord): Promise<StoreOutcomes> {
  const name = `${record.at.replaceAll(/\D/g, '')}-${String(record.actions[0]?.step).padStart(6, '0')}-${randomUUID().slice(0, 8)}`;
  const key = `${STORE_PREFIXES.undo}${record.runId}/${name}.json`;
  await writeDocument(store, key, record);
  return async (steps) => {
    const actions = record.actions.map((action) => {
      const { status, unsent } = steps.get(action.step) ?? action;
      return { ...action, status, unsent };
    });
    if (!actions.every(mayHaveBeenWritten)) await writeDocument(store, key, { ...record, actions });
  };
}

/** Oldest first. */
export async function readUndoRecords(store: Store, runId: string): Promise<UndoRecord[]> {
  const keys = await store.list(`${STORE_PREFIXES.undo}${runId}/`);
  if (keys.length === 0) {
    throw new UserError(
      `${store.location} has no record of a run ${runId} that changed anything. Check the ID, and use the same --state or --deployed as the repair did.`,
    );
  }
  const records = await pMap(keys, (key) => readDocument<UndoRecord>(store, key, SHAPE), { concurrency: 16 });
  return records.filter((record) => record !== undefined);
}
