import type { Finding } from './finding.js';
import { matchesGlob } from './glob.js';
import { type Grantee, isKnownAs } from './known-as.js';
import type { Rule } from './rule.js';
import { isAtLeast, type Severity } from './severity.js';

export interface Pause {
  until: string;
  reason?: string;
  /** As the caller gave it: unverified. */
  requestedBy?: string;
}

export interface Snooze extends Pause {
  /** Exactly one of `finding` and `principal`. */
  finding?: string;
  /** The finding's severity when it was snoozed. The snooze ends if it rises. */
  severity?: Severity;
  /** Globs. */
  principal?: string;
  cluster?: string;
  /** Set by `undo`: the run whose repair must not be redone at once. */
  undoOf?: string;
}

/** What earlier runs and people have told the planner. */
export interface Memory {
  /** By finding ID: when each open finding was first seen. */
  firstSeen: Record<string, string>;
  /** By finding ID: when it was repaired, within the last day. */
  repairs: Record<string, string[]>;
  /** By target key: an endpoint's rules when it was last in sync. */
  lastInSync: Record<string, Rule[]>;
  /** By the key of each `enforce` target: how many entries and rules had something to lose when last read. */
  openRemovals: Record<string, number>;
  snoozes: Snooze[];
  pause?: Pause;
}

export const NO_MEMORY: Memory = { firstSeen: {}, repairs: {}, lastInSync: {}, openRemovals: {}, snoozes: [] };

export function isInForce(pause: Pause | undefined, now: Date): pause is Pause {
  return pause !== undefined && Date.parse(pause.until) > now.getTime();
}

export function findSnooze(snoozes: readonly Snooze[], finding: Finding, now: Date): Snooze | undefined {
  return snoozes.find((snooze) => isInForce(snooze, now) && applies(snooze, finding));
}

function applies({ finding: id, severity = 'critical', principal, cluster = '*' }: Snooze, finding: Finding): boolean {
  if (principal === undefined) return id === finding.id && isAtLeast(severity, finding.severity);
  return matchesGlob(finding.target, cluster) && isKnownAs(granteeOf(finding), [principal]);
}

function granteeOf({ targetType, subject, effects }: Finding): Grantee {
  if (targetType === 'cluster') return { principal: subject };
  const accessGroupId = subject.slice(subject.indexOf(' ') + 1);
  const own = effects.filter((effect) => 'group' in effect).find(({ group }) => group === accessGroupId);
  return { accessGroupId, groupName: own?.groupName };
}
