import { type Command, Option } from 'commander';
import {
  accountOptions,
  addOptions,
  awsOptions,
  DEFAULT_DESIRED,
  DEFAULT_STATE,
  type InitOptions,
  listOption,
  sourceOptions,
} from '../options.js';

export function addInit(program: Command): void {
  addOptions(
    program.command('init').description('write a desired state from live access, with a list of what to review'),
    listOption('--region <region...>', 'the regions to read (default: every enabled one)'),
    sourceOptions(),
    new Option('--except <source...>', 'write only what these files, directories or ssm:NAME do not declare'),
    new Option('--out <file>', 'where to write it, or - for standard output').default(DEFAULT_DESIRED),
    new Option('--overwrite', 'replace the file if it exists'),
    new Option(
      '--state <store>',
      `where grants are recorded, to list what is only lent (default: the stack's, or else ${DEFAULT_STATE})`,
    ),
    accountOptions(),
    awsOptions(),
  ).action(async (options: InitOptions) => (await import('../run-init.js')).runInit(options));
}
