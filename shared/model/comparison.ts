import type { AccessPath, ClusterAccess } from './access.js';
import type { LeftOut } from './coverage.js';
import type { DesiredRevision, PinnedState } from './desired.js';
import type { Entry, LiveEntry } from './entry.js';
import type { Finding } from './finding.js';
import type { Grant } from './grant.js';
import type { Guard } from './guard.js';
import type { Inventory, LiveCluster, LiveEndpoint } from './inventory.js';
import type { LiveRule, Rule } from './rule.js';
import type { Source } from './sources.js';
import type { Mode, Scope, Target, TargetRef } from './target.js';

/** A comparison, with the two sides that it was made from. */
export interface Compared {
  pinned: PinnedState;
  inventory: Inventory;
  comparison: Comparison;
}

export interface Warning {
  message: string;
  target?: TargetRef;
  /** It is about this exclusion, which matched nothing here and may be meant for another account. */
  idleExclusion?: { noun: string; pattern: string };
}

/** Why an entry or a rule may exist. `aws` is an undeclared entry that AWS made for itself. */
export type Standing = 'declared' | 'undeclared' | 'ignored' | 'aws';

export interface EntryDiff {
  principalArn: string;
  standing: Standing;
  live?: LiveEntry;
  /** As it should be after a repair, with whole policy ARNs. Left out: it should not exist. */
  wanted?: Entry;
  /** Set while a grant adds to `wanted`. `lasting` is what is declared without it, if anything is. */
  lent?: { lasting?: Entry };
  /** Its role or user is known to be gone or re-created, so it grants nothing. */
  dead: boolean;
  /** IAM showed that its role or user exists. False for another account's, and when IAM could not be read. */
  confirmed: boolean;
  /** On a permission set's old role: the ARN of its new one. */
  succeededBy?: string;
  managedBy?: string;
  findings: Finding[];
}

export interface RuleDiff {
  subject: string;
  standing: Standing;
  /** In any status, `revoking` included. */
  live?: LiveRule;
  /** As it should be after a repair: an ignored rule that is present is wanted as it is. */
  wanted?: Rule;
  managedBy?: string;
  findings: Finding[];
}

interface TargetDiff {
  mode: Mode;
  /** The guards that its blocks lift. */
  allow: Guard[];
}

/** Holds every principal that is live or wanted, in sync or not. */
export interface ClusterDiff extends TargetDiff {
  live: LiveCluster;
  entries: EntryDiff[];
  access: ClusterAccess;
  /** Whether a path takes a mapping or a binding that is drift, which someone is expected to remove. */
  isDrift(path: AccessPath): boolean;
  /** Whether it takes a mapping that is ignored. That is no drift, but it may go at any time. */
  isIgnored(path: AccessPath): boolean;
}

/** Holds every rule that is live or wanted, in sync or not. */
export interface EndpointDiff extends TargetDiff {
  live: LiveEndpoint;
  rules: RuleDiff[];
}

/** Something live that was drift until `revision` declared or ignored it. */
export interface AcceptedDrift {
  finding: Finding;
  revision: DesiredRevision;
  /** It was there before that version, as far as anything shows. */
  predates: boolean;
}

export interface Comparison {
  account: string;
  partition: string;
  /** When the read began. */
  startedAt: string;
  scope: Scope;
  regions: string[];
  targets: Target[];
  leftOut: LeftOut[];
  /** Set if there are assertions, and this run checked them only on some targets, or not at all. */
  assertions?: 'narrowed' | 'unchecked';
  /** The IDs of the failures of assertions that are left out, since other findings report the same access. */
  withheld?: string[];
  /** By an assertion's target key: the other accounts that its answer reaches. */
  otherAccounts?: Record<string, Finding['otherAccounts']>;
  /** Worst first. */
  findings: Finding[];
  /** What the versions published since the last read have made desired. Only a run with a store looks. */
  accepted?: AcceptedDrift[];
  /** The grants that have ended, and whose access this read does not show to be gone. Set by a run that has grants. */
  overdueGrants?: Grant[];
  warnings: Warning[];
  /** By target key: the sources about which this run has no full verdict. */
  unread: Record<string, readonly Source[]>;
  /** Set if IAM's roles or users could not be listed. */
  unlistedPrincipals?: ('role' | 'user')[];
  /** Only the targets that may be written to: managed, not being created or deleted, and with their entries or rules read. */
  clusters: ClusterDiff[];
  endpoints: EndpointDiff[];
}
