import { existsSync } from 'node:fs';
import { baselineOf } from '../shared/baseline/baseline.js';
import { checkOption } from '../shared/desired/issues.js';
import { regionsSchema } from '../shared/desired/schema.js';
import { readInventory } from '../shared/inventory/read-inventory.js';
import { describeError, UserError } from '../shared/model/errors.js';
import { count } from '../shared/model/text.js';
import { EXIT } from '../shared/report/exit-code.js';
import { DEFAULT_DESIRED, type InitOptions, scopeOf } from './options.js';
import { note, print } from './output.js';
import { withProgress } from './progress.js';
import { saveFile } from './save-file.js';
import { withAws } from './with-aws.js';

const STDOUT = '-';

export async function runInit(options: InitOptions): Promise<void> {
  const { out, overwrite, kubernetes, region = ['all'] } = options;
  const regions = checkOption(regionsSchema, region.length === 1 ? region[0] : region, '--region');
  if (out !== STDOUT && !overwrite && existsSync(out)) {
    throw new UserError(`${out} exists already. Choose another file with --out, or replace it with --overwrite.`);
  }

  const inventory = await withAws(options, (aws) =>
    withProgress((onProgress) => readInventory(aws, { regions, scope: scopeOf({ kubernetes }), onProgress })),
  );
  const { text, review, clusters, endpoints, unread } = baselineOf(inventory, regions);
  if (out === STDOUT) print(text);
  else await save(text, options);

  // Where the document itself is the result, the rest must not join it.
  const say = out === STDOUT ? note : print;
  const holds = `${count(clusters, 'cluster')} and ${count(endpoints, 'VPN endpoint')} in account ${inventory.account}`;
  const lines = [out === STDOUT ? `Read ${holds}.` : `Wrote ${out}: ${holds}.`];
  if (review.length > 0) lines.push('', `${review.length} to review:`, review.map((line) => `  - ${line}`).join('\n'));
  if (unread > 0) {
    lines.push('', `The baseline is incomplete: ${count(unread, 'target')} could not be read in full.`);
    process.exitCode = EXIT.notChecked;
  }
  const desired = out === DEFAULT_DESIRED ? '' : ' with --desired naming it';
  say(
    [...lines, '', `Next: delete from the file what should not exist, then run access-drift scan${desired}.`].join(
      '\n',
    ),
  );
}

async function save(text: string, { out, overwrite }: InitOptions): Promise<void> {
  try {
    await saveFile(out, text, { overwrite });
  } catch (error) {
    throw new UserError(`Could not write ${out}: ${describeError(error)}. Choose another file with --out.`);
  }
}
