import { groupBy, sortedSet } from '../model/collections.js';
import { type Scope, type ScopedTarget, targetKey } from '../model/target.js';
import type { Change } from './change.js';

/** A scope is an execution's input, which holds 256 KiB. */
const MAX_BYTES = 200_000;

/** The least that must be read to see what these changes did. */
export function scopeOfChanges(changes: Change[]): Scope {
  const targets = [...groupBy(changes, ({ target }) => targetKey(target)).values()].flatMap((own): ScopedTarget[] => {
    const target = own[0]?.target;
    if (!target) return [];
    const isAboutEntries = target.type === 'cluster' && own.every(({ write }) => write);
    return [isAboutEntries ? { ...target, principalArns: sortedSet(own.map(({ subject }) => subject)) } : target];
  });
  const fits = Buffer.byteLength(JSON.stringify(targets)) <= MAX_BYTES;
  return { targets: fits ? targets : targets.map(({ principalArns, ...target }) => target) };
}
