import { containsCidr } from 'cidr-tools';
import { overlaps, reachChanges, reachViolations } from '../access/vpn-reach.js';
import { remember } from '../model/collections.js';
import type { EndpointDiff } from '../model/comparison.js';
import { describeEffect, type ReachEffect } from '../model/effect.js';
import type { Hold, RuleAction } from '../model/plan.js';
import { type Rule, ruleSubject } from '../model/rule.js';
import { targetKey } from '../model/target.js';
import { count, listOf } from '../model/text.js';
import { revokesRule } from './actions.js';
import type { PlanOptions } from './options.js';
import { liveRules, wantedRules } from './rule-actions.js';

const EFFECTS_IN_A_REASON = 3;

export const LAST_RULE: Hold = {
  guard: 'lock-out',
  reason: "It revokes the endpoint's last active rule: 0 would remain, and nobody could reach anything.",
};

export function afterBatch(rules: readonly Rule[], batch: readonly RuleAction[]): Rule[] {
  const written = new Set(batch.map(({ subject }) => subject));
  const added = batch.filter(({ operation }) => operation === 'AuthorizeClientVpnIngress');
  return [...rules.filter((rule) => !written.has(ruleSubject(rule))), ...added.map(({ rule }) => rule)];
}

/** The revoke that would leave none of `active`. */
export function lastRevoke(active: readonly Rule[], batch: readonly RuleAction[]): RuleAction | undefined {
  const last = batch.findLast(revokesRule);
  return active.length > 0 && last && afterBatch(active, batch).length === 0 ? last : undefined;
}

export interface BatchSafety {
  /** They name every group that the endpoint's rules do, as its findings do. */
  effects(before: readonly Rule[], batch: readonly RuleAction[]): ReachEffect[];
  /** The `affects-others` guard. */
  bystanders(before: readonly Rule[], batch: readonly RuleAction[]): Hold | undefined;
  /** Says how the batch would leave a group with more, or less, than both the live and the desired rules give it. */
  hazard(before: readonly Rule[], batch: readonly RuleAction[]): string | undefined;
}

/** Judges batches on one prefix against the rules in place before them: in a plan, and again just before sending. */
export function batchSafety(endpoint: EndpointDiff, prefix: string, options: PlanOptions): BatchSafety {
  const { allow, groupNames, memory } = options;
  const isNear = new Map<string, boolean>();
  const nearby = (rules: readonly Rule[]) =>
    rules.filter(({ targetNetworkCidr: other }) => remember(isNear, other, () => overlaps(other, prefix)));
  const [allLive, allWanted] = [liveRules(endpoint), wantedRules(endpoint)];
  const [live, wanted] = [nearby(allLive), nearby(allWanted)];
  const lastInSync = memory.lastInSync[targetKey(endpoint.live)];

  return {
    effects(rules, batch) {
      const before = nearby(rules);
      return reachChanges(before, afterBatch(before, batch), groupNames, [...allLive, ...allWanted]);
    },

    bystanders(rules, batch) {
      const named = new Set(batch.map(({ rule }) => rule.accessGroupId));
      const putsBack = batch.some((action) => action.replaces && !revokesRule(action));
      if (allow.includes('affects-others') || named.has(undefined) || putsBack) return undefined;
      const before = nearby(rules);
      // A change that restores the endpoint's last in-sync state is not counted.
      const changes = reachViolations(
        afterBatch(before, batch),
        before,
        lastInSync ? nearby(lastInSync) : before,
        groupNames,
      );
      const others = changes.filter(({ group }) => !named.has(group));
      if (others.length === 0) return undefined;
      return {
        guard: 'affects-others',
        reason: `It changes the reach of ${count(others.length, 'group')} that it does not name: ${describe(others)}.`,
      };
    },

    hazard(rules, batch) {
      // A replace always leaves a gap, which whoever lifted the `replace` guard has accepted.
      if (batch.some(({ replaces }) => replaces)) return undefined;
      const before = nearby(rules);
      const existing = reachViolations(before, live, wanted);
      const added = reachViolations(afterBatch(before, batch), live, wanted, groupNames).filter(
        ({ change, group, ranges }) =>
          !existing.some((old) => old.change === change && old.group === group && containsCidr(old.ranges, ranges)),
      );
      return added.length > 0 ? describe(added) : undefined;
    },
  };
}

export function unsafeReason(hazard: string): string {
  return `It is unsafe until the changes around it are made: ${hazard}.`;
}

function describe(effects: ReachEffect[]): string {
  return listOf(
    effects.map((effect) => describeEffect(effect)),
    EFFECTS_IN_A_REASON,
    '; ',
  );
}
