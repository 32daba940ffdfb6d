import { checkMigration } from '../shared/migration/check.js';
import { migrationText } from '../shared/migration/text.js';
import { EXIT } from '../shared/report/exit-code.js';
import { readFor } from '../shared/who/read.js';
import type { MigrationCheckOptions } from './commands/migration-check.js';
import { print, printJson, terminalOf } from './output.js';
import { withProgress } from './progress.js';
import { withAws } from './with-aws.js';

export async function runMigrationCheck(options: MigrationCheckOptions): Promise<void> {
  const { region: regions, cluster: clusters = ['*'] } = options;
  const inventory = await withAws(options, (aws) =>
    withProgress((onProgress) => readFor(aws, { regions, clusters }, { people: false, onProgress })),
  );
  const check = checkMigration(inventory);
  if (options.format === 'json') printJson(check);
  else print(migrationText(check, terminalOf(process.stdout)));
  const statuses = check.targets.map(({ status }) => status);
  process.exitCode = statuses.includes('unknown')
    ? EXIT.notChecked
    : statuses.includes('not-ready')
      ? EXIT.drift
      : EXIT.clean;
}
