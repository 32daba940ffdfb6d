// Which of our modules a test file shares with the files that ran before it in its process.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { expect, vi } from 'vitest';

/** These hold no state, and import nothing else of ours. A new copy would have to be compiled and optimized again. */
const KEPT = ['shared', 'sandbox', 'infra', 'node_modules'].map(
  (folder) => `${resolve(import.meta.dirname, '../..', folder)}/`,
);
const isKept = (path: string) => KEPT.some((folder) => path.startsWith(folder));

export function renewModules(): void {
  // A mock reaches only the modules that are loaded after it, and stays in them.
  const wasMocking = globalThis.isMocking;
  globalThis.isMocking = mocksModules(expect.getState().testPath);
  if (wasMocking || globalThis.isMocking) return void vi.resetModules();

  // As `vi.resetModules` does, which cannot be given a list. modules.test.ts fails if Vitest changes this.
  for (const [id, loaded] of globalThis.__vitest_worker__.evaluatedModules.idToModuleMap) {
    if (!isKept(id)) Object.assign(loaded, { promise: undefined, exports: undefined, evaluated: false });
  }
}

/** Itself, or through what it imports. */
export function mocksModules(testFile: string): boolean {
  const files = new Set([testFile]);
  for (const file of files) {
    const text = readFileSync(file, 'utf8');
    if (/\bvi\.(mock|doMock)\(/.test(text)) return true;
    for (const [, name] of text.matchAll(/'(\.\.?\/[^']+)\.js'/g)) {
      const imported = resolve(dirname(file), `${name}.ts`);
      if (!isKept(imported) && existsSync(imported)) files.add(imported);
    }
  }
  return false;
}
