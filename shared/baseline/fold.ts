// Targets are named exactly, never by glob: a glob would hand today's grants to clusters that do not exist yet.
import type { DraftBlock, DraftItem } from '../desired/draft.js';
import { groupBy, sortedSet } from '../model/collections.js';
import { type TargetRef, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import type { Survey } from './survey.js';

type Place = Survey['target'];

interface Grant {
  target: Place;
  item: DraftItem;
}

interface Group {
  targets: Place[];
  items: DraftItem[];
  ignore?: DraftItem[];
}

const itemKey = ({ declaration, review }: DraftItem) => JSON.stringify([declaration, review]);
const placesKey = (targets: Place[]) => targets.map(targetKey).join(' ');

/** Writes each grant once, in a block for exactly the targets that have it. `known` includes those left out. */
export function foldBlocks(surveys: Survey[], known: TargetRef[]): DraftBlock[] {
  const grants = withClusterVariable(surveys.flatMap(({ target, items }) => items.map((item) => ({ target, item }))));
  const groups = new Map<string, Group>();
  const groupFor = (targets: Place[]) => {
    const key = placesKey(targets);
    const group = groups.get(key) ?? { targets, items: [] };
    groups.set(key, group);
    return group;
  };

  for (const same of groupBy(grants, ({ item }) => itemKey(item)).values()) {
    groupFor(same.map(({ target }) => target)).items.push(...same.slice(0, 1).map(({ item }) => item));
  }
  for (const { target, items, ignore } of surveys) {
    // A target with nothing to declare still needs its empty list, to be managed.
    if (items.length === 0 || ignore.length > 0) groupFor([target]).ignore = ignore;
  }
  return [...groups.values()].sort(widestFirst).flatMap((group) => blocksFor(group, known));
}

function widestFirst({ targets: a }: Group, { targets: b }: Group): number {
  const [first, second] = [a[0], b[0]];
  return byText(first?.type ?? '', second?.type ?? '') || b.length - a.length || byText(placesKey(a), placesKey(b));
}

/** Uses `${cluster}` in an ARN wherever more clusters share the grant that way. */
function withClusterVariable(grants: Grant[]): Grant[] {
  const pairs = grants.map((literal) => ({ literal, general: generalize(literal) }));
  const literals = groupBy(pairs, ({ literal }) => itemKey(literal.item));
  const generals = groupBy(pairs, ({ general }) => itemKey(general.item));
  const sharers = (groups: typeof literals, { item }: Grant) => groups.get(itemKey(item))?.length ?? 0;
  return pairs.map(({ literal, general }) =>
    sharers(generals, general) > sharers(literals, literal) ? general : literal,
  );
}

function generalize({ target, item }: Grant): Grant {
  const { principalArn } = item.declaration;
  if (typeof principalArn !== 'string') return { target, item };
  // A cluster's name holds nothing that is special in a regular expression.
  const general = principalArn.replace(
    new RegExp(`(?<=/.*)(?<![A-Za-z\\d])${target.name}(?![a-z\\d])`),
    () => '${cluster}',
  );
  return { target, item: { ...item, declaration: { ...item.declaration, principalArn: general } } };
}

/** A block matches every name in every one of its regions, so a namesake elsewhere forces a block for each region. */
function blocksFor({ targets, items, ignore }: Group, known: TargetRef[]): DraftBlock[] {
  const type = targets[0]?.type ?? 'cluster';
  const names = sortedSet(targets.map(({ name }) => name));
  const regions = sortedSet(targets.map(({ region }) => region));
  const matched = known.filter(
    (other) => other.type === type && names.includes(other.name) && regions.includes(other.region),
  );
  if (matched.length === targets.length) return [{ type, names, regions, items, ignore }];
  return [...groupBy(targets, ({ region }) => region)].map(([region, inRegion]) => ({
    type,
    names: sortedSet(inRegion.map(({ name }) => name)),
    regions: [region],
    items,
  }));
}
