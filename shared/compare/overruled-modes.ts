import { sortedSet } from '../model/collections.js';
import type { Warning } from '../model/comparison.js';
import type { Block, DesiredState } from '../model/desired.js';
import { selectsAllOf } from '../model/glob.js';
import type { LiveCluster, LiveEndpoint } from '../model/inventory.js';
import { listOf } from '../model/text.js';
import { matches } from './blocks.js';

/** Where the file alone shows that a block's `enforce` can never take effect. */
export function overruledInFile({ clusters, vpnEndpoints }: DesiredState): string[] {
  return [clusters, vpnEndpoints].flatMap((blocks) =>
    rivalsIn(blocks)
      .filter(([enforce, notify]) => covers(notify, enforce))
      .map((rivals) => describe(rivals, 'any target')),
  );
}

/** One warning for each pair of lines, however many targets they meet on. */
export function overruledOn(blocks: readonly Block[], targets: readonly (LiveCluster | LiveEndpoint)[]): Warning[] {
  return rivalsIn(blocks).flatMap((rivals) => {
    const met = targets.filter((target) => !target.failure && rivals.every((block) => matches(block, target)));
    const names = sortedSet(met.map(({ name }) => name));
    return names.length > 0 ? { message: describe(rivals, listOf(names)) } : [];
  });
}

type Rivals = [enforce: Block, notify: Block];

/** A `notify` on only a part of what an `enforce` matches is an exception, made on purpose. */
function rivalsIn(blocks: readonly Block[]): Rivals[] {
  const withMode = (wanted: Block['mode']) => blocks.filter(({ mode }) => mode === wanted);
  const notifying = withMode('notify');
  return withMode('enforce').flatMap((enforce) =>
    notifying
      .filter((notify) => !covers(enforce, notify) || covers(notify, enforce))
      .map((notify): Rivals => [enforce, notify]),
  );
}

/** Whether `outer` is sure to match every target that `inner` does. */
function covers(outer: Block, inner: Block): boolean {
  return (
    selectsAllOf(outer.names, inner.names) &&
    (!outer.regions || Boolean(inner.regions?.every((region) => outer.regions?.includes(region)))) &&
    Object.entries(outer.matchTags ?? {}).every(([key, value]) => inner.matchTags?.[key] === value)
  );
}

function describe(rivals: Rivals, where: string): string {
  const [enforce, notify] = rivals.map(({ modeOrigin, origin }) => modeOrigin ?? origin);
  return (
    `${enforce}: mode: enforce has no effect on ${where}, because mode: notify at ${notify} also matches, and notify wins. ` +
    'To enforce, narrow that block, or state notify at the top level instead.'
  );
}
