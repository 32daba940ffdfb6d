import { groupOf, overlaps } from '../access/vpn-cells.js';
import { groupBy } from '../model/collections.js';
import type { EndpointDiff } from '../model/comparison.js';
import type { ReachEffect } from '../model/effect.js';
import type { Draft, Hold, RuleAction } from '../model/plan.js';
import type { Rule } from '../model/rule.js';
import { byStep, hold, isLoss, isReady, skip, type TargetPlan, unitsOf, unmetDependency } from './actions.js';
import { afterBatch, batchSafety, LAST_RULE, lastRevoke, unsafeReason } from './batch-safety.js';
import type { PlanOptions } from './options.js';
import { batchesOf, endpointActions, liveRules } from './rule-actions.js';

export function planEndpoint(endpoint: EndpointDiff, firstStep: number, options: PlanOptions): TargetPlan {
  const actions = endpointActions(endpoint, firstStep, options);
  const implied = new Set<ReachEffect>();
  return {
    actions,
    implied,
    notes: ["Any change to an authorization rule may reset the endpoint's client connections."],
    simulate: (object, massRemoval) => simulateEndpoint(endpoint, { actions, implied }, options, object, massRemoval),
  };
}

/** Also works out each action's effects, which depend on the batches before it. */
function simulateEndpoint(
  endpoint: EndpointDiff,
  { actions, implied }: { actions: RuleAction[]; implied: Set<ReachEffect> },
  options: PlanOptions,
  object: (action: RuleAction, hold: Hold) => void,
  massRemoval?: Hold,
): void {
  const steps = byStep(actions);
  const unitOf = new Map(unitsOf(actions).flatMap((unit) => unit.map((action) => [action, unit])));
  const objectToAll = (members: RuleAction[], hold: Hold) => {
    for (const member of members.flatMap((action) => unitOf.get(action) ?? [])) object(member, hold);
  };
  let rules = liveRules(endpoint);

  for (const batch of batchesOf(actions)) {
    const safety = batchSafety(endpoint, batch[0].rule.targetNetworkCidr, options);
    // A batch that is wholly held is still judged, so that the plan names every guard in its way at once.
    const judged = () => (batch.some(isReady) ? batch.filter(isReady) : batch);

    for (const action of batch) {
      const unmet = unmetDependency(action, steps, 'ready');
      if (unmet) skip(action, unmet);
    }
    const last = !options.allow.includes('lock-out') && lastRevoke(rules, judged());
    if (last) objectToAll([last], LAST_RULE);

    // With earlier removals held, a change that took nothing may now be the one that takes.
    if (massRemoval && safety.effects(rules, batch.filter(isReady)).some(isLoss)) {
      for (const action of batch.filter(isReady).flatMap((member) => unitOf.get(member) ?? []))
        hold(action, massRemoval);
    }

    const sent = judged();
    const effects = safety.effects(rules, sent);
    shareEffects(batch, sent, effects);
    for (const effect of onGroupsElsewhere(effects, rules, sent)) implied.add(effect);
    const bystanders = safety.bystanders(rules, sent);
    if (bystanders) objectToAll(sent, bystanders);
    const hazard = safety.hazard(rules, batch.filter(isReady));
    if (hazard) for (const action of batch) skip(action, unsafeReason(hazard));

    rules = afterBatch(rules, batch.filter(isReady));
  }
}

/** A group that no rule near the batch names fares just as every other group does. */
function onGroupsElsewhere(effects: ReachEffect[], rules: Rule[], batch: RuleAction[]): ReachEffect[] {
  const written = batch.map(({ rule }) => rule);
  const prefix = written[0]?.targetNetworkCidr ?? '';
  const named = new Set([...written, ...rules.filter((rule) => overlaps(rule.targetNetworkCidr, prefix))].map(groupOf));
  return effects.filter(({ group }) => !named.has(group));
}

/** Each effect goes to the action that names its group, and the rest to the one that names all groups, or the first. */
function shareEffects(batch: Draft<RuleAction>[], sent: Draft<RuleAction>[], effects: ReachEffect[]): void {
  const naming = (group?: string) => sent.find(({ rule }) => rule.accessGroupId === group);
  const shares = groupBy(effects, ({ group }) => naming(group) ?? naming(undefined) ?? sent[0]);
  for (const action of batch) action.effects = shares.get(action) ?? [];
  // The longest prefix decides, so a revoke may take nothing, and an authorize may cut other groups off.
  for (const action of sent) action.removal = action.effects.some(isLoss);
}
