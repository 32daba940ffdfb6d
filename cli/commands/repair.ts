import { Option } from 'commander';
import {
  ALLOW_OPTION,
  awsOptions,
  DEPLOYED_OPTIONS,
  DESIRED_OPTION,
  DETAIL_OPTION,
  FAIL_ON_OPTION,
  formatOption,
  listOption,
  PEOPLE_OPTIONS,
  SCOPE_OPTIONS,
  SOURCE_OPTIONS,
  stateOption,
} from '../options.js';
import { addCommand, program } from '../program.js';
import type { GrantOptions, RevokeOptions } from '../run-grant.js';
import type { PlanCommandOptions, RepairOptions } from '../run-repair.js';
import { addScan } from './scan.js';

const NAME = 'a principal, a permission set or a VPN group, by name or ARN';

const FINDING_OPTION = listOption('--finding <id...>', 'only what these findings need').helpGroup('Narrowing:');

const WAIT_OPTION = new Option('--wait <duration>', 'how long to wait for VPN rules to settle').default('30m');

const REPAIR_OPTIONS = [
  DESIRED_OPTION,
  new Option('-y, --yes', 'do not ask').conflicts('approve'),
  new Option('--approve <plan-id>', 'do not ask, but refuse if the plan is no longer this one'),
  ALLOW_OPTION,
  WAIT_OPTION,
  formatOption('text', 'json'),
  DETAIL_OPTION,
  FAIL_ON_OPTION,
  stateOption(),
  ...DEPLOYED_OPTIONS,
  ...awsOptions('one'),
  ...SOURCE_OPTIONS,
];

const PLACE_OPTIONS = [
  new Option('--cluster <name>', 'the cluster').conflicts('endpoint'),
  new Option('--endpoint <id>', 'the VPN endpoint'),
  new Option('--region <region>', 'its region, if the name is in several'),
];

const LENDING_OPTIONS = [
  DESIRED_OPTION,
  ALLOW_OPTION,
  WAIT_OPTION,
  formatOption('text', 'json'),
  stateOption(),
  ...SOURCE_OPTIONS,
  ...DEPLOYED_OPTIONS,
];

export function addRepairing(): void {
  program.commandsGroup('Find and repair drift:');
  addScan();

  addCommand(
    'plan',
    'show what a repair would change, and who gains and loses',
    DESIRED_OPTION,
    formatOption('text', 'json', 'markdown'),
    DETAIL_OPTION,
    new Option('--unattended', 'show what the schedule would do if every managed target were on enforce'),
    ALLOW_OPTION,
    FAIL_ON_OPTION,
    stateOption(),
    SOURCE_OPTIONS,
    PEOPLE_OPTIONS,
    SCOPE_OPTIONS,
    FINDING_OPTION,
    DEPLOYED_OPTIONS,
    awsOptions('several'),
  ).action(async (options: PlanCommandOptions) => (await import('../run-repair.js')).runPlan(options));

  addCommand('remediate', 'plan afresh, ask, and repair', REPAIR_OPTIONS, SCOPE_OPTIONS, FINDING_OPTION).action(
    async (options: RepairOptions) => (await import('../run-repair.js')).runRemediate(options),
  );

  addCommand('undo', 'reverse a repair, through the same guards', REPAIR_OPTIONS)
    .argument('<run-id>', 'from the repair or its alert')
    .action(async (runId: string, options: RepairOptions) =>
      (await import('../run-repair.js')).runUndo(runId, options),
    );

  program.commandsGroup('Lend access:');
  addCommand(
    'grant',
    'lend access that the desired state has on request',
    PLACE_OPTIONS,
    new Option('--for <duration>', 'how long, such as 1h').makeOptionMandatory(),
    new Option('--reason <text>', 'why, for the alert and the history').makeOptionMandatory(),
    listOption('--only <item...>', 'only these policies or CIDRs (default: all that is on request)'),
    new Option('-y, --yes', 'do not ask'),
    LENDING_OPTIONS,
    awsOptions('one'),
  )
    .argument('<name>', NAME)
    .action(async (name: string, options: GrantOptions) => (await import('../run-grant.js')).runGrant(name, options));

  addCommand(
    'revoke',
    'end a grant now, and remove its access',
    PLACE_OPTIONS,
    new Option('--ended', 'in place of a name: remove every grant whose time is over, even in several accounts'),
    // `revoke` never asks, but scripts pass this flag to both commands.
    new Option('-y, --yes').hideHelp(),
    LENDING_OPTIONS,
    awsOptions('several'),
  )
    .argument('[name]', NAME)
    .action(async (name: string | undefined, options: RevokeOptions) =>
      (await import('../run-grant.js')).runRevoke(name, options),
    );
}
