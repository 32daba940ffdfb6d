import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { STORE_PREFIXES } from '../model/names.js';
import { updateDocument } from './documents.js';
import type { Store } from './store.js';

const KEY = `${STORE_PREFIXES.lock}remediation.json`;
const LEASE_MS = 5 * 60_000;
const RENEW_EVERY_MS = 60_000;

const LOCK_DOCUMENT = z.object({
  schemaVersion: z.literal(1),
  holder: z.object({ owner: z.string(), attempt: z.string(), expiresAt: z.iso.datetime() }).optional(),
});
type Holder = z.infer<typeof LOCK_DOCUMENT>['holder'];

export interface Lock {
  /** Asks the store, and renews the lease. */
  isHeld(): Promise<boolean>;
  release(): Promise<void>;
}

/**
 * Takes the remediation lock, as a lease that is renewed for as long as this process lives.
 * A retry by the same `owner` takes it over, and the earlier attempt, if it is still running, loses it.
 */
export async function acquireLock(store: Store, owner: string): Promise<Lock | { busy: string }> {
  const attempt = randomUUID();
  const lease = () => ({ owner, attempt, expiresAt: new Date(Date.now() + LEASE_MS).toISOString() });
  const isOurs = (holder: Holder) => holder?.attempt === attempt;

  const taken = await changeHolder(store, (holder) =>
    holder?.owner !== owner && msLeft(holder) > 0 ? holder : lease(),
  );
  if (taken && !isOurs(taken)) {
    return {
      busy: `Run ${taken.owner} is making changes. Try again when it has finished; if it has crashed, its lock ends at ${taken.expiresAt}.`,
    };
  }

  const isDue = (holder: Holder) => isOurs(holder) && msLeft(holder) <= LEASE_MS - RENEW_EVERY_MS;
  const isHeld = async () => isOurs(await changeHolder(store, (holder) => (isDue(holder) ? lease() : holder)));
  // A failed heartbeat can be ignored, since the holder asks again before each write.
  const heartbeat = setInterval(() => isHeld().catch(() => false), RENEW_EVERY_MS).unref();

  return {
    isHeld,
    async release() {
      clearInterval(heartbeat);
      await changeHolder(store, (holder) => (isOurs(holder) ? undefined : holder));
    },
  };
}

function msLeft(holder: Holder): number {
  return holder ? Date.parse(holder.expiresAt) - Date.now() : 0;
}

async function changeHolder(store: Store, change: (holder: Holder) => Holder): Promise<Holder> {
  const { holder } = await updateDocument<z.infer<typeof LOCK_DOCUMENT>>(
    store,
    KEY,
    (current) => ({ schemaVersion: 1, holder: change(current?.holder) }),
    LOCK_DOCUMENT,
  );
  return holder;
}
