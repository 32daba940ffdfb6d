import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import * as z from 'zod';
import type { DesiredRevision } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import { STORE_PREFIXES } from '../model/names.js';
import type { Action } from '../model/plan.js';
import type { Attempt } from '../plan/reverse.js';
import { readDocument, writeDocument } from '../store/documents.js';
import type { Store } from '../store/store.js';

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
  desiredState: DesiredRevision;
  /** `unconfirmed`: the call failed or got no answer, and its subject could not be read back. */
  actions: (Action & { unconfirmed?: boolean })[];
}

/** Stores what became of a record's writes, so that `undo` does not take someone else's change for one of them. */
export type StoreOutcomes = (steps: ReadonlyMap<number, Action>) => Promise<void>;

/** How the writers begin the reason of a pending action whose call may never have arrived. */
const NOT_KNOWN = 'It is not known whether';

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
  let stored = record.actions;
  return async (steps) => {
    const actions = record.actions.map((action) => {
      const { status, unsent, reason } = steps.get(action.step) ?? action;
      const unconfirmed = (status === 'pending' && reason?.startsWith(NOT_KNOWN)) || undefined;
      return { ...action, status, unsent, unconfirmed };
    });
    if (!isDeepStrictEqual(actions, stored)) await writeDocument(store, key, { ...record, actions });
    stored = actions;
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
