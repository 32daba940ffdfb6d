import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { overlaps } from '../access/vpn-reach.js';
import { readFailure } from '../aws/failures.js';
import type { EndpointDiff } from '../model/comparison.js';
import { describeError } from '../model/errors.js';
import type { Outcome, RuleAction } from '../model/plan.js';
import { isPresent, isSettling, type LiveRule, type Rule, ruleSubject } from '../model/rule.js';
import { count } from '../model/text.js';
import { byStep, isReady, revokesRule, skip, unmetDependency } from '../plan/actions.js';
import { type BatchSafety, batchSafety, LAST_RULE, lastRevoke, unsafeReason } from '../plan/batch-safety.js';
import type { PlanOptions } from '../plan/options.js';
import { batchesOf } from '../plan/rule-actions.js';
import { readRules } from '../sources/vpn/endpoints.js';
import { type Applying, end, endAlreadyDone, endRest, OUT_OF_TIME } from './applying.js';
import { describeRuleError, isBusy, MS_PER_RULE, type RuleWriter } from './rule-calls.js';

const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 5000;

/** Applies an endpoint's ready actions, reading its rules before every batch, and records their outcomes. */
export async function applyEndpoint(
  sender: Sender,
  actions: Outcome<RuleAction>[],
  options: PlanOptions,
): Promise<void> {
  const { applying, endpoint } = sender;
  const steps = byStep(actions);
  const batches = batchesOf(actions).map((members): Batch => {
    const prefix = members[0].rule.targetNetworkCidr;
    return { prefix, actions: members, safety: batchSafety(endpoint, prefix, options) };
  });
  const waits = new Map<Batch, string>();

  /** Sends the first batch that need not wait. False if there is none. */
  async function advance(rules: LiveRule[]): Promise<boolean> {
    for (const batch of batches) if (await followBatch(sender, batch, rules)) return true;

    const unfinished: Batch[] = [];
    for (const batch of batches) {
      if (batch.actions.some(isReady)) {
        const waitingFor = checkBatch(batch, { rules, unfinished, steps, options });
        if (waitingFor) waits.set(batch, waitingFor);
        else if (batch.actions.some(isReady)) return start(batch, rules);
      }
      if (isUnfinished(batch)) unfinished.push(batch);
    }
    return false;
  }

  async function start(batch: Batch, rules: LiveRule[]): Promise<boolean> {
    const ready = batch.actions.filter(isReady);
    if (Date.now() + ready.length * MS_PER_RULE * applying.pace > applying.writeUntil) {
      endRest(actions, 'pending', OUT_OF_TIME);
      return false;
    }
    const asFound = ready.map((action) => ({ ...action, before: ruleOf(action, rules) }));
    if ((await applying.mustStop()) || (!batch.recorded && (await applying.recordUndo(asFound)))) return false;
    batch.recorded = true;
    waits.set(batch, 'the endpoint, which is busy with other changes');
    return sendBatch(sender, batch, rules.filter(isPresent));
  }

  let pollMs = FIRST_POLL_MS;
  while (batches.some(isUnfinished)) {
    try {
      if (await advance(await read(sender))) pollMs = 0;
    } catch (error) {
      return endRest(actions, 'failed', `Could not read before writing: ${describeError(error)}`);
    }
    const next = batches.find(isUnfinished);
    applying.reportProgress(next && pollMs > 0 ? `${endpoint.live.name}: ${waitOf(next)}` : undefined);

    if (next && pollMs > 0) {
      const stopped = await applying.mustStop();
      if (stopped) return endRest(actions, 'skipped', stopped);
      if (Date.now() >= applying.waitUntil) break;
      const pause = Math.min(pollMs * applying.pace, applying.waitUntil - Date.now());
      await sleep(pause, undefined, { signal: applying.signal }).catch(() => undefined);
    }
    pollMs = Math.min(LONGEST_POLL_MS, Math.max(FIRST_POLL_MS, pollMs * 2));
  }

  for (const batch of batches)
    endRest(batch.actions, 'pending', `It waits for ${waitOf(batch)}. The next run carries on.`);

  function waitOf(batch: Batch): string {
    return batch.sent ? `the changes on ${batch.prefix}` : (waits.get(batch) ?? 'the changes before it');
  }
}

function isUnfinished({ actions, sent }: Batch): boolean {
  return actions.some(({ status }) => status === (sent ? 'pending' : 'ready'));
}

/** A wait can last half an hour, and should outlive a passing fault. */
function read({ applying, endpoint }: Sender): Promise<LiveRule[]> {
  return pRetry(() => readRules(applying.aws, endpoint.live), {
    retries: 2,
    minTimeout: LONGEST_POLL_MS * applying.pace,
    shouldRetry: ({ error }) => readFailure(error).transient,
  });
}

interface Batch {
  prefix: string;
  actions: Outcome<RuleAction>[];
  safety: BatchSafety;
  recorded?: boolean;
  /** Set once its calls were made: when, and the rules in place before them. */
  sent?: { at: number; before: Rule[] };
  /** Its actions are now the opposites of those that took effect. */
  rolledBack?: boolean;
}

interface Sender {
  applying: Applying;
  endpoint: EndpointDiff;
  write: RuleWriter;
}

/** Sends the ready actions back to back. False if the endpoint was too busy to take the first, and nothing was sent. */
async function sendBatch(sender: Sender, batch: Batch, before: Rule[]): Promise<boolean> {
  const { applying, endpoint, write } = sender;
  let begun = batch.rolledBack;

  for (const action of batch.actions) {
    if (!isReady(action)) continue;
    try {
      await write(action, begun ? applying.waitUntil : 0);
    } catch (error) {
      // An error may only mean "already exists", "already gone" or a lost answer, so the rules are read to decide the outcome.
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

/** How long EC2's reads may lag behind a write that it accepted. */
const LAG_MS = 30_000;

/** Reads a sent batch back. True if only part of it took effect, was unsafe alone, and has now been taken back. */
async function followBatch(sender: Sender, batch: Batch, rules: readonly LiveRule[]): Promise<boolean> {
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

const DEFAULT_RULE_QUOTA = 200;
const CONCURRENT_CHANGES = 10;

interface Situation {
  /** As just read. */
  rules: LiveRule[];
  /** The batches before this one that are not over. */
  unfinished: Batch[];
  steps: ReadonlyMap<number, RuleAction>;
  options: PlanOptions;
}

/**
 * Checks a batch against the rules as they are now. Says what it must wait for, if anything.
 * Otherwise, those of its actions that it leaves ready are safe to send now.
 */
function checkBatch(batch: Batch, { rules, unfinished, steps, options }: Situation): string | undefined {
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

/** Refuses a batch that would fit only in part. With no room at all it is safe to try: either the first call fails, or the quota has been raised. */
function lackOfRoom(rules: LiveRule[], actions: RuleAction[]): string | undefined {
  const needed = actions.filter(({ operation }) => operation === 'AuthorizeClientVpnIngress').length;
  const room = DEFAULT_RULE_QUOTA - rules.length;
  if (room <= 0 || needed <= room) return undefined;
  return `These ${needed} rules go in together, and the default quota of ${DEFAULT_RULE_QUOTA} leaves room for ${room}. Revoke some rules first or, if your quota is higher, add one at a time with --finding.`;
}

function ruleOf(action: RuleAction, rules: readonly LiveRule[]): LiveRule | undefined {
  const copies = rules.filter((rule) => ruleSubject(rule) === action.subject);
  return copies.find(({ status }) => status !== 'failed') ?? copies[0];
}

/** How far EC2 has got with the action's change, whoever asked for it. */
function stageOf(action: RuleAction, rules: readonly LiveRule[]): 'unstarted' | 'settling' | 'done' | 'failed' {
  const status = ruleOf(action, rules)?.status;
  if (action.operation === 'RevokeClientVpnIngress') {
    return status === undefined ? 'done' : status === 'revoking' ? 'settling' : 'unstarted';
  }
  if (status === undefined || status === 'revoking') return 'unstarted';
  return ({ authorizing: 'settling', active: 'done', failed: 'failed' } as const)[status];
}

/** Whether the rule is no longer the one that the plan meant to write to. */
function hasChanged(action: RuleAction, rules: readonly LiveRule[]): boolean {
  const rule = ruleOf(action, rules);
  if (!rule) return false;
  if (action.operation === 'AuthorizeClientVpnIngress') return rule.status === 'failed';
  return rule.description !== action.before?.description || (!revokesRule(action) && rule.status !== 'failed');
}

function opposite(action: RuleAction): RuleAction {
  const operation =
    action.operation === 'RevokeClientVpnIngress' ? 'AuthorizeClientVpnIngress' : 'RevokeClientVpnIngress';
  return { ...action, operation, status: 'ready' };
}
