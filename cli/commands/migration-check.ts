import type { Command } from 'commander';
import {
  type AwsOptions,
  addOptions,
  awsOptions,
  formatOption,
  listOption,
  pinOption,
  type ScopeOptions,
} from '../options.js';

export type MigrationCheckOptions = AwsOptions & ScopeOptions & { format: string };

export function addMigrationCheck(program: Command): void {
  addOptions(
    program.command('migration-check').description('say who would lose access if aws-auth were switched off'),
    listOption('--cluster <name...>', 'only these clusters, by name or glob'),
    listOption('--region <region...>', 'the regions to read (default: every enabled one)'),
    formatOption('text', 'json'),
    pinOption(),
    awsOptions(),
  ).action(async (options: MigrationCheckOptions) =>
    (await import('../run-migration-check.js')).runMigrationCheck(options),
  );
}
