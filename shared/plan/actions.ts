import { type Group, groupBy } from '../model/collections.js';
import type { Effect } from '../model/effect.js';
import type { Finding } from '../model/finding.js';
import type { Guard } from '../model/guard.js';
import type { Action, Draft, Hold, Outcome } from '../model/plan.js';
import type { TargetRef } from '../model/target.js';

/** What every action starts with, before it is ordered and guarded. */
export function newAction(target: TargetRef, subject: string, findings: readonly Finding[]) {
  return {
    step: 0,
    region: target.region,
    target: target.name,
    subject,
    findingIds: findings.map(({ id }) => id),
    status: 'ready',
    guards: [],
    holds: [],
    dependsOn: [],
  } satisfies Partial<Action>;
}

/** What differs between planning for a cluster and for an endpoint. */
export interface TargetPlan {
  actions: Action[];
  /** What a person should know before approving them. */
  notes: string[];
  /** A removal that only these guards hold still counts towards `mass-removal`, or they would let the rest of one through. */
  countedHolds?: Guard[];
  /** The effects that only spell out another. The plan's ID leaves them out, since an approval of that one covers them. */
  implied?: ReadonlySet<Effect>;
  /** Plays the ready actions through in order, and objects to each that would do harm at its turn. */
  simulate(object: (action: Action, hold: Hold) => void, massRemoval?: Hold): void;
}

export function isReady(action: Action): boolean {
  return action.status === 'ready';
}

export function isLoss({ change }: Effect): boolean {
  return change === 'loses';
}

/** Whether it deletes an entry, a dead one included, or takes something from one. */
export function takesFromEntry(action: Action): boolean {
  return action.targetType === 'cluster' && (action.removal || action.operation === 'DeleteAccessEntry');
}

export function isWholeEntry({ operation }: Action): boolean {
  return operation === 'CreateAccessEntry' || operation === 'DeleteAccessEntry';
}

/** Whether it revokes a rule that is in force. Another rule may cover it, and then it is no removal. */
export function revokesRule(action: Action): boolean {
  return action.operation === 'RevokeClientVpnIngress' && action.before?.status !== 'failed';
}

export function hold(action: Draft, { guard, reason }: Hold): void {
  if (action.guards.includes(guard)) return;
  action.status = 'held';
  action.reason = undefined;
  action.guards.push(guard);
  action.holds.push({ guard, reason: `${reason} To go ahead, use --allow ${guard}.` });
}

export function skip(action: Outcome, reason: string): void {
  if (!isReady(action)) return;
  action.status = 'skipped';
  action.reason = reason;
}

/** Splits one target's actions into those that happen together or not at all: a new entry with its policies, a replace. */
export function unitsOf<A extends Action>(actions: readonly A[]): Group<A>[] {
  const whole = new Set(
    actions
      .filter((action) => action.replaces || action.operation === 'CreateAccessEntry')
      .map(({ subject }) => subject),
  );
  return [...groupBy(actions, (action) => (whole.has(action.subject) ? action.subject : action)).values()];
}

/** Says which of an action's prerequisites stands in its way, if one does. */
export function unmetDependency(
  action: Action,
  steps: ReadonlyMap<number, Action>,
  met: 'ready' | 'done',
): string | undefined {
  const blocker = action.dependsOn.map((step) => steps.get(step)).find((other) => other?.status !== met);
  return (
    blocker && `It depends on step ${blocker.step}, which ${blocker.status === 'failed' ? '' : 'is '}${blocker.status}.`
  );
}

export function byStep<A extends Action>(actions: readonly A[]): Map<number, A> {
  return new Map(actions.map((action) => [action.step, action]));
}
