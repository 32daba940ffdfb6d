import type { Warning } from './comparison.js';
import { UserError } from './errors.js';
import { idleExclusions, matchesGlob, unmatchedPattern } from './glob.js';
import type { Inventory } from './inventory.js';
import { type Scope, TARGET_TYPES, type TargetRef, type TargetType, targetKey } from './target.js';

export type Narrowing = Pick<Scope, 'regions' | 'clusters' | 'endpoints'>;

export function isFullScope({ regions, clusters, endpoints, targets }: Scope): boolean {
  return !regions?.length && !clusters?.length && !endpoints?.length && !targets;
}

/** The filters that were given. Undefined if none was. */
export function narrowingOf({ regions, clusters, endpoints }: Narrowing): Narrowing | undefined {
  const given = Object.entries({ regions, clusters, endpoints }).filter(([, names]) => names?.length);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

/** Naming only clusters leaves endpoints out, and the reverse. */
export function includesType(scope: Scope, type: TargetType): boolean {
  return Boolean(scope[TARGET_TYPES[type].filter]?.length) || !(scope.clusters?.length || scope.endpoints?.length);
}

export function typesIn(scope: Scope): TargetType[] {
  return (Object.keys(TARGET_TYPES) as TargetType[]).filter((type) => includesType(scope, type));
}

/** A region is in scope if any of its targets could be. */
export function isInScope(target: TargetRef, scope: Scope): boolean {
  const { type, region, name } = target;
  if (type === 'account') return true;
  if (type === 'directory' || type === 'assertion') return isFullScope(scope) && !scope.withoutNames;
  if (scope.targets) return scope.targets.some((named) => targetKey(named) === targetKey(target));
  if (scope.regions?.length && !scope.regions.includes(region)) return false;
  if (type === 'region') return true;
  const names = scope[TARGET_TYPES[type].filter];
  return names?.length ? matchesGlob(name, names) : includesType(scope, type);
}

/** A mistyped filter would otherwise scan nothing, and show green. */
export function checkFiltersMatch({ scope, regions, unlisted, ...found }: Inventory, declared: string[] | 'all'): void {
  const region = scope.regions?.find((name) => !regions.includes(name));
  if (region) {
    const covered =
      declared === 'all' ? 'enabled in this account' : `among the desired state's regions (${declared.join(', ')})`;
    throw new UserError(`The region ${region} is not ${covered}. Check its spelling.`);
  }
  if (scope.mayMatchNothing) return;
  for (const [type, { noun, filter }] of Object.entries(TARGET_TYPES)) {
    if (unlisted.some((listing) => listing.type === type)) continue;
    const names = found[filter].map(({ name }) => name);
    const unmatched = unmatchedPattern(names, scope[filter] ?? []);
    if (unmatched)
      throw new UserError(
        `No ${noun} in ${regions.join(', ')} matches ${unmatched}. Check its spelling and its region.`,
      );
  }
}

/** A mistyped exclusion takes in the very target that it was meant to spare. Among several accounts, it may be for another's. */
export function exclusionWarnings({ scope, regions, unlisted, skipped = [] }: Inventory): Warning[] {
  return Object.entries(TARGET_TYPES).flatMap(([type, { noun, filter }]) => {
    if (unlisted.some((listing) => listing.type === type)) return [];
    const names = skipped.filter((target) => target.type === type).map(({ name }) => name);
    return idleExclusions(names, scope[filter] ?? []).map((pattern) => ({
      message: `${pattern} excludes no ${noun} in ${regions.join(', ')}. Check its spelling.`,
      idleExclusion: { noun, pattern },
    }));
  });
}
