import type { UndoRecord } from '../apply/undo-records.js';
import { Archive, dayOf } from '../history/archive.js';
import { readLedger } from '../ledger/ledger.js';
import type { Action } from '../model/plan.js';
import { DAY, later } from '../model/time.js';
import type { Store } from '../store/store.js';

/**
 * Keeps, of one run's writes, those that are known to have been made or to have failed.
 * A write is `ready` in its record if the run died before it stored the outcome. 0.1.0 also left it so if it
 * succeeded. Both store the outcomes before the ledger and the history, so either of those tells the two apart.
 */
export async function withKnownOutcomes(store: Store, records: UndoRecord[]): Promise<UndoRecord[]> {
  const open = records.filter(({ actions }) => actions.some(({ status }) => status === 'ready'));
  const days = new Set(open.flatMap(({ at }) => [dayOf(later(at, -DAY)), dayOf(at)]));
  // Evidence that cannot be read confirms nothing, and the write is held.
  const [ledger, reads] = await Promise.all([
    open.length > 0 ? readLedger(store).catch(() => undefined) : undefined,
    new Archive(store).readsOn([...days]).catch(() => []),
  ]);

  return records.map((record) => {
    const { runId, at, requestedBy } = record;
    // The read that a repair planned from is logged once its writes are over. A scheduled run also logs its full
    // scan, and a retry of it logs later reads, under the same ID: neither says that this attempt finished.
    const finished = reads.some(
      (read) => read.runId === runId && read.startedAt <= at && (requestedBy !== undefined || read.view.scope.targets),
    );
    const wasRepaired = ({ findingIds }: Action) =>
      ledger?.repairs.some((repair) => repair.runId === runId && findingIds.includes(repair.findingId));
    const actions = record.actions.filter(
      (action) => !action.unconfirmed && (action.status !== 'ready' || finished || wasRepaired(action)),
    );
    return { ...record, actions };
  });
}
