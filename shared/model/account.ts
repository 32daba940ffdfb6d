import type { DesiredState } from './desired.js';
import { UserError } from './errors.js';
import { listOf } from './text.js';

export interface Account {
  id: string;
  /** Known only where Organizations listed it. */
  name?: string;
}

/** Which accounts to read, and how to enter them. */
export interface AccountSelection {
  /** IDs, or `all` for the organization's active accounts. */
  accounts: readonly string[] | 'all';
  /** The name of the role to assume in each, with its path if it has one. */
  role: string;
}

export type AccountResult<T> = Account & ({ value: T } | { failure: { reason: string; transient: boolean } });

export interface AccountResults<T> {
  /** In the order of their IDs. */
  results: AccountResult<T>[];
  /** Those that Organizations lists as closed, suspended or otherwise not active. */
  skipped: (Account & { state: string })[];
}

/** What the top-level `account` names. Empty: any account. */
export function statedAccounts({ account = [] }: Pick<DesiredState, 'account'>): string[] {
  return [account].flat();
}

export function isForAccount(state: Pick<DesiredState, 'account'>, account: string): boolean {
  const stated = statedAccounts(state);
  return stated.length === 0 || stated.includes(account);
}

export function checkStatedAccount(state: Pick<DesiredState, 'account'>, account: string): void {
  if (isForAccount(state, account)) return;
  const stated = statedAccounts(state);
  throw new UserError(
    `The desired state is for account${stated.length > 1 ? 's' : ''} ${listOf(stated)}, but these credentials are for ${account}. Choose another profile, correct "account", or add this one with init --update.`,
  );
}

type Blocks = Pick<DesiredState, 'clusters' | 'vpnEndpoints' | 'assertions'>;

export function hasAccountBlocks({ clusters, vpnEndpoints, assertions = [] }: Blocks): boolean {
  return [...clusters, ...vpnEndpoints, ...assertions].some((block) => block.accounts);
}

/** Without the blocks and assertions that are for other accounts. */
export function inAccount<State extends Blocks>(state: State, account: string): State {
  if (!hasAccountBlocks(state)) return state;
  const applies = ({ accounts }: { accounts?: string[] }) => accounts?.includes(account) ?? true;
  return {
    ...state,
    clusters: state.clusters.filter(applies),
    vpnEndpoints: state.vpnEndpoints.filter(applies),
    ...(state.assertions && { assertions: state.assertions.filter(applies) }),
  };
}

/** What an account's own ID and the random end of its permission sets' roles set apart is then the same in every account. */
export function inAnyAccount(text: string, account: string | undefined): string {
  if (!account) return text;
  return text
    .replaceAll(account, '${account}')
    .replace(/(\$\{account\}:[\w/.-]*\/AWSReservedSSO_[\w+=,.@-]+_)[0-9a-f]+\b/g, '$1*');
}
