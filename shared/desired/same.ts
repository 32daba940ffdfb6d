import { inAccount } from '../model/account.js';
import { groupBy, without } from '../model/collections.js';
import type { Block, DesiredState } from '../model/desired.js';

const PLACES = new Set(['origin', 'modeOrigin', 'writtenAt', 'line']);

/** Whether both say the same of the account, whatever their files' names, comments and layout. */
export function isSameState(a: DesiredState, b: DesiredState, account?: string): boolean {
  const [one, other] = [a, b].map((state) => textOf(account ? inAccount(state, account) : state));
  return one === other;
}

/** Whether `whole` has a block or an assertion that `state` has none in place of, as when `state` is one of its several files. */
export function lacksBlocksOf(state: DesiredState, whole: DesiredState): boolean {
  const keyOf = ({ names, accounts, regions, matchTags, partial }: Block & { partial?: true }) =>
    JSON.stringify([names, accounts, regions, matchTags, partial]);
  const blocksOf = ({ clusters, vpnEndpoints }: DesiredState) => groupBy([...clusters, ...vpnEndpoints], keyOf);
  const own = blocksOf(state);
  const [names, all] = [state, whole].map(({ assertions = [] }) => assertions.map(({ name }) => name));
  if (without(all ?? [], names ?? []).length > 0) return true;
  return [...blocksOf(whole)].some(([key, { length }]) => length > (own.get(key)?.length ?? 0));
}

/** Blocks add up, so their order means nothing. */
function textOf({ clusters, vpnEndpoints, groupNames, assertions = [], ...rest }: DesiredState): string {
  return plain([rest, [...groupNames].map(plain).sort(), ...[clusters, vpnEndpoints, assertions].map(meaningOf)]);
}

/** What blocks or assertions say, wherever they stand. */
export function meaningOf(items: readonly { origin: string; accounts?: string[] }[]): string {
  return String(items.map(({ origin: _, accounts, ...item }) => plain([accounts, item])).sort());
}

function plain(value: unknown): string {
  return JSON.stringify(value, function (this: object, key, item) {
    // A tag may have any name.
    return PLACES.has(key) && ('names' in this || typeof item === 'number') ? undefined : item;
  });
}
