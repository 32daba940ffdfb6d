import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describeError, UserError } from '../shared/model/errors.js';
import { printable } from '../shared/model/text.js';
import { note, print } from './output.js';
import { saveFile } from './save-file.js';

/** Copies what the build made from the construct. Load it with `import()`. */
export async function runTemplate(built: URL, out: string): Promise<void> {
  if (!out) throw new UserError('--out is empty. Name a directory, as in: --out build');
  if (!existsSync(built)) throw new UserError('This checkout has not built the templates. Run: npm run build');
  // The code goes first, so that a run which stops early leaves no template without its zip files.
  const names = (await readdir(built)).sort((a, b) => Number(b.endsWith('.zip')) - Number(a.endsWith('.zip')));
  for (const name of names) {
    const path = join(out, name);
    await saveFile(path, await readFile(new URL(name, built)), { overwrite: true }).catch((error) => {
      const cause = printable(`Cannot write ${path}: ${describeError(error)}`);
      throw new UserError(`${cause}. Give --out a directory that you can write to.`, { cause: error });
    });
    print(printable(path));
  }
  note(
    "Next: upload these under access-drift/ in a bucket of the stack's region, and deploy access-drift.template.json with that bucket as CodeBucket.",
  );
}
