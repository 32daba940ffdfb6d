// What someone gains and loses between two sets of paths.

import { type AccessPath, type ClusterAccess, isFullAdmin } from '../model/access.js';
import { groupBy, without } from '../model/collections.js';
import { type AccessEffect, isGradeAtLeast } from '../model/effect.js';
import { type Entry, takesInKubeSystem } from '../model/entry.js';
import { matchesGlob } from '../model/glob.js';
import { indexIam } from '../model/iam.js';
import { afterSignIn, conditionInEffect, describeSteps } from '../model/steps.js';
import { clusterAccess } from './paths.js';

/** For a cluster whose inside was not read: groups and usernames are then `ungraded`. */
const ENTRIES_ONLY = clusterAccess({ settings: {}, entries: [], readAt: '' }, indexIam({ account: '' }), 'aws');

/** What a principal gains, then what it loses, when its entry goes from `before` to `after`. */
export function accessChanges(
  before: Entry | undefined,
  after: Entry | undefined,
  access: ClusterAccess = ENTRIES_ONLY,
): AccessEffect[] {
  const arn = (before ?? after)?.principalArn;
  return arn === undefined ? [] : pathChanges(access.withEntry(arn, before), access.withEntry(arn, after));
}

/** Gains, then losses. Access that moves from a mapping to an entry through the same group is neither. */
export function pathChanges(before: readonly AccessPath[], after: readonly AccessPath[]): AccessEffect[] {
  return changedPaths(before, after).map(({ effect }) => effect);
}

/** The same, each with the path that it is the effect of. */
export function changedPaths(before: readonly AccessPath[], after: readonly AccessPath[]) {
  return [...effectsBeyond(after, before, 'gains'), ...effectsBeyond(before, after, 'loses')];
}

/** The paths of one principal that give more than `other` does, by grade and scope, whatever carries them. */
export function pathsBeyond(paths: readonly AccessPath[], other: readonly AccessPath[]): AccessPath[] {
  return paths.filter((path) => {
    const covering = other.filter((held) => covers(held, path));
    return scopeBeyond(path, covering) !== undefined;
  });
}

function covers(held: AccessPath, path: AccessPath): boolean {
  if (carrierOf(held) === carrierOf(path) && held.grade === path.grade) return !held.conditions || !!path.conditions;
  if (held.conditions || isFullAdmin(held)) return !held.conditions;
  return isGradeAtLeast(held.grade, path.grade) && path.grade !== 'node' && path.grade !== 'ungraded'
    ? !path.escalation || !!held.escalation
    : false;
}

function effectsBeyond(paths: readonly AccessPath[], other: readonly AccessPath[], change: AccessEffect['change']) {
  if (paths.length === 0) return [];
  const kept = groupBy(other, keyOf);
  return paths.flatMap((path): { path: AccessPath; effect: AccessEffect }[] => {
    const { principal: principalArn, grade, escalation } = path;
    const same = (other.length > 0 && kept.get(keyOf(path))) || [];
    const where = scopeBeyond(path, same);
    if (!where) return [];
    const via = describeSteps(path.steps.filter(({ kind }) => kind !== 'entry'));
    const isKept = same.some((held) => held.escalation === escalation);
    const escalates = escalation && !isKept && !takesInKubeSystem(where.except ?? []);
    const caveats = { ...(escalates && { escalation }), ...conditionInEffect(path) };
    return [{ path, effect: { change, principalArn, grade, via, ...where, ...caveats } }];
  });
}

const carrierOf = (path: AccessPath) => describeSteps(afterSignIn(path));
const keyOf = (path: AccessPath) => `${path.principal} ${carrierOf(path)}`;

type Where = Pick<AccessEffect, 'namespaces' | 'except'>;

/** Undefined if `others` cover all of the path's namespaces. A namespace may be a wildcard, such as `dev-*`. */
function scopeBeyond(path: AccessPath, others: readonly AccessPath[]): Where | undefined {
  if (others.some(({ namespaces }) => !namespaces)) return undefined;
  const kept = others.flatMap(({ namespaces = [] }) => namespaces);
  if (!path.namespaces) return kept.length > 0 ? { except: kept } : {};

  const namespaces = uncovered(path.namespaces, kept);
  if (namespaces.length === 0) return undefined;
  const except = without(kept, uncovered(kept, namespaces));
  return except.length > 0 ? { namespaces, except } : { namespaces };
}

function uncovered(namespaces: string[], cover: string[]): string[] {
  if (namespaces.length === 0 || cover.length === 0) return namespaces;
  const wildcards = cover.filter((namespace) => namespace.includes('*'));
  return without(namespaces, cover).filter((namespace) => !matchesGlob(namespace, wildcards));
}
