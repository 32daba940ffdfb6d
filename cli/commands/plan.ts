import { existsSync } from 'node:fs';
import type { Command } from 'commander';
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
  failOnOption,
  findingOption,
  formatOption,
  type PlanOptions,
  planRequestOf,
  type ReportOptions,
  type ScopeOptions,
  type SourceOptions,
  scopeOptions,
  stateOption,
} from '../options.js';

export function addPlan(program: Command): void {
  addOptions(
    program.command('plan').description('show what a repair would change, and who gains and loses'),
    desiredOption(),
    formatOption('text', 'json', 'markdown'),
    allowOption(),
    failOnOption(),
    stateOption(`${DEFAULT_STATE}, if it exists`),
    scopeOptions(),
    findingOption(),
    deployedOptions(),
    awsOptions(),
  ).action(plan);
}

async function plan(
  options: AwsOptions & SourceOptions & DeployedOptions & ScopeOptions & PlanOptions & ReportOptions,
): Promise<void> {
  const [{ withAws }, { send }, { showReport }, { afterPlan }, { exitCodeOf }] = await Promise.all([
    import('../with-aws.js'),
    import('../engine.js'),
    import('../show.js'),
    import('../next-steps.js'),
    import('../../shared/report/exit-code.js'),
  ]);
  // `remediate` will heed the snoozes kept there, and a plan that did not could never be approved.
  const state = options.state ?? (existsSync(DEFAULT_STATE) ? DEFAULT_STATE : undefined);
  const report = await withAws(options, (aws) =>
    send<Report>(aws, { ...options, state }, { action: 'plan', ...planRequestOf(options) }),
  );
  await showReport(report, options.format, { next: afterPlan(report, options, ['remediate']) });
  process.exitCode = exitCodeOf(report, options.failOn);
}
