import type { Named } from './effect.js';
import type { AccessPolicy } from './entry.js';
import type { Grantee } from './known-as.js';
import type { Rule } from './rule.js';
import type { Severity } from './severity.js';
import type { TargetRef } from './target.js';
import { describeTime } from './text.js';
import { isBefore } from './time.js';

export interface EntryAccess {
  username?: string;
  kubernetesGroups: string[];
  accessPolicies: AccessPolicy[];
}

/** What one principal or VPN group has on one target. */
export interface Holdings {
  /** They add up. None: it has no entry. */
  entries?: EntryAccess[];
  /** Declared by a pattern, which applies to an entry but is no reason to have one. */
  byPattern?: EntryAccess[];
  rules?: Rule[];
}

/** What an entry on request gives. With `addsPolicy`, only its one policy is on request. */
export interface LentEntry extends EntryAccess {
  /** As the desired state wrote them. */
  principalArn?: string;
  permissionSet?: string;
  addsPolicy?: true;
}

export type LentItem = LentEntry | Rule;

export interface Caller {
  /** An ARN from STS, unless it is `claimed`. */
  name: string;
  /** Lambda does not tell a function who invoked it, so this is the caller's own word. */
  claimed?: true;
}

/** The record of access that was lent to one principal or VPN group, on one target. Times are ISO 8601, in UTC. */
export interface Grant extends Named {
  id: string;
  account: string;
  target: TargetRef;
  /** A principal's ARN, or a VPN group's ID (`*` for all groups). */
  subject: string;
  groupName?: string;
  items: LentItem[];
  /** What was there apart from any grant, which its end leaves. Release 0.2.0 did not record it. */
  before?: Holdings;
  /** What the desired state gave for good at the latest repair. Its end leaves that if the state cannot be read. */
  declared?: Holdings;
  /** What the same access would have as drift. */
  severity?: Severity;
  /** The files or the parameter of the desired state that lent it. Left out by the stack, which has only one. */
  grantedFrom?: string;
  requestedBy: Caller;
  reason: string;
  startedAt: string;
  /** As it was asked for. */
  until: string;
  /** Set if, when it was made, earlier grants lent all the same access until this later time. */
  overlapsUntil?: string;
  /** Set if it ended before `until`: it was revoked, could not be made, or stopped being eligible. */
  endedAt?: string;
  revokedBy?: Caller;
  /** When a run saw that its end had nothing more to take. */
  removedAt?: string;
  /** Set with `removedAt` if some of what it lent is still there. */
  keptBy?: 'grant' | 'desired-state' | 'addition';
  /** Why the latest attempt to remove it failed. */
  notRemoved?: string;
}

export function isRule(item: LentItem): item is Rule {
  return 'targetNetworkCidr' in item;
}

export const WHY_KEPT: Record<NonNullable<Grant['keptBy']>, string> = {
  grant: 'Another grant still lends some or all of that access.',
  'desired-state': 'Access stays, since the desired state now declares it for good.',
  addition: 'What was lent is gone, but the entry stays, since it has other access too. A scan says if that is drift.',
};

export function endOf({ endedAt, until }: Grant): string {
  return endedAt && isBefore(endedAt, until) ? endedAt : until;
}

export function hasEnded(grant: Grant, now: Date): boolean {
  return !isBefore(now.toISOString(), endOf(grant));
}

/** It has ended, and its access may still be there. */
export function awaitsRemoval(grant: Grant, now: Date): boolean {
  return !grant.removedAt && hasEnded(grant, now);
}

export function granteeOf({ target, subject, groupName }: Pick<Grant, 'target' | 'subject' | 'groupName'>): Grantee {
  return target.type === 'cluster' ? { principalArn: subject } : { accessGroupId: subject, groupName };
}

export function describeCaller({ name, claimed }: Caller): string {
  return claimed ? `${name} (their own claim)` : name;
}

/** As in `until 2027-01-31 18:00 UTC, asked for by ...: INC-42`. */
export function describeTerms(grant: Grant): string {
  const { overlapsUntil, endedAt } = grant;
  const longer = overlapsUntil && !endedAt ? ` (an earlier grant keeps it until ${describeTime(overlapsUntil)})` : '';
  return `until ${describeTime(endOf(grant))}${longer}, asked for by ${describeCaller(grant.requestedBy)}: ${grant.reason}`;
}
