import { excludeCidr, mergeCidr } from 'cidr-tools';
import { groupBy, remember } from '../model/collections.js';
import type { ReachEffect } from '../model/effect.js';
import { ALL_GROUPS, prefixLength, type Rule } from '../model/rule.js';
import { byText } from '../model/text.js';
import { type Audience, admits, type Cell, cellsOf, groupOf } from './vpn-cells.js';

export { overlaps } from './vpn-cells.js';

export type GroupNames = ReadonlyMap<string, string>;

/** What a cell's audiences mean for one group. */
type Verdict = (audiences: Cell['audiences'], group: string) => ReachEffect['change'] | undefined;

/** Who gains and loses which addresses, under Client VPN's longest-prefix matching. The groups of `others` are named too. */
export function reachChanges(
  before: readonly Rule[],
  after: readonly Rule[],
  groupNames?: GroupNames,
  others: readonly Rule[] = [],
): ReachEffect[] {
  const verdict: Verdict = ([was, is], group) => change(was, is, group);
  return effectsIn(cellsOf(before, after), verdict, groupsIn(before, after, others), groupNames);
}

/** What `state` gives a group that neither `live` nor `wanted` does, and what it withholds that both give. */
export function reachViolations(
  state: readonly Rule[],
  live: readonly Rule[],
  wanted: readonly Rule[],
  groupNames?: GroupNames,
): ReachEffect[] {
  const verdict: Verdict = ([inState, inLive, inWanted], group) =>
    change(inLive, inWanted, group) ? undefined : change(inLive, inState, group);
  return effectsIn(cellsOf(state, live, wanted), verdict, groupsIn(state, live, wanted), groupNames);
}

/**
 * Gives the share of `reachChanges(before, after)` that is due to one rule that only `after` has:
 * what its own audience gains, and what others lose because its prefix hides a broader one.
 */
export function reachAddedBy(
  before: readonly Rule[],
  after: readonly Rule[],
  groupNames?: GroupNames,
): (rule: Rule) => ReachEffect[] {
  const groups = groupsIn(before, after);
  const cellsDecidedBy = groupBy(cellsOf(before, after), ({ audiences: [, is] }) => is?.prefix);
  return (rule) => {
    const prefix = rule.targetNetworkCidr;
    const own = groupOf(rule);
    const verdict: Verdict = ([was, is], group) => {
      const result = change(was, is, group);
      if (result === 'gains') return own === ALL_GROUPS || own === group ? result : undefined;
      return was && prefixLength(was.prefix) < prefixLength(prefix) ? result : undefined;
    };
    return effectsIn(cellsDecidedBy.get(prefix) ?? [], verdict, groups, groupNames);
  };
}

function change(was: Audience | undefined, is: Audience | undefined, group: string): ReachEffect['change'] | undefined {
  const reaches = admits(is, group);
  if (reaches === admits(was, group)) return undefined;
  return reaches ? 'gains' : 'loses';
}

function groupsIn(...ruleSets: (readonly Rule[])[]): Set<string> {
  return new Set(ruleSets.flatMap((rules) => rules.map(groupOf)));
}

function effectsIn(cells: Cell[], verdict: Verdict, groups: Set<string>, groupNames?: GroupNames): ReachEffect[] {
  const changes = cells.flatMap((cell) => {
    // A group that none of the cell's rules names fares as `*` does.
    const candidates = verdict(cell.audiences, ALL_GROUPS)
      ? groups
      : new Set(cell.audiences.flatMap((audience) => [...(audience?.groups ?? [])]));
    return [...candidates].map((group) => ({ cell, group, change: verdict(cell.audiences, group) }));
  });

  // An all-groups rule changes the same cells for most groups.
  const known = new Map<string, string[]>();
  const rangesOf = (own: Cell[]) =>
    remember(known, own.map((cell) => cell.prefix).join(), () =>
      mergeCidr(own.flatMap((cell) => excludeCidr(cell.prefix, cell.holes))),
    );
  return (['gains', 'loses'] as const).flatMap((change) => {
    const matching = changes.filter((item) => item.change === change);
    return [...groupBy(matching, (item) => item.group)]
      .sort(([a], [b]) => Number(a === ALL_GROUPS) - Number(b === ALL_GROUPS) || byText(a, b))
      .map(([group, items]) => {
        const groupName = groupNames?.get(group);
        return { change, group, ...(groupName && { groupName }), ranges: rangesOf(items.map((item) => item.cell)) };
      })
      .filter((effect) => effect.ranges.length > 0);
  });
}
