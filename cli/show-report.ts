import { join } from 'shlex';
import { groupBy, sortedSet } from '../shared/model/collections.js';
import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import type { Report } from '../shared/model/report.js';
import { sourcesOf } from '../shared/model/target.js';
import type { NextStep, TextOptions } from '../shared/report/text.js';
import type {
  AccountOptions,
  AwsOptions,
  DeployedOptions,
  PlanOptions,
  ScopeOptions,
  SourceOptions,
} from './options.js';
import { print, printJson, terminalOf } from './output.js';

const MOST_ACCOUNTS_SUGGESTED = 10;

type Given = AwsOptions & AccountOptions & SourceOptions & ScopeOptions & PlanOptions & Partial<DeployedOptions>;

/** After `scan`. */
export function afterScan({ findings }: Report, given: Given): NextStep[] {
  if (!findings.some((finding) => finding.repairable)) return [];
  return [step('See what a repair would change', ['plan', ...narrowing(given), ...setting(given)])];
}

/** A repair takes one account, so a plan for several leads to a command for each. */
function afterPlans(report: Report, given: Given): NextStep[] {
  const actions = groupBy(report.plan?.actions ?? [], ({ account }) => account);
  const targets = groupBy(report.targets, ({ account }) => account);
  const findings = groupBy(report.findings, ({ account }) => account);
  const ready = (report.accounts ?? []).filter(({ id }) => actions.get(id)?.some(({ status }) => status === 'ready'));
  const steps = ready.slice(0, MOST_ACCOUNTS_SUGGESTED).map(({ id, planId = '' }) => {
    // A filter that matched only elsewhere would be refused here, so the command names what it matched.
    const namesOf = (type: string) =>
      sortedSet((targets.get(id) ?? []).flatMap((one) => (one.type === type ? one.name : [])));
    const own = (filter: string[] | undefined, found: string[]) => (filter && found.length > 0 ? found : undefined);
    const narrowed = {
      ...given,
      account: [id],
      cluster: own(given.cluster, namesOf('cluster')),
      endpoint: own(given.endpoint, namesOf('vpn-endpoint')),
      finding: own(
        given.finding,
        (findings.get(id) ?? [])
          .map((one) => one.id)
          .filter((one) => given.finding?.some((asked) => asked.toLowerCase() === one)),
      ),
    };
    const words = [...narrowing(narrowed), ...setting(narrowed), ...flag('--allow', given.allow), '--approve', planId];
    return step(`Make the changes that are ready in ${id}`, ['remediate', ...words]);
  });
  const rest = { ...given, account: ready.slice(MOST_ACCOUNTS_SUGGESTED).map(({ id }) => id) };
  if (rest.account.length === 0) return steps;
  const again = ['plan', ...narrowing(rest), ...setting(rest), ...flag('--allow', given.allow)];
  return [...steps, step('See the commands for the other accounts', again)];
}

/** After a plan or a repair. `command` is `remediate`, or `undo` and its run. */
export function afterPlan(report: Report, given: Given, command: string[]): NextStep[] {
  const { plan, runId, refusal, unattended } = report;
  const { kubernetes, iam } = given;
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
  if (report.accounts) return afterPlans(report, given);
  if (plan && has('ready')) steps.push(step('Make the changes that are ready', [...again, '--approve', plan.id]));
  else if (has('pending', 'failed') || (has('skipped') && !has('held'))) steps.push(step('Finish the work', again));
  if (runId && command[0] !== 'undo')
    steps.push(step('To reverse this repair', ['undo', runId, ...narrowing({ kubernetes, iam }), ...setting(given)]));
  return steps;
}

/** The start of a command that repairs some of one account's findings. */
export function remediateIn(account: string, given: Given): string {
  const { region, kubernetes, iam } = given;
  const own = { ...given, account: given.account && [account] };
  return join(['access-drift', 'remediate', ...narrowing({ region, kubernetes, iam }), ...setting(own)]);
}

function step(purpose: string, words: string[]): NextStep {
  return { purpose, command: join(['access-drift', ...words]) };
}

/** Without these, a suggested command could act on another account or another desired state. */
function setting(given: Given): string[] {
  return [
    ...flag('--account', given.account),
    ...flag('--role', given.role),
    ...flag('--desired', given.desired),
    ...flag('--state', given.state),
    ...(given.deployed ? ['--deployed'] : []),
    ...flag('--function', given.function === DEFAULT_FUNCTION ? undefined : given.function),
    ...flag('--profile', given.profile),
    ...flag('--home-region', given.homeRegion),
    ...flag('--max-rate', given.maxRate?.toString()),
  ];
}

function narrowing({ region, cluster, endpoint, finding, kubernetes, iam }: Given): string[] {
  return [
    ...flag('--region', region),
    ...flag('--cluster', cluster),
    ...flag('--endpoint', endpoint),
    ...flag('--finding', finding),
    ...Object.entries(sourcesOf({ kubernetes, iam })).map(([name, isOn]) => (isOn ? `--${name}` : `--no-${name}`)),
  ];
}

function flag(name: string, value: string | string[] | undefined): string[] {
  return value === undefined ? [] : [name, value].flat();
}

export async function showReport(report: Report, format: string, options: TextOptions): Promise<void> {
  if (format === 'json') return printJson(report);
  if (format === 'text') {
    const { textReport } = await import('../shared/report/text.js');
    return print(textReport(report, { ...terminalOf(process.stdout), ...options }));
  }
  const { markdownReport } = await import('../shared/report/markdown.js');
  print(markdownReport(report, options.next, options));
}
