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
}

/** Adds the guards that a target's own blocks lift. */
export function optionsFor(target: { allow: Guard[] }, options: PlanOptions): PlanOptions {
  return { ...options, allow: [...options.allow, ...target.allow] };
}
