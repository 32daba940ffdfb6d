import { matchesGlob } from './glob.js';
import { type Scope, TARGET_TYPES, type TargetRef, type TargetType, targetKey } from './target.js';

export function isFullScope({ regions, clusters, endpoints, targets }: Scope): boolean {
  return !regions?.length && !clusters?.length && !endpoints?.length && !targets;
}

/** Naming only clusters leaves endpoints out, and the reverse. */
export function includesType(scope: Scope, type: TargetType): boolean {
  return Boolean(scope[TARGET_TYPES[type].filter]?.length) || !(scope.clusters?.length || scope.endpoints?.length);
}

/** A region is in scope if any of its targets could be. */
export function isInScope(target: TargetRef, scope: Scope): boolean {
  const { type, region, name } = target;
  if (scope.targets) return scope.targets.some((named) => targetKey(named) === targetKey(target));
  if (scope.regions?.length && !scope.regions.includes(region)) return false;
  if (type === 'region') return true;
  const names = scope[TARGET_TYPES[type].filter];
  return names?.length ? matchesGlob(name, names) : includesType(scope, type);
}
