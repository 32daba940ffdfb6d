// Targets are named exactly, never by glob: a glob would hand today's grants to clusters that do not exist yet.
import type { DraftBlock, DraftItem } from '../desired/draft.js';
import { groupBy, sortedSet } from '../model/collections.js';
import { type TargetRef, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { LISTS, type List, type Survey } from './survey.js';

type Place = Survey['target'];

/** What one target adds to a block: an item of a list, a list with nothing in it, or its identity providers. */
interface Grant {
  target: Place;
  list?: List;
  item?: DraftItem;
  identityProviders?: string[];
}

interface Group {
  targets: Place[];
  content: Pick<DraftBlock, List | 'identityProviders' | 'ignore'>;
}

const grantKey = ({ target, list, item, identityProviders }: Grant) =>
  JSON.stringify([target.type, list, item?.declaration, item?.review, identityProviders]);
const placesKey = (targets: Place[]) => targets.map(targetKey).join(' ');

/** Writes each grant once, in a block for exactly the targets that have it. `known` includes those left out. */
export function foldBlocks(surveys: Survey[], known: TargetRef[]): DraftBlock[] {
  const groups = new Map<string, Group>();
  const contentFor = (targets: Place[]) => {
    const key = placesKey(targets);
    const group = groups.get(key) ?? { targets, content: {} };
    groups.set(key, group);
    return group.content;
  };

  for (const same of groupBy(withClusterVariable(surveys.flatMap(grantsOf)), grantKey).values()) {
    // Two bindings can grant one target the same.
    const content = contentFor([...new Map(same.map(({ target }) => [targetKey(target), target])).values()]);
    const { list, item, identityProviders } = same[0] ?? {};
    if (list) content[list] ??= [];
    if (list && item) content[list]?.push(item);
    if (identityProviders) content.identityProviders = identityProviders;
  }
  for (const { target, ignore } of surveys.filter((survey) => survey.ignore.length > 0)) {
    const content = contentFor([target]);
    content.ignore = [...(content.ignore ?? []), ...ignore];
  }
  for (const { content } of groups.values()) content.roleBindings &&= joinNamespaces(content.roleBindings);
  return [...groups.values()].sort(widestFirst).flatMap((group) => blocksFor(group, known));
}

function grantsOf({ target, lists, identityProviders }: Survey): Grant[] {
  const grants = LISTS.flatMap((list): Grant[] => {
    const items = lists[list];
    // A target with nothing to declare still needs its empty list, to be managed.
    return items?.length === 0 ? [{ target, list }] : (items ?? []).map((item) => ({ target, list, item }));
  });
  return identityProviders ? [...grants, { target, identityProviders }] : grants;
}

/** One item for a subject and a role, in all of its namespaces. */
function joinNamespaces(bindings: DraftItem[]): DraftItem[] {
  const alike = groupBy(bindings, ({ declaration, review }) =>
    JSON.stringify([{ ...declaration, namespaces: 'namespaces' in declaration }, review]),
  );
  return [...alike.values()].flatMap((same) => {
    const namespaces = sortedSet(same.flatMap(({ declaration }) => (declaration.namespaces ?? []) as string[]));
    return same.slice(0, 1).map(({ declaration, review }) => ({
      declaration: namespaces.length > 0 ? { ...declaration, namespaces } : declaration,
      review,
    }));
  });
}

function widestFirst({ targets: a }: Group, { targets: b }: Group): number {
  const [first, second] = [a[0], b[0]];
  return byText(first?.type ?? '', second?.type ?? '') || b.length - a.length || byText(placesKey(a), placesKey(b));
}

/** Uses `${cluster}` in an ARN wherever more clusters share the grant that way. */
function withClusterVariable(grants: Grant[]): Grant[] {
  const pairs = grants.map((literal) => ({ literal, general: generalize(literal) }));
  const literals = groupBy(pairs, ({ literal }) => grantKey(literal));
  const generals = groupBy(pairs, ({ general }) => grantKey(general));
  const sharers = (groups: typeof literals, grant: Grant) => groups.get(grantKey(grant))?.length ?? 0;
  return pairs.map(({ literal, general }) =>
    sharers(generals, general) > sharers(literals, literal) ? general : literal,
  );
}

function generalize(grant: Grant): Grant {
  const { target, item } = grant;
  const principalArn = item?.declaration.principalArn;
  if (!item || typeof principalArn !== 'string') return grant;
  // A cluster's name holds nothing that is special in a regular expression.
  const general = principalArn.replace(
    new RegExp(`(?<=/.*)(?<![A-Za-z\\d])${target.name}(?![a-z\\d])`),
    () => '${cluster}',
  );
  return { ...grant, item: { ...item, declaration: { ...item.declaration, principalArn: general } } };
}

/** A block matches every name in every one of its regions, so a namesake elsewhere forces a block for each region. */
function blocksFor({ targets, content }: Group, known: TargetRef[]): DraftBlock[] {
  const type = targets[0]?.type ?? 'cluster';
  const names = sortedSet(targets.map(({ name }) => name));
  const regions = sortedSet(targets.map(({ region }) => region));
  const matched = known.filter(
    (other) => other.type === type && names.includes(other.name) && regions.includes(other.region),
  );
  if (matched.length === targets.length) return [{ type, names, regions, ...content }];
  return [...groupBy(targets, ({ region }) => region)].map(([region, inRegion]) => ({
    type,
    names: sortedSet(inRegion.map(({ name }) => name)),
    regions: [region],
    ...content,
  }));
}
