// What the page holds. A fleet repeats itself, so each item lists the targets that have it, by index.

import { type PackedAssumers, unpackAssumers } from '../../access/packed-assumers.js';
import type { Cell } from '../../access/vpn-cells.js';
import type { Power } from '../../model/access.js';
import type { Assumer } from '../../model/assumer.js';
import { remember } from '../../model/collections.js';
import type { Cover } from '../../model/cover.js';
import type { EffectLine } from '../../model/effect-summary.js';
import type { Finding } from '../../model/finding.js';
import type { Guard } from '../../model/guard.js';
import type { Person } from '../../model/principal.js';
import type { Removal } from '../../model/removal.js';
import type { Source } from '../../model/sources.js';
import { describeTarget, type Scope, type TargetStatus } from '../../model/target.js';
import { count } from '../../model/text.js';
import type { ClusterRoute, Holder, SelfGrantRoute, VpnRoute, WhoTarget } from '../../model/who.js';
import type { PageUse } from './uses.js';

export interface PageTarget extends Omit<WhoTarget, 'status'> {
  /** `read`: there is no desired state. `absent`: only the desired state has it. `empty`: an account with no target. */
  status: TargetStatus | 'read' | 'absent' | 'empty';
  /** Its access was read, though it could not be compared. */
  onlyUncompared?: true;
  /** On a page about people: it has a rule for a group whose members are not known, which the page leaves out. */
  hasUnknownGroup?: true;
}

/** A principal, a Kubernetes subject or a VPN group, in one account. */
export interface PageHolder
  extends Pick<ClusterRoute, 'account' | 'principal' | 'trusts' | 'otherTrusts' | 'trustOpen' | 'assumedByUnknown'>,
    Partial<Pick<Holder, 'status' | 'reason'>> {
  label: string;
  isVpnGroup?: true;
  /** These two refer to the page's `people` and `assumers`. Ask `behindOf`. */
  people?: number;
  assumedBy?: PackedAssumers;
}

/** `means` and `people` are places in the page's lists of those. */
export interface PageSelfGrant {
  principal: string;
  targets: number[];
  means: number;
  /** As a route's, with the blanks of the target `on`. */
  ends: { steps: number[]; on: number };
  people?: number;
}

/** How it stands with the desired state. Left out: it is declared with no end, or is AWS's own. */
export interface Marked {
  cover?: Omit<Cover, 'by'>;
}

export interface Held extends Marked {
  holder: number;
  targets: number[];
  /** With `unused`: the names of the people who are idle, if others use it. */
  idle?: string[];
  /** By target, if the logs were read. Ask `usesOn`. */
  uses?: Record<number, PageUse>;
  /** By target: places in the page's `removals`, one for each power or one for all. Ask `removalOn`. */
  ends: Record<number, number[]>;
}

/** `powers` is a place in the page's `powers`, so that a group's bindings are there once for all its members. */
export type PageRoute = Held &
  Pick<ClusterRoute, 'steps' | 'conditions' | 'component' | 'dormant'> & { powers: number };

/** An authorization rule, with the narrower prefixes that other rules decide. */
export type VpnPath = Held & Pick<Cell, 'prefix' | 'holes'> & Pick<VpnRoute, 'condition'>;

/** What findings on different targets have in common. */
export interface Cause extends Pick<Finding, 'kind' | 'severity' | 'summary' | 'owner'> {
  /** Left out: it is about the target itself. */
  label?: string;
  effects: EffectLine[];
  advice?: string;
  edit?: string;
  findings: PageFinding[];
}

export interface PageFinding extends Pick<Finding, 'id' | 'subject' | 'repairable'> {
  target: number;
  /** Where an assertion is broken. */
  spans?: number[];
  /** The guards that its command lifts. */
  allow?: Guard[];
  /** Its repair counts towards `maxRemovals`. */
  isRemoval?: true;
  /** Who made the change, any snooze, and what holds its repair. */
  remarks: string[];
  /** The repair, where `remediate` cannot make it. */
  command?: string;
}

export interface PageData {
  title: string;
  verdict: string;
  /** The accounts, the time and the desired state. */
  run: string;
  regions: string[];
  scope: Pick<Scope, 'clusters' | 'endpoints'>;
  /** Says which filters kept other targets out. Empty if none did. */
  narrowed: string;
  /** Set if the page holds only the access of these names. */
  names?: string[];
  /** Set if it holds only the access with no use seen in this time. */
  unused?: string;
  /** A sentence for each of them that nothing has. */
  unmatched: string[];
  /** The sources that were unread or turned off anywhere. */
  lacking: Source[];
  /** Says which were turned off. Empty if none was. */
  leftOut: string;
  /** As in `who`, and no comparison failed. */
  complete: boolean;
  targets: PageTarget[];
  holders: PageHolder[];
  /** The strongest first. */
  routes: PageRoute[];
  powers: (Power & Marked)[][];
  vpnPaths: VpnPath[];
  /** The surprising ones first. */
  selfGrants: PageSelfGrant[];
  means: Omit<SelfGrantRoute, 'account' | 'principal' | 'targets' | 'people' | 'start'>[];
  /** With blanks for the target. */
  removals: Removal[];
  /** By `keyOfPerson`, `keyOfGroup` and `keyOfAssumer`. */
  removalsBehind: Record<string, Removal>;
  people: Person[][];
  assumers: Assumer[][];
  /** The accounts whose IAM policies were unread or turned off. */
  withoutPolicies: string[];
  /** The worst first. Left out: there is no desired state. */
  causes?: Cause[];
  /** By account: the command that repairs findings, less their IDs. */
  remediate: Record<string, string>;
  /** By account. */
  maxRemovals: Record<string, number | undefined>;
  warnings: string[];
  cannotSee: { text: string; accounts: string[] }[];
  /** The view that the page opens on. */
  start: Record<string, string | undefined>;
}

const behinds = new WeakMap<PageHolder, { people?: Person[]; groupName: string; assumedBy?: Assumer[] }>();

/** As `select` takes it. */
export function behindOf({ people, assumers }: PageData, holder: PageHolder) {
  return remember(behinds, holder, () => ({
    people: people[holder.people ?? -1],
    groupName: holder.label,
    assumedBy: holder.assumedBy && unpackAssumers(holder.assumedBy, assumers[holder.assumedBy.shares ?? -1]),
  }));
}

/** Nothing can be promised about such a target. */
export function isGap({ status }: PageTarget): boolean {
  return status === 'unknown' || status === 'not-covered' || status === 'pending';
}

export const isLive = ({ status }: PageTarget) => status !== 'absent' && status !== 'empty';

export function gapLabel({ status, onlyUncompared }: PageTarget): string {
  if (status === 'pending') return 'Pending';
  return onlyUncompared ? 'Not checked' : 'Not read';
}

export function describeGap(gap: PageTarget): string {
  return `${gapLabel(gap)}: ${describeTarget(gap)}. ${gap.reason ?? ''}`;
}

/** The page's banner. It says "all read" only if no source was unread or turned off. */
export function describeCoverage({ targets: all, complete, lacking }: PageData): string {
  const targets = all.filter(isLive);
  const [gaps, amount] = [targets.filter(isGap).length, count(targets.length, 'target')];
  if (gaps > 0) return `${gaps} of ${amount} could not be checked`;
  if (targets.length === 0) return 'No target was found';
  return `${amount}, ${complete && lacking.length === 0 ? 'all read' : 'read in part'}`;
}
