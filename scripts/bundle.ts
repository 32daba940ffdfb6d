import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { browserImports } from './page.js';

/** The SDK's schemas use constants as computed keys, which keeps esbuild from dropping unused ones: 580 KB of EC2's. */
const shakeSchemas: Plugin = {
  name: 'shake-schemas',
  setup({ onLoad }) {
    onLoad({ filter: /@aws-sdk.*schemas_0\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const texts = new Map([...source.matchAll(/^const (_\w+) = (".*");$/gm)].map(([, name, text]) => [name, text]));
      return {
        contents: source.replaceAll(/\[(_\w+)\]:/g, (key, name) => (texts.has(name) ? `${texts.get(name)}:` : key)),
      };
    });
  },
};

/**
 * The SDK's XML parser collects text a character at a time, which makes 400 MB of garbage of one large account's policies.
 * Short texts are left to it, since a slice keeps the whole reply in memory, and ARNs are kept.
 */
const sliceLongTexts: Plugin = {
  name: 'slice-long-texts',
  setup({ onLoad }) {
    onLoad({ filter: /@aws-sdk.xml-builder.dist-es.xml-parser\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const slice = 'const end = p.x.indexOf("<", p.i); let text = end - p.i > 200 ? p.x.slice(p.i, (p.i = end)) : "";';
      const contents = source.replace(/let text = "";(?=\s*while \(p\.i < p\.z && p\.x\[p\.i\] !== "<"\))/, slice);
      if (contents === source) throw new Error("The SDK's XML parser has changed. Mend or drop this plugin.");
      return { contents };
    });
  },
};

const DEFAULTS: BuildOptions = {
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  // The SDK's ES modules shake down to the commands that we use; its CommonJS build does not.
  mainFields: ['module', 'main'],
  // The build for Node cannot be shaken, and reads an environment variable for every token.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
  // Bundled CommonJS packages still require Node's own modules.
  banner: { js: "import{createRequire as makeRequire}from'node:module';const require=makeRequire(import.meta.url);" },
  chunkNames: 'chunks/[name]-[hash]',
  logLevel: 'warning',
};

/** Writes a bundle under dist/, and returns the paths of the files that went into it. */
export async function bundle(options: BuildOptions): Promise<string[]> {
  const inPage: string[] = [];
  const plugins = [shakeSchemas, sliceLongTexts, browserImports(inPage)];
  const { outputFiles, metafile } = await build({ ...DEFAULTS, plugins, ...options, write: false, metafile: true });
  const isChunk = (path: string) => Number(basename(dirname(path)) === 'chunks');
  const chunksFirst = outputFiles.toSorted((a, b) => isChunk(b.path) - isChunk(a.path));
  for (const { path, contents, text } of chunksFirst) {
    await replaceFile(path, contents, text.startsWith('#!') ? 0o755 : 0o644);
  }
  return [...Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs)), ...inPage];
}

/** By renaming, so that a test that runs during a build never loads half a file. */
export async function replaceFile(path: string, contents: Uint8Array | string, mode = 0o644): Promise<void> {
  const draft = `dist/.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents, { mode });
  await rename(draft, path);
}
