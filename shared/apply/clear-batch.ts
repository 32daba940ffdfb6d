import { overlaps } from '../compare/reach.js';
import type { RuleAction } from '../model/plan.js';
import { isPresent, isSettling, type LiveRule, ruleSubject } from '../model/rule.js';
import { count } from '../model/text.js';
import { isReady, skip, unmetDependency } from '../plan/actions.js';
import { LAST_RULE, lastRevoke, unsafeReason } from '../plan/batch-safety.js';
import type { PlanOptions } from '../plan/options.js';
import { endAlreadyDone, endRest } from './applying.js';
import { hasChanged, stageOf } from './rule-state.js';
import type { Batch } from './send-batch.js';

const DEFAULT_RULE_QUOTA = 200;
const CONCURRENT_CHANGES = 10;

export interface Situation {
  /** As just read. */
  rules: LiveRule[];
  /** The batches before this one that are not over. */
  unfinished: Batch[];
  steps: ReadonlyMap<number, RuleAction>;
  options: PlanOptions;
}

/**
 * Decides a batch's fate against the rules really in place. Says what it must wait for, if anything.
 * Otherwise, those of its actions that it leaves ready are safe to send now.
 */
export function clearBatch(batch: Batch, { rules, unfinished, steps, options }: Situation): string | undefined {
  const ready = () => batch.actions.filter(isReady);
  const settling = rules.filter(isSettling);

  const moving = settling.find((rule) => overlaps(rule.targetNetworkCidr, batch.prefix));
  if (moving) return `${ruleSubject(moving)}, which is ${moving.status}`;
  const earlier = unfinished.find(({ prefix }) => overlaps(prefix, batch.prefix));
  if (earlier) return `the changes on ${earlier.prefix}`;

  for (const action of ready()) {
    const unmet = unmetDependency(action, steps, 'done');
    if (unmet) skip(action, unmet);
    else if (stageOf(action, rules) === 'done') endAlreadyDone(action);
    else if (hasChanged(action, rules)) skip(action, 'The rule has changed since the plan was made. Plan again.');
  }
  if (ready().length > 1 && settling.length > 0 && settling.length + ready().length > CONCURRENT_CHANGES) {
    return `${count(settling.length, 'other rule')} to settle, since EC2 makes ${CONCURRENT_CHANGES} changes at a time`;
  }

  const active = rules.filter(({ status }) => status === 'active');
  const last = !options.allow.includes('lock-out') && lastRevoke(active, ready());
  if (last && (settling.length > 0 || unfinished.length > 0)) return 'another rule to become active';
  if (last) skip(last, `The lock-out guard stopped it just before the write. ${LAST_RULE.reason}`);

  const inPlace = rules.filter(isPresent);
  const hazard = batch.safety.hazard(inPlace, ready());
  const reason =
    (hazard && unsafeReason(hazard)) ?? batch.safety.bystanders(inPlace, ready())?.reason ?? lackOfRoom(rules, ready());
  if (reason) endRest(batch.actions, 'skipped', reason);
  return undefined;
}

/** With no room at all it is harmless to try: either the first call fails, or the quota has been raised. */
function lackOfRoom(rules: LiveRule[], actions: RuleAction[]): string | undefined {
  const needed = actions.filter(({ operation }) => operation === 'AuthorizeClientVpnIngress').length;
  const room = DEFAULT_RULE_QUOTA - rules.length;
  if (room <= 0 || needed <= room) return undefined;
  return `These ${needed} rules go in together, and the default quota of ${DEFAULT_RULE_QUOTA} leaves room for ${room}. Revoke some rules first or, if your quota is higher, add one at a time with --finding.`;
}
