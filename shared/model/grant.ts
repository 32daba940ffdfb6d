import type { AccessPolicy } from './entry.js';
import type { Grantee } from './known-as.js';
import type { Rule } from './rule.js';
import type { TargetRef } from './target.js';
import { describeTime } from './text.js';
import { isBefore } from './time.js';

/** What an entry on request gives. With `addsPolicy`, only its one policy is on request. */
export interface LentEntry {
  /** As the desired state wrote them. */
  principalArn?: string;
  permissionSet?: string;
  username?: string;
  kubernetesGroups: string[];
  accessPolicies: AccessPolicy[];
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
export interface Grant {
  id: string;
  account: string;
  target: TargetRef;
  /** A principal's ARN, or a VPN group's ID (`*` for all groups). */
  subject: string;
  groupName?: string;
  items: LentItem[];
  requestedBy: Caller;
  reason: string;
  startedAt: string;
  /** As it was asked for. */
  until: string;
  /** Set if it ended before `until`: it was revoked, could not be made, or stopped being eligible. */
  endedAt?: string;
  revokedBy?: Caller;
  /** When a run saw that the access was gone. */
  removedAt?: string;
  /** Why the latest attempt to remove it failed. */
  notRemoved?: string;
}

export function isRule(item: LentItem): item is Rule {
  return 'targetNetworkCidr' in item;
}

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
  return `until ${describeTime(endOf(grant))}, asked for by ${describeCaller(grant.requestedBy)}: ${grant.reason}`;
}
