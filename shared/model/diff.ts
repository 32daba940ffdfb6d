import type { Effect } from './effect.js';
import type { Severity } from './severity.js';

export const CHANGE_KINDS = {
  entry: 'A declared access entry changed',
  mapping: 'A declared aws-auth mapping changed',
  binding: 'A declared role binding changed',
  rule: 'A declared VPN rule changed',
  unnamed: 'A plan changes access that cannot be declared yet',
  'on-request': 'What can be granted on request changed',
  'no-admin': 'A cluster is left with no declared admin',
  ignore: 'What is ignored changed',
  coverage: 'What is checked changed',
  guard: 'What is repaired, or what holds a repair, changed',
  setting: 'A declared setting changed',
  unsure: 'A change could not be compared in full',
} as const;
export type ChangeKind = keyof typeof CHANGE_KINDS;

/** One way in which two desired states differ in meaning, on however many targets. */
export interface DesiredChange {
  /** It does not depend on files or lines. */
  id: string;
  kind: ChangeKind;
  severity: Severity;
  summary: string;
  effects: Effect[];
  /** Someone loses access by it, or less is watched or guarded. */
  loss?: true;
  /** Names and patterns, with the regions and tags that narrow them. Empty for a top-level key. */
  targets: string[];
  /** In the new state, unless that is empty. */
  file: string;
  line: number;
}

export interface DesiredDiff {
  schemaVersion: 1;
  /** Worst first. */
  changes: DesiredChange[];
}
