import type { Route } from './access.js';
import type { Assumer } from './assumer.js';
import type { LeftOut } from './coverage.js';
import type { LastUse, Seen } from './last-use.js';
import type { Person } from './principal.js';
import type { WhoQuestion } from './question.js';
import type { Removal } from './removal.js';
import type { ReportedAccount } from './report.js';
import type { Source } from './sources.js';
import type { WordedPath } from './steps.js';
import type { TargetRef } from './target.js';

export interface WhoTarget extends TargetRef {
  account: string;
  /**
   * `unknown`: some or all of it could not be read. `not-covered`: all of its access is in an aws-auth that was
   * turned off. `pending`: it is being created or deleted.
   */
  status: 'read' | 'unknown' | 'not-covered' | 'pending';
  reason?: string;
  /** An endpoint's `Name` tag. */
  label?: string;
  /** The ways into a cluster that were turned off. */
  notRead?: ('aws-auth' | 'RBAC')[];
}

/** One cause of failed reads. */
interface Unread {
  sources: Source[];
  targets: TargetRef[];
  /** It ends with the cure. */
  reason: string;
  /** If so, the answer is not complete. */
  couldChangeAnswer: boolean;
}

/** `group` is Identity Center's. */
export type NameKind = 'role' | 'user' | 'permission-set' | 'kubernetes-subject' | 'vpn-group' | 'group' | 'person';

/** A name in the question. */
export interface WhoName {
  name: string;
  /** `unmatched`: it was looked for everywhere, and nothing has it. `unknown`: nothing that was read has it. */
  status: 'known' | 'unmatched' | 'unknown';
  is: NameKind[];
  /** What may have been meant. For a known name, its namesakes that were not asked about: `ana` and `ana@example.com`. */
  near?: string[];
}

interface Place {
  account: string;
  region: string;
  /** A cluster's name or an endpoint's ID. */
  target: string;
}

/** Unless people are turned off, one of these is set on the rows of permission sets' roles, of roles that trust them, and of VPN groups. */
interface RowPeople {
  /** The names of the enabled users. Only those whom the row's condition admits and, if a person's name selected it, who match. */
  people?: string[];
  /** Why they cannot be named. */
  peopleUnknown?: string;
}

/** With `usage`, exactly one of the first three is set. Where the question is about some of a row's people, it is theirs. */
export interface RowUse {
  lastUsed?: string;
  /** The start of the time that the logs cover, and in which they show no use. */
  unusedSince?: string;
  /** Why, and the cure if there is one. */
  usageUnknown?: string;
  /** For each of `people`. */
  usageByPerson?: Record<string, LastUse>;
}

export interface Used {
  /** Set if the logs were read: its use, or that of one of its people. */
  seen?: (person?: Person) => Seen;
  /** It is in the answer only for those of its people who do not use it. */
  isNarrowed?: true;
}

interface Removable {
  /** The step that ends this path. On a row that someone's name led to, it ends theirs alone. */
  remove?: Removal;
}

/** Set if removals were asked for. */
export interface Removals {
  /** One for each of the route's powers, or one for them all. */
  removals?: Removal[];
  /** The step for one of its people alone. */
  removalOfPerson?: (person: Person) => Removal | undefined;
}

/** A role or a VPN group, with the group that leads to each person behind it. */
export interface Holder {
  principal: string;
  /** A VPN group's name in Identity Center. */
  groupName?: string;
  /** `unknown`: the read failed. `unnamed`: Identity Center does not have it. */
  status: 'known' | 'unknown' | 'unnamed';
  reason?: string;
  people?: Person[];
  /** How many of its assignments name a user or a group that no longer exists. */
  strays?: number;
}

/** Someone whose AWS rights let them make themselves cluster admin, or authorize their own VPN rule. */
export interface SelfGrant extends Place, RowPeople, Removable, Pick<Assumer, 'federated' | 'outside'> {
  principal: string;
  /** The policies, and then the calls. Where it goes on as another principal, that one's follow. */
  via: string[];
  /** Follows "only if". */
  condition?: string;
  /** It can do anything in the account. */
  administrator?: true;
  /** What to change. `policy` is a managed policy's ARN, or an inline one's name. */
  statements: { policy: string; statement: string }[];
}

/** One way into one cluster. */
export interface ClusterRow extends Place, RowPeople, RowUse, Removable, WordedPath {
  /** Set on the everyday access of what runs a cluster, runs in it, or reads it for this tool. */
  component?: 'node' | 'aws' | 'service-account' | 'reader';
  /** On a role that is not a permission set's: whom it trusts, in words. Never empty. */
  trusts?: string[];
  /** It trusts every AWS account or every GitHub repository. */
  trustOpen?: true;
  /** On such a role: who can take it, the surprising ones first. Only those who match, if one's name selected the row. */
  assumedBy?: Assumer[];
  /** In its place: why that is not known. */
  assumedByUnknown?: string;
  /** It is bound to the session of a person who was asked about, and would work if they could sign in again. */
  dormant?: true;
}

/** What one group reaches through one VPN endpoint. */
export interface VpnRow extends Place, RowPeople, RowUse, Removable {
  /** The group's ID, or `*` for all groups. */
  principal: string;
  ranges: string[];
  via: string[];
  /** Follows "only if". Set if the endpoint has an authorization policy in force, or that could not be read. */
  condition?: string;
}

/** The JSON of `who`. */
export interface WhoAnswer {
  schemaVersion: 1;
  /** Empty if the answer is about several. */
  account: string;
  /** Set by `--account`. */
  accounts?: ReportedAccount[];
  readAt: string;
  question: WhoQuestion;
  regions: string[];
  /** True only if nothing that was unread or turned off could change the answer. */
  complete: boolean;
  targets: WhoTarget[];
  unread?: Unread[];
  /** The sources that were turned off. */
  leftOut?: LeftOut[];
  /** From `--expect-none`: how the names may get in without being named, each with its cure. */
  unproven?: string[];
  /** Set if the question has names. */
  names?: WhoName[];
  /** Whatever could give access that `access` does not show, in sentences. */
  cannotSee: string[];
  /** Clusters first, the strongest access first. */
  access: (ClusterRow | VpnRow)[];
  /** One row for each principal and target, the surprising ones first. Left out if IAM's policies were not read, and with `unused`. */
  selfGrant?: SelfGrant[];
  /** Left out if people are turned off. */
  holders?: Holder[];
}

/** Stands for a row for each of its powers. They all have one grade, and are all in namespaces or all not. */
export interface ClusterRoute
  extends Place,
    Route,
    Used,
    Removals,
    Pick<ClusterRow, 'dormant' | 'component' | 'trusts' | 'trustOpen' | 'assumedBy' | 'assumedByUnknown'> {
  /** Beside `assumedByUnknown`: those whom trust policies alone let in, and whom the question leaves in. */
  presumed?: Assumer[];
  /** Only `presumed` ties it to the question. */
  isPresumed?: boolean;
  /** Those of `trusts` that `assumedBy` does not tell. */
  otherTrusts?: string[];
  /** Its role leaves it to IAM's policies who may assume it, so every administrator can. */
  trustsAccount?: boolean;
  people?: Person[];
}

export interface VpnRoute extends Omit<VpnRow, keyof RowPeople | keyof RowUse | 'remove'>, Used, Removals {
  people?: Person[];
}

/** Stands for a row for each of its targets. */
export interface SelfGrantRoute extends Removals, Omit<SelfGrant, 'remove' | 'region' | 'target' | keyof RowPeople> {
  /** Its first step: assuming a role, or a call that these statements allow. */
  start: { role: string } | Pick<SelfGrant, 'statements'>;
  /** Routes share these arrays. */
  targets: readonly TargetRef[];
  /** Only on a permission set's role. */
  people?: Person[];
}

/** An answer before its rows are spelt out, of which there are as many as a group's members times its bindings. */
export interface Answer extends Omit<WhoAnswer, 'access' | 'selfGrant'> {
  /** The strongest access first. */
  routes: ClusterRoute[];
  vpn: VpnRoute[];
  selfGrant?: SelfGrantRoute[];
}
