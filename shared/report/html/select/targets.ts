import { includesType } from '../../../model/scope.js';
import { isTargetType, type TargetType, targetKey } from '../../../model/target.js';
import { count } from '../../../model/text.js';
import { gapLabel, isGap, type PageData, type PageTarget } from '../data.js';
import type { View } from './view.js';

/** Puts `team-2` before `team-10`. */
export const byName = new Intl.Collator('en', { numeric: true }).compare;

export interface Places {
  /** By index. */
  selected: Map<number, PageTarget>;
  gaps: PageTarget[];
  /** Set if the run did not look where the view points, and says why. */
  unsought?: string;
  /** Every target was read, but without a source that could add to the list. */
  isPartlyRead?: boolean;
  /** Stands for an empty list that must not pass for a clean one. */
  none?: string;
}

/** A region or an account that could not be listed may hold either type, so it is a gap for both. */
export function selectTargets({ targets, scope }: PageData, view: View, only?: TargetType): Places {
  const isOfType = ({ type }: PageTarget) => !only || type === only || !(isTargetType(type) || type === 'assertion');
  const named = [...targets.entries()].filter(
    ([, target]) =>
      (!view.account || target.account === view.account) && (!view.target || targetKey(target) === view.target),
  );
  const selected = new Map(named.filter(([, target]) => isOfType(target)));
  const accounts = new Set([...selected.values()].map(({ account }) => account));
  // Without Identity Center, the people on any of the account's targets are unknown.
  const gaps = targets.filter(
    (target, index) =>
      isGap(target) && (selected.has(index) || (only && target.type === 'directory' && accounts.has(target.account))),
  );
  if (named.length === 0 && (view.account || view.target)) {
    return { selected, gaps, unsought: 'This report has no such account or target.' };
  }
  if (only && !includesType(scope, only))
    return { selected, gaps, unsought: 'The command was narrowed to other targets.' };
  return { selected, gaps, isPartlyRead: [...selected.values()].some(({ notRead }) => notRead) };
}

/** Every number on the page is worded here, so that what was not read is never given as none. */
export function describeAmount(
  amount: number,
  noun: string,
  { selected, gaps, unsought, isPartlyRead, none }: Places,
): string {
  const counted = count(amount, noun).replace(/^\d+/, amount.toLocaleString('en'));
  if (unsought) return 'Not read';
  if (amount > 0) return gaps[0] || isPartlyRead ? `At least ${counted}` : counted;
  if (gaps[0] && [...selected.values()].every(isGap)) return gapLabel(gaps[0]);
  if (none) return none;
  return gaps[0] || isPartlyRead ? `Incomplete: no ${noun}s in the part that was read` : `No ${noun}s`;
}
