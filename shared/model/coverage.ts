// What a read did not see. Every status, `complete`, exit code and "what this cannot see" is derived from here.
import { groupBy } from './collections.js';
import { COMING_OR_GOING, type Inventory, type LiveCluster, type LiveEndpoint, type ReadFailure } from './inventory.js';
import { ALL_SOURCES, type Lack, type Needs, SOURCES, type Source } from './sources.js';
import { refOf, type Scope, TARGET_TYPES, type TargetRef } from './target.js';
import { byText } from './text.js';

export interface Gap extends Lack {
  source: Source;
  target: TargetRef;
}

export type UnreadGap = Gap & { failure: ReadFailure };

export function isUnread(gap: Gap): gap is UnreadGap {
  return gap.failure !== undefined;
}

export function changesAnswer(gap: Gap, needs: Needs): boolean {
  return SOURCES[gap.source].changesAnswer?.(gap, needs) ?? true;
}

/** Everything that the inventory lacks. */
export function gapsIn(inventory: Inventory): Gap[] {
  return [
    ...listingGaps(inventory),
    ...[...inventory.clusters, ...inventory.endpoints].flatMap((live) => gapsOn(live, inventory)),
    ...ALL_SOURCES.flatMap((source) => SOURCES[source].onAccount?.(inventory).map((gap) => ({ source, ...gap })) ?? []),
  ];
}

export function listingGaps({ unlisted }: Pick<Inventory, 'unlisted'>): UnreadGap[] {
  return unlisted
    .toSorted((a, b) => byText(a.region, b.region) || byText(a.type, b.type))
    .map(({ region, type, failure }) => ({
      source: 'listing',
      target: { type: 'region', region, name: region },
      failure: { ...failure, reason: `Could not list its ${TARGET_TYPES[type].noun}s: ${failure.reason}` },
    }));
}

/** A cluster that is being created or deleted has none: nobody can get in. */
export function gapsOn(live: LiveCluster | LiveEndpoint, inventory: Inventory): Gap[] {
  const target = refOf(live);
  if (live.type === 'cluster' && COMING_OR_GOING.has(live.status)) return [];
  if (live.failure) return [{ source: 'grants', target, failure: live.failure }];
  return ALL_SOURCES.flatMap((source) => {
    const { onCluster, onEndpoint } = SOURCES[source];
    const lacks = live.type === 'cluster' ? onCluster?.(live, inventory) : onEndpoint?.(live, inventory);
    return lacks?.map((lack) => ({ source, ...lack, target })) ?? [];
  });
}

/** Whether it makes a scan's target `unknown`. */
export function failsScan(gap: Gap, scope: Scope): gap is UnreadGap {
  return isUnread(gap) && (SOURCES[gap.source].failsScan?.(scope) ?? true);
}

export function scanFailuresIn(gaps: readonly Gap[], scope: Scope): ReadFailure[] {
  return gaps.flatMap((gap) => (failsScan(gap, scope) ? gap.failure : []));
}

/** The sources that were not read. One that is turned off is not waited for: its findings close. */
export function failedSourcesIn(gaps: readonly Gap[]): Source[] {
  return gaps.flatMap(({ source, failure, isSkipped }) =>
    failure || isSkipped || SOURCES[source].isReadAnyway ? source : [],
  );
}

/** A source that was turned off, in a report. */
export interface LeftOut {
  source: Source;
  targets: TargetRef[];
}

export function leftOutOf(gaps: readonly Gap[]): LeftOut[] {
  const off = groupBy(
    gaps.filter((gap) => !isUnread(gap) && !gap.isSkipped),
    ({ source }) => source,
  );
  return ALL_SOURCES.flatMap((source) => {
    const targets = off.get(source)?.map(({ target }) => target);
    return targets ? [{ source, targets }] : [];
  });
}
