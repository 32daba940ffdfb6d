import type { LiveRule } from '../model/rule.js';
import { end } from './applying.js';
import { opposite, ruleOf, stageOf } from './rule-state.js';
import { type Batch, type Sender, sendBatch } from './send-batch.js';

/** How long EC2's reads may lag behind a write that it accepted. */
const LAG_MS = 30_000;

/** Reads a sent batch back. True if only part of it took effect, was unsafe alone, and has now been taken back. */
export async function followBatch(sender: Sender, batch: Batch, rules: readonly LiveRule[]): Promise<boolean> {
  if (!batch.sent) return false;
  const overdue = Date.now() - batch.sent.at > LAG_MS * sender.applying.pace;

  for (const action of batch.actions.filter(({ status }) => status === 'pending')) {
    const stage = stageOf(action, rules);
    const detail = ruleOf(action, rules)?.statusMessage ?? 'it gave no reason';
    if (stage === 'done') end(action, 'done');
    if (stage === 'failed') end(action, 'failed', `EC2 accepted it, then marked the rule as failed: ${detail}`);
    if (stage === 'unstarted' && overdue) end(action, 'failed', 'It was sent, but did not take effect.');
  }

  const failed = batch.actions.find(({ status }) => status === 'failed');
  const settling = batch.actions.some((action) => action.status === 'pending' || stageOf(action, rules) === 'settling');
  if (!failed || settling || batch.rolledBack) return false;

  const { before } = batch.sent;
  const inEffect = batch.actions.filter((action) => action.status === 'done');
  const hazard = batch.safety.hazard(before, inEffect);
  batch.sent = undefined;
  if (!hazard) return false;

  batch.rolledBack = true;
  batch.actions = inEffect.map(opposite).reverse();
  await sendBatch(sender, batch, before);
  for (const action of inEffect) {
    const undone = batch.actions.find(({ step }) => step === action.step);
    if (undone?.status === 'failed') failed.reason += ` Taking step ${action.step} back failed too, so ${hazard}.`;
    else end(action, 'skipped', `It was taken back, because without step ${failed.step} ${hazard}.`);
  }
  return true;
}
