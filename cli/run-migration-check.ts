import { existsSync } from 'node:fs';
import { checkMigration } from '../shared/adopt/migration/check.js';
import { entriesFile } from '../shared/adopt/migration/entries-file.js';
import type { Aws } from '../shared/aws/connection.js';
import { checkOption } from '../shared/desired/issues.js';
import { regionsSchema } from '../shared/desired/schema.js';
import { UserError } from '../shared/model/errors.js';
import type { MigrationCheck } from '../shared/model/migration.js';
import { count, printable } from '../shared/model/text.js';
import { EXIT } from '../shared/report/exit-code.js';
import { migrationText } from '../shared/report/migration.js';
import { readPublishedState } from '../shared/run/find-stack.js';
import { eachAccount } from '../shared/run/organization/each-account.js';
import { mergeMigrations } from '../shared/run/organization/merge-reports.js';
import { readFor } from '../shared/run/who.js';
import type { ReadOptions } from '../shared/sources/reading.js';
import { letReaderIn, noteSteps } from './next-steps.js';
import type { AwsOptions, ScopeOptions } from './options.js';
import { note, print, printJson, terminalOf } from './output.js';
import { pinsOfRun } from './pins.js';
import { withProgress } from './progress.js';
import { saveOut } from './save-file.js';
import { selectionOf, withAws } from './with-aws.js';

export type MigrationCheckOptions = AwsOptions & ScopeOptions & { format: string; out?: string; parameter?: string };

export async function runMigrationCheck(options: MigrationCheckOptions): Promise<void> {
  const { region: regions, cluster: clusters = ['*'], out, parameter, format } = options;
  // There is no way to overwrite: a later check leaves out the entries that are done, and the stack would delete them.
  if (out !== undefined && existsSync(out)) {
    throw new UserError(`${out} exists already, and may declare entries that people rely on. Give --out a new file.`);
  }
  const selection = selectionOf(options);
  if (regions) checkOption(regionsSchema, regions, '--region');
  async function checkIn(aws: Aws, onProgress?: ReadOptions['onProgress']): Promise<MigrationCheck> {
    const how = { people: false, withoutNames: true, mayMatchNothing: Boolean(selection), onProgress };
    return checkMigration(await readFor(aws, { regions, clusters }, how), await readPublishedState(aws, parameter));
  }
  const { check, pins } = await withAws(options, async (aws) => {
    const check = await withProgress(async (onProgress) =>
      selection
        ? mergeMigrations(await eachAccount(aws, selection, (own) => checkIn(own), { onProgress }), clusters)
        : checkIn(aws, onProgress),
    );
    return { check, pins: pinsOfRun(aws, options) };
  });
  const saved = out === undefined ? undefined : printable(await save(check, out));
  if (format === 'json') {
    printJson(check);
    if (saved) note(saved);
  } else print(migrationText(check, terminalOf(process.stdout), saved));
  if (format === 'text') noteSteps(letReaderIn(check.targets, pins));
  const statuses = check.targets.map(({ status }) => status);
  process.exitCode = statuses.includes('unknown')
    ? EXIT.notChecked
    : statuses.includes('not-ready')
      ? EXIT.drift
      : EXIT.clean;
}

/** Says what it did. */
async function save(check: MigrationCheck, out: string): Promise<string> {
  const text = entriesFile(check);
  if (text === undefined) return `${out} was not written, since there is no entry to add.`;
  await saveOut(out, text);
  const entries = count(check.targets.flatMap(({ accessEntries }) => accessEntries).length, 'entry', 'entries');
  return `Wrote ${out}: ${entries}. If a stack is deployed, publish it with your other files before you run remediate.`;
}
