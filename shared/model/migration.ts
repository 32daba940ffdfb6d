import type { AccessEffect } from './effect.js';
import type { TargetRef } from './target.js';

/** What switching off aws-auth would do on one cluster. A region whose clusters could not be listed is a target too. */
export interface MigrationTarget extends TargetRef {
  /** `ready`: nobody's access would change. If it is `unknown`, the lists hold only what could be seen. */
  status: 'ready' | 'not-ready' | 'unknown';
  /** Why it is `unknown`. */
  reason?: string;
  authenticationMode?: string;
  /** If aws-auth were switched off now. */
  effects: AccessEffect[];
  /** The items to add to the desired state's `accessEntries`. */
  accessEntries: Record<string, unknown>[];
  /** Those whose access would still differ with these entries. */
  inexpressible: { principal: string; reasons: string[]; effects: AccessEffect[] }[];
  notes: string[];
}

export interface MigrationCheck {
  schemaVersion: 1;
  account: string;
  readAt: string;
  targets: MigrationTarget[];
}
