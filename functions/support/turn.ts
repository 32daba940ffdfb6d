// One full scan at a time: on a fleet that takes longer than the schedule, more would only slow each other down.
import { SCAN_TURN_KEY } from '../../shared/model/names.js';
import { updateDocument } from '../../shared/store/documents.js';
import type { Store } from '../../shared/store/store.js';

/** Longer than any step. It matters only if an execution is stopped before it can give its turn back. */
const TURN_MS = 20 * 60_000;

interface Turn {
  schemaVersion: 1;
  holder?: { execution: string; until: string };
}

function changeHolder(store: Store, change: (holder: Turn['holder']) => Turn['holder']): Promise<Turn> {
  return updateDocument<Turn>(store, SCAN_TURN_KEY, (turn) => ({ schemaVersion: 1, holder: change(turn?.holder) }));
}

const fresh = (execution: string) => ({ execution, until: new Date(Date.now() + TURN_MS).toISOString() });

/** Returns the execution whose turn it now is. */
export async function takeTurn(store: Store, execution: string): Promise<string | undefined> {
  const { holder } = await changeHolder(store, (other) =>
    other && other.execution !== execution && Date.parse(other.until) > Date.now() ? other : fresh(execution),
  );
  return holder?.execution;
}

export async function extendTurn(store: Store, execution: string): Promise<void> {
  await changeHolder(store, (holder) => (holder?.execution === execution ? fresh(execution) : holder));
}

export async function endTurn(store: Store, execution: string): Promise<void> {
  await changeHolder(store, (holder) => (holder?.execution === execution ? undefined : holder));
}
