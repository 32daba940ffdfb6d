import type { AuthorizationPolicy } from './authorization-policy.js';
import type { Grade } from './effect.js';
import type { AccessPolicy } from './entry.js';
import type { Escalation } from './escalation.js';
import type { Grant } from './grant.js';
import type { Guard } from './guard.js';
import type { ClusterSettings } from './inventory.js';
import type { RbacSubject, RoleRef } from './kubernetes.js';
import type { WhoQuestion } from './question.js';
import type { Rule } from './rule.js';
import type { Severity } from './severity.js';
import type { Mode, PeopleSource, TargetRef } from './target.js';

export interface Expiring {
  /** ISO 8601, in UTC. */
  expires?: string;
  reason?: string;
  /** Set on an item that a grant has added: the only target that it applies to. */
  lentOn?: TargetRef;
  /** Its index in the list as written. Set only where items on request were taken out of that list. */
  writtenAt?: number;
  /** Of an entry, a mapping, a binding or a rule: its line, in its block's file. */
  line?: number;
}

export interface DeclaredEntry extends Expiring {
  /** Exactly one of these two. The ARN may still hold `${account}`, `${region}`, `${cluster}` and `*`. */
  principalArn?: string;
  permissionSet?: string;
  type: string;
  username?: string;
  kubernetesGroups: string[];
  tags?: Record<string, string>;
  /** Each `policyArn` is a name or an ARN, as written. */
  accessPolicies: (AccessPolicy & Expiring)[];
  /** These two are the item's own, or else its block's. */
  managedBy?: string;
  repairAdditions?: boolean;
}

export interface DeclaredRule extends Rule, Expiring {
  managedBy?: string;
}

/** Not desired until it is granted. `onRequest` is the longest grant, in milliseconds. */
export type EligibleEntry = DeclaredEntry & { onRequest: number; addsPolicy?: true };
type EligibleRule = DeclaredRule & { onRequest: number };
export type Eligible = EligibleEntry | EligibleRule;

export interface DeclaredMapping extends Expiring {
  /** Exactly one of these three. The ARN may hold what an entry's may. `account` is an item of `mapAccounts`. */
  principalArn?: string;
  permissionSet?: string;
  account?: string;
  /** Left out: not compared, unless something is bound to it. */
  username?: string;
  groups: string[];
  managedBy?: string;
}

export interface DeclaredBinding extends Expiring {
  /** Its name may hold `*`. */
  subject: RbacSubject;
  roleRef: RoleRef;
  /** Names, which may hold `*`. Left out: the whole cluster. */
  namespaces?: string[];
  /** Each of these two, left out: the role's default. */
  maxGrade?: Grade;
  escalations?: Escalation[];
  managedBy?: string;
}

export interface Block {
  /** Where it was written, as `access.yaml:12`. */
  origin: string;
  /** Cluster names or endpoint IDs, exact or as globs. */
  names: string[];
  accounts?: string[];
  regions?: string[];
  matchTags?: Record<string, string>;
  mode?: Mode;
  /** Where its `mode` was written. */
  modeOrigin?: string;
  allow: Guard[];
  /** The team that is told about its targets' findings. */
  owner?: string;
}

export interface ClusterBlock extends Block {
  settings: ClusterSettings;
  /** Left out: this block does not make its clusters managed. */
  accessEntries?: DeclaredEntry[];
  /** Its `accessEntries` are not all that may exist, and do not make its clusters managed. */
  partial?: true;
  /** Its entries with `onRequest`, and an entry of its own for each policy with it. */
  eligible?: EligibleEntry[];
  /** Whether its clusters' aws-auth, RBAC and OIDC providers are read. Left out: as the top level says. */
  kubernetes?: boolean;
  /** On a managed cluster, each of these three lists is empty unless a block gives it. */
  awsAuth?: DeclaredMapping[];
  roleBindings?: DeclaredBinding[];
  /** The issuer URLs of its OIDC providers. */
  identityProviders?: string[];
  /** These hide a principal's entry and its mapping. */
  ignore: ({ principalArn: string } & Expiring)[];
  /** The items of `ignore` that name a subject. They hide its bindings. */
  ignoredSubjects?: ({ subject: RbacSubject } & Expiring)[];
}

export interface EndpointBlock extends Block {
  authorizationRules?: DeclaredRule[];
  authorizationPolicy?: AuthorizationPolicy;
  eligible?: EligibleRule[];
  ignore: ({ targetNetworkCidr?: string; accessGroupId?: string } & Expiring)[];
}

/** A question of `who`, with the only answers that are allowed. */
export interface Assertion extends Pick<Block, 'origin' | 'accounts'> {
  /** Unique in each account. */
  name: string;
  question: WhoQuestion;
  /** It asks who could grant themselves access, and not who has it. */
  selfGrant?: true;
  /** Principals, permission sets and VPN groups. At least one of these two is set. */
  only?: string[];
  /** The people and IAM users behind them. */
  onlyPeople?: string[];
}

export function targetOfAssertion({ name }: Pick<Assertion, 'name'>): TargetRef {
  return { type: 'assertion', region: 'global', name };
}

/** Every file of a desired state, validated and added up, with defaults filled in. */
export interface DesiredState {
  regions: string[] | 'all';
  /** A list only if it names several. */
  account?: string | string[];
  mode: Mode;
  unmanaged: Severity;
  limits: { maxRemovals: number; graceMs: number };
  /** A Map, since a group's ID may be any text, `constructor` included. */
  groupNames: Map<string, string>;
  /** Set where the file turns a source off. */
  kubernetes?: false;
  iam?: false;
  /** Left out: Identity Center is tried. With a source, a run that cannot read it is incomplete. */
  people?: PeopleSource | false;
  clusters: ClusterBlock[];
  vpnEndpoints: EndpointBlock[];
  /** Left out: there are none. */
  assertions?: Assertion[];
}

/** It declares nothing, and has every default. */
export const EMPTY_STATE: DesiredState = {
  regions: [],
  mode: 'notify',
  unmanaged: 'medium',
  limits: { maxRemovals: 10, graceMs: 15 * 60_000 },
  groupNames: new Map(),
  clusters: [],
  vpnEndpoints: [],
};

/** It matches every cluster, and says nothing of them. */
export const EMPTY_BLOCK: ClusterBlock = { origin: '', names: ['*'], allow: [], settings: {}, ignore: [] };

export interface DesiredRevision {
  /** The SSM parameter's version, or a hash of the files. */
  version: string;
  /** What `publish --source` was given. */
  source?: string;
  publishedAt?: string;
}

export interface PinnedState {
  state: DesiredState;
  revision: DesiredRevision;
  /** The recent grants. Those that are not removed yet are in `state`. */
  grants?: Grant[];
  /** Why the grants could not be read. */
  grantsDamage?: string;
}

/** What an account's stack goes by. */
export interface Published {
  state: DesiredState;
  loans(): Promise<Grant[]>;
}

/** Files or an SSM parameter. */
export interface DesiredSource {
  read(version?: string): Promise<PinnedState>;
  /** Cheap enough to ask before each write. */
  currentVersion(): Promise<string>;
}
