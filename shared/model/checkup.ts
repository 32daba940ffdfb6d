// The answer of `doctor`.
import type { ReportedAccount } from './report.js';
import type { Source } from './sources.js';
import type { Target, TargetRef } from './target.js';

/** `failed`: for a cause other than permission, or because something that comes before it was not read. */
export type SourceStatus = 'read' | 'off' | 'refused' | 'failed';

/** A source that does not apply is left out. */
export type SourceStatuses = Partial<Record<Source, SourceStatus>>;

export interface StackCheckup {
  status: 'deployed' | 'none' | 'unknown';
  region?: string;
  /** Left out: it is older than 0.3.0. */
  version?: string;
  lastScanAt?: string;
  /** Why its last run failed. */
  lastFailure?: string;
  /** What its last scan could not read. */
  unread?: Target[];
  /** Why its desired state could not be read, where no other was given. */
  desiredStateFailure?: string;
  /** Why the stack, or its last scan, is not known. */
  reason?: string;
}

export interface AccountCheckup {
  /** Whose access was tested. */
  reader: string;
  regions: string[];
  stack: StackCheckup;
  /** Those that are read once for the account. */
  sources: SourceStatuses;
  /** `hidesCreator`: it is in `CONFIG_MAP` mode, so no answer about a name is complete. */
  targets: (TargetRef & { sources: SourceStatuses; hidesCreator?: true })[];
}

export interface Checkup {
  schemaVersion: 1;
  /** Nothing was refused and nothing failed, for the caller or in what is known of a stack's last scan. */
  complete: boolean;
  caller: string;
  accounts: (ReportedAccount & Partial<AccountCheckup>)[];
  cures: { reason: string; sources: Source[]; targets: [TargetRef, ...TargetRef[]] }[];
  /** It allows the sources that IAM refused, and those that such a refusal kept from being tried. */
  policy?: { Version: string; Statement: { Effect: 'Allow'; Action: string[]; Resource: string }[] };
}
