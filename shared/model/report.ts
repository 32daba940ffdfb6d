import type { Account } from './account.js';
import type { Comparison, Warning } from './comparison.js';
import type { LeftOut } from './coverage.js';
import type { DesiredRevision } from './desired.js';
import type { Finding, Pause } from './finding.js';
import type { Grant } from './grant.js';
import type { Snooze } from './memory.js';
import type { Action, Plan } from './plan.js';
import type { Narrowing } from './scope.js';
import type { Target } from './target.js';

export interface Refusal {
  code: 'lock-busy' | 'plan-changed' | 'scope-too-large' | 'grant-held';
  message: string;
}

/** One account's part in a merged report. */
export interface ReportedAccount extends Account {
  /** `unknown`: it could not be read, and is among the targets. `skipped`: it is closed or otherwise not active. */
  status: 'read' | 'unknown' | 'skipped';
  reason?: string;
  desiredState?: DesiredRevision;
  /** What `remediate --approve` takes for this account. */
  planId?: string;
}

/** The JSON of `scan`, `plan`, `remediate` and `undo`, from the CLI and from the remediate function. */
export interface Report {
  schemaVersion: 1;
  /** Empty if the report is about several. */
  account: string;
  /** Set by `--account`. */
  accounts?: ReportedAccount[];
  scannedAt: string;
  desiredState?: DesiredRevision;
  /** Set if it is only about the findings asked for, or compares with the state before a run that is to be undone. */
  about?: 'findings' | 'undo' | 'grant' | 'revoke';
  /** The grant that was made or would be, or those that were to be removed. */
  grants?: Grant[];
  /** The grants that have ended, and whose access was not seen to be gone. Left out: there are none. */
  overdueGrants?: Grant[];
  /** Why the grants could not be read. */
  grantsUnreadable?: string;
  /** Why it is not known whether the desired state has ended a grant early. */
  endsUnknown?: string;
  /** As they were before any repair. */
  targets: Target[];
  /** The sources that were turned off, and where. Left out: none was. */
  leftOut?: LeftOut[];
  /** The filters that kept other targets out. Left out: none was given. */
  narrowed?: Narrowing;
  assertions?: Comparison['assertions'];
  findings: Finding[];
  warnings: Warning[];
  plan?: Plan;
  /** Set by `plan --unattended`: the plan is the schedule's, were every managed target on `enforce`. */
  unattended?: boolean;
  /** Set once something was written: what `undo` takes. */
  runId?: string;
  /** After a repair: the IDs of the findings that were still there when their targets were read again. */
  remaining?: string[];
  /** Nothing was written, for this reason. */
  refusal?: Refusal;
  /** The run stopped writing early, for this reason. */
  stopped?: string;
  /** The reply was cut to fit, worst first. */
  truncated?: { findings: number; actions: number; fullReport: string };
}

/** A run that `undo` can take, as `status` lists it. */
export interface RecentRepair {
  runId: string;
  /** When it began to write. */
  at: string;
  /** As the caller gave it: unverified. Left out in an unattended run. */
  requestedBy?: string;
  /** The identity whose permissions made the writes. Left out if no record could be read. */
  writtenBy?: string;
  /** Some of its writes. One that is `ready` has no stored outcome. */
  actions: Pick<Action, 'targetType' | 'region' | 'target' | 'subject' | 'summary' | 'status'>[];
  /** It has more than those. */
  moreActions?: true;
  /** It is an undo. `of` is left out where its records do not say of which run. */
  undo?: { of?: string };
  /** The undo that reversed it. `partly`: one of that undo's steps was held or failed, or it did not finish. */
  undone?: { runId: string; at: string; requestedBy?: string; partly?: true };
  /** Why one of its records could not be read. */
  unreadable?: string;
}

/** The JSON of `status`, and of the commands that change it. */
export interface Status {
  schemaVersion: 1;
  /** The last one that sought every target, with the sources that were turned off for it. */
  lastScan?: { at: string; runId: string; desiredState: DesiredRevision; leftOut?: LeftOut[] };
  /** Set until a scan completes again. */
  lastFailure?: { at: string; runId: string; reason: string };
  targets: Target[];
  findings: (Finding & { firstSeenAt: string; snoozedUntil?: string })[];
  snoozes: Snooze[];
  pause?: Pause;
  /** Those whose access is not known to be gone. Left out: there are none. */
  grants?: Grant[];
  /** Why the grants could not be read. */
  grantsUnreadable?: string;
  /** Why it is not known whether the desired state has ended a grant early. */
  endsUnknown?: string;
  /** From `status` alone, newest first. An older stack leaves it out. */
  repairs?: RecentRepair[];
  /** Why the repairs could not be listed. */
  repairsUnreadable?: string;
  /** The repair that holds the lock. `expired`: it ended without releasing it, and blocks nothing now. */
  lock?: { runId: string; expiresAt: string; expired: boolean } | { unreadable: string };
  /** Alerts that SNS has not accepted yet. */
  unsentAlerts: number;
  truncated?: Report['truncated'];
}

/** The JSON of `status --account`. What is not about a target stays with its account. */
export interface MergedStatus extends Pick<Status, 'schemaVersion' | 'targets' | 'findings'> {
  accounts: (ReportedAccount & Partial<Omit<Status, 'schemaVersion' | 'targets' | 'findings'>>)[];
}

export type Progress =
  | { stage: 'accounts'; accounts: number; accountsDone: number; failed: number }
  | { stage: 'read'; targets: number; targetsDone: number; entries: number; entriesDone: number }
  | { stage: 'logs'; targets: number; targetsDone: number; events: number }
  | { stage: 'apply'; actions: number; actionsDone: number; waitingFor?: string };
