import type { Comparison } from '../model/comparison.js';
import { shortHash } from '../model/hash.js';
import type { Action, Plan } from '../model/plan.js';
import { refOf, targetKey } from '../model/target.js';
import { hold, isReady, skip, type TargetPlan } from './actions.js';
import { applyGuards, applyMassRemoval } from './guards.js';
import { optionsFor, type PlanOptions } from './options.js';
import { planCluster } from './plan-cluster.js';
import { planEndpoint } from './plan-endpoint.js';

/** The ordered, guarded actions that would repair the comparison's findings. */
export function plan(comparison: Comparison, options: PlanOptions): Plan {
  const targets = planTargets(comparison, options);

  for (const target of targets) {
    applyGuards(target, 'action');
    target.simulate(hold);
  }
  const massRemoval = applyMassRemoval(targets, unreadRemovals(comparison, options), options);

  // Waits come last, so that the guards above judge the plan as it will be once the waits are over.
  for (const target of targets) {
    applyGuards(target, 'wait');
    // With nothing held, it would be played through just as before.
    if (!massRemoval && target.actions.every(isReady)) continue;
    target.simulate((action, { reason }) => skip(action, `It waits for actions that are held. ${reason}`), massRemoval);
  }

  const actions = targets.flatMap((target) => target.actions).map((action): Action => Object.freeze(action));
  const approved = targets.flatMap(({ actions, implied }) => actions.map((action) => approvedPart(action, implied)));
  return {
    id: shortHash([comparison.account, approved], 16),
    actions,
    notes: targets.flatMap(({ notes, target }) => notes.map((message) => ({ message, target }))),
  };
}

/** A target that cannot be read for a moment must not bring the rest of a mass removal under the limit. */
function unreadRemovals({ clusters, endpoints }: Comparison, { memory, unattended }: PlanOptions): number {
  const read = new Set([...clusters, ...endpoints].map(({ live }) => targetKey(live)));
  const unread = Object.entries(memory.openRemovals).filter(([key]) => unattended && !read.has(key));
  return unread.reduce((sum, [, removals]) => sum + removals, 0);
}

function planTargets(comparison: Comparison, runOptions: PlanOptions) {
  const findings = new Map(comparison.findings.map((finding) => [finding.id, finding]));
  const findingsOf = ({ findingIds }: Action) =>
    findingIds.map((id) => findings.get(id)).filter((one) => one !== undefined);
  let step = 1;

  return [...comparison.clusters, ...comparison.endpoints].flatMap((diff) => {
    if (runOptions.unattended && diff.mode !== 'enforce') return [];
    const options = optionsFor(diff, runOptions);
    const planned = 'entries' in diff ? planCluster(diff, step, options) : planEndpoint(diff, step, options);
    step += planned.actions.length;
    return planned.actions.length > 0 ? { ...planned, target: refOf(diff.live), options, findingsOf } : [];
  });
}

/** The call, its status, its effects and its subject's prior state. Wording is left out, since it can hold the time. */
function approvedPart({ summary, holds, reason, ...action }: Action, implied: TargetPlan['implied']): unknown {
  const effects = action.effects.filter((effect) => !implied?.has(effect));
  // An effect's `session` says again what its `condition` does.
  return { ...action, effects: effects.map((effect) => ({ ...effect, session: undefined })) };
}
