// While the ledger is damaged, a standby ledger remembers what has been announced, so that each alert is still sent
// once. It starts empty, so no repair is ever planned from it.

import { targetKey } from '../model/target.js';
import { isBefore, latest } from '../model/time.js';
import type { Store } from '../store/store.js';
import { clearStandby, type Ledger, readStandby, updateLedger } from './ledger.js';

/** Once the ledger can be read again, moves into it what the standby has learned. */
export async function mergeStandby(store: Store): Promise<void> {
  const standby = await readStandby(store);
  if (!standby) return;
  let isMended = false;
  await updateLedger(store, (ledger, damage) => {
    isMended = !damage;
    return damage ? ledger : merge(ledger, standby);
  });
  if (isMended) await clearStandby(store, standby);
}

/** Harmless to repeat. The standby's `lastFailure` is kept, so that the next full scan announces the recovery. */
function merge(ledger: Ledger, standby: Ledger): Ledger {
  const closedAt = new Map(standby.closed.map(({ id, closedAt }) => [id, closedAt]));
  const stillOpen = ledger.open.filter(({ finding, lastReadAt }) => !isBefore(lastReadAt, closedAt.get(finding.id)));
  const reads = Object.entries(standby.reads).map(([key, time]) => [key, latest(time, ledger.reads[key])]);
  return {
    ...ledger,
    account: ledger.account ?? standby.account,
    lastScan: standby.lastScan ?? ledger.lastScan,
    lastFailure: standby.lastFailure ?? ledger.lastFailure,
    open: union(
      [...stillOpen, ...standby.open],
      ({ finding }) => finding.id,
      (old, recent) => ({ ...old, ...recent, firstSeenAt: old.firstSeenAt }),
    ),
    closed: union([...ledger.closed, ...standby.closed], ({ id, closedAt }) => `${id} ${closedAt}`),
    targets: union(
      [...ledger.targets, ...standby.targets],
      ({ target }) => targetKey(target),
      (old, recent) => ({
        ...recent,
        lastInSync: recent.lastInSync ?? old.lastInSync,
      }),
    ),
    reads: { ...ledger.reads, ...Object.fromEntries(reads) },
    repairs: union([...ledger.repairs, ...standby.repairs], ({ findingId, runId }) => `${findingId} ${runId}`),
    ...(standby.admins && { admins: union([...standby.admins, ...(ledger.admins ?? [])], ({ arn }) => arn) }),
    outbox: union([...ledger.outbox, ...standby.outbox], ({ alert }) => alert.id),
  };
}

function union<T>(items: T[], keyOf: (item: T) => string, join = (old: T, _recent: T) => old): T[] {
  const byKey = new Map<string, T>();
  for (const item of items) {
    const old = byKey.get(keyOf(item));
    byKey.set(keyOf(item), old ? join(old, item) : item);
  }
  return [...byKey.values()];
}
