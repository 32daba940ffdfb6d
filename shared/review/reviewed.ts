// Finds a live grant among the rows of a review.
import { containsCidr } from 'cidr-tools';
import { overlaps } from '../access/vpn-cells.js';
import { groupBy, remember } from '../model/collections.js';
import { takesIn } from '../model/entry.js';
import type { Grant } from './grants.js';
import { grantOf, type Rows, type StoredRow, targetsOf } from './record.js';

/** Whatever the desired state says of it, and however far it reaches. */
export function isSamePath(a: Grant, b: Grant): boolean {
  return a.grade === b.grade && a.through === b.through && a.escalates === b.escalates && a.condition === b.condition;
}

/** Whether `outer`, a list of namespaces or ranges, takes in all that the grant reaches. Undefined is everywhere. */
export function takesInAll(outer: string[] | undefined, { grade, within }: Grant): boolean {
  if (!outer || !within) return !outer;
  const named = new Set(outer);
  return within.every((one) => named.has(one) || (grade === 'vpn' ? containsCidr(outer, one) : takesIn(outer, one)));
}

export function takesInAny(outer: string[] | undefined, { grade, within }: Grant): boolean {
  if (!outer || !within) return true;
  if (grade === 'vpn') return within.some((one) => outer.some((range) => overlaps(range, one)));
  return within.some((one) => takesIn(outer, one)) || outer.some((one) => takesIn(within, one));
}

export type Reviewed = ReturnType<typeof reviewedIn>;

export function reviewedIn(record: Rows) {
  const byHolder = groupBy(record.rows, ({ who }) => who);
  const sets = new Map<number, Set<string>>();
  const isOn = (row: StoredRow, target: string) =>
    remember(sets, row.targetSet, () => new Set(targetsOf(record, row).keys)).has(target);
  const rowsOn = (rows: StoredRow[], target: string) => rows.filter((row) => isOn(row, target));
  const onPath = (who: string, grant: Grant) =>
    byHolder.get(who)?.filter((row) => isSamePath(grantOf(record, row), grant)) ?? [];

  function cover(rows: StoredRow[], grant: Grant): boolean {
    const scopes = rows.map((row) => grantOf(record, row).within);
    return scopes.includes(undefined) || (rows.length > 0 && takesInAll(scopes.flat() as string[], grant));
  }
  const newOn = new Map<Grant, Map<string[], Map<string, string[]>>>();

  return {
    isOn,
    /** The rows that showed all of this grant on that target. None, if it is new or has grown. */
    rowsOf(who: string, grant: Grant, target: string): StoredRow[] {
      const rows = rowsOn(onPath(who, grant), target);
      return cover(rows, grant) ? rows.filter((row) => takesInAny(grantOf(record, row).within, grant)) : [];
    },
    /** Those of `targets` on which no row showed it. The members of a group share the answer. */
    newOn(who: string, grant: Grant, targets: string[]): string[] {
      const rows = onPath(who, grant);
      if (rows.length === 0) return targets;
      const known = remember(
        remember(newOn, grant, () => new Map()),
        targets,
        () => new Map(),
      );
      return remember(known, rows.map((row) => `${row.grant} ${row.targetSet}`).join(), () =>
        targets.filter((target) => !cover(rowsOn(rows, target), grant)),
      );
    },
  };
}
