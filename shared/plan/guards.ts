import prettyMilliseconds from 'pretty-ms';
import { amountsToAdmin } from '../model/access.js';
import type { Effect, Grade } from '../model/effect.js';
import { amountsToClusterAdmin, STANDARD } from '../model/entry.js';
import type { Finding } from '../model/finding.js';
import { GUARD_FACTS, GUARDS, type Guard } from '../model/guard.js';
import { dueAfterSnooze, findSnooze, isInForce } from '../model/memory.js';
import type { Action, Hold } from '../model/plan.js';
import { count } from '../model/text.js';
import { hold, isReady, type TargetPlan, takesFromEntry, unitsOf } from './actions.js';
import type { PlanOptions } from './options.js';

/** One target's part of a plan. */
interface Guarded extends Pick<TargetPlan, 'actions' | 'countedHolds'> {
  options: PlanOptions;
  findingsOf(action: Action): Finding[];
}

/** Says why the action is held, if it is. */
type Check = (action: Action, findings: Finding[], options: PlanOptions) => string | undefined;

const FLAPPING_REPAIRS = 2;

/** A guard that judges more than one action at a time has no check here. */
type Checks = { [G in Guard]: (typeof GUARD_FACTS)[G]['stage'] extends 'action' | 'wait' ? Check : null };

const CHECKS: Checks = {
  'lock-out': null, // simulateCluster, simulateEndpoint
  'revives-mapping': null, // simulateCluster
  'undeclared-binding': null, // simulateCluster
  'affects-others': null, // simulateEndpoint
  'mass-removal': null, // applyMassRemoval

  'node-access': (action) => {
    if (action.targetType !== 'cluster' || !takesFromEntry(action)) return undefined;
    if (action.operation === 'CreateAccessEntry' && action.type === STANDARD && hasEffect(action, 'loses', 'node'))
      return 'The entry would hide the aws-auth mapping through which nodes join: they could drop out of the cluster.';
    if (!action.before || action.before.type === STANDARD) return undefined;
    return `The entry's type is ${action.before.type}: nodes that use its role could drop out of the cluster.`;
  },

  'service-access': (_, findings) => {
    const service = findings.find((finding) => finding.service)?.service;
    return service && `${service} may be using this access, and would fail without it. Check who can assume the role.`;
  },

  replace: (action) => {
    if (!action.replaces) return undefined;
    return action.targetType === 'cluster'
      ? 'EKS cannot change this in place: the entry is deleted and made again, and grants nothing in between.'
      : 'EC2 cannot change a description in place: the rule is revoked and authorized again, and grants nothing in between, which can take many minutes.';
  },

  'managed-elsewhere': (_, findings) => {
    const owned = findings.find(({ managedBy }) => managedBy);
    if (!owned?.addition) return owned && `It is managed by ${owned.managedBy}: repair it there.`;
    return `The entry is managed by ${owned.managedBy}, which did not add this policy and will not undo this. To have such additions repaired, set repairAdditions: true beside managedBy.`;
  },

  snoozed: (_, findings, { memory, now }) => {
    const snooze = findings.map((finding) => findSnooze(memory.snoozes, finding, now)).find(Boolean);
    return snooze && `It is snoozed until ${snooze.until}${snooze.reason ? ` (${snooze.reason})` : ''}.`;
  },

  'grants-admin': (action) => {
    if (!grantsAdmin(action)) return undefined;
    return 'It grants cluster admin, which a responder may have just taken away. A person can run remediate.';
  },

  flapping: (_, findings, { memory }) => {
    const repairs = Math.max(...findings.map(({ id }) => memory.repairs[id]?.length ?? 0));
    if (repairs < FLAPPING_REPAIRS) return undefined;
    return `It was repaired ${repairs} times in 24 hours, and something undid it each time. Find out what.`;
  },

  unconfirmed: (_, findings, { unconfirmed }) => {
    if (!findings.some(({ id }) => unconfirmed?.has(id))) return undefined;
    return 'That run never learned whether its write arrived, so someone else may have made this change. Check in CloudTrail who did.';
  },

  grace: (action, findings, { memory, now, limits }) => {
    const afterSnooze = findings
      .flatMap(({ id }) => memory.snoozeEnded?.[id] ?? [])
      .map((endedAt) => dueAfterSnooze(endedAt, limits.graceMs))
      .find((until) => isInForce({ until }, now));
    if (afterSnooze) return `Its snooze has just ended, and it waits until ${afterSnooze}.`;
    // An entry that was made again between two scans keeps its findings' IDs, but may be a deployment's first step.
    const madeAt = action.targetType === 'cluster' && action.before ? Date.parse(action.before.createdAt) : 0;
    const seenAt = ({ id }: Finding) => Math.max(new Date(memory.firstSeen[id] ?? now).getTime(), madeAt);
    const due = Math.max(...findings.filter(({ expired }) => !expired).map(seenAt)) + limits.graceMs;
    if (limits.graceMs === 0 || due <= now.getTime()) return undefined;
    return `The drift is less than ${prettyMilliseconds(limits.graceMs)} old, and waits until ${new Date(due).toISOString()}.`;
  },

  deploying: (_, findings, { deploying }) => {
    const awaited = findings.map(({ id }) => deploying?.get(id)).find(Boolean);
    return awaited && `A new desired state changed this, and ${awaited.owner} has until ${awaited.until} to apply it.`;
  },

  paused: (_, __, { memory: { pause }, now }) => {
    if (!isInForce(pause, now)) return undefined;
    return `Enforcement is paused until ${pause.until}${pause.reason ? ` (${pause.reason})` : ''}.`;
  },
};

function hasEffect({ effects }: Action, change: Effect['change'], grade: Grade): boolean {
  return effects.some((effect) => 'grade' in effect && effect.change === change && effect.grade === grade);
}

/** By a policy, or by a group, a username or a revived mapping that RBAC makes an admin's. */
function grantsAdmin(action: Action): boolean {
  if (action.operation === 'AssociateAccessPolicy') return amountsToClusterAdmin(action);
  return action.effects.some((effect) => 'grade' in effect && effect.change === 'gains' && amountsToAdmin(effect));
}

/** Applies a stage's guards to each action. A hold on one action holds its whole unit. */
export function applyGuards({ actions, options, findingsOf }: Guarded, stage: 'action' | 'wait'): void {
  const inForce = GUARDS.filter((guard) => {
    const facts = GUARD_FACTS[guard];
    return facts.stage === stage && (facts.runs === 'all' || options.unattended) && !options.allow.includes(guard);
  });
  for (const unit of unitsOf(actions)) {
    const judged = unit.map((action) => [action, findingsOf(action), options] as const);
    for (const guard of inForce) {
      const reason = judged.map((about) => CHECKS[guard]?.(...about)).find(Boolean);
      if (reason) for (const action of unit) hold(action, { guard, reason });
    }
  }
}

/** The one guard that looks across targets: many removals at once more often mean a wrong document than an attack. */
export function applyMassRemoval(targets: Guarded[], unread: number, { allow, limits }: PlanOptions): Hold | undefined {
  let losers = 0;
  for (const { actions, findingsOf, countedHolds } of targets) {
    const isMeant = (action: Action) =>
      isReady(action) || (action.status === 'held' && action.guards.every((guard) => countedHolds?.includes(guard)));
    const counted = actions.filter(
      (action) => action.removal && isMeant(action) && !findingsOf(action).every(({ expired }) => expired),
    );
    losers += new Set(counted.map(({ subject }) => subject)).size;
  }
  if (allow.includes('mass-removal') || losers + unread <= limits.maxRemovals) return undefined;

  const waiting = unread > 0 ? `, ${unread} more wait on targets that could not be read` : '';
  const reason = `This run takes access from ${count(losers, 'entry or rule', 'entries and rules')}${waiting}, and maxRemovals is ${limits.maxRemovals}. Check the desired state, or narrow the run.`;
  for (const unit of targets.flatMap(({ actions }) => unitsOf(actions))) {
    if (unit.some(({ removal }) => removal)) for (const action of unit) hold(action, { guard: 'mass-removal', reason });
  }
  return { guard: 'mass-removal', reason };
}
