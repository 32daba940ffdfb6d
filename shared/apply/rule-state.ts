import type { RuleAction } from '../model/plan.js';
import { type LiveRule, ruleSubject } from '../model/rule.js';
import { revokesRule } from '../plan/actions.js';

export function ruleOf(action: RuleAction, rules: readonly LiveRule[]): LiveRule | undefined {
  const copies = rules.filter((rule) => ruleSubject(rule) === action.subject);
  return copies.find(({ status }) => status !== 'failed') ?? copies[0];
}

/** How far EC2 has got with the action's change, whoever asked for it. */
export function stageOf(action: RuleAction, rules: readonly LiveRule[]): 'unstarted' | 'settling' | 'done' | 'failed' {
  const status = ruleOf(action, rules)?.status;
  if (action.operation === 'RevokeClientVpnIngress') {
    return status === undefined ? 'done' : status === 'revoking' ? 'settling' : 'unstarted';
  }
  if (status === undefined || status === 'revoking') return 'unstarted';
  return ({ authorizing: 'settling', active: 'done', failed: 'failed' } as const)[status];
}

/** Whether the rule is no longer the one that the plan meant to write to. */
export function hasChanged(action: RuleAction, rules: readonly LiveRule[]): boolean {
  const rule = ruleOf(action, rules);
  if (!rule) return false;
  if (action.operation === 'AuthorizeClientVpnIngress') return rule.status === 'failed';
  return rule.description !== action.before?.description || (!revokesRule(action) && rule.status !== 'failed');
}

export function opposite(action: RuleAction): RuleAction {
  const operation =
    action.operation === 'RevokeClientVpnIngress' ? 'AuthorizeClientVpnIngress' : 'RevokeClientVpnIngress';
  return { ...action, operation, status: 'ready' };
}
