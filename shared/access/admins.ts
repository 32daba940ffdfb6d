// Who can be counted on to get into a cluster. The lock-out guard and the fixes that a person runs both ask this.

import { type AccessPath, type ClusterAccess, isFullAdmin } from '../model/access.js';
import { groupBy } from '../model/collections.js';
import type { ClusterDiff, EntryDiff, Standing } from '../model/comparison.js';
import { type Entry, STANDARD } from '../model/entry.js';
import { principalKey } from '../model/iam.js';
import { type LiveCluster, wasRead } from '../model/inventory.js';
import { describeSteps } from '../model/steps.js';
import { honoursAwsAuth, onCondition } from './paths.js';

/** A principal with an entry, live or wanted, or with only a mapping. */
export interface Candidate extends Pick<EntryDiff, 'principalArn' | 'live' | 'wanted' | 'lent' | 'dead' | 'confirmed'> {
  /** Its entry's. */
  standing?: Standing;
  /** An entry for the same name under another path may hide its mapping. */
  hasNamesake?: boolean;
}

export interface Holding {
  principalArn: string;
  /** Its working entry. Without one, the paths are its mapping's. */
  entry?: Entry;
  paths: AccessPath[];
}

export function holdingOf(access: ClusterAccess, principalArn: string, entry?: Entry, dead = false): Holding {
  if (!entry || !dead) return { principalArn, entry, paths: access.withEntry(principalArn, entry) };
  // AWS does not say whether a dead entry still outranks a mapping.
  return { principalArn, paths: onCondition(access.withEntry(principalArn, undefined), { kind: 'dead-entry' }) };
}

export function candidatesOf({ live, entries, access }: ClusterDiff): Candidate[] {
  if (!wasRead(live.awsAuth)) return entries;
  const byKey = groupBy(entries, ({ principalArn }) => principalKey(principalArn));
  const read = live.principalArns && new Set(live.principalArns.map(principalKey));
  const mappedOnly = live.awsAuth.mappings
    .filter(({ list, dead }) => list !== 'mapAccounts' && !dead)
    .map(access.principalOf)
    // An entry that was not read may be hiding the mapping.
    .filter((arn) => !byKey.has(principalKey(arn)) && (read?.has(principalKey(arn)) ?? true));
  return [
    ...entries.map((diff) => ({ ...diff, hasNamesake: byKey.get(principalKey(diff.principalArn))?.length !== 1 })),
    ...mappedOnly.map((principalArn) => ({ principalArn, dead: false, confirmed: access.isConfirmed(principalArn) })),
  ];
}

export function isCertainAdmin(holding: Holding, candidate: Candidate, cluster: ClusterDiff): boolean {
  return holding.paths.some(isFullAdmin) && certainPaths(holding, candidate, cluster).some(isFullAdmin);
}

/** The declared paths of a principal who is sure to be able to sign in. */
export function certainPaths(holding: Holding, candidate: Candidate, cluster: ClusterDiff): AccessPath[] {
  return cluster.access.doubtAbout(holding.principalArn, holding.entry)
    ? []
    : declaredPaths(holding, candidate, cluster);
}

/** A sentence on the first admin that is declared and cannot be counted on, with a space before it. Empty if there is none. */
export function noteOnDoubtfulAdmin(candidates: Iterable<Candidate>, cluster: ClusterDiff): string {
  for (const candidate of candidates) {
    const { principalArn, live, dead } = candidate;
    const doubt = cluster.access.doubtAbout(principalArn, live);
    if (
      doubt &&
      declaredPaths(holdingOf(cluster.access, principalArn, live, dead), candidate, cluster).some(isFullAdmin)
    )
      return ` ${principalArn} does not count, since ${doubt}.`;
  }
  return '';
}

/** The paths that nobody is about to remove, and that need nothing else to be so. */
export function declaredPaths({ entry, paths }: Holding, candidate: Candidate, cluster: ClusterDiff) {
  const { principalArn, standing, lent, hasNamesake } = candidate;
  const wanted = lent ? lent.lasting : candidate.wanted;
  const sure = paths.filter((path) => !path.conditions && !cluster.isDrift(path) && !cluster.isIgnored(path));
  if (!entry) return hasNamesake ? [] : sure;
  if (entry.type !== STANDARD || standing !== 'declared' || !wanted) return [];
  const kept = entry === wanted ? paths : cluster.access.withEntry(principalArn, wanted);
  return sure.filter((path) => kept.some((other) => isSameGrant(path, other)));
}

/** Whichever way the principal signs in. */
export function isSameGrant(a: AccessPath, b: AccessPath): boolean {
  return a.grade === b.grade && describeSteps(a.steps.slice(1)) === describeSteps(b.steps.slice(1));
}

/** Honoured, and turned off or not read. */
export function isAwsAuthUnread(cluster: LiveCluster): boolean {
  return honoursAwsAuth(cluster) && !wasRead(cluster.awsAuth);
}
