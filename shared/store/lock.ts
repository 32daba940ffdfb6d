import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { describeError } from '../model/errors.js';
import { STORE_PREFIXES } from '../model/names.js';
import type { Status } from '../model/report.js';
import { isBefore, later, MINUTE } from '../model/time.js';
import { readDocument, type Store, updateDocument } from './store.js';

/** A claim that ends by itself, so that an owner that crashes blocks the others only for a while. */
export type Lease = { owner: string; until: string };

/** An owner may take its own lease again, so that a retry is never kept waiting. */
export function isFreeFor(owner: string, lease: Partial<Lease> | undefined, now = new Date()): boolean {
  return lease?.owner === owner || !isBefore(now.toISOString(), lease?.until);
}

/** For a lease that has a document of its own: changes its holder, and returns who then holds it. */
export function holderAt<Holder>(store: Store, key: string, shape?: z.ZodType) {
  type Document = { schemaVersion: 1; holder?: Holder };
  return async (change: (holder?: Holder) => Holder | undefined) =>
    (await updateDocument<Document>(store, key, (old) => ({ schemaVersion: 1, holder: change(old?.holder) }), shape))
      .holder;
}

const KEY = `${STORE_PREFIXES.lock}remediation.json`;
const LEASE_MS = 5 * MINUTE;
const RENEW_EVERY_MS = MINUTE;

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
  const lease = () => ({ owner, attempt, expiresAt: later(new Date(), LEASE_MS) });
  const isOurs = (holder: Holder) => holder?.attempt === attempt;

  const change = holderAt<Holder>(store, KEY, LOCK_DOCUMENT);
  const taken = await change((held) => (isFreeFor(owner, { ...held, until: held?.expiresAt }) ? lease() : held));
  if (taken && !isOurs(taken)) {
    return {
      busy: `Run ${taken.owner} is making changes. Try again when it has finished; if it has crashed, its lock ends at ${taken.expiresAt}.`,
    };
  }

  const isDue = (holder: Holder) =>
    isOurs(holder) && !isBefore(later(new Date(), LEASE_MS - RENEW_EVERY_MS), holder?.expiresAt);
  const isHeld = async () => isOurs(await change((holder) => (isDue(holder) ? lease() : holder)));
  // A failed heartbeat can be ignored, since the holder asks again before each write.
  const heartbeat = setInterval(() => isHeld().catch(() => false), RENEW_EVERY_MS).unref();

  return {
    isHeld,
    async release() {
      clearInterval(heartbeat);
      try {
        await change((holder) => (isOurs(holder) ? undefined : holder));
      } catch (error) {
        // The disk may be full. Nobody else writes to a lock that is ours and unexpired, so it can be removed instead.
        const holder = await readHolder(store);
        if (!store.discard || !isOurs(holder) || hasExpired(holder)) throw error;
        await store.discard(KEY);
      }
    },
  };
}

/** Never throws: a damaged lock must not get in the way of a pause or a snooze. */
export function lockStatus(store: Store): Promise<Status['lock']> {
  return readHolder(store).then(
    (holder) => holder && { runId: holder.owner, expiresAt: holder.expiresAt, expired: hasExpired(holder) },
    (error) => ({ unreadable: describeError(error) }),
  );
}

async function readHolder(store: Store): Promise<Holder> {
  return (await readDocument<z.infer<typeof LOCK_DOCUMENT>>(store, KEY, LOCK_DOCUMENT))?.holder;
}

function hasExpired(holder: Holder): boolean {
  return !isBefore(new Date().toISOString(), holder?.expiresAt);
}
