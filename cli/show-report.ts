import { join } from 'shlex';
import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import type { Report } from '../shared/model/report.js';
import { type NextStep, type TextOptions, textReport } from '../shared/report/text.js';
import type { AwsOptions, DeployedOptions, PlanOptions, ScopeOptions, SourceOptions } from './options.js';
import { print, printJson, terminalOf } from './output.js';

type Given = AwsOptions & SourceOptions & ScopeOptions & PlanOptions & Partial<DeployedOptions>;

/** After `scan`. */
export function afterScan({ findings }: Report, given: Given): NextStep[] {
  if (!findings.some((finding) => finding.repairable)) return [];
  return [step('See what a repair would change', ['plan', ...narrowing(given), ...setting(given)])];
}

/** After a plan or a repair. `command` is `remediate`, or `undo` and its run. */
export function afterPlan({ plan, runId, refusal, unattended }: Report, given: Given, command: string[]): NextStep[] {
  const actions = plan?.actions ?? [];
  const again = [...command, ...narrowing(given), ...setting(given), ...flag('--allow', given.allow)];
  const has = (...statuses: string[]) => actions.some(({ status }) => statuses.includes(status));
  const steps: NextStep[] = [];

  if (unattended) {
    const allow = flag('--allow', [...(given.allow ?? []), 'grace']);
    const later = ['plan', '--unattended', ...narrowing(given), ...setting(given), ...allow];
    const isWaiting = actions.some(({ guards }) => guards.includes('grace'));
    return isWaiting ? [step('See what it would do once the grace time is over', later)] : [];
  }
  if (refusal) return refusal.code === 'plan-changed' ? [step('Review the plan as it is now', again)] : [];
  if (plan && has('ready')) steps.push(step('Make the changes that are ready', [...again, '--approve', plan.id]));
  else if (has('pending', 'failed') || (has('skipped') && !has('held'))) steps.push(step('Finish the work', again));
  if (runId && command[0] !== 'undo') steps.push(step('To reverse this repair', ['undo', runId, ...setting(given)]));
  return steps;
}

function step(purpose: string, words: string[]): NextStep {
  return { purpose, command: join(['access-drift', ...words]) };
}

/** Without these, a suggested command could act on another account or another desired state. */
function setting(given: Given): string[] {
  return [
    ...flag('--desired', given.desired),
    ...flag('--state', given.state),
    ...(given.deployed ? ['--deployed'] : []),
    ...flag('--function', given.function === DEFAULT_FUNCTION ? undefined : given.function),
    ...flag('--profile', given.profile),
    ...flag('--home-region', given.homeRegion),
    ...flag('--max-rate', given.maxRate?.toString()),
  ];
}

function narrowing({ region, cluster, endpoint, finding, kubernetes }: Given): string[] {
  return [
    ...flag('--region', region),
    ...flag('--cluster', cluster),
    ...flag('--endpoint', endpoint),
    ...flag('--finding', finding),
    ...(kubernetes ? ['--kubernetes'] : []),
  ];
}

function flag(name: string, value: string | string[] | undefined): string[] {
  return value === undefined ? [] : [name, value].flat();
}

export async function showReport(report: Report, format: string, options: TextOptions): Promise<void> {
  if (format === 'json') return printJson(report);
  if (format === 'text') return print(textReport(report, { ...terminalOf(process.stdout), ...options }));
  const { markdownReport } = await import('../shared/report/markdown.js');
  print(markdownReport(report, options.next, options));
}
