import type { Inventory } from '../../shared/model/inventory.js';
import { STORE_PREFIXES } from '../../shared/model/names.js';
import type { ScopedTarget } from '../../shared/model/target.js';
import { readDocument } from '../../shared/store/documents.js';
import { locationOf, type Store } from '../../shared/store/store.js';

/** What one run's steps hand to each other through the bucket, since a state holds only 256 KiB. */
export function snapshotsOf({ store, runId }: { store: Store; runId: string }) {
  function snapshot<T extends { schemaVersion: 1 }>(name: string) {
    const key = `${STORE_PREFIXES.snapshots}${runId}/${name}.json`;
    return {
      write: (document: T) => store.put(key, JSON.stringify(document)),
      async read(): Promise<T> {
        const document = await readDocument<T>(store, key);
        if (!document) throw new Error(`${locationOf(store, key)}, which an earlier step stored, is gone.`);
        return document;
      },
    };
  }

  return {
    inventory: snapshot<Inventory>('inventory'),
    region: (region: string) => snapshot<Inventory>(`regions/${region}`),
    toEnforce: snapshot<{ schemaVersion: 1; targets: ScopedTarget[] }>('enforce'),
  };
}
