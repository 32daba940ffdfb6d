import { InvalidArgumentError, Option } from 'commander';
import {
  awsOptions,
  DEFAULT_DESIRED,
  formatOption,
  NAMES_ARGUMENT,
  PEOPLE_OPTIONS,
  QUESTION_OPTIONS,
  SOURCE_OPTIONS,
  USAGE_STORE_OPTIONS,
} from '../options.js';
import { addCommand, program } from '../program.js';
import type { WhoOptions } from '../run-who.js';
import type { SandboxOptions } from '../serve-sandbox.js';
import { addReviewing } from './review.js';

export function addExploring(): void {
  program.commandsGroup('Try it:');
  addCommand('demo', 'watch a simulated account drift and be repaired; needs no credentials or network').action(
    async () => (await import('../demo-story.js')).tellDemoStory(),
  );

  addCommand('sandbox', "serve the demo's account on this machine, for trying the other commands")
    .option('--port <port>', 'the port on 127.0.0.1 (default: a free one)', wholeNumber(0, 65_535, 'up to 65535'))
    .option('--no-drift', 'start with the account in sync')
    .option('--no-reader', 'start with clusters that keep the reader and the stack out')
    .option(
      '--scan-every <seconds>',
      "run the stack's scheduled scan, which alerts and enforces",
      wholeNumber(1, 86_400, 'of seconds from 1 to 86400'),
    )
    .option('--accounts <number>', 'serve an organization of this many accounts', wholeNumber(1, 200, 'from 1 to 200'))
    .action(async (options: SandboxOptions) => (await import('../serve-sandbox.js')).serveSandbox(options));

  program.commandsGroup('See who has access:');
  addCommand(
    'who',
    'show who can get into each cluster and VPN now, and how; needs no file',
    SOURCE_OPTIONS,
    PEOPLE_OPTIONS,
    formatOption('text', 'json', 'csv', 'html'),
    QUESTION_OPTIONS,
    new Option('--usage', 'say when each way in was last used, from CloudWatch Logs').helpGroup('Last use:'),
    USAGE_STORE_OPTIONS,
    [
      new Option(
        '--expect-none',
        'exit with 2 while the names have access, and with 0 only if it is proven gone',
      ).conflicts('unused'),
      new Option('--deleted', 'with --expect-none: the names are spelt right, and may exist nowhere any more'),
      new Option(
        '--desired <source...>',
        `say where these files or ssm:NAME declare the access (default: ${DEFAULT_DESIRED})`,
      ),
    ].map((option) => option.helpGroup('Removing access:')),
    awsOptions('several'),
  )
    .argument(...NAMES_ARGUMENT)
    .action(async (names: string[], options: WhoOptions) => (await import('../run-who.js')).runWho(names, options));
  addReviewing();
}

function wholeNumber(least: number, most: number, range: string) {
  return (value: string): number => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a number ${range}.`);
  };
}
