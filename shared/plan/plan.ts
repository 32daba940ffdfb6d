import type { ClusterDiff, Comparison, EndpointDiff } from '../model/comparison.js';
import { shortHash } from '../model/hash.js';
import type { Action, Hold, Plan } from '../model/plan.js';
import { targetKey } from '../model/target.js';
import { hold, skip } from './actions.js';
import { clusterActions } from './cluster-order.js';
import { applyGuards, applyMassRemoval, type TargetPlan } from './guards.js';
import { notesFor } from './notes.js';
import { optionsFor, type PlanOptions } from './options.js';
import { rehearseCluster } from './rehearse-cluster.js';
import { rehearseEndpoint } from './rehearse-endpoint.js';
import { endpointActions } from './rule-actions.js';

interface Draft extends TargetPlan {
  diff: ClusterDiff | EndpointDiff;
  rehearse(object: (action: Action, hold: Hold) => void, massRemoval?: Hold): void;
}

/** The ordered, guarded actions that would repair the comparison's findings. */
export function plan(comparison: Comparison, options: PlanOptions): Plan {
  const drafts = draftTargets(comparison, options);

  for (const draft of drafts) {
    applyGuards(draft, [
      'node-access',
      'replace',
      'managed-elsewhere',
      'snoozed',
      'grants-admin',
      'flapping',
      'unconfirmed',
    ]);
    draft.rehearse(hold);
  }
  const massRemoval = applyMassRemoval(drafts, unreadRemovals(comparison, options), options);

  // These two end by themselves. They come last, so that the guards above judge the plan as it will be by then.
  for (const draft of drafts) {
    applyGuards(draft, ['grace', 'paused']);
    draft.rehearse((action, { reason }) => skip(action, `It waits for actions that are held. ${reason}`), massRemoval);
  }

  const actions = drafts.flatMap((draft) => draft.actions).map((action): Action => Object.freeze(action));
  return {
    id: shortHash([comparison.account, actions.map(approvedPart)], 16),
    actions,
    notes: drafts.flatMap(({ diff, actions }) => notesFor(diff, actions)),
  };
}

/** A target that cannot be read for a moment must not bring the rest of a mass removal under the limit. */
function unreadRemovals({ clusters, endpoints }: Comparison, { memory, unattended }: PlanOptions): number {
  const read = new Set([...clusters, ...endpoints].map(({ live }) => targetKey(live)));
  const unread = Object.entries(memory.openRemovals).filter(([key]) => unattended && !read.has(key));
  return unread.reduce((sum, [, removals]) => sum + removals, 0);
}

function draftTargets(comparison: Comparison, runOptions: PlanOptions): Draft[] {
  const findings = new Map(comparison.findings.map((finding) => [finding.id, finding]));
  const findingsOf = (action: Action) => action.findingIds.flatMap((id) => findings.get(id) ?? []);
  const drafts: Draft[] = [];
  let step = 1;

  for (const diff of [...comparison.clusters, ...comparison.endpoints]) {
    if (runOptions.unattended && diff.mode !== 'enforce') continue;
    const options = optionsFor(diff, runOptions);
    const draft = 'entries' in diff ? draftCluster(diff, step, options) : draftEndpoint(diff, step, options);
    step += draft.actions.length;
    if (draft.actions.length > 0) drafts.push({ ...draft, diff, options, findingsOf });
  }
  return drafts;
}

function draftCluster(diff: ClusterDiff, step: number, options: PlanOptions): Pick<Draft, 'actions' | 'rehearse'> {
  const actions = clusterActions(diff, step);
  return { actions, rehearse: (object) => rehearseCluster(diff, actions, options, object) };
}

function draftEndpoint(diff: EndpointDiff, step: number, options: PlanOptions): Pick<Draft, 'actions' | 'rehearse'> {
  const actions = endpointActions(diff, step, options);
  return { actions, rehearse: (object, massRemoval) => rehearseEndpoint(diff, actions, options, object, massRemoval) };
}

/** The call, its status, its effects and its subject's prior state. Wording is left out, since it can hold the time. */
function approvedPart({ summary, holds, reason, ...action }: Action): unknown {
  return action;
}
