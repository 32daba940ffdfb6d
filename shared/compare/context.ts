import type { Warning } from '../model/comparison.js';
import type { DesiredState } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import type { ReadFailure } from '../model/inventory.js';
import type { Target } from '../model/target.js';
import type { Iam } from './iam.js';

/** What the comparisons of all of a run's targets share. */
export interface Context {
  desired: DesiredState;
  account: string;
  partition: string;
  iam: Iam;
  now: Date;
}

/** Why a target is `unknown`: a failed read, or a desired state that does not say one thing. */
export type Doubt = ReadFailure;

export interface TargetResult<Diff> {
  target: Target;
  findings: Finding[];
  warnings: Warning[];
  /** Set if the target may be written to. */
  diff?: Diff;
}

export function lastingDoubt(reason: string): Doubt {
  return { reason, transient: false };
}
