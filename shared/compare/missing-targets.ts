import type { Warning } from '../model/comparison.js';
import type { Block, DesiredState } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import { isGlob } from '../model/glob.js';
import type { Inventory } from '../model/inventory.js';
import { isFullScope } from '../model/scope.js';
import { TARGET_TYPES, type TargetType } from '../model/target.js';
import { listOf } from '../model/text.js';
import { matches } from './blocks.js';
import { newFinding } from './findings.js';

/** Blocks that match nothing, and exact names that match nothing in a block that does. */
export function missingTargets(desired: DesiredState, inventory: Inventory) {
  const findings = new Map<string, Finding>();
  const warnings: Warning[] = [];
  const found = [...inventory.clusters, ...inventory.endpoints];

  for (const type of Object.keys(TARGET_TYPES) as TargetType[]) {
    const { noun, blocks } = TARGET_TYPES[type];
    const live = found.filter((target) => target.type === type);
    // A glob for clusters yet to come is harmless beside blocks that match. Alone, it is most likely a typo.
    const comparesNone =
      live.length > 0 && !live.some((target) => desired[blocks].some((block) => matches(block, target)));
    const consequence = comparesNone
      ? ` Nor does any other, so ${listOf(live.map(({ name }) => name))} went unchecked.`
      : '';
    for (const block of desired[blocks]) {
      if (!listedAll(type, block, desired, inventory)) continue;
      const matched = new Set(live.filter((target) => matches(block, target)).map((target) => target.name));
      const absent = block.names.filter((name) => !isGlob(name) && !matched.has(name));
      if (matched.size > 0) {
        // A block that names several accounts lists the targets of them all.
        if (block.accounts && block.accounts.length > 1) continue;
        warnings.push(
          ...absent.map((name) => ({ message: `${block.origin} names ${name}, which matches no ${noun}.` })),
        );
        continue;
      }
      const target = { type, region: block.regions?.join(', ') ?? '*', name: block.names.join(', ') };
      const finding = newFinding(target, target.name, {
        kind: 'target-missing',
        ...(block.accounts && { item: inventory.account }),
        severity: comparesNone ? 'high' : absent.length > 0 ? 'medium' : 'info',
        summary: `The block at ${block.origin} matches no ${noun}.${consequence}`,
      });
      findings.set(finding.id, block.owner ? { ...finding, owner: block.owner } : finding);
    }
  }
  return { findings: [...findings.values()], warnings };
}

function listedAll(type: TargetType, block: Block, desired: DesiredState, inventory: Inventory): boolean {
  const regions = block.regions ?? desired.regions;
  const scope = regions === 'all' ? inventory.scope : { ...inventory.scope, regions: undefined };
  if (!isFullScope(scope)) return false;
  const failed = inventory.unlisted.filter((listing) => listing.type === type).map((listing) => listing.region);
  const needed = regions === 'all' ? inventory.regions : regions;
  return needed.every((region) => inventory.regions.includes(region) && !failed.includes(region));
}
