import { Argument, Option } from 'commander';
import { IMPORT_FORMATS, type ImportFormat } from '../../shared/adopt/import/formats.js';
import { DEFAULT_PARAMETER } from '../../shared/model/names.js';
import {
  awsOptions,
  DEFAULT_DESIRED,
  DEFAULT_STATE,
  FAIL_ON_OPTION,
  formatOption,
  listOption,
  PEOPLE_OPTIONS,
  SOURCE_OPTIONS,
} from '../options.js';
import { addCommand, program } from '../program.js';
import type { InitOptions } from '../read-for-init.js';
import type { DiffOptions } from '../run-diff.js';
import type { ImportCommandOptions } from '../run-import.js';
import type { MigrationCheckOptions } from '../run-migration-check.js';
import type { PublishOptions } from '../run-publish.js';

export function addDeclaring(): void {
  program.commandsGroup('Declare access:');
  addCommand(
    'init',
    'write a desired state from live access, with a list of what to review',
    listOption('--region <region...>', 'the regions to read (default: every enabled one)'),
    SOURCE_OPTIONS,
    PEOPLE_OPTIONS,
    new Option('--except <source...>', 'write only what these files, directories or ssm:NAME do not declare'),
    new Option('--out <file>', 'where to write it, or - for standard output').default(DEFAULT_DESIRED),
    new Option(
      '--update [path]',
      'add the accounts and targets that this file or directory lacks (default: --out)',
    ).conflicts(['except', 'overwrite']),
    new Option('--overwrite', 'replace the file if it exists'),
    new Option(
      '--state <store>',
      `where grants are recorded, to list what is only lent (default: the stack's, or else ${DEFAULT_STATE})`,
    ),
    awsOptions('several'),
  ).action(async (options: InitOptions) => (await import('../run-init.js')).runInit(options));

  addCommand('import', 'print a desired state from Terraform, Pulumi, eksctl or aws-auth, without credentials')
    .addArgument(new Argument('<format>', 'what wrote the file').choices(IMPORT_FORMATS))
    .argument('<file>', 'the file, or - for standard input')
    .option('--cluster <name>', 'the cluster, if the file names none')
    .option('--endpoint <id>', 'the VPN endpoint, if the file names none')
    .option('--region <region>', 'the region, if the file names none')
    .option('--account <id>', "the account to take, if a state spans several; for aws-auth, the cluster's own")
    .option('--partial', 'leave out regions and account, to add the result to files that state them')
    .option('--named-only', "drop a plan's access that is not named yet, so that the rest can be published")
    .option('--as-mappings', "write aws-auth's mappings as they are, and not the entries that would replace them")
    .option('--kubernetes', "carry a state's role bindings, aws-auth and OIDC providers, which is the default")
    .option('--no-kubernetes', 'leave those out')
    .option('--strict', 'exit with 2 if any access in the file was not carried over')
    .action(async (format: ImportFormat, path: string, options: ImportCommandOptions) =>
      (await import('../run-import.js')).runImport(format, path, options),
    );

  addCommand(
    'migration-check',
    'say who would lose access if aws-auth were switched off',
    listOption('--cluster <name...>', 'only these clusters, by name or glob'),
    listOption('--region <region...>', 'the regions to read (default: every enabled one)'),
    new Option('--out <file>', 'write the entries to this new file, for the desired state'),
    new Option('--parameter <name>', "the SSM parameter that the entries must be published in (default: the stack's)"),
    formatOption('text', 'json'),
    awsOptions('several'),
  ).action(async (options: MigrationCheckOptions) =>
    (await import('../run-migration-check.js')).runMigrationCheck(options),
  );

  addCommand('validate', 'check a desired state, without credentials')
    .argument('[file...]', 'files or directories, which add up', [DEFAULT_DESIRED])
    .action(async (paths: string[]) => (await import('../run-validate.js')).runValidate(paths));

  addCommand(
    'diff',
    'say what a change to the desired state means, without credentials',
    formatOption('text', 'markdown', 'json', 'sarif'),
    FAIL_ON_OPTION,
    awsOptions('own'),
  )
    .argument('<old>', "a file, a directory, ssm:NAME, or git:REF for the other argument's path at that commit")
    .argument('<new>', 'the same')
    .action(async (before: string, after: string, options: DiffOptions) =>
      (await import('../run-diff.js')).runDiff(before, after, options),
    );

  addCommand(
    'publish',
    'show what a desired state changes, and store it in SSM, where the stack reads it',
    new Option('--parameter <name>', 'the SSM parameter').default(DEFAULT_PARAMETER),
    new Option('--source <url>', 'where it came from, such as the commit'),
    new Option('--yes', 'at a terminal, do not ask before access or oversight is lost'),
    awsOptions('several'),
  )
    .argument('[file...]', 'files or directories, which add up', [DEFAULT_DESIRED])
    .action(async (paths: string[], options: PublishOptions) =>
      (await import('../run-publish.js')).runPublish(paths, options),
    );
}
