import { type Command, Option } from 'commander';
import {
  type AwsOptions,
  addOptions,
  awsOptions,
  formatOption,
  listOption,
  pinOption,
  type ScopeOptions,
} from '../options.js';

export type MigrationCheckOptions = AwsOptions & ScopeOptions & { format: string; out?: string; parameter?: string };

export function addMigrationCheck(program: Command): void {
  addOptions(
    program.command('migration-check').description('say who would lose access if aws-auth were switched off'),
    listOption('--cluster <name...>', 'only these clusters, by name or glob'),
    listOption('--region <region...>', 'the regions to read (default: every enabled one)'),
    new Option('--out <file>', 'write the entries to this new file, for the desired state'),
    new Option('--parameter <name>', "the SSM parameter that the entries must be published in (default: the stack's)"),
    formatOption('text', 'json'),
    pinOption(),
    awsOptions(),
  ).action(async (options: MigrationCheckOptions) =>
    (await import('../run-migration-check.js')).runMigrationCheck(options),
  );
}
