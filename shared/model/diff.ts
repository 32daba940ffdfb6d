import type { Block, DesiredState } from './desired.js';
import type { Effect, Grade } from './effect.js';
import type { Severity } from './severity.js';

export type Path = (string | number)[];

export interface Position {
  file: string;
  line: number;
}

/** Access that a plan gives, and that import could not declare. */
export interface Unnamed {
  address: string;
  holder: string;
  cluster?: string;
  endpoint?: string;
  policy?: string;
  group?: string;
  clusterRole?: string;
  role?: string;
  namespaces?: string[];
  network?: string;
  allGroups?: boolean;
  atMost?: Grade;
  /** The plan does not show its contents, so it may give nothing. No import will name it, so it stops no other command. */
  unseen?: boolean;
  reason: string;
}

/** One side of a diff: a state, and where each part of it was written. */
export interface Version {
  state: DesiredState;
  unnamed: (Unnamed & Position)[];
  has(block: Block): boolean;
  /** Of a path below a block or, without one, below the top. Failing that, of the nearest thing above it. */
  locate(block: Block | undefined, path: Path): Position | undefined;
}

export const CHANGE_KINDS = {
  entry: 'A declared access entry changed',
  mapping: 'A declared aws-auth mapping changed',
  binding: 'A declared role binding changed',
  rule: 'A declared VPN rule changed',
  unnamed: 'A plan changes access that cannot be declared yet',
  'on-request': 'What can be granted on request changed',
  'no-admin': 'A cluster is left with no declared admin',
  assertion: 'An assertion changed, or what is declared would break one',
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
