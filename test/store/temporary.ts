import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { directoryStore } from '../../shared/store/directory.js';

/** An empty directory store that lasts for one test. */
export function temporaryStore() {
  const path = mkdtempSync(join(tmpdir(), 'access-drift-store-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return directoryStore(path);
}
