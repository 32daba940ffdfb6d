// Usage: npm run build -- [cli] [functions] [library] [template]. With no part named, builds them all.
// With --release, starts from an empty dist/ and adds what only the package needs.
import { readdir, rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { parseArgs } from 'node:util';
import { bundle } from './bundle.js';
import { writeDeclarations } from './declarations.js';
import { writeThirdPartyLists } from './third-party.js';

const handlers = (await readdir('functions')).filter((name) => name.endsWith('.ts'));

let functions: Promise<string[]> | undefined;

/** Once, though two parts need them, and in one call, so that the SDK is parsed once. Each is still a bundle by itself. */
function buildFunctions(): Promise<string[]> {
  functions ??= bundle({
    entryPoints: handlers.map((name) => ({ in: `functions/${name}`, out: `${basename(name, '.ts')}/index` })),
    outdir: 'dist/functions',
    outExtension: { '.js': '.mjs' },
    sourcemap: true,
    // Stack traces need only the places, and the sources would make the map far larger.
    sourcesContent: false,
  });
  return functions;
}

async function buildTemplates(): Promise<string[]> {
  // The CDK takes seconds to load, which the other parts are spared.
  const [{ writeTemplates }] = await Promise.all([import('./templates.js'), buildFunctions()]);
  await writeTemplates('dist/functions', 'dist/template');
  return [];
}

const PARTS: Record<string, () => Promise<string[]>[]> = {
  cli: () => [
    bundle({ entryPoints: { program: 'cli/main.ts' }, outdir: 'dist/cli', splitting: true }),
    bundle({ entryPoints: ['cli/scan.ts'], outdir: 'dist/cli/scan', splitting: true }),
    bundle({ entryPoints: ['cli/validate.ts'], outdir: 'dist/cli' }),
    bundle({ entryPoints: ['cli/launch.ts'], outfile: 'dist/cli/main.js', banner: {} }),
  ],
  functions: () => [buildFunctions()],
  template: () => [buildTemplates()],
  library: () => [
    bundle({ entryPoints: ['shared/index.ts'], outfile: 'dist/index.js', keepNames: true }),
    // CommonJS, like aws-cdk-lib, so that both kinds of app can load it.
    bundle({
      entryPoints: ['infra/index.ts'],
      outfile: 'dist/cdk.cjs',
      format: 'cjs',
      minify: false,
      external: ['aws-cdk-lib', 'constructs'],
      banner: { js: "'use strict';\nconst moduleUrl = require('node:url').pathToFileURL(__filename);" },
      define: { 'import.meta.url': 'moduleUrl' },
    }),
  ],
};

const { values, positionals } = parseArgs({ options: { release: { type: 'boolean' } }, allowPositionals: true });
if (values.release) await rm('dist', { recursive: true, force: true });

// A part that fails does not keep the others from being built.
const results = await Promise.allSettled(
  (positionals.length > 0 ? positionals : Object.keys(PARTS)).flatMap(
    (name) => PARTS[name]?.() ?? Promise.reject(new Error(`No part is called ${name}.`)),
  ),
);
const failures = results.filter((result) => result.status === 'rejected');
for (const { reason } of failures) console.error(reason.message);

if (failures.length > 0) process.exitCode = 1;
else if (values.release) {
  await writeDeclarations('shared/index.ts', 'dist/types/engine', 'module');
  await writeDeclarations('infra/index.ts', 'dist/types/cdk', 'commonjs');
  await writeThirdPartyLists(results.flatMap((result) => (result.status === 'fulfilled' ? result.value : [])));
}
