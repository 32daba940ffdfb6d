import { type Command, Option } from 'commander';
import { accountOptions, addOptions, awsOptions, deployedOptions, formatOption } from '../options.js';
import type { ReaderAccessOptions } from '../run-reader-access.js';

export function addReaderAccess(program: Command): void {
  addOptions(
    program.command('reader-access').description('print what a cluster needs before aws-auth and RBAC can be read'),
    new Option(
      '--principal <arn...>',
      "the roles or users that will read, or me for the caller (default: the stack's roles)",
    ).conflicts(['deployed', 'function']),
    new Option('--cluster <name>', 'the cluster to name in the commands'),
    new Option('--region <region>', "that cluster's region"),
    formatOption('yaml', 'json'),
    deployedOptions(),
    accountOptions('one'),
    awsOptions(),
  )
    .addHelpText('after', '\nExample:\n  access-drift reader-access --cluster prod | kubectl apply -f -')
    .action(async (options: ReaderAccessOptions) => {
      const { runReaderAccess } = await import('../run-reader-access.js');
      await runReaderAccess(options);
    });
}
