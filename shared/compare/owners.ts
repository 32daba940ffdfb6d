import type { Block, DesiredState } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import { isGlob } from '../model/glob.js';
import type { LiveCluster, LiveEndpoint } from '../model/inventory.js';
import { refOf, TARGET_TYPES } from '../model/target.js';
import { byText } from '../model/text.js';
import { matches } from './blocks.js';

/** In order of weight: exact names, tags, the length of its widest pattern, an account, a region. */
export function specificityOf({ names, matchTags = {}, accounts, regions }: Block): number[] {
  const included = names.filter((name) => !name.startsWith('!'));
  const lengths = included.filter(isGlob).map((glob) => glob.replaceAll('*', '').length);
  const isExact = included.length > 0 && lengths.length === 0;
  const length = lengths.length > 0 ? Math.min(...lengths) : 0;
  return [
    Number(isExact),
    Object.keys(matchTags).length,
    length,
    Number(accounts !== undefined),
    Number(regions !== undefined),
  ];
}

/** Ties go by the owner's name, since the order of blocks and files has no meaning. */
export function mostSpecific<B extends Block>(blocks: readonly B[]): B | undefined {
  const ranked = blocks.map((block) => ({ block, rank: specificityOf(block) }));
  ranked.sort(
    (a, b) =>
      b.rank.map((value, index) => value - (a.rank[index] ?? 0)).find(Boolean) ??
      byText(a.block.owner ?? '', b.block.owner ?? ''),
  );
  return ranked[0]?.block;
}

/** A block with `matchTags` is left out if the tags were not read, since it may be another team's. */
export function blocksOf(desired: DesiredState, live: LiveCluster | LiveEndpoint): Block[] {
  const blocks: Block[] = desired[TARGET_TYPES[live.type].blocks];
  const target = { ...refOf(live), tags: live.tags ?? {} };
  return blocks.filter((block) => matches(block, target));
}

export function withOwner(findings: Finding[], desired: DesiredState, live: LiveCluster | LiveEndpoint): Finding[] {
  if (findings.length === 0) return findings;
  const owner = mostSpecific(blocksOf(desired, live).filter((block) => block.owner))?.owner;
  return owner ? findings.map((finding) => ({ ...finding, owner })) : findings;
}
