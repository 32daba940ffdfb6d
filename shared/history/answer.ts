import type { Assumer } from '../model/assumer.js';
import type { DesiredRevision } from '../model/desired.js';
import type { AccessEffect } from '../model/effect.js';
import type { Grant } from '../model/grant.js';
import type { ReportedAccount } from '../model/report.js';
import type { TargetRef } from '../model/target.js';
import type { Author, EntryOrRule, Term, WordedGrant } from './stored-formats.js';

/** Both ends count, so one moment has `since` equal to `until`. */
export interface Span {
  since: string;
  until: string;
}

/** A change lies somewhere from `after` to `by`. They are equal when it was one call that CloudTrail dated. */
export interface Change {
  after: string;
  by: string;
  datedBy: 'reads' | 'cloudtrail';
  actor?: Author;
  /** The run that first saw it, and the desired state which that run had. */
  runId: string;
  desiredState: DesiredRevision;
}

export interface Way extends Pick<AccessEffect, 'grade' | 'via' | 'namespaces' | 'escalation' | 'condition'> {
  /** Set if its condition admits only some of the period's people. */
  people?: string[];
}

/** A time for which one principal's entry, its paths through aws-auth and RBAC, or one rule stayed the same. */
export interface Period extends Times {
  /** Set by `--account`. */
  account?: string;
  target: TargetRef;
  /** Set on access through aws-auth or RBAC, which is read and recorded apart from the entries. */
  section?: 'kubernetes';
  /** A principal's ARN, a Kubernetes subject such as `group ops`, or a rule's `CIDR GROUP`. */
  subject: string;
  grant: EntryOrRule | WordedGrant;
  /** What it allows. Empty for a dead entry, and for a rule. */
  access: Way[];
  /** Set on an entry whose groups and username are left out of `access`, since the `kubernetes` section grades them. */
  gradedInside?: true;
  /** Each `reason`, `expires` and snooze that it was read with. */
  terms?: Term[];
  /** The grants on request that lent it. */
  onRequest?: Grant[];
  /** Where scans read people, one of these two is set on whatever gives access. */
  people?: PersonPeriod[];
  peopleUnknown?: string;
  /** Where scans read IAM's policies, an ordinary role has one of these, or both if only some reads could tell. */
  assumedBy?: AssumerPeriod[];
  assumedByUnknown?: string;
}

/** A time, within a period, for which an IAM user or role could assume its role by one chain. */
export type AssumerPeriod = Assumer & Times;

/** A time, within a period, for which an enabled user was behind its role or VPN group. */
export interface PersonPeriod extends Times {
  name: string;
  /** Left out: they were assigned directly. */
  group?: string;
  /** Behind an ordinary role: the permission set that the role trusted. */
  through?: string;
  /** It ended because the user was disabled. */
  endedAsDisabled?: true;
}

export interface Times {
  /**
   * `seen`: reads bear it out for some of the span. `changing`: the span lies within a change, so it may or may not
   * have held. `presumed`: nothing was read about then, so it is inferred from what came before or after.
   */
  certainty: 'seen' | 'changing' | 'presumed';
  /** Each is left out unless it may lie within the span. */
  began?: Change;
  ended?: Change;
  /** Set if the record starts, or takes up this target, within the span. It may have begun at any time before. */
  firstSeenAt?: string;
  /** Set if no read covers it between then and the end of the span. */
  lastSeenAt?: string;
}

/** A time in which access could have come and gone unseen. An end that is left out is open. */
export interface Gap {
  /** Set by `--account`. */
  account?: string;
  /** Left out: everything that was asked about. */
  target?: TargetRef;
  /** Set if the gap is only in what aws-auth and RBAC gave, in who was behind `subjects`, or in who could assume roles. */
  section?: 'kubernetes' | 'people' | 'assumers';
  subjects?: string[];
  from?: string;
  to?: string;
  cause: 'before-record' | 'not-scanned' | 'unreadable' | 'not-covered';
  reason: string;
}

/** The JSON of `history`. */
export interface Answer extends Span {
  schemaVersion: 1;
  /** Empty if the answer is about several. */
  account: string;
  /** Set by `--account`. Each account has a record of its own, and `recordStartsAt` is the earliest start. */
  accounts?: (ReportedAccount & Partial<Pick<Answer, 'since' | 'recordStartsAt' | 'regions'>>)[];
  /** Those that the filters matched. Set only for a question that may match nothing. */
  targets?: TargetRef[];
  recordStartsAt: string;
  /** The regions that were read during the span, or around it. */
  regions: string[];
  periods: Period[];
  gaps: Gap[];
  /** What no answer can show. */
  cannotSee: string[];
}
