import { ALL_GROUPS } from './rule.js';

export type Grade = 'cluster-admin' | 'admin' | 'write' | 'secrets' | 'read-only' | 'node' | 'ungraded';

export interface AccessEffect {
  change: 'gains' | 'loses';
  principalArn: string;
  grade: Grade;
  /** What carries it: a policy's name, `group NAME`, `username NAME` or an entry type. */
  via: string;
  /** Left out: the whole cluster, or wherever RBAC says. */
  namespaces?: string[];
  /** The namespaces within that scope where nothing changes. */
  except?: string[];
}

export interface ReachEffect {
  change: 'gains' | 'loses';
  /** A group's ID, or `*` for every group that no rule names. */
  group: string;
  /** From `groupNames`. */
  groupName?: string;
  ranges: string[];
}

/** Who gains or loses what. */
export type Effect = AccessEffect | ReachEffect;

const GRADE_WORDS: Record<Grade, string> = {
  'cluster-admin': 'cluster admin',
  admin: 'admin access',
  write: 'write access',
  secrets: 'access to secrets',
  'read-only': 'read-only access',
  node: 'node access',
  ungraded: 'ungraded access',
};

export function describeGroup({ group, groupName }: Pick<ReachEffect, 'group' | 'groupName'>): string {
  return group === ALL_GROUPS ? 'every other group' : (groupName ?? group);
}

/** `namePrincipal` lets a report shorten ARNs. */
export function describeEffect(effect: Effect, namePrincipal = (arn: string) => arn): string {
  if ('group' in effect) return `${describeGroup(effect)} ${effect.change} ${effect.ranges.join(', ')}`;
  const where = effect.namespaces ? ` in ${effect.namespaces.join(', ')}` : '';
  const except = effect.except ? ` outside ${effect.except.join(', ')}` : '';
  return `${namePrincipal(effect.principalArn)} ${effect.change} ${GRADE_WORDS[effect.grade]}${where}${except} (${effect.via})`;
}
