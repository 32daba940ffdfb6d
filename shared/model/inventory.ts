import type { LiveAuthorizationPolicy } from './authorization-policy.js';
import type { LiveEntry } from './entry.js';
import type { AwsAuth, IdentityProvider, Rbac } from './kubernetes.js';
import type { AccountPolicies, PolicyDocument } from './policy.js';
import type { DirectoryUser } from './principal.js';
import type { LiveRule } from './rule.js';
import type { Scope, TargetRef } from './target.js';
import type { Usage } from './usage.js';

export interface ReadFailure {
  reason: string;
  /** Throttling, a timeout or a server error, rather than a denial. */
  transient: boolean;
  /** The run's deadline came first. A shard can carry on from here. */
  outOfTime?: true;
}

/** A section, or why it could not be read. One that was turned off is left out. */
export type SectionRead<T> = T | { failure: ReadFailure };

export function wasRead<T extends object>(section: SectionRead<T> | undefined): section is T {
  return section !== undefined && !('failure' in section);
}

/** The ARNs of the roles and users that IAM listed. */
export function listedIn({ iam }: Pick<Inventory, 'iam'>): string[] {
  return [iam?.roles, iam?.users].flatMap((list) => (wasRead(list) ? list.principals.map(({ arn }) => arn) : []));
}

export interface ClusterSettings {
  authenticationMode?: string;
  endpointPublicAccess?: boolean;
  endpointPrivateAccess?: boolean;
  publicAccessCidrs?: string[];
}

/** A role that one of the cluster's AWS-run parts uses, and for which AWS makes an entry. */
export interface AwsRole {
  arn: string;
  usedBy: 'nodegroup' | 'fargate-profile' | 'auto-mode' | 'cluster' | 'capability';
  /** The node group's, profile's or capability's name. */
  name: string;
  /** False while that part is being created or deleted, when its entry may rightly be absent. */
  settled: boolean;
  /** ACK, ARGOCD, KRO... */
  capabilityType?: string;
  /** A node group whose nodes run Windows. */
  isWindows?: true;
}

interface LiveTarget extends TargetRef {
  /** When its read began. */
  readAt: string;
  /** Set if it could not be read in full. Whatever else is here is then partial, and proves nothing absent. */
  failure?: ReadFailure;
  /** AWS's own word. Left out, like `tags`, if it could not be described. */
  status?: string;
  tags?: Record<string, string>;
}

/** Why a cluster in each of these statuses is neither read nor compared. What EKS answers about it is not documented. */
export const COMING_OR_GOING: ReadonlyMap<string | undefined, string> = new Map([
  ['CREATING', 'It is being created.'],
  ['PENDING', 'It is being created.'],
  ['DELETING', 'It is being deleted.'],
]);

export interface LiveCluster extends LiveTarget {
  type: 'cluster';
  createdAt?: string;
  /** Those of its two logs of access that are on today. Left out: neither. */
  logTypes?: ('audit' | 'authenticator')[];
  settings: ClusterSettings;
  entries: LiveEntry[];
  /** Set if only these principals' entries were read. */
  principalArns?: string[];
  /** Listed, but not yet read when the deadline came. */
  unreadArns?: string[];
  awsRoles: AwsRole[];
  failedLookups: { lookup: 'nodegroup' | 'fargate-profile' | 'capability'; failure: ReadFailure }[];
  /** Left out on an `API` cluster, which ignores it. */
  awsAuth?: SectionRead<AwsAuth>;
  rbac?: SectionRead<Rbac>;
  identityProviders?: SectionRead<{ providers: IdentityProvider[] }>;
}

export const INSIDE_SECTIONS = ['awsAuth', 'rbac', 'identityProviders'] as const;
export type InsideSection = (typeof INSIDE_SECTIONS)[number];

/** What a desired state says about reading inside clusters. A block overrides the top level, and among blocks `false` wins. */
export interface KubernetesChoices {
  byDefault: boolean;
  blocks: { names: string[]; regions?: string[]; matchTags?: Record<string, string>; kubernetes: boolean }[];
}

export interface LiveEndpoint extends LiveTarget {
  type: 'vpn-endpoint';
  /** Where it logs connections today. Left out: it does not. */
  logGroup?: string;
  rules: LiveRule[];
  /** Left out: it has none. */
  authorizationPolicy?: SectionRead<LiveAuthorizationPolicy>;
}

export interface Principal {
  arn: string;
  createdAt: string;
  /** On a role, unless IAM's policies were turned off. Ask it with `trustOf`. */
  trust?: PolicyDocument;
}

/** Every IAM role, or every IAM user, of the account. Read after the entries, so that none looks orphaned by a race. */
export type PrincipalList = { principals: Principal[] } | { failure: ReadFailure };

/** Identity Center answered, and has no such thing. It may be another provider's, so that does not mean "nobody". */
interface Absent {
  absent: true;
}

interface Assignments {
  setArn?: string;
  users: DirectoryUser[];
  /** Each is among the directory's `groups`. */
  groupIds: string[];
  /** How many assignments name a user whom the identity store does not have. AWS keeps those of deleted users. */
  strays?: number;
}

export type DirectoryRole = { arn: string } & (SectionRead<Assignments> | Absent);
/** `synced`: an identity provider owns its members. */
export type DirectoryGroup = { id: string } & (
  | SectionRead<{ name: string; members: DirectoryUser[]; synced?: true }>
  | Absent
);

/** Only the roles and VPN groups that held access in the same inventory. Each is read, or fails to be, by itself. */
export interface Directory {
  /** When its read began. */
  readAt: string;
  roles: DirectoryRole[];
  groups: DirectoryGroup[];
  /** What a command that removes someone has to name. `userIds` is by user name. */
  instance?: { arn: string; storeId: string; region: string; userIds: Record<string, string> };
}

/** Everything that one run read. Plain JSON, since it passes between Lambda functions. */
export interface Inventory {
  schemaVersion: 1;
  account: string;
  partition: string;
  /** The ARN that STS gave for whoever read it, and so signed in to its clusters. */
  caller?: string;
  startedAt: string;
  scope: Scope;
  /** Kept here so that a later shard reads what the first would have. */
  kubernetesChoices?: KubernetesChoices;
  /** The regions read, with `all` spelt out. */
  regions: string[];
  unlisted: { region: string; type: 'cluster' | 'vpn-endpoint'; failure: ReadFailure }[];
  clusters: LiveCluster[];
  endpoints: LiveEndpoint[];
  /** The targets that were listed, and that the scope's names left out. */
  skipped?: TargetRef[];
  /** Left out if no target that needs it was read. */
  iam?: { roles: PrincipalList; users: PrincipalList; readAt?: string };
  /** Who may do what in IAM. Left out if that is turned off, or the run has no use for it. */
  policies?: SectionRead<AccountPolicies>;
  /** The other accounts of the same run from which a chain of roles may lead here. */
  trustedAccounts?: AccountIam[];
  /** IAM Identity Center. Ask it with `peopleOf`. */
  people?: SectionRead<Directory>;
  /** Last use. Read only for a question about it, so that nothing is ever repaired because of it. */
  usage?: Usage;
}

export type AccountIam = Pick<Inventory, 'account' | 'iam' | 'policies'>;
