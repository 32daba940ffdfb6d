import type { AccessEffect } from './effect.js';
import type { ReportedAccount } from './report.js';
import type { TargetRef } from './target.js';

/** What switching off aws-auth would do on one cluster. A region whose clusters could not be listed is a target too. */
export interface MigrationTarget extends TargetRef {
  /** `ready`: nobody's access would change, and a stack would keep the entries. If it is `unknown`, the lists hold only what could be seen. */
  status: 'ready' | 'not-ready' | 'unknown';
  /** Why it is `unknown`. */
  reason?: string;
  authenticationMode?: string;
  /** If aws-auth were switched off now. */
  effects: AccessEffect[];
  /** Those whose entry has taken over from a mapping, but is not in the stack's desired state. */
  unpublished: string[];
  /** The items to add to the desired state's `accessEntries`. Each gives what its mapping does, and none is offered for a cluster that was not read whole. */
  accessEntries: Record<string, unknown>[];
  /** Those who get no entry. `effects` is how their access would differ with the `closest` one, or with none if there is none. */
  inexpressible: { principal: string; reasons: string[]; effects: AccessEffect[]; closest?: Record<string, unknown> }[];
  notes: string[];
}

export interface MigrationCheck {
  schemaVersion: 1;
  /** Empty if the check is about several. */
  account: string;
  /** Set by `--account`. */
  accounts?: ReportedAccount[];
  readAt: string;
  targets: MigrationTarget[];
}
