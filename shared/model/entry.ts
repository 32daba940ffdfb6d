import { sameSet } from './collections.js';
import { matchesGlob } from './glob.js';
import { isGeneratedUsername } from './principal.js';

export type AccessScope = { type: 'cluster' } | { type: 'namespace'; namespaces: string[] };

export interface AccessPolicy {
  policyArn: string;
  accessScope: AccessScope;
}

/** An access entry as it should be. */
export interface Entry {
  principalArn: string;
  /** Not an enum: EKS adds types. */
  type: string;
  /** Left out: the one that EKS generates. */
  username?: string;
  kubernetesGroups: string[];
  /** Left out: not compared. */
  tags?: Record<string, string>;
  accessPolicies: AccessPolicy[];
}

/** An access entry as EKS has it, with lists sorted and without `aws:` tags. */
export interface LiveEntry extends Entry {
  username: string;
  tags: Record<string, string>;
  accessEntryArn: string;
  createdAt: string;
}

export const STANDARD = 'STANDARD';
export const CLUSTER_ADMIN_POLICY = 'AmazonEKSClusterAdminPolicy';

/** For an entry of which only the principal is known. */
export function blankEntry(principalArn: string, createdAt: string): LiveEntry {
  const blank = { username: '', kubernetesGroups: [], tags: {}, accessPolicies: [], accessEntryArn: '' };
  return { ...blank, principalArn, type: STANDARD, createdAt };
}

export function policyName(nameOrArn: string): string {
  return nameOrArn.slice(nameOrArn.lastIndexOf('/') + 1);
}

export function policyArn(nameOrArn: string, partition: string): string {
  return `arn:${partition}:eks::aws:cluster-access-policy/${policyName(nameOrArn)}`;
}

export function isClusterAdminPolicy(policy: AccessPolicy): boolean {
  return policyName(policy.policyArn) === CLUSTER_ADMIN_POLICY && policy.accessScope.type === 'cluster';
}

/** Whoever has everything in kube-system can act as its controllers, which can bind any role. */
export function amountsToClusterAdmin({ policyArn, accessScope }: AccessPolicy): boolean {
  if (policyName(policyArn) !== CLUSTER_ADMIN_POLICY) return false;
  return accessScope.type === 'cluster' || takesInKubeSystem(accessScope.namespaces);
}

/** In a policy's scope, only `*` is special: a leading `!` excludes nothing. */
export function takesIn(namespaces: readonly string[], wanted: string): boolean {
  return namespaces.some((namespace) => !namespace.startsWith('!') && matchesGlob(wanted, namespace));
}

export function takesInKubeSystem(namespaces: readonly string[]): boolean {
  return takesIn(namespaces, 'kube-system');
}

export function findPolicy(entry: Entry | undefined, arn: string | undefined): AccessPolicy | undefined {
  return entry?.accessPolicies.find((policy) => policy.policyArn === arn);
}

export function sameScope(a: AccessScope, b: AccessScope): boolean {
  return a.type === 'namespace' && b.type === 'namespace' ? sameSet(a.namespaces, b.namespaces) : a.type === b.type;
}

export function describeScope(scope: AccessScope): string {
  return scope.type === 'cluster' ? 'the whole cluster' : scope.namespaces.join(', ');
}

export function describePolicy(policy: AccessPolicy): string {
  return `${policyName(policy.policyArn)} on ${describeScope(policy.accessScope)}`;
}

/** The username, unless EKS chose it. */
export function customUsername(entry: Entry | undefined): string | undefined {
  if (entry?.type !== STANDARD || entry.username === undefined) return undefined;
  return isGeneratedUsername(entry.principalArn, entry.username) ? undefined : entry.username;
}

/** The groups, unless EKS chose them. */
export function customGroups(entry: Entry | undefined): string[] {
  return entry?.type === STANDARD ? entry.kubernetesGroups : [];
}
