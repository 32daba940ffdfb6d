import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import type { Report } from '../../shared/model/report.js';
import {
  type AwsOptions,
  addOptions,
  allowOption,
  awsOptions,
  DEFAULT_STATE,
  type DeployedOptions,
  deployedOptions,
  desiredOption,
  detailOption,
  failOnOption,
  findingOption,
  formatOption,
  kubernetesOption,
  type PlanOptions,
  peopleOptions,
  planRequestOf,
  type RepairOptions,
  type ReportOptions,
  repairOptions,
  type ScopeOptions,
  type SourceOptions,
  scopeOptions,
  stateOption,
} from '../options.js';

export function addRemediate(program: Command): void {
  addOptions(
    program.command('remediate').description('plan afresh, ask, and repair'),
    repairOptions(),
    kubernetesOption(),
    scopeOptions(),
    findingOption(),
  ).action(remediate);
}

async function remediate(options: RepairOptions & ScopeOptions): Promise<void> {
  const { repair } = await import('../run-repair.js');
  const request = planRequestOf(options);
  await repair(
    {
      command: ['remediate'],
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
    stateOption(`${DEFAULT_STATE}, if it exists`),
    kubernetesOption(),
    peopleOptions(),
    scopeOptions(),
    findingOption(),
    deployedOptions(),
    awsOptions(),
  ).action(plan);
}

async function plan(
  options: AwsOptions &
    SourceOptions &
    DeployedOptions &
    ScopeOptions &
    PlanOptions &
    ReportOptions & { unattended?: boolean },
): Promise<void> {
  const [{ withAws }, { send }, { showReport, afterPlan }, { exitCodeOf }] = await Promise.all([
    import('../with-aws.js'),
    import('../send-request.js'),
    import('../show-report.js'),
    import('../../shared/report/exit-code.js'),
  ]);
  // `remediate` will heed the snoozes kept there, and a plan that did not could never be approved.
  const state = options.state ?? (existsSync(DEFAULT_STATE) ? DEFAULT_STATE : undefined);
  const report = await withAws(options, (aws) =>
    send<Report>(
      aws,
      { ...options, state },
      { action: 'plan', ...planRequestOf(options), unattended: options.unattended },
    ),
  );
  await showReport(report, options.format, { detail: options.detail, next: afterPlan(report, options, ['remediate']) });
  process.exitCode = exitCodeOf(report, options.failOn);
}

export function addUndo(program: Command): void {
  addOptions(
    program
      .command('undo')
      .description('reverse a repair, through the same guards')
      .argument('<run-id>', 'from the repair or its alert'),
    repairOptions(),
  ).action(undo);
}

async function undo(runId: string, options: RepairOptions): Promise<void> {
  const { repair } = await import('../run-repair.js');
  const { allow, approve, wait } = options;
  await repair(
    {
      command: ['undo', runId],
      plan: { action: 'plan-undo', runId, allow },
      apply: { action: 'undo', runId, allow, approve, wait },
    },
    options,
  );
}
