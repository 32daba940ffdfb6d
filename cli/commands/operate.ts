import { type Command, Option } from 'commander';
import { RANKED_GRADES } from '../../shared/model/effect.js';
import {
  type AwsOptions,
  awsOptions,
  DEPLOYED_OPTIONS,
  DESIRED_OPTION,
  type DeployedOptions,
  formatOption,
  listOption,
  PEOPLE_OPTIONS,
  SCOPE_OPTIONS,
  SOURCE_OPTIONS,
  SOURCES_GROUP,
  stateOption,
} from '../options.js';
import { addCommand, program } from '../program.js';
import type { ControlOptions, ControlRequest, PauseOptions, SnoozeOptions } from '../run-control.js';
import type { DoctorOptions } from '../run-doctor.js';
import type { HistoryOptions } from '../run-history.js';
import type { ReaderAccessOptions } from '../run-reader-access.js';

export function addOperating(): void {
  program.commandsGroup('Operate:');
  addControl('status', 'show the last scan, open findings, grants, snoozes, any pause and recent repairs').action(
    (options: ControlOptions) => control({ action: 'status' }, options),
  );

  addControl(
    'snooze',
    'hold the repair of a finding or a principal for a while',
    new Option('--principal <glob>', 'a principal or VPN group, by ARN, name or glob, even ahead of the grant'),
    new Option('--cluster <glob>', 'with --principal: only on these clusters'),
    new Option('--for <duration>', 'how long, such as 4h or 2d'),
    new Option('--reason <text>', 'why; needed for a critical finding, or for over 24h'),
    new Option('--clear', "end the finding's or the principal's snooze, or else all").conflicts([
      'for',
      'reason',
      'cluster',
    ]),
  )
    .argument('[finding-id]', 'from a report or an alert')
    .action(async (finding: string | undefined, options: SnoozeOptions) =>
      (await import('../run-control.js')).runSnooze(finding, options),
    );

  addControl(
    'pause',
    'stop unattended repairs for a while; scans and alerts go on',
    new Option('--for <duration>', 'how long, such as 2h').makeOptionMandatory(),
    new Option('--reason <text>', 'why, for whoever reads the status'),
  ).action((options: PauseOptions) => control({ action: 'pause', for: options.for, reason: options.reason }, options));

  addControl('resume', 'end a pause').action((options: ControlOptions) => control({ action: 'resume' }, options));

  addCommand(
    'history',
    'show who had what access at a time, or over a span',
    new Option('--at <time>', 'a moment, day or month, such as 2026-06-14; UTC unless it names a zone').conflicts([
      'since',
      'until',
    ]),
    new Option(
      '--since <time>',
      'where the span starts, such as 2026-06-14 or 2026-Q4 (default: the start of the record)',
    ),
    new Option('--until <time>', 'where the span ends (default: now)'),
    listOption('--principal <name...>', 'only these principals, people or VPN groups, by ARN, name or glob').helpGroup(
      'Narrowing:',
    ),
    new Option('--grade <grade>', 'only this grade or more, and whoever could become cluster admin')
      .choices(RANKED_GRADES)
      .helpGroup('Narrowing:'),
    SCOPE_OPTIONS,
    formatOption('text', 'json', 'csv'),
    stateOption(),
    DEPLOYED_OPTIONS,
    awsOptions('several'),
  ).action(async (options: HistoryOptions) => (await import('../run-history.js')).runHistory(options));

  addCommand(
    'test-alert',
    'have the stack send an alert, to prove the path to Slack and email',
    DEPLOYED_OPTIONS,
    awsOptions('own'),
  ).action(async (options: AwsOptions & DeployedOptions) => (await import('../run-control.js')).runTestAlert(options));

  addCommand(
    'doctor',
    'try every source with these credentials, and say how to cure what is refused; changes nothing',
    DESIRED_OPTION,
    SOURCE_OPTIONS,
    PEOPLE_OPTIONS,
    new Option('--no-logs', 'leave out CloudWatch Logs').helpGroup(SOURCES_GROUP),
    SCOPE_OPTIONS,
    formatOption('text', 'json'),
    awsOptions('several'),
  ).action(async (options: DoctorOptions) => (await import('../run-doctor.js')).runDoctor(options));

  addCommand(
    'reader-access',
    'print what lets the reader into each cluster that refuses it; changes nothing',
    new Option(
      '--principal <arn...>',
      "the roles or users that will read, or me for the caller (default: the caller and the stack's roles)",
    ).conflicts(['deployed', 'function']),
    new Option('--cluster <name>', 'only this cluster'),
    listOption('--region <region...>', 'only these regions'),
    DESIRED_OPTION,
    new Option('--kubernetes', 'also the clusters on which the desired state turns Kubernetes off'),
    new Option(
      '--format <format>',
      'script is the default, or yaml with --cluster in one account. yaml and json are for one cluster, and leave out the caller',
    ).choices(['script', 'terraform', 'yaml', 'json']),
    DEPLOYED_OPTIONS,
    awsOptions('several'),
  )
    .addHelpText(
      'after',
      [
        '\nExamples:',
        '  access-drift reader-access --account all --role audit > let-in.sh',
        '  access-drift reader-access --cluster prod | kubectl apply -f -',
      ].join('\n'),
    )
    .action(async (options: ReaderAccessOptions) => {
      const { cluster, account: [first, second] = [] } = options;
      const isSeveral = second !== undefined || first?.toLowerCase() === 'all';
      const { format = cluster === undefined || isSeveral ? 'script' : 'yaml' } = options;
      if (format === 'yaml' || format === 'json')
        await (await import('../run-reader-access.js')).runReaderAccess(options);
      else await (await import('../let-fleet-in.js')).letFleetIn(options);
    });

  addCommand('template', 'write the stack as plain CloudFormation, with its code and a role for --account')
    .requiredOption('--out <dir>', 'the directory to write to')
    .addHelpText('after', '\nExample:\n  access-drift template --out build')
    .action(async ({ out }: { out: string }) => {
      // This file is built into dist/cli/program.js.
      const built = new URL('../template/', import.meta.url);
      await (await import('../run-template.js')).runTemplate(built, out);
    });
}

function addControl(name: string, description: string, ...own: Option[]): Command {
  const aws = awsOptions(name === 'status' ? 'several' : 'one');
  return addCommand(name, description, own, formatOption('text', 'json'), stateOption(), DEPLOYED_OPTIONS, aws);
}

async function control(request: ControlRequest, options: ControlOptions): Promise<void> {
  await (await import('../run-control.js')).runControl(request, options);
}
