import { inAccount } from '../model/account.js';
import type { DesiredState } from '../model/desired.js';

const PLACES = new Set(['origin', 'modeOrigin', 'writtenAt']);

/** Whether both say the same of the account, whatever their files' names, comments and layout. */
export function isSameState(a: DesiredState, b: DesiredState, account?: string): boolean {
  const [one, other] = [a, b].map((state) => textOf(account ? inAccount(state, account) : state));
  return one === other;
}

/** Blocks add up, so their order means nothing. */
function textOf({ clusters, vpnEndpoints, groupNames, ...rest }: DesiredState): string {
  return plain([rest, ...[clusters, vpnEndpoints, [...groupNames]].map((items) => items.map(plain).sort())]);
}

function plain(value: unknown): string {
  return JSON.stringify(value, function (this: object, key, item) {
    // A tag may have any name.
    return PLACES.has(key) && ('names' in this || typeof item === 'number') ? undefined : item;
  });
}
