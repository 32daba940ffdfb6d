// A fleet's clusters mostly give the same access, so people are shown each way in once, with where it applies.
import { groupBy, sortedSet } from '../model/collections.js';
import { count } from '../model/text.js';
import type { ClusterRow, WhoTarget } from './answer.js';

/** One way in, on every cluster that has it. */
export interface FoldedRow extends ClusterRow {
  clusters: string[];
}

/** A longer list is given a number, and written out once. */
const MOST_NAMES_IN_LINE = 4;

const placeOf = ({ account, region, target }: Pick<ClusterRow, 'account' | 'region' | 'target'>) =>
  `${account} ${region} ${target}`;
const pathOf = ({ principal, grade, via, escalation, condition }: ClusterRow) =>
  JSON.stringify([principal, grade, via, escalation, condition]);

/** Keeps the order of the rows. */
export function foldRows(rows: ClusterRow[]): FoldedRow[] {
  const inOneCluster = groupBy(rows, (row) => `${placeOf(row)} ${pathOf(withoutNamespace(row))}`);
  const merged = [...inOneCluster.values()].flatMap(([first, ...others]) => {
    if (!first?.namespaces || others.length === 0) return first ?? [];
    return {
      ...withoutNamespace(first),
      namespaces: sortedSet([first, ...others].flatMap(({ namespaces = [] }) => namespaces)),
    };
  });
  return [...groupBy(merged, (row) => `${pathOf(row)} ${row.namespaces}`).values()].flatMap((same) =>
    same[0] ? { ...same[0], clusters: same.map(placeOf) } : [],
  );
}

/** So that RoleBindings of one name, in several namespaces, are one line. */
function withoutNamespace(row: ClusterRow): ClusterRow {
  return { ...row, via: row.via.map((step) => step.replace(/^RoleBinding [^/]*\//, 'RoleBinding ')) };
}

/** Names sets of clusters briefly. `lists` then holds those that were too long for a line, in order of their numbers. */
export function clusterNamer(targets: WhoTarget[]) {
  const clusters = targets.filter(({ type }) => type === 'cluster');
  const namesakes = groupBy(clusters, ({ name }) => name);
  const names = new Map(
    clusters.map(({ account, region, name }) => [
      placeOf({ account, region, target: name }),
      namesakes.get(name)?.length === 1 ? name : `${name} (${region})`,
    ]),
  );
  const numbers = new Map<string, number>();

  function name(places: string[]): string {
    if (places.length === names.size && places.length > 2) return `all ${places.length} clusters`;
    const list = (wanted: string[]) =>
      wanted
        .map((place) => names.get(place))
        .sort()
        .join(', ');
    if (places.length <= MOST_NAMES_IN_LINE) return list(places);
    // "All but" would say that a cluster which was not read lacks the access.
    const rest = clusters.filter(({ name, ...place }) => !places.includes(placeOf({ ...place, target: name })));
    if (rest.length <= MOST_NAMES_IN_LINE && rest.every(({ status }) => status === 'read')) {
      return `all clusters but ${list(rest.map(({ name, ...place }) => placeOf({ ...place, target: name })))}`;
    }
    const all = list(places);
    if (!numbers.has(all)) numbers.set(all, numbers.size + 1);
    return `${count(places.length, 'cluster')} [${numbers.get(all)}]`;
  }
  return { name, lists: () => [...numbers.keys()] };
}
