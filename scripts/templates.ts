import { createHash } from 'node:crypto';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Zippable, zipSync } from 'fflate';
import { readerRoleTemplate } from '../infra/plain/reader-role-template.js';
import { stackTemplate } from '../infra/plain/stack-template.js';
import { replaceFile } from './bundle.js';

// The CDK would check each template before its conditions are merged in, and find them all unused.
process.env.CDK_VALIDATION = 'false';

/** A fixed time, so that the same code gives the same key. Lambda needs the files to be readable by all. */
const ENTRY = { mtime: new Date(2000, 0, 1), os: 3, attrs: 0o100644 * 2 ** 16 };

/** Writes the files that `access-drift template` hands out. */
export async function writeTemplates(functions: string, out: string): Promise<void> {
  const files = new Map<string, Uint8Array | string>();
  const zipNames: Record<string, string> = {};
  for (const bundle of await readdir(functions)) {
    const zip = await zipDirectory(join(functions, bundle));
    // CloudFormation updates a function only when its key changes.
    const name = `${bundle}-${createHash('sha256').update(zip).digest('hex').slice(0, 16)}.zip`;
    zipNames[bundle] = name;
    files.set(name, zip);
  }
  const json = (template: object) => `${JSON.stringify(template, null, 1)}\n`;
  files.set('access-drift.template.json', json(stackTemplate(zipNames)));
  files.set('reader-role.template.json', json(readerRoleTemplate()));

  for (const [name, contents] of files) await replaceFile(join(out, name), contents);
  for (const name of await readdir(out)) if (!files.has(name)) await rm(join(out, name));
}

async function zipDirectory(directory: string): Promise<Uint8Array> {
  const entries: Zippable = {};
  for (const name of (await readdir(directory)).sort()) entries[name] = await readFile(join(directory, name));
  return zipSync(entries, ENTRY);
}
