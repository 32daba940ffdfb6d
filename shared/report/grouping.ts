import { inAnyAccount } from '../model/account.js';
import { type Alike, causeOf, groupAlike } from '../model/cause.js';
import { groupBy } from '../model/collections.js';
import type { Warning } from '../model/comparison.js';
import type { Finding } from '../model/finding.js';
import type { Action } from '../model/plan.js';
import {
  describeLocation,
  describeTarget,
  TARGET_TYPES,
  type Target,
  type TargetRef,
  targetKey,
  targetOf,
} from '../model/target.js';
import { count } from '../model/text.js';
import { describeWarning } from './wording.js';

// A report shows a cause that many targets share only once, unless `detail` is asked for.

export interface Detail {
  detail?: boolean;
}

/** The causes that affect the same set of targets. Each cause has one item for each target. */
export interface Place<T> {
  targets: Alike<TargetRef>;
  causes: Alike<T>[];
}

export const DETAIL_HINT = 'What is the same on several targets is shown once. --detail shows each, with its ID.';

/** Two targets are as quick to read one by one, and then keep their IDs. */
export const FEWEST_GROUPED = 3;

const fewest = ({ detail }: Detail) => (detail ? Infinity : FEWEST_GROUPED);

export function groupFindings<F extends Finding>(findings: readonly F[], options: Detail): Place<F>[] {
  return byPlace(findings, options, (finding) => {
    const { severity, effects, repairable, managedBy, owner, snooze } = finding;
    return [causeOf(finding), severity, effects, repairable, managedBy, owner, snooze];
  });
}

export function groupActions(actions: readonly Action[], options: Detail): Place<Action>[] {
  return byPlace(actions, options, (action) => {
    const { targetType, subject, summary, status, effects, holds, reason = '' } = action;
    const why = [reason, ...holds.map((hold) => hold.reason)].map((text) => anywhere(text, targetOf(action)));
    return [targetType, subject, summary, status, effects, action.guards, why];
  });
}

export function groupGaps(gaps: readonly Target[], options: Detail): Alike<Target>[] {
  return groupAlike(gaps, (gap) => [gap.type, gap.status, anywhere(gap.reason ?? '', gap)], fewest(options));
}

/** A warning that many targets share is told once, with their names. */
export function describeWarnings(warnings: readonly Warning[], options: Detail): string[] {
  const keyOf = ({ message, target }: Warning) => [message, target?.type];
  return groupAlike(warnings, keyOf, fewest(options)).flatMap((same) => {
    const [first, ...rest] = same.flatMap(({ target }) => target ?? []);
    if (!first || rest.length === 0) return same.map(describeWarning);
    const targets: Alike<TargetRef> = [first, ...rest];
    return `${describePlace(targets)}: ${same[0].message} They are ${nameTargets(targets).join('; ')}.`;
  });
}

export function isGrouped(places: readonly Place<unknown>[]): boolean {
  return places.some(({ targets }) => targets.length > 1);
}

/** `cluster prod (eu-west-1)`, or `40 clusters`. */
export function describePlace(targets: Alike<TargetRef>): string {
  const [first] = targets;
  if (targets.length === 1) return describeTarget(first);
  const { type } = first;
  return count(targets.length, type === 'cluster' || type === 'vpn-endpoint' ? TARGET_TYPES[type].noun : type);
}

/**
 * For each region, as in `a, b, c (eu-west-1)`, and once for the accounts that have the same names.
 * Nothing for one target, which `describePlace` names.
 */
export function nameTargets(targets: readonly TargetRef[]): string[] {
  if (targets.length === 1) return [];
  const locationOf = (target: TargetRef) => {
    const { type, account } = target;
    const location =
      type === 'account' ? '' : type === 'region' || type === 'assertion' ? account : describeLocation(target);
    return location ? ` (${location})` : '';
  };
  const places = [...groupBy(targets, locationOf).values()];
  const namesOf = (own: TargetRef[]) => own.map(({ name }) => name).join(', ');
  return groupAlike(places, (own) => [namesOf(own), own[0].region], FEWEST_GROUPED).map((same) => {
    const [own] = same;
    if (same.length === 1) return namesOf(own) + locationOf(own[0]);
    const accounts = same.map(([{ account }]) => account).join(', ');
    return `${namesOf(own)}${locationOf({ ...own[0], account: undefined })} in accounts ${accounts}`;
  });
}

function byPlace<T extends Finding | Action>(items: readonly T[], options: Detail, keyOf: (item: T) => unknown) {
  // An action can recur on one target, and a cause names each target once.
  const repeats = groupAlike(items, (item) => [targetOf(item), keyOf(withVariable(item))]);
  const turns = new Map(repeats.flatMap((same) => same.map((item, turn) => [item, turn])));
  const keyIn = (item: T, shown: T) => [keyOf(shown), turns.get(item)];
  const exact = groupAlike(items, (item) => keyIn(item, item), fewest(options));
  const causes = groupAlike(
    exact,
    (same) => [same.length > 1, keyIn(same[0], same.length > 1 ? same[0] : withVariable(same[0]))],
    fewest(options),
  ).map((joined) => (joined.length > 1 ? (joined.flat().map(withVariable) as Alike<T>) : joined[0]));
  return groupAlike(causes, (same) => same.map((item) => targetKey(targetOf(item)))).map(
    (same): Place<T> => ({ targets: same[0].map(targetOf) as Alike<TargetRef>, causes: same }),
  );
}

/** A role that is named after its cluster, or is its own account's, written as the desired state would write it. */
function withVariable<T extends Finding | Action>(item: T): T {
  const { account, targetType, target, subject, effects } = item;
  if (targetType !== 'cluster' || subject === target) return item;
  const named = subject.replace(/\/.*/, (name) => name.replaceAll(target, '${cluster}'));
  const general = inAnyAccount(named, account);
  const isOwn = (effect: Finding['effects'][number]) => 'principalArn' in effect && effect.principalArn === subject;
  return {
    ...item,
    subject: general,
    effects: effects.map((one) => (isOwn(one) ? { ...one, principalArn: general } : one)),
  };
}

/** AWS's errors and the guards' reasons name the target. */
function anywhere(text: string, { account, name, region }: TargetRef): string[] {
  return text.split(/([^\w-]+)/).filter((word) => word !== name && word !== region && word !== account);
}
