// How the events function hands CloudTrail's changes to the run that it starts.
import { STORE_PREFIXES } from '../../shared/model/names.js';
import { readDocument } from '../../shared/store/documents.js';
import type { Store } from '../../shared/store/store.js';
import type { Change } from '../../shared/trail/change.js';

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
