// Saves edits to files of the user's, in the encoding that each has.
import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { SourceFile } from '../shared/desired/source-file.js';
import { describeError, UserError } from '../shared/model/errors.js';
import { saveFile } from './save-file.js';

/** Saves all of `after` or none. `before` is what they were made from. */
export async function saveEdits(before: SourceFile[], after: SourceFile[]): Promise<void> {
  const edits: { name: string; old?: Buffer; bytes: Buffer | string }[] = [];
  for (const { name, text } of after) {
    const old = existsSync(name) ? await readFile(name) : undefined;
    const was = before.find((file) => file.name === name)?.text;
    if (was !== (old && legacyHookDecode(old, 'utf-8')))
      throw new UserError(`Nothing was written, since ${name} changed during the run. Run it again.`);
    edits.push({ name, old, bytes: old ? encodeLike(old, text, name) : text });
  }
  for (const [index, { name, bytes }] of edits.entries()) {
    await saveFile(name, bytes, { overwrite: true }).catch(async (error) => {
      for (const { name, old } of edits.slice(0, index))
        await (old ? saveFile(name, old, { overwrite: true }) : rm(name));
      throw new UserError(`Nothing was changed, since ${name} could not be written: ${describeError(error)}.`);
    });
  }
}

function encodeLike(old: Buffer, text: string, name: string): Buffer {
  const encoding = getBOMEncoding(old);
  const marked = encoding ? `\uFEFF${text}` : text;
  if (encoding === 'utf-16le') return Buffer.from(marked, 'utf16le');
  if (encoding === 'utf-16be') return Buffer.from(marked, 'utf16le').swap16();
  if (isUtf8(old)) return Buffer.from(marked);
  throw new UserError(`Nothing was written, since ${name} is not UTF-8 and would lose characters. Save it as UTF-8.`);
}
