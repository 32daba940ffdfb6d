import { type Command, Option } from 'commander';
import {
  type AccountOptions,
  type AwsOptions,
  accountOptions,
  addOptions,
  allowOption,
  awsOptions,
  type DeployedOptions,
  deployedOptions,
  desiredOption,
  detailOption,
  failOnOption,
  findingOption,
  formatOption,
  type PlanOptions,
  peopleOptions,
  planRequestOf,
  type RepairOptions,
  type ReportOptions,
  repairOptions,
  type ScopeOptions,
  type SourceOptions,
  scopeOptions,
  sourceOptions,
  stateOption,
} from '../options.js';

export function addRemediate(program: Command): void {
  addOptions(
    program.command('remediate').description('plan afresh, ask, and repair'),
    repairOptions(),
    accountOptions('one'),
    sourceOptions(),
    scopeOptions(),
    findingOption(),
  ).action(remediate);
}

async function remediate(options: RepairOptions & ScopeOptions): Promise<void> {
  const { repair } = await import('../run-repair.js');
  const request = planRequestOf(options);
  await repair(
    {
      plan: { action: 'plan', ...request },
      apply: { action: 'remediate', ...request, approve: options.approve, wait: options.wait },
    },
    options,
  );
}

export function addPlan(program: Command): void {
  addOptions(
    program.command('plan').description('show what a repair would change, and who gains and loses'),
    desiredOption(),
    formatOption('text', 'json', 'markdown'),
    detailOption(),
    new Option('--unattended', 'show what the schedule would do if every managed target were on enforce'),
    allowOption(),
    failOnOption(),
    stateOption(),
    sourceOptions(),
    peopleOptions(),
    scopeOptions(),
    findingOption(),
    deployedOptions(),
    accountOptions(),
    awsOptions(),
  ).action(async (options: PlanCommandOptions) => (await import('../run-plan.js')).runPlan(options));
}

export type PlanCommandOptions = AwsOptions &
  AccountOptions &
  SourceOptions &
  DeployedOptions &
  ScopeOptions &
  PlanOptions &
  ReportOptions & { unattended?: boolean };

export function addUndo(program: Command): void {
  addOptions(
    program
      .command('undo')
      .description('reverse a repair, through the same guards')
      .argument('<run-id>', 'from the repair or its alert'),
    repairOptions(),
    accountOptions('one'),
    sourceOptions(),
  ).action(undo);
}

async function undo(runId: string, options: RepairOptions & ScopeOptions): Promise<void> {
  const { repair } = await import('../run-repair.js');
  const { allow, approve, wait, kubernetes, iam } = options;
  const request = { runId, allow, kubernetes, iam };
  await repair(
    {
      plan: { action: 'plan-undo', ...request },
      apply: { action: 'undo', ...request, approve, wait },
    },
    options,
  );
}
