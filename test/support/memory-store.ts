import { shortHash } from '../../shared/model/hash.js';
import type { Store } from '../../shared/store/store.js';

/** Keeps a list of its calls, for the tests that replay thousands of runs or count what one costs. */
export function memoryStore() {
  const objects = new Map<string, string>();
  const calls: string[] = [];
  const versionOf = (key: string) => (objects.has(key) ? shortHash(objects.get(key), 16) : undefined);
  const store: Store = {
    location: 'memory',
    async get(key) {
      calls.push(`get ${key}`);
      const [body, version] = [objects.get(key), versionOf(key)];
      return body === undefined || version === undefined ? undefined : { body, version };
    },
    async put(key, body, condition) {
      calls.push(`put ${key}`);
      if (condition && versionOf(key) !== ('ifVersion' in condition ? condition.ifVersion : undefined)) return false;
      objects.set(key, body);
      return true;
    },
    async list(prefix) {
      calls.push(`list ${prefix}`);
      return [...objects.keys()].filter((key) => key.startsWith(prefix)).sort();
    },
  };
  return { ...store, objects, calls };
}
