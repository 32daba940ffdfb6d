import { groupBy, sortedSet } from '../model/collections.js';
import type { DeclaredEntry } from '../model/desired.js';
import { type AccessPolicy, type AccessScope, type Entry, policyArn } from '../model/entry.js';
import { byText } from '../model/text.js';
import { contradiction, type Sourced } from './blocks.js';

export type Declaration = Sourced<DeclaredEntry>;

/** Adds up declarations of one principal that do not contradict each other. */
export function mergeEntry(principalArn: string, declarations: Declaration[], partition: string): Entry | undefined {
  const first = declarations[0];
  if (!first) return undefined;
  const { username, kubernetesGroups, tags, accessPolicies } = declarations.length > 1 ? addUp(declarations) : first;
  const entry: Entry = {
    principalArn,
    type: first.type,
    kubernetesGroups: sortedSet(kubernetesGroups),
    accessPolicies: mergedOnce(accessPolicies, partition),
  };
  if (username !== undefined) entry.username = username;
  if (tags !== undefined) entry.tags = tags;
  return entry;
}

function addUp(declarations: Declaration[]): Omit<Entry, 'principalArn' | 'type'> {
  const tags = declarations.map((item) => item.tags).filter((stated) => stated !== undefined);
  return {
    username: declarations.find((item) => item.username !== undefined)?.username,
    kubernetesGroups: declarations.flatMap((item) => item.kubernetesGroups),
    tags: tags.length > 0 ? Object.fromEntries(tags.flatMap((stated) => Object.entries(stated))) : undefined,
    accessPolicies: declarations.flatMap((item) => item.accessPolicies),
  };
}

const merged = new WeakMap<AccessPolicy[], { partition: string; policies: AccessPolicy[] }>();

/** One declaration usually stands alone, and is the same on every cluster of its block. */
function mergedOnce(policies: AccessPolicy[], partition: string): AccessPolicy[] {
  const known = merged.get(policies);
  if (known?.partition === partition) return known.policies;
  const result = mergePolicies(policies, partition);
  merged.set(policies, { partition, policies: result });
  return result;
}

export function mergePolicies(policies: AccessPolicy[], partition: string): AccessPolicy[] {
  return [...groupBy(policies, (policy) => policyArn(policy.policyArn, partition))]
    .sort(([a], [b]) => byText(a, b))
    .map(([arn, same]) => ({ policyArn: arn, accessScope: mergeScopes(same.map((policy) => policy.accessScope)) }));
}

export function entryContradiction(principalArn: string, declarations: Declaration[]): string | undefined {
  if (declarations.length < 2) return undefined;
  const tags = declarations.flatMap(({ tags = {}, origin }) =>
    Object.entries(tags).map(([key, value]) => ({ key, value, origin })),
  );
  return [
    contradiction(declarations, `the type of ${principalArn}`, (item) => item.type),
    contradiction(declarations, `the username of ${principalArn}`, (item) => item.username),
    ...[...groupBy(tags, (tag) => tag.key)].map(([key, same]) =>
      contradiction(same, `the tag ${key} of ${principalArn}`, (tag) => tag.value),
    ),
  ].find(Boolean);
}

function mergeScopes(scopes: AccessScope[]): AccessScope {
  if (!scopes.every((scope) => scope.type === 'namespace')) return { type: 'cluster' };
  return { type: 'namespace', namespaces: sortedSet(scopes.flatMap((scope) => scope.namespaces)) };
}
