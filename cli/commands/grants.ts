import { type Command, Option } from 'commander';
import {
  accountOptions,
  addOptions,
  allowOption,
  awsOptions,
  deployedOptions,
  desiredOption,
  formatOption,
  listOption,
  sourceOptions,
  stateOption,
} from '../options.js';
import type { GrantOptions, RevokeOptions } from '../run-grant.js';

const NAME = 'a principal, a permission set or a VPN group, by name or ARN';

function placeOptions(): Option[] {
  return [
    new Option('--cluster <name>', 'the cluster').conflicts('endpoint'),
    new Option('--endpoint <id>', 'the VPN endpoint'),
    new Option('--region <region>', 'its region, if the name is in several'),
  ];
}

function runOptions(): Option[] {
  return [
    desiredOption(),
    allowOption(),
    new Option('--wait <duration>', 'how long to wait for VPN rules to settle').default('30m'),
    formatOption('text', 'json'),
    stateOption(),
    ...sourceOptions(),
    ...deployedOptions(),
    ...accountOptions('one'),
    ...awsOptions(),
  ];
}

export function addGrant(program: Command): void {
  addOptions(
    program.command('grant').description('lend access that the desired state has on request').argument('<name>', NAME),
    placeOptions(),
    new Option('--for <duration>', 'how long, such as 1h').makeOptionMandatory(),
    new Option('--reason <text>', 'why, for the alert and the history').makeOptionMandatory(),
    listOption('--only <item...>', 'only these policies or CIDRs (default: all that is on request)'),
    new Option('-y, --yes', 'do not ask'),
    runOptions(),
  ).action(async (name: string, options: GrantOptions) => (await import('../run-grant.js')).runGrant(name, options));
}

export function addRevoke(program: Command): void {
  addOptions(
    program.command('revoke').description('end a grant now, and remove its access').argument('[name]', NAME),
    placeOptions(),
    new Option('--ended', 'in place of a name: remove every grant whose time is over'),
    // `revoke` never asks, but scripts pass this flag to both commands.
    new Option('-y, --yes').hideHelp(),
    runOptions(),
  ).action(async (name: string | undefined, options: RevokeOptions) =>
    (await import('../run-grant.js')).runRevoke(name, options),
  );
}
