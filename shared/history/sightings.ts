import { isInScope } from '../model/scope.js';
import { refOf, type TargetRef, targetKey } from '../model/target.js';
import type { Read, Unread, View } from './stored-formats.js';

/** What one read says about one target: its state, that it was not there, or why it cannot say. */
export type Sight = { state: string; partial?: boolean; terms?: string } | { absent: true } | Unread;
export type Sighting = Sight & { read: Read };

const indexes = new WeakMap<View, Map<string, Sight>>();

/** The clusters and endpoints that these reads found. */
export function targetsIn(reads: Read[]): TargetRef[] {
  const found = [...new Set(reads.map(({ view }) => view))].flatMap((view) => view.targets);
  return [...new Map(found.map((target) => [targetKey(target), refOf(target)])).values()];
}

/** One for each read that looked for the target. */
export function sightingsOf(target: TargetRef, reads: Read[]): Sighting[] {
  return reads.flatMap((read) => {
    const sight = sightOf(target, read.view);
    return sight ? { ...sight, read } : [];
  });
}

/** Whether it says who had access to the whole target. */
export function isWhole(sight: Sight): boolean {
  return 'absent' in sight || ('state' in sight && !sight.partial);
}

function sightOf(target: TargetRef, view: View): Sight | undefined {
  const key = targetKey(target);
  const index = indexes.get(view) ?? new Map(view.targets.map((found) => [targetKey(found), found]));
  indexes.set(view, index);
  const found = index.get(key);
  if (found) return found;

  const { scope, regions, unlisted } = view;
  if (!isInScope(target, scope)) return undefined;
  if (scope.targets) return { absent: true };
  if (!regions.includes(target.region)) {
    return { cause: 'not-covered', reason: `${target.region} was not among the desired state's regions.` };
  }
  const listing = unlisted.find(({ type, region }) => region === target.region && type === target.type);
  return listing ? { cause: 'unreadable', reason: listing.reason } : { absent: true };
}
