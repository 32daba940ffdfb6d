import type { Effect } from './effect.js';
import type { AccessPolicy, LiveEntry } from './entry.js';
import type { Guard } from './guard.js';
import type { LiveRule, Rule } from './rule.js';
import type { TargetRef } from './target.js';

interface EntryFields {
  /** Left out: EKS generates it. */
  username?: string;
  kubernetesGroups: string[];
}

export type EntryWrite =
  | ({ operation: 'CreateAccessEntry'; type: string; tags?: Record<string, string> } & EntryFields)
  | ({ operation: 'UpdateAccessEntry' } & EntryFields)
  | { operation: 'DeleteAccessEntry' }
  | ({ operation: 'AssociateAccessPolicy' } & AccessPolicy)
  | { operation: 'DisassociateAccessPolicy'; policyArn: string }
  | { operation: 'TagResource'; tags: Record<string, string> }
  | { operation: 'UntagResource'; tagKeys: string[] };

export interface RuleWrite {
  operation: 'AuthorizeClientVpnIngress' | 'RevokeClientVpnIngress';
  rule: Rule;
}

/** `ready`, `held` or `skipped` in a plan. Applied, a ready action ends `done`, `pending`, `skipped` or `failed`. */
export type ActionStatus = 'ready' | 'held' | 'skipped' | 'done' | 'pending' | 'failed';

export interface Hold {
  guard: Guard;
  /** With the numbers behind it and the way past. */
  reason: string;
}

interface Step {
  /** Its place in the plan, from 1. */
  step: number;
  /** Set in a report that was made with `--account`. Each account's steps are numbered by themselves. */
  account?: string;
  region: string;
  target: string;
  subject: string;
  /** An imperative phrase that names neither the target nor, on a cluster, the principal. */
  summary: string;
  findingIds: string[];
  status: ActionStatus;
  guards: Guard[];
  holds: Hold[];
  /** Why it is skipped, pending or failed. */
  reason?: string;
  /** It is done or pending without its call having been made, so any change to its subject is another's. */
  unsent?: true;
  /** The steps that must be done first. */
  dependsOn: number[];
  /** Someone has less after it. */
  removal: boolean;
  /** Half of a remove-then-add. */
  replaces?: boolean;
  /** On a VPN endpoint, its share of its batch's. */
  effects: Effect[];
}

export type EntryAction = Readonly<Step> & EntryWrite & { targetType: 'cluster'; before?: LiveEntry };
export type RuleAction = Readonly<Step> & RuleWrite & { targetType: 'vpn-endpoint'; before?: LiveRule; batch: number };

/** One AWS call. `before` is its subject as the plan found it. */
export type Action = EntryAction | RuleAction;

/** An action while it is being planned. `plan` freezes it. */
export type Draft<A extends Action = Action> = A & Step;

/** A run's copy of a planned action, in which it records what became of it. */
export type Outcome<A extends Action = Action> = A & Pick<Step, 'status' | 'reason' | 'unsent'>;

export function wasWritten(action: Action): boolean {
  return tookEffect(action) && !action.unsent;
}

/** It is done, or may soon be. */
export function tookEffect({ status }: Action): boolean {
  return status === 'done' || status === 'pending';
}

export interface Plan {
  id: string;
  actions: Action[];
  /** What to know before approving it. */
  notes: { message: string; target: TargetRef }[];
}
