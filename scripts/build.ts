// Usage: npm run build -- [--clean] [cli] [functions]. With no part named, builds them all.
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { parseArgs } from 'node:util';
import { type BuildOptions, build } from 'esbuild';

const BUNDLE: BuildOptions = {
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  // The SDK's ES modules shake down to the commands that we use; its CommonJS build does not.
  mainFields: ['module', 'main'],
  // Bundled CommonJS packages still require Node's own modules.
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
  chunkNames: 'chunks/[name]-[hash]',
  logLevel: 'warning',
};

/** By renaming, so that a test that runs during a build never loads half a file. */
async function replaceFile(path: string, contents: Uint8Array, mode: number): Promise<void> {
  const draft = `${path}.${process.pid}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents, { mode });
  await rename(draft, path);
}

async function bundle(options: BuildOptions): Promise<void> {
  const { outputFiles } = await build({ ...BUNDLE, ...options, write: false });
  const isChunk = (path: string) => Number(basename(dirname(path)) === 'chunks');
  const chunksFirst = outputFiles.toSorted((a, b) => isChunk(b.path) - isChunk(a.path));
  for (const { path, contents, text } of chunksFirst) {
    await replaceFile(path, contents, text.startsWith('#!') ? 0o755 : 0o644);
  }
}

const handlers = (await readdir('functions')).filter((name) => name.endsWith('.ts'));

const PARTS: Record<string, () => Promise<unknown>[]> = {
  cli: () => [bundle({ entryPoints: ['cli/main.ts'], outdir: 'dist/cli', splitting: true })],
  functions: () =>
    handlers.map((name) =>
      bundle({ entryPoints: [`functions/${name}`], outfile: `dist/functions/${basename(name, '.ts')}/index.mjs` }),
    ),
};

const { values, positionals } = parseArgs({ options: { clean: { type: 'boolean' } }, allowPositionals: true });
if (values.clean) await rm('dist', { recursive: true, force: true });

// A part that fails does not keep the others from being built.
const results = await Promise.allSettled(
  (positionals.length > 0 ? positionals : Object.keys(PARTS)).flatMap(
    (name) => PARTS[name]?.() ?? Promise.reject(new Error(`No part is called ${name}.`)),
  ),
);
for (const result of results) {
  if (result.status === 'fulfilled') continue;
  console.error(result.reason.message);
  process.exitCode = 1;
}
