import { execFileSync } from 'node:child_process';
import { cp, rm, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';

const DRAFTS = 'dist/.declarations';

function tsc(...args: string[]): string {
  const common = ['--ignoreConfig', '--strict', '--target', 'es2023', '--module', 'nodenext', '--types', 'node'];
  return execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...common, ...args], { encoding: 'utf8' });
}

/** Writes the declarations that an entry point's types lead to, and no others. */
export async function writeDeclarations(entry: string, directory: string, type: 'module' | 'commonjs'): Promise<void> {
  tsc(entry, '--declaration', '--emitDeclarationOnly', '--noCheck', '--rootDir', '.', '--outDir', DRAFTS);
  const reached = tsc(join(DRAFTS, entry.replace(/\.ts$/, '.d.ts')), '--listFilesOnly')
    .trim()
    .split(/\r?\n/);
  for (const path of reached.map((file) => relative(DRAFTS, file))) {
    if (!path.startsWith('..')) await cp(join(DRAFTS, path), join(directory, path));
  }
  // TypeScript takes a declaration's module format from the nearest package.json.
  await writeFile(join(directory, 'package.json'), JSON.stringify({ type }));
  await rm(DRAFTS, { recursive: true });
}
