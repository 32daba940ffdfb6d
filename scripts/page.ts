import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import type { Assets } from '../shared/report/html/document.js';

/** Bundles the report page's script and style for the browser. `inputs` are the files that went into them. */
export async function bundlePage(entry = 'shared/report/html/page/main.tsx'): Promise<Assets & { inputs: string[] }> {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    outdir: 'dist/page',
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome120', 'firefox120', 'safari17'],
    alias: { 'csv-stringify/sync': 'csv-stringify/browser/esm/sync' },
    write: false,
    metafile: true,
    logLevel: 'warning',
  });
  const textOf = (extension: string) => outputFiles.find(({ path }) => path.endsWith(extension))?.text ?? '';
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  return { script: textOf('.js'), style: textOf('.css'), inputs };
}

/** Makes `import assets from './main.tsx?browser'` give that bundle, and adds what went into it to `bundled`. */
export function browserImports(bundled: string[]): Plugin {
  return {
    name: 'browser-imports',
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /\?browser$/ }, ({ path, resolveDir }) => ({
        path: join(resolveDir, path.replace('?browser', '')),
        suffix: '?browser',
      }));
      onLoad({ filter: /\.tsx$/ }, async ({ path }) => {
        const { inputs, ...assets } = await bundlePage(path);
        bundled.push(...inputs);
        return { contents: JSON.stringify(assets), loader: 'json' };
      });
    },
  };
}
