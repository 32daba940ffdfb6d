import { readdirSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';

const bundle: BuildOptions = {
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  // The SDK's ES modules shake down to the commands that we use; its CommonJS build does not.
  mainFields: ['module', 'main'],
  // Bundled CommonJS packages still require Node's own modules.
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
  logLevel: 'warning',
};

const handlers = readdirSync('functions').filter((name) => name.endsWith('.ts'));

await Promise.all([
  build({ ...bundle, entryPoints: ['cli/main.ts'], outdir: 'dist/cli', splitting: true }),
  build({
    ...bundle,
    entryPoints: handlers.map((name) => `functions/${name}`),
    outdir: 'dist/functions',
    entryNames: '[name]/index',
    outExtension: { '.js': '.mjs' },
  }),
]);
