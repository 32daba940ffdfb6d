// `init --update`. Load it with `import()`.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { surveyLacking } from '../shared/adopt/init/lacking.js';
import { type Update, updateFiles } from '../shared/adopt/init/update.js';
import { reviewLines } from '../shared/desired/draft.js';
import { readSourceFiles } from '../shared/desired/files.js';
import { parseDesiredState } from '../shared/desired/parse.js';
import { UserError } from '../shared/model/errors.js';
import { suggest } from '../shared/model/suggestion.js';
import { describeTarget, type Target } from '../shared/model/target.js';
import { count, listOf, printable } from '../shared/model/text.js';
import { EXIT } from '../shared/report/exit-code.js';
import { readOf, unreadAccounts } from '../shared/run/organization/merge-reports.js';
import { saveEdits } from './edit-files.js';
import { letReaderIn } from './next-steps.js';
import { bullet, print } from './output.js';
import { anywhere } from './pins.js';
import { checkOptions, type InitOptions, readForInit } from './read-for-init.js';
import { withAws } from './with-aws.js';

/** In a directory, whose files may each belong to a team. */
const ADDED = 'added.yaml';

export async function runUpdate(path: string, options: InitOptions): Promise<void> {
  const found = existsSync(path) ? statSync(path) : undefined;
  if (!found?.isFile() && !found?.isDirectory())
    throw new UserError(`--update needs a file or a directory, and ${path} is neither. To write one, leave it out.`);
  const files = await readSourceFiles([path]);
  const state = parseDesiredState(files);
  const { asked = state.regions } = checkOptions(options);
  const isWhole = String(asked) === String(state.regions);
  const { grants, pins, ...outcome } = await withAws(options, (aws) =>
    readForInit(aws, options, state, (inventory) => surveyLacking(inventory, state, isWhole)),
  );
  const update = updateFiles(files, found.isDirectory() ? join(path, ADDED) : path, outcome.results, grants);
  await saveEdits(files, update.files);

  const unread: Target[] = [
    ...unreadAccounts(outcome),
    ...readOf(outcome).flatMap(({ id, value }) => value.unread.map((target) => ({ ...target, account: id }))),
  ];
  const lines = update.files[0] ? describeUpdate(update) : [`Nothing was added to ${path}.`];
  if (unread[0]) {
    const notes = unread.map((target) => ({
      subject: 'Not read',
      on: describeTarget(target),
      message: target.reason ?? '',
    }));
    lines.push('', 'What could not be read in full was not added. Once it can be, run this again.');
    lines.push(...reviewLines(notes).map(bullet));
    lines.push(...letReaderIn(unread, pins).map(({ purpose, command }) => `${purpose}: ${command}`));
    process.exitCode = EXIT.notChecked;
  }
  const scan = suggest(['scan'], { ...pins, desired: [anywhere(path)] });
  lines.push(
    '',
    'The targets that it managed already, and whom its earlier assertions allow, are as they were. To see any drift:',
    `  ${scan}`,
  );
  print(lines.map(printable).join('\n'));
}

function describeUpdate({ files, accounts, assertions, clusters, endpoints, narrowed, review }: Update): string[] {
  const added = `${count(accounts.length, 'account')}, ${count(clusters, 'cluster')} and ${count(endpoints, 'VPN endpoint')}`;
  const lines = [`Updated ${files.map(({ name }) => name).join(', ')}: added ${added}.`];
  if (accounts[0]) lines.push(`New: ${accounts.join(', ')}.`);
  if (assertions[0])
    lines.push(`Their own assertions allow whoever has that access now, so review those: ${listOf(assertions)}.`);
  if (narrowed[0]) {
    lines.push('', 'These named no account, and are not true of a new one. They now name the others:');
    lines.push(...narrowed.map(({ origin, notIn }) => bullet(`What was at ${origin} leaves out ${listOf(notIn)}.`)));
  }
  if (review[0]) lines.push('', `${review.length} to review:`, ...review.map(bullet));
  return lines;
}
