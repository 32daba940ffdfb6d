// The commands that a report ends with.
import { existsSync } from 'node:fs';
import { groupBy, sortedSet } from '../shared/model/collections.js';
import { hasEnded } from '../shared/model/grant.js';
import type { Report, Status } from '../shared/model/report.js';
import { refusesReader } from '../shared/model/sources.js';
import { flag, type Pins, suggest } from '../shared/model/suggestion.js';
import { sourcesOf, type TargetRef } from '../shared/model/target.js';
import type { NextStep } from '../shared/report/text.js';
import type { PlanOptions, ScopeOptions } from './options.js';
import { note } from './output.js';
import type { World } from './world.js';

const MOST_ACCOUNTS_SUGGESTED = 10;

type Given = ScopeOptions & PlanOptions;
type Decision = Pick<World, 'pins' | 'obstacle'>;

/** After `scan`. */
export function afterScan({ findings, targets }: Report, given: Given, pins: Pins): NextStep[] {
  const plan = { purpose: 'See what a repair would change', command: suggest(['plan', ...narrowing(given)], pins) };
  return [...letReaderIn(targets, pins, given), ...(findings.some(({ repairable }) => repairable) ? [plan] : [])];
}

/** A repair takes one account, so a plan for several leads to a command for each. `pins` are for them all. */
export function afterPlans(report: Report, given: Given, pins: Pins, worlds: Map<string, Decision>): NextStep[] {
  if (report.unattended) return afterPlan(report, given, pins);
  const actions = groupBy(report.plan?.actions ?? [], ({ account }) => account);
  const targets = groupBy(report.targets, ({ account }) => account);
  const findings = groupBy(report.findings, ({ account }) => account);
  const ready = (report.accounts ?? []).filter(({ id }) => actions.get(id)?.some(({ status }) => status === 'ready'));
  const steps = ready.slice(0, MOST_ACCOUNTS_SUGGESTED).flatMap(({ id, planId = '' }) => {
    const world = worlds.get(id) as Decision;
    if (world.obstacle) return beforeRepair(world, ` in ${id}`);
    // A filter that matched only elsewhere would be refused here, so the command names what it matched.
    const namesOf = (type: string) =>
      sortedSet((targets.get(id) ?? []).flatMap((one) => (one.type === type ? one.name : [])));
    const own = (filter: string[] | undefined, found: string[]) => (filter && found.length > 0 ? found : undefined);
    const narrowed = {
      ...given,
      cluster: own(given.cluster, namesOf('cluster')),
      endpoint: own(given.endpoint, namesOf('vpn-endpoint')),
      finding: own(
        given.finding,
        (findings.get(id) ?? [])
          .map((one) => one.id)
          .filter((one) => given.finding?.some((asked) => asked.toLowerCase() === one)),
      ),
    };
    const command = suggest(['remediate', ...planning(narrowed), '--approve', planId], world.pins);
    return { purpose: `Make the changes that are ready in ${id}`, command };
  });
  const account = ready.slice(MOST_ACCOUNTS_SUGGESTED).map(({ id }) => id);
  if (account.length > 0) {
    const command = suggest(['plan', ...planning(given)], { ...pins, account });
    steps.push({ purpose: 'See the commands for the other accounts', command });
  }
  return [...letReaderIn(report.targets, pins, given), ...steps];
}

/** In place of a repair that would be refused. */
export function beforeRepair({ obstacle }: Decision, where = ''): NextStep[] {
  return obstacle?.command ? [{ purpose: `Before a repair${where}`, command: obstacle.command }] : [];
}

/** After a plan or a repair. `undone` is the run that it reverses, if it does. */
export function afterPlan(report: Report, given: Given, pins: Pins, undone?: string): NextStep[] {
  const { plan, runId, refusal, unattended } = report;
  const { kubernetes, iam } = given;
  const actions = plan?.actions ?? [];
  const again = (...more: string[]) =>
    undone === undefined
      ? suggest(['remediate', ...planning(given), ...more], pins)
      : suggest(['undo', undone, ...planning(given), ...more], pins);
  const has = (...statuses: string[]) => actions.some(({ status }) => statuses.includes(status));

  if (unattended) {
    const later = planning({ ...given, allow: [...(given.allow ?? []), 'grace'] });
    const command = suggest(['plan', '--unattended', ...later], pins);
    const isWaiting = actions.some(({ guards }) => guards.includes('grace'));
    return isWaiting ? [{ purpose: 'See what it would do once the grace time is over', command }] : [];
  }
  if (refusal)
    return refusal.code === 'plan-changed' ? [{ purpose: 'Review the plan as it is now', command: again() }] : [];
  const steps = letReaderIn(report.targets, pins, given);
  if (plan && has('ready'))
    steps.push({ purpose: 'Make the changes that are ready', command: again('--approve', plan.id) });
  else if (has('pending', 'failed') || (has('skipped') && !has('held')))
    steps.push({ purpose: 'Finish the work', command: again() });
  if (runId && undone === undefined) {
    const command = suggest(['undo', runId, ...narrowing({ kubernetes, iam })], pins);
    steps.push({ purpose: 'To reverse this repair', command });
  }
  return steps;
}

/** The start of a command that repairs some of one account's findings. */
export function remediateIn({ region, kubernetes, iam }: Given, pins: Pins): string {
  return suggest(['remediate', ...narrowing({ region, kubernetes, iam })], pins);
}

/** One command for all the clusters that refused the reader. `given` is left out by a command that ignores a file's switches. */
export function letReaderIn(
  targets: readonly (TargetRef & { reason?: string })[],
  pins: Pins,
  { kubernetes }: ScopeOptions = { kubernetes: true },
): NextStep[] {
  const refusing = targets.filter(({ type, reason = '' }) => type === 'cluster' && refusesReader(reason));
  if (refusing.length === 0) return [];
  // Among several accounts, a region may not be enabled in all.
  const region = pins.role === undefined ? sortedSet(refusing.map((one) => one.region)) : undefined;
  // The pins name the default file whether or not there is one.
  const isThere = pins.desired?.every((source) => source.startsWith('ssm:') || existsSync(source));
  const desired = isThere && !kubernetes ? pins.desired : undefined;
  const command = suggest(['reader-access', ...narrowing({ region, kubernetes: kubernetes || undefined })], {
    ...pins,
    desired,
  });
  return [{ purpose: `Print a script that lets the ${pins.functionName ? 'stack' : 'reader'} in`, command }];
}

/** After `status`. `reader` is for whoever made the recorded scans. */
export function afterStatus({ targets, grants = [] }: Status, pins: Pins, reader = pins): NextStep[] {
  const ended = grants.find((grant) => !grant.removedAt && hasEnded(grant, new Date()));
  if (!ended) return letReaderIn(targets, reader, {});
  // A directory is read without AWS, so only the grant says where it is.
  const there = { ...pins, account: ended.account, homeRegion: pins.homeRegion ?? ended.target.region };
  const purpose = `Remove what has ended in ${ended.account}`;
  return [...letReaderIn(targets, reader, {}), { purpose, command: suggest(['revoke', '--ended'], there) }];
}

/** For a command whose result has no place for them. */
export function noteSteps(steps: NextStep[]): void {
  for (const { purpose, command } of steps) note(`${purpose}:\n  ${command}`);
}

function planning(given: Given): string[] {
  return [...narrowing(given), ...flag('--allow', given.allow)];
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
