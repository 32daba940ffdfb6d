import { groupBy, sortedSet } from '../../shared/model/collections.js';
import type { Inventory } from '../../shared/model/inventory.js';
import { STORE_PREFIXES } from '../../shared/model/names.js';
import { type Scope, type ScopedTarget, targetKey } from '../../shared/model/target.js';
import type { Change } from '../../shared/sources/trail/change.js';
import { locationOf, readDocument, type Store } from '../../shared/store/store.js';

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

/** How the events function hands CloudTrail's changes to the run that it starts. */
interface Changes {
  schemaVersion: 1;
  changes: Change[];
}

export async function storeChanges(store: Store, name: string, changes: Change[]): Promise<string> {
  const key = `${STORE_PREFIXES.snapshots}${name}.json`;
  await store.put(key, JSON.stringify({ schemaVersion: 1, changes } satisfies Changes));
  return key;
}

export async function readChanges(store: Store, key: string): Promise<Change[]> {
  return (await readDocument<Changes>(store, key))?.changes ?? [];
}

/** A scope is an execution's input, which holds 256 KiB. */
const MAX_BYTES = 200_000;

/** The least that must be read to see what these changes did. */
export function scopeOfChanges(changes: Change[]): Scope {
  const targets = [...groupBy(changes, ({ target }) => targetKey(target)).values()].map((own): ScopedTarget => {
    const { target } = own[0];
    const isAboutEntries = target.type === 'cluster' && own.every(({ write }) => write);
    return isAboutEntries ? { ...target, principalArns: sortedSet(own.map(({ subject }) => subject)) } : target;
  });
  const fits = Buffer.byteLength(JSON.stringify(targets)) <= MAX_BYTES;
  return { targets: fits ? targets : targets.map(({ principalArns, ...target }) => target) };
}
