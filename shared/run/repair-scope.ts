// What a repair reads. A cluster's entries take two calls each, so a large one cannot be read again in a repair's time.

import { type Candidate, candidatesOf } from '../access/admins.js';
import { compare } from '../compare/compare.js';
import { groupBy, sortedSet } from '../model/collections.js';
import type { ClusterDiff, Comparison } from '../model/comparison.js';
import type { PinnedState } from '../model/desired.js';
import { blankEntry } from '../model/entry.js';
import type { Finding } from '../model/finding.js';
import { principalKey } from '../model/iam.js';
import type { Inventory, LiveCluster } from '../model/inventory.js';
import type { Action } from '../model/plan.js';
import { refOf, type ScopedTarget, targetKey, targetOf } from '../model/target.js';
import { mayRemain, WAYS_IN } from '../plan/lock-out.js';
import { lookUpAll, withLookups } from '../sources/eks/aws-roles.js';
import { listEntries } from '../sources/eks/entries.js';
import { withReading } from '../sources/reading.js';
import type { RunContext } from './context.js';
import { examine, type Scan, takeInventory } from './scan.js';

/** `lock-out` needs only one to remain. If none of these works, it holds the action. */
const CANDIDATES_PER_WAY_IN = 10;

/** The targets, and on clusters the principals, that these are about. */
export function targetsOf(items: readonly (Finding | Action)[]): ScopedTarget[] {
  return [...groupBy(items, (item) => targetKey(targetOf(item))).values()].map((own) => ({
    ...targetOf(own[0]),
    ...(own[0].targetType === 'cluster' && { principalArns: sortedSet(own.map(({ subject }) => subject)) }),
  }));
}

/** What an unattended run has to repair. */
export function enforceTargets({ clusters, endpoints }: Comparison): ScopedTarget[] {
  const diffs = [
    ...clusters.flatMap(({ mode, entries }) => (mode === 'enforce' ? entries : [])),
    ...endpoints.flatMap(({ mode, rules }) => (mode === 'enforce' ? rules : [])),
  ];
  return targetsOf(diffs.flatMap(({ findings }) => findings.filter(({ repairable }) => repairable)));
}

/**
 * Adds the principals that the guards must see. They are chosen from a fresh list of the entries' names, the desired
 * state and IAM, so that whoever names the principals cannot get past a guard by leaving some out.
 */
export async function widenForGuards(
  context: RunContext,
  pinned: PinnedState,
  targets: ScopedTarget[],
  unattended: boolean,
): Promise<{ targets: ScopedTarget[]; outline?: Inventory }> {
  const narrowed = targets.filter(({ principalArns }) => principalArns);
  if (narrowed.length === 0) return { targets };
  const outline = await takeInventory(context, pinned, {
    targets: narrowed.map((target) => ({ ...target, principalArns: [] })),
    withoutNames: true,
  });
  const listed = await withReading(context.aws, context, ({ aws, abortSignal }) =>
    Promise.all(
      outline.clusters.map((cluster) =>
        listEntries(aws, cluster, abortSignal).then(
          (arns): LiveCluster[] => [{ ...cluster, principalArns: undefined, entries: arns.map(nameOnly) }],
          () => [],
        ),
      ),
    ),
  );
  const { clusters } = compare(pinned.state, { ...outline, clusters: listed.flat() }, new Date());
  const diffs = new Map(clusters.map((cluster) => [targetKey(cluster.live), cluster]));

  const widened = targets.map((target) => {
    const cluster = diffs.get(targetKey(target));
    // Where the names could not be listed or compared, reading the whole cluster gives the reason.
    if (!target.principalArns || !cluster) return refOf(target);
    const needed = neededWith(new Set(target.principalArns), cluster, unattended);
    const isWhole = cluster.entries.every(({ principalArn }) => needed.has(principalArn));
    return isWhole ? refOf(target) : { ...refOf(target), principalArns: [...needed] };
  });
  return { targets: widened, outline };
}

/** Enough for `compare` to say how a principal is declared. */
const nameOnly = (principalArn: string) => blankEntry(principalArn, new Date().toISOString());

function neededWith(named: Set<string>, cluster: ClusterDiff, unattended: boolean): Set<string> {
  // An unattended run repairs all that it finds, so every undeclared entry counts towards `mass-removal`.
  const isToRepair = ({ principalArn, standing }: Pick<Candidate, 'principalArn' | 'standing'>) =>
    named.has(principalArn) || (unattended && standing === 'undeclared');
  const toRepair = cluster.entries.filter(isToRepair);
  const likelihood = ({ live, wanted, confirmed, standing }: Candidate) =>
    [live || !wanted, confirmed, standing === 'declared'].filter(Boolean).length;
  const others = candidatesOf(cluster)
    .filter((candidate) => !isToRepair(candidate))
    .sort((a, b) => likelihood(b) - likelihood(a));
  const waysIn = WAYS_IN.flatMap((way) =>
    others.filter((candidate) => mayRemain(way, candidate, cluster)).slice(0, CANDIDATES_PER_WAY_IN),
  );
  const needed = [
    ...named,
    ...[...toRepair, ...waysIn].map(({ principalArn }) => principalArn),
    ...toRepair.flatMap(({ succeededBy }) => succeededBy ?? []),
  ];
  // aws-auth knows no paths, so an entry under another path may be hiding the same mapping.
  const mapped = new Set(needed.filter(cluster.access.mappingOf).map(principalKey));
  const namesakes = cluster.entries
    .map(({ principalArn }) => principalArn)
    .filter((arn) => mapped.has(principalKey(arn)));
  return new Set([...needed, ...namesakes]);
}

/** Scans exactly these targets. A read of single principals cuts the lookups of AWS's own roles short: this ends them. */
export async function scanTargets(
  context: RunContext,
  pinned: PinnedState,
  targets: ScopedTarget[],
  earlier?: Inventory,
): Promise<Scan> {
  const inventory = await takeInventory(context, pinned, { targets, withoutNames: true }, earlier);
  const clusters = await withReading(context.aws, context, (reading) =>
    Promise.all(
      inventory.clusters.map(async (cluster) => {
        if (!cluster.principalArns || cluster.failure) return cluster;
        const lookups = cluster.failedLookups.map(({ lookup }) => lookup);
        return { ...cluster, ...withLookups(cluster, lookups, await lookUpAll(reading, cluster, lookups)) };
      }),
    ),
  );
  return examine(context, pinned, { ...inventory, clusters });
}
