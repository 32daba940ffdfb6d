import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { DesiredSource } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import { shortHash } from '../model/hash.js';
import { parseDesiredState } from './parse.js';
import { checkTotalSize, MAX_YAML_BYTES, megabytes, type SourceFile } from './source-file.js';

const DOCUMENT_NAME = /\.(ya?ml|json)$/i;
const HIDDEN = /(^|[\\/])\./;

/** Whether a directory's desired state takes in the file at this path below it. */
export const isDocument = (name: string) => DOCUMENT_NAME.test(name) && !HIDDEN.test(name);

/** `-` is standard input. */
export async function readTextFile(path: string, maxBytes = MAX_YAML_BYTES): Promise<string> {
  // A stream, because a pipe has no size to ask for. `end` is inclusive, so one byte too many shows.
  const stream = createReadStream(path, { fd: path === '-' ? 0 : undefined, end: maxBytes });
  const bytes = await buffer(stream).catch(unreadable(path));
  if (bytes.length > maxBytes) throw new UserError(`${path} is larger than the limit of ${megabytes(maxBytes)}.`);
  return legacyHookDecode(bytes, 'utf-8');
}

/** For `validate` and `publish`, which refuse more than the stack could read. */
export async function readSourceFiles(paths: readonly string[]): Promise<SourceFile[]> {
  const files = await readDocuments(paths);
  checkTotalSize(files);
  return files;
}

/** A directory stands for every YAML and JSON file below it, hidden ones aside. */
async function readDocuments(paths: readonly string[]): Promise<SourceFile[]> {
  const names = (await Promise.all(paths.map(listDocuments))).flat();
  const files: SourceFile[] = [];
  for (const name of new Map(names.map((name) => [resolve(name), name])).values()) {
    files.push({ name, text: await readTextFile(name) });
  }
  return files;
}

export function fileSource(paths: readonly string[]): DesiredSource {
  return {
    async read(pinned) {
      const files = await readDocuments(paths);
      const version = versionOf(files);
      if (pinned !== undefined && pinned !== version) {
        throw new UserError(`${paths.join(', ')} changed during the run. Run it again.`);
      }
      return { state: parseDesiredState(files), revision: { version } };
    },
    currentVersion: async () => versionOf(await readDocuments(paths)),
  };
}

function versionOf(files: SourceFile[]): string {
  const texts = files.map(({ text }) => text.replaceAll('\r\n', '\n'));
  return shortHash(texts, 12);
}

async function listDocuments(path: string): Promise<string[]> {
  if (!(await stat(path).catch(unreadable(path))).isDirectory()) return [path];
  const below = await readdir(path, { recursive: true }).catch(unreadable(path));
  const documents = below.filter(isDocument);
  if (documents.length === 0) throw new UserError(`${path} holds no .yaml, .yml or .json file.`);
  return documents.sort().map((name) => join(path, name));
}

function unreadable(path: string) {
  return (error: NodeJS.ErrnoException): never => {
    const reason = getSystemErrorMap().get(error.errno ?? 0)?.[1] ?? error.message;
    throw new UserError(`Cannot read ${error.path ?? path}: ${reason}.`, { cause: error });
  };
}
