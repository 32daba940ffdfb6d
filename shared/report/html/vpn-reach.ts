import { admits, type Cell, cellsOf, groupOf } from '../../compare/cells.js';
import { sortedSet } from '../../model/collections.js';
import type { Comparison } from '../../model/comparison.js';
import { describeGroup } from '../../model/effect.js';
import type { Inventory, LiveEndpoint } from '../../model/inventory.js';
import { ALL_GROUPS, isPresent, type Rule } from '../../model/rule.js';
import { targetKey } from '../../model/target.js';
import { count } from '../../model/text.js';
import { byLabel, type Grid, gridOf, type Mark, type Row } from './grid.js';

type GroupNames = ReadonlyMap<string, string>;

/** For each endpoint, which group reaches which range under longest-prefix matching. */
export function vpnReach({ endpoints }: Inventory, comparison: Comparison, groupNames: GroupNames): Grid[] {
  const diffs = new Map(comparison.endpoints.map(({ live, rules }) => [targetKey(live), rules]));
  return endpoints.map((endpoint) => {
    const wanted = diffs.get(targetKey(endpoint))?.flatMap((diff) => diff.wanted ?? []);
    return reachGrid(endpoint, wanted, groupNames);
  });
}

/** `wanted` is left out for an endpoint that was not compared. */
function reachGrid(endpoint: LiveEndpoint, wanted: Rule[] | undefined, groupNames: GroupNames): Grid {
  const { name, region, tags, failure } = endpoint;
  const title = `${tags?.Name ? `${tags.Name}, ` : ''}${name} (${region})`;
  // One unread rule can change what every other rule means, so a partial picture would mislead.
  if (failure) return gridOf(title, [{ label: 'Every group', caption: 'not checked', gap: failure.reason }], [UNREAD]);

  const live = endpoint.rules.filter(isPresent);
  const named = sortedSet([...live, ...(wanted ?? [])].map(groupOf)).filter((group) => group !== ALL_GROUPS);
  const groups = [...named.sort(byLabel), ALL_GROUPS];
  const parents = new Map<string, { cell: Cell; depth: number }>();

  const rows = cellsOf(live, wanted ?? live).map((cell): Row => {
    const parent = parents.get(cell.prefix);
    const depth = parent ? parent.depth + 1 : 0;
    for (const hole of cell.holes) parents.set(hole, { cell, depth });
    return {
      label: cell.prefix,
      caption: cell.holes.length > 0 ? `less ${count(cell.holes.length, 'narrower range')} below` : '',
      name: cell.holes.length > 0 ? `${cell.prefix} except ${cell.holes.join(', ')}` : cell.prefix,
      depth,
      cells: groups.flatMap((group, column) => {
        const mark = markOf(cell, parent?.cell, group);
        return mark ? [[column, mark]] : [];
      }),
    };
  });
  const columns = groups.map((group) => ({
    label: describeGroup({ group, groupName: groupNames.get(group) }),
    caption: groupNames.has(group) ? group : '',
  }));
  return gridOf(title, columns, rows);
}

const UNREAD: Row = { label: 'Every range', caption: '', name: 'Every range', cells: [] };

function markOf({ audiences: [live, wanted] }: Cell, parent: Cell | undefined, group: string): Mark | undefined {
  const declared = admits(wanted, group);
  if (admits(live, group)) {
    const rule = `Let in by the ${live?.groups.has(group) && group !== ALL_GROUPS ? '' : 'all-groups '}rule on ${live?.prefix}.`;
    const details = declared ? [rule] : ['Drift: the desired state does not let this group in.', rule];
    return { label: 'Reaches', tone: 'reaches', drift: !declared, details };
  }
  if (declared) {
    return {
      label: 'Missing',
      tone: 'missing',
      drift: true,
      details: ['Drift: the desired state lets this group in.'],
    };
  }
  if (!admits(parent?.audiences[0], group)) return undefined;
  const details = [
    `It reaches ${parent?.prefix}, but the rules on ${live?.prefix} are more specific and do not name it.`,
  ];
  return { label: 'Cut off', tone: 'none', drift: false, details };
}
