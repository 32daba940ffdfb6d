import type * as z from 'zod';
import { isBefore } from '../model/time.js';
import { updateDocument } from './documents.js';
import type { Store } from './store.js';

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
