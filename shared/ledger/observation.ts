import type { Comparison } from '../model/comparison.js';
import type { PinnedState } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import { shortHash } from '../model/hash.js';
import type { Controls } from './controls.js';
import type { Settings } from './ledger.js';

export interface Run {
  runId: string;
  now: Date;
}

/** One comparison, with all that decides what in it is news. */
export interface Observation extends Run, Settings {
  comparison: Comparison;
  pinned: PinnedState;
  controls: Controls;
  /** Why nothing can be repaired: the ledger or the controls cannot be read. */
  damage?: string;
  /** The IDs of the findings that this run wrote to AWS for, before it made the comparison. */
  written?: ReadonlySet<string>;
  /** For grants that CloudTrail shows and that were gone before the read, what a scan would have found. */
  passing?: Finding[];
}

/** The fields that every alert has. `about` tells it from the run's other alerts. */
export function stamp<Event>(event: Event, about: string, { runId, now }: Run) {
  const at = now.toISOString();
  return { id: shortHash([event, about, runId, at], 16), event, at, runId };
}
