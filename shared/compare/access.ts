import { without } from '../model/collections.js';
import type { AccessEffect, Grade } from '../model/effect.js';
import {
  type AccessPolicy,
  type AccessScope,
  CLUSTER_ADMIN_POLICY,
  type Entry,
  findPolicy,
  isClusterAdminPolicy,
  policyName,
  STANDARD,
} from '../model/entry.js';
import { matchesGlob } from '../model/glob.js';
import { isGeneratedUsername } from '../model/principal.js';

const POLICY_GRADES = new Map<string, Grade>([
  [CLUSTER_ADMIN_POLICY, 'admin'],
  ['AmazonEKSAdminPolicy', 'admin'],
  ['AWSBackupFullAccessPolicyForRestore', 'admin'],
  ['AmazonEKSEditPolicy', 'write'],
  ['AmazonEKSAdminViewPolicy', 'secrets'],
  ['AmazonEKSSecretReaderPolicy', 'secrets'],
  ['AmazonEKSSecretAdminPolicy', 'secrets'],
  ['AmazonEKSArgoCDPolicy', 'secrets'],
  ['AWSBackupFullAccessPolicyForBackup', 'secrets'],
  ['AmazonEKSViewPolicy', 'read-only'],
  ['AmazonEKSAutoNodePolicy', 'node'],
]);

const NODE_TYPES = ['EC2', 'EC2_LINUX', 'EC2_WINDOWS', 'FARGATE_LINUX', 'HYBRID_LINUX', 'HYPERPOD_LINUX'];

export function gradeOf(policy: AccessPolicy): Grade {
  if (isClusterAdminPolicy(policy)) return 'cluster-admin';
  return POLICY_GRADES.get(policyName(policy.policyArn)) ?? 'ungraded';
}

/** What a principal gains, then what it loses, when its entry goes from `before` to `after`. */
export function accessChanges(before: Entry | undefined, after: Entry | undefined): AccessEffect[] {
  return [...accessBeyond(after, before, 'gains'), ...accessBeyond(before, after, 'loses')];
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

function accessBeyond(entry: Entry | undefined, other: Entry | undefined, change: AccessEffect['change']) {
  if (!entry) return [];
  const effects: AccessEffect[] = [];
  const add = (grade: Grade, via: string, where?: Where) =>
    effects.push({ change, principalArn: entry.principalArn, grade, via, ...where });

  if (entry.type !== STANDARD && entry.type !== other?.type) {
    add(NODE_TYPES.includes(entry.type) ? 'node' : 'ungraded', entry.type);
  }
  for (const policy of entry.accessPolicies) {
    const where = scopeBeyond(policy.accessScope, findPolicy(other, policy.policyArn)?.accessScope);
    if (where) add(gradeOf(policy), policyName(policy.policyArn), where);
  }
  for (const group of without(customGroups(entry), customGroups(other))) add('ungraded', `group ${group}`);
  const username = customUsername(entry);
  if (username !== undefined && username !== customUsername(other)) add('ungraded', `username ${username}`);
  return effects;
}

type Where = Pick<AccessEffect, 'namespaces' | 'except'>;

/** Undefined if `other` covers all of `scope`. A namespace may be a wildcard, such as `dev-*`. */
function scopeBeyond(scope: AccessScope, other: AccessScope | undefined): Where | undefined {
  if (other?.type === 'cluster') return undefined;
  const kept = other?.namespaces ?? [];
  if (scope.type === 'cluster') return kept.length > 0 ? { except: kept } : {};

  const namespaces = uncovered(scope.namespaces, kept);
  if (namespaces.length === 0) return undefined;
  const except = without(kept, uncovered(kept, namespaces));
  return except.length > 0 ? { namespaces, except } : { namespaces };
}

function uncovered(namespaces: string[], cover: string[]): string[] {
  const wildcards = cover.filter((namespace) => namespace.includes('*'));
  return without(namespaces, cover).filter((namespace) => !matchesGlob(namespace, wildcards));
}
