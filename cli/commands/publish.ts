import { type Command, Option } from 'commander';
import { DEFAULT_PARAMETER } from '../../shared/model/names.js';
import { accountOptions, addOptions, awsOptions, DEFAULT_DESIRED, type PublishOptions } from '../options.js';

export function addPublish(program: Command): void {
  addOptions(
    program
      .command('publish')
      .description('show what a desired state changes, and store it in SSM, where the stack reads it')
      .argument('[file...]', 'files or directories, which add up', [DEFAULT_DESIRED]),
    new Option('--parameter <name>', 'the SSM parameter').default(DEFAULT_PARAMETER),
    new Option('--source <url>', 'where it came from, such as the commit'),
    new Option('--yes', 'at a terminal, do not ask before access or oversight is lost'),
    accountOptions(),
    awsOptions(),
  ).action(async (paths: string[], options: PublishOptions) =>
    (await import('../run-publish.js')).runPublish(paths, options),
  );
}

export function addValidate(program: Command): void {
  program
    .command('validate')
    .description('check a desired state, without credentials')
    .argument('[file...]', 'files or directories, which add up', [DEFAULT_DESIRED])
    .action(async (paths: string[]) => (await import('../run-validate.js')).runValidate(paths));
}
