import type { ClusterDiff, EndpointDiff } from '../model/comparison.js';
import type { DesiredState } from '../model/desired.js';
import type { Guard } from '../model/guard.js';
import type { Memory } from '../model/memory.js';

export interface PlanOptions extends Pick<DesiredState, 'limits' | 'groupNames'> {
  memory: Memory;
  now: Date;
  /** The guards that this run lifts. */
  allow: readonly Guard[];
  /** Nobody is there to approve it: only `enforce` targets are planned, and more guards apply. */
  unattended: boolean;
  /** The ARN that STS gave for whoever read the clusters. */
  caller?: string;
  /** The roles that EC2 instances may assume, by `principalKey`. */
  instanceRoles?: ReadonlySet<string>;
  /** A loan ends by itself and an undo puts back what was there, so their new entries need not wait for aws-auth. */
  mayHideUnread?: boolean;
  /** In an undo: the findings that rest on a write whose outcome is unknown. */
  unconfirmed?: ReadonlySet<string>;
  /** Unattended, by finding ID: the changes that were published lately, and that their owner has yet to apply. */
  deploying?: ReadonlyMap<string, { owner: string; until: string }>;
}

/** Adds the guards that a target's own blocks lift. */
export function optionsFor({ live, allow }: ClusterDiff | EndpointDiff, options: PlanOptions): PlanOptions {
  // An unattended run cannot wait for a revoke to settle, so replacing a rule would cut its group off until a later run.
  const isTooSlow = (guard: Guard) => guard === 'replace' && live.type === 'vpn-endpoint' && options.unattended;
  return { ...options, allow: [...options.allow, ...allow.filter((guard) => !isTooSlow(guard))] };
}
