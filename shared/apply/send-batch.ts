import { readRules } from '../inventory/rules.js';
import type { EndpointDiff } from '../model/comparison.js';
import type { Outcome, RuleAction } from '../model/plan.js';
import type { Rule } from '../model/rule.js';
import { isReady } from '../plan/actions.js';
import { type BatchSafety, unsafeReason } from '../plan/batch-safety.js';
import { type Applying, end, endRest } from './applying.js';
import { describeRuleError, isBusy, type RuleWriter } from './rule-calls.js';
import { stageOf } from './rule-state.js';

export interface Batch {
  prefix: string;
  actions: Outcome<RuleAction>[];
  safety: BatchSafety;
  recorded?: boolean;
  /** Set once its calls were made: when, and the rules in place before them. */
  sent?: { at: number; before: Rule[] };
  /** Its actions are now the opposites of those that took effect. */
  rolledBack?: boolean;
}

export interface Sender {
  applying: Applying;
  endpoint: EndpointDiff;
  write: RuleWriter;
}

/** Sends the ready actions back to back. False if the endpoint was too busy to take the first, and nothing was sent. */
export async function sendBatch(sender: Sender, batch: Batch, before: Rule[]): Promise<boolean> {
  const { applying, endpoint, write } = sender;
  let begun = batch.rolledBack;

  for (const action of batch.actions) {
    if (!isReady(action)) continue;
    try {
      await write(action, begun ? applying.waitUntil : 0);
    } catch (error) {
      // An error may only mean "already exists", "already gone" or a lost answer, so the rules have the last word.
      const rules = await readRules(applying.aws, endpoint.live).catch(() => undefined);
      if (!rules && !isBusy(error)) {
        // It may be in force, and then stopping here would cut off the rest of the batch's groups.
        begun = true;
        end(action, 'pending', `It is not known whether it took effect: ${describeRuleError(error)}`);
        continue;
      }
      if (!rules || ['unstarted', 'failed'].includes(stageOf(action, rules))) {
        if (isBusy(error) && !begun) return false;
        end(action, 'failed', describeRuleError(error));
        const rest = batch.actions.filter(({ status }) => status === 'ready' || status === 'pending');
        const hazard = !batch.rolledBack && batch.safety.hazard(before, rest);
        if (hazard) endRest(batch.actions, 'skipped', unsafeReason(hazard));
        continue;
      }
    }
    begun = true;
    end(action, 'pending', 'EC2 accepted it, and the rule has not settled yet.');
  }
  batch.sent = { at: Date.now(), before };
  return true;
}
