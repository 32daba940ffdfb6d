import type { Command } from 'commander';
import {
  type AwsOptions,
  addOptions,
  awsOptions,
  failOnOption,
  formatOption,
  pinOption,
  type ReportOptions,
} from '../options.js';

export type DiffOptions = AwsOptions & ReportOptions;

export function addDiff(program: Command): void {
  addOptions(
    program
      .command('diff')
      .description('say what a change to the desired state means, without credentials')
      .argument('<old>', "a file, a directory, ssm:NAME, or git:REF for the other argument's path at that commit")
      .argument('<new>', 'the same'),
    formatOption('text', 'markdown', 'json', 'sarif'),
    failOnOption(),
    pinOption(),
    awsOptions(),
  ).action(async (before: string, after: string, options: DiffOptions) =>
    (await import('../run-diff.js')).runDiff(before, after, options),
  );
}
