import { type Command, Option } from 'commander';
import { DEFAULT_PARAMETER } from '../../shared/model/names.js';
import { printable } from '../../shared/model/text.js';
import { type AwsOptions, addOptions, awsOptions, DEFAULT_DESIRED } from '../options.js';
import { note, print } from '../output.js';

interface PublishOptions extends AwsOptions {
  parameter: string;
  source?: string;
}

export function addPublish(program: Command): void {
  addOptions(
    program
      .command('publish')
      .description('validate a desired state and store it in SSM, where the stack reads it')
      .argument('[file...]', 'files or directories, which add up', [DEFAULT_DESIRED]),
    new Option('--parameter <name>', 'the SSM parameter').default(DEFAULT_PARAMETER),
    new Option('--source <url>', 'where it came from, such as the commit'),
    awsOptions(),
  ).action(publishFiles);
}

async function publishFiles(paths: string[], options: PublishOptions): Promise<void> {
  const [{ withAws }, { readSourceFiles }, { publish }] = await Promise.all([
    import('../with-aws.js'),
    import('../../shared/desired/files.js'),
    import('../../shared/desired/publish.js'),
  ]);
  const { parameter, source } = options;
  const files = await readSourceFiles(paths);
  await withAws(options, async (aws) => {
    const { version, unchanged, warning } = await publish(aws, { parameter, files, source });
    const where = printable(`version ${version} of ${parameter} in ${aws.homeRegion}`);
    print(unchanged ? `Nothing to publish: this is ${where} already.` : `Published as ${where}.`);
    if (warning) note(`warning: ${warning}`);
  });
}

export function addValidate(program: Command): void {
  program
    .command('validate')
    .description('check a desired state, without credentials')
    .argument('[file...]', 'files or directories, which add up', [DEFAULT_DESIRED])
    .action(async (paths: string[]) => (await import('../run-validate.js')).runValidate(paths));
}
