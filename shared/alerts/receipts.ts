import * as z from 'zod';
import type { Alert } from '../model/alert.js';
import { STORE_PREFIXES } from '../model/names.js';
import { readDocument, updateDocument } from '../store/documents.js';
import type { Store } from '../store/store.js';

// Alerts stay in the outbox until both topics have them. Receipts keep the topic that works from getting them twice.
// Without a receipt an alert is only repeated, so a store that fails here stops nothing.

const KEY = `${STORE_PREFIXES.ledger}receipts.json`;
const MAX_PER_TOPIC = 100_000;

const RECEIPTS = z.object({ schemaVersion: z.literal(1), accepted: z.record(z.string(), z.array(z.string())) });
type Receipts = z.infer<typeof RECEIPTS>;

/** By topic: the IDs of the alerts that it accepted while the other topic failed. */
export async function readReceipts(store: Store): Promise<Map<string, Set<string>>> {
  const receipts = await readDocument<Receipts>(store, KEY, RECEIPTS).catch(() => undefined);
  return new Map(Object.entries(receipts?.accepted ?? {}).map(([topic, ids]) => [topic, new Set(ids)]));
}

export async function saveReceipts(store: Store, topics: string[], alerts: Alert[]): Promise<void> {
  const add = (receipts: Receipts | undefined): Receipts => {
    const accepted = { ...receipts?.accepted };
    for (const topic of topics) {
      accepted[topic] = [...new Set([...(accepted[topic] ?? []), ...alerts.map(({ id }) => id)])].slice(-MAX_PER_TOPIC);
    }
    return { schemaVersion: 1, accepted };
  };
  if (topics.length > 0) await updateDocument(store, KEY, add, RECEIPTS).catch(() => undefined);
}
