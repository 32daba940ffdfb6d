import { groupBy, without } from '../model/collections.js';
import type { ClusterDiff, EntryDiff } from '../model/comparison.js';
import { customUsername, isClusterAdminPolicy } from '../model/entry.js';
import type { EntryAction, Hold } from '../model/plan.js';
import {
  byStep,
  isLoss,
  isReady,
  isWholeEntry,
  skip,
  type TargetPlan,
  takesFromEntry,
  unitsOf,
  unmetDependency,
} from './actions.js';
import { entryActions } from './entry-actions.js';
import { changesOf } from './holdings.js';
import { isCaller, lockOutReason, waysTakenBy } from './lock-out.js';
import type { PlanOptions } from './options.js';
import { principalsOf } from './principals.js';
import { hasAwsAuthFailed, hasRbacFailed, mayHideNodes } from './unread.js';
import { unwantedGains } from './unwanted-gains.js';

const GRANT = 0;
/** Moves a principal from aws-auth to an entry that gives as much. It has less until the entry has its policies. */
const MOVE = 1;
/** Gives and takes in one call, or in one unit. */
const EXCHANGE = 2;
const REMOVAL = 3;

const MAY_HIDE_NODES: Hold = {
  guard: 'node-access',
  reason:
    "Nodes may join with this role through aws-auth, which was not read, and the entry would hide that mapping. Give the entry a node's type, or run this where the cluster can be read.",
};

export function planCluster(cluster: ClusterDiff, firstStep: number, options: PlanOptions): TargetPlan {
  const actions = clusterActions(cluster, firstStep, options);
  const hasFailed = hasAwsAuthFailed(cluster.live) || hasRbacFailed(cluster.live);
  return {
    actions,
    notes: [],
    countedHolds: [
      'revives-mapping',
      'undeclared-binding',
      ...(hasFailed ? (['lock-out', 'grants-admin'] as const) : []),
    ],
    simulate: (object) => simulateCluster(cluster, actions, options, object),
  };
}

/** A cluster's actions, grants first, each depending on what must be in place before it. */
function clusterActions(cluster: ClusterDiff, firstStep: number, { caller }: PlanOptions): EntryAction[] {
  // aws-auth and RBAC are read again before each write, so the run's own access is removed last.
  const isLate = ({ action, phase }: { action: EntryAction; phase: number }) =>
    Number(phase > GRANT && isCaller(cluster, action.subject, caller));
  const phased = cluster.entries
    .filter(({ findings }) => findings.length > 0)
    .flatMap((diff) => {
      const own = entryActions(cluster, diff);
      return own.map((action) => ({ action, diff, phase: phaseOf(action, own, diff, cluster) }));
    })
    .sort((a, b) => a.phase - b.phase || isLate(a) - isLate(b));
  for (const [index, { action }] of phased.entries()) action.step = firstStep + index;

  const byPrincipal = groupBy(phased, ({ action }) => action.subject);
  for (const { action, diff, phase } of phased) {
    const own = byPrincipal.get(action.subject) ?? [];
    const successor = (diff.succeededBy && byPrincipal.get(diff.succeededBy)) || [];
    const wholeEntry = own.filter((other) => other.action.step < action.step && isWholeEntry(other.action));
    const grants = [...own, ...successor].filter((other) => other.phase < phase && !givesNothing(other.action));
    action.dependsOn = [...wholeEntry, ...grants].map((other) => other.action.step);
  }
  return phased.map(({ action }) => action);
}

function phaseOf(action: EntryAction, own: EntryAction[], { dead, wanted }: EntryDiff, { live }: ClusterDiff): number {
  if (action.replaces && !dead) return EXCHANGE;
  // A new entry takes only what a mapping gave, even in place of a dead one. It may be the admin that removals rely on.
  const create = own.find(({ operation }) => operation === 'CreateAccessEntry');
  if (create) {
    const mayMove = hasAwsAuthFailed(live) && !wanted?.accessPolicies.some(isClusterAdminPolicy);
    return create.removal ? EXCHANGE : mayMove || create.effects.some(isLoss) ? MOVE : GRANT;
  }
  if (!takesFromEntry(action)) return GRANT;
  const isExchange = action.operation !== 'DeleteAccessEntry' && !action.effects.every(isLoss);
  return isExchange ? EXCHANGE : REMOVAL;
}

/** Nothing needs to wait for tags, or for an update that only drops groups. */
function givesNothing(action: EntryAction): boolean {
  if (action.operation !== 'UpdateAccessEntry') return ['TagResource', 'UntagResource'].includes(action.operation);
  const { username, kubernetesGroups = [], before } = action;
  return username === customUsername(before) && without(kubernetesGroups, before?.kubernetesGroups ?? []).length === 0;
}

function simulateCluster(
  cluster: ClusterDiff,
  actions: EntryAction[],
  options: PlanOptions,
  object: (action: EntryAction, hold: Hold) => void,
): void {
  if (actions.length === 0) return;
  const steps = byStep(actions);
  const principals = principalsOf(cluster);

  for (const unit of unitsOf(actions)) {
    const candidate = principals.find(unit[0].subject);
    if (!candidate) continue;
    const holding = principals.holdingOf(candidate);
    const changes = changesOf(cluster.access, holding, unit);

    const lockOut = waysTakenBy(changes, candidate, cluster, options)
      .map((way) => {
        const { confirmed, unconfirmed } = principals.othersWith(way, candidate);
        if (confirmed) return undefined;
        return unconfirmed ? lockOutReason(way, holding, unconfirmed) : principals.reasonFor(way);
      })
      .find(Boolean);
    const holds: Hold[] = [
      ...(lockOut ? [{ guard: 'lock-out' as const, reason: lockOut }] : []),
      ...(changes.some((change) => mayHideNodes(change, cluster.live, options)) ? [MAY_HIDE_NODES] : []),
      ...unwantedGains(changes, cluster, options),
    ];
    for (const hold of holds.filter(({ guard }) => !options.allow.includes(guard))) {
      for (const action of unit) object(action, hold);
    }

    for (const { action, after } of changes) {
      const unmet = unmetDependency(action, steps, 'ready');
      if (unmet) skip(action, unmet);
      if (isReady(action)) principals.change(candidate, after);
    }
  }
}
