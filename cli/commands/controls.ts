import { type Command, Option } from 'commander';
import { UserError } from '../../shared/model/errors.js';
import {
  type AwsOptions,
  accountOptions,
  addOptions,
  awsOptions,
  type ControlOptions,
  type DeployedOptions,
  deployedOptions,
  formatOption,
  pinOption,
  stateOption,
} from '../options.js';
import { print } from '../output.js';
import type { ControlRequest } from '../run-control.js';

interface PauseOptions extends ControlOptions {
  for?: string;
  reason?: string;
}

interface SnoozeOptions extends PauseOptions {
  principal?: string;
  cluster?: string;
  clear?: boolean;
}

export function addControls(program: Command): void {
  function command(name: string, description: string, ...own: Option[]): Command {
    const accounts = accountOptions(name === 'status' ? 'several' : 'one');
    const shared = [formatOption('text', 'json'), stateOption(), ...deployedOptions(), ...accounts, ...awsOptions()];
    return addOptions(program.command(name).description(description), own, shared);
  }

  command('status', 'show the last scan, open findings, grants, snoozes, any pause and recent repairs').action(
    (options: ControlOptions) => run({ action: 'status' }, options),
  );

  command(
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
    .action((finding: string | undefined, options: SnoozeOptions) => run(snoozeRequest(finding, options), options));

  command(
    'pause',
    'stop unattended repairs for a while; scans and alerts go on',
    new Option('--for <duration>', 'how long, such as 2h').makeOptionMandatory(),
    new Option('--reason <text>', 'why, for whoever reads the status'),
  ).action((options: PauseOptions & { for: string }) =>
    run({ action: 'pause', for: options.for, reason: options.reason }, options),
  );

  command('resume', 'end a pause').action((options: ControlOptions) => run({ action: 'resume' }, options));
}

function snoozeRequest(finding: string | undefined, options: SnoozeOptions): ControlRequest {
  const { principal, cluster, reason } = options;
  if (options.clear) return { action: 'clear-snoozes', finding, principal };
  if ((finding === undefined) === (principal === undefined))
    throw new UserError('Name either a finding or a --principal to snooze.');
  if (cluster !== undefined && principal === undefined)
    throw new UserError('--cluster goes with --principal. A finding is on one target already.');
  if (options.for === undefined) throw new UserError('Say how long the snooze lasts, as in --for 4h.');
  return { action: 'snooze', finding, principal, cluster, for: options.for, reason };
}

async function run(request: ControlRequest, options: ControlOptions): Promise<void> {
  const { runControl } = await import('../run-control.js');
  await runControl(request, options);
}

export function addTestAlert(program: Command): void {
  addOptions(
    program.command('test-alert').description('have the stack send an alert, to prove the path to Slack and email'),
    deployedOptions(),
    pinOption(),
    awsOptions(),
  ).action(testAlert);
}

async function testAlert(options: AwsOptions & DeployedOptions): Promise<void> {
  const [{ withAws }, { invoke }] = await Promise.all([import('../with-aws.js'), import('../invoke.js')]);
  await withAws(options, (aws) => invoke(aws, options.function, { action: 'test-alert' }));
  print(
    'SNS accepted a test alert. If it does not arrive, check that email subscribers have confirmed,\n' +
      "and read the Slack function's log.",
  );
}
