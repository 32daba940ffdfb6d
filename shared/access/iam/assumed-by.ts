// Who may assume a role, directly or by a chain of other roles, in the accounts that were read.
import { type Assumer, surprisingFirst } from '../../model/assumer.js';
import { once, remember } from '../../model/collections.js';
import { indexIam } from '../../model/iam.js';
import { type AccountIam, type Inventory, listedIn, wasRead } from '../../model/inventory.js';
import { accountOf, parsePrincipalArn } from '../../model/principal.js';
import { callersIn, unreadCaller } from './callers.js';
import { type Account, type Hops, hopsIn } from './hops.js';
import { roleIn } from './may-assume.js';

export type ReadIam = Pick<Inventory, 'account' | 'iam' | 'policies' | 'trustedAccounts'>;

/** The best chain for each principal, the surprising ones first. Alike roles get the same array: never change it. */
export type AssumedBy = Assumer[] | { unknown: string };

interface Assumers {
  /** Empty for a user, and for a role that does not exist. */
  of(roleArn: string): AssumedBy;
  /** The same where policies were read. Elsewhere it goes by trust policies alone, and by those whom they name. */
  presumedOf(roleArn: string): AssumedBy;
  /** Whether some who can assume this role may be hidden, though its account's policies were read. */
  isPartial(roleArn: string): boolean;
}

/** Each principal on a chain has a chain of its own, so the cost of one grows with the square of its length. */
const LONGEST_CHAIN = 100;
const TOO_LONG = { unknown: `A chain of more than ${LONGEST_CHAIN} roles leads to it.` };
const NOBODY: Assumer[] = [];
const UNREAD = {};

const known = new WeakMap<object, WeakMap<object, WeakMap<object, Assumers>>>();

/** Made once for each read of IAM, since an inventory is never changed once it is read. */
export function assumersIn(read: ReadIam): Assumers {
  if (!read.iam) return make(read);
  const byPolicies = remember(known, read.iam, () => new WeakMap());
  const byAccounts = remember(byPolicies, read.policies ?? UNREAD, () => new WeakMap());
  return remember(byAccounts, read.trustedAccounts ?? UNREAD, () => make(read));
}

function make({ account, iam, policies, trustedAccounts = [] }: ReadIam): Assumers {
  const home = { account, iam, policies };
  const sources = new Map([...trustedAccounts, home].map((source) => [source.account, source]));
  const failed = new Set([...sources.values()].filter(whyUnread).map((source) => source.account));
  const chainsTo = once(() => {
    const isPresumed = failed.has(account);
    const read = [...sources.values()].filter((source) => isPresumed || !failed.has(source.account));
    return chainsIn(new Map(read.map((source) => [source.account, accountFrom(source)])));
  });

  function of(arn: string): AssumedBy {
    if (parsePrincipalArn(arn)?.kind !== 'role') return NOBODY;
    const source = sources.get(accountOf(arn));
    const unknown = source ? (whyUnread(home) ?? whyUnread(source)) : `Account ${accountOf(arn)} was not read.`;
    if (unknown) return { unknown };
    return isUnjudged(arn) ? { unknown: 'Its trust policy could not be read.' } : chainsTo()(arn);
  }

  function isUnjudged(arn: string): boolean {
    const source = sources.get(accountOf(arn));
    const found = source && indexIam(source).find(arn);
    return typeof found === 'object' && !(found.trust && 'statements' in found.trust);
  }

  const isHidden = ({ principal, through: [first] }: Assumer) => principal === '*' && first && isUnjudged(first);
  const answers = new Map<string, AssumedBy>();
  const partial = new Map<Assumer[], boolean>();
  const ofOnce = (arn: string) => remember(answers, arn, () => of(arn));
  return {
    of: ofOnce,
    presumedOf: (arn) => (failed.has(account) ? chainsTo()(arn) : ofOnce(arn)),
    isPartial(arn) {
      const found = ofOnce(arn);
      if ('unknown' in found) return found === TOO_LONG || isUnjudged(arn);
      return remember(partial, found, () => found.some(isHidden));
    },
  };
}

function whyUnread({ account, iam, policies }: AccountIam): string | undefined {
  if (!wasRead(policies)) return `IAM's policies ${policies ? 'could not be' : 'were not'} read in account ${account}.`;
  return wasRead(iam?.roles) ? undefined : `IAM's roles could not be listed in account ${account}.`;
}

function accountFrom(source: AccountIam): Account {
  if (!whyUnread(source)) return { source, callers: callersIn(source), isPresumed: false };
  return { source, callers: listedIn(source).map(unreadCaller), isPresumed: true };
}

/** By `keyOf`, the surprising ones first. */
type Chains = Map<string, Assumer>;

const keyOf = ({ principal, session }: Assumer) => (session ? `${principal} ${session}` : principal);

/** One with no condition is better than any with one, and then the shorter is. */
const costOf = ({ condition, through }: Assumer) => (condition ? 2 * LONGEST_CHAIN : 0) + through.length;

function chainsIn(accounts: Map<string, Account>): (roleArn: string) => AssumedBy {
  const evaluate = hopsIn(accounts);
  const hops = new Map<string, (Hops & { arn: string }) | false>();
  const hopsTo = (arn: string) =>
    remember(hops, arn, () => {
      const account = accounts.get(accountOf(arn));
      const role = account && roleIn(account.source, arn);
      return role ? { ...evaluate(role), arn: role.arn } : false;
    });

  /** Backwards and breadth first: without conditions, and then with them. False if a chain is too long. */
  function follow(start: Assumer[], done: Assumer[]): Chains | false {
    const chains: Chains = new Map();
    for (const takesConditions of [false, true]) {
      // A list that many roles share is followed once, from the nearest of them. That ends every cycle too.
      const seen = new Set([start, done]);
      const queue = [{ list: start, through: [] as string[], needs: [] as string[] }];
      for (const { list, through, needs } of queue) {
        for (const hop of list) {
          if (hop.condition && !takesConditions) continue;
          const all = hop.condition ? [...new Set([hop.condition, ...needs])] : needs;
          if (!chains.has(keyOf(hop))) {
            if (through.length > LONGEST_CHAIN) return false;
            chains.set(keyOf(hop), { ...hop, through, ...(all[0] && { condition: all.join(' and ') }) });
          }
          const next = hopsTo(hop.principal);
          for (const list of next ? [next.shared, next.own] : []) {
            if (!seen.has(list)) queue.push({ list, through: [hop.principal, ...through], needs: all });
            seen.add(list);
          }
        }
      }
    }
    return chains;
  }

  const followed = new Map<Assumer[], { chains: Chains; list: Assumer[]; with: Map<Assumer[], Joined> } | false>();

  /** The chains that end in a role's own hops are few, and are laid over the many that it shares. */
  function join({ shared, own }: Hops): Joined {
    const base = remember(followed, shared, () => {
      const chains = follow(shared, NOBODY);
      return chains && { chains, list: inOrder([...chains.values()], chains), with: new Map() };
    });
    return (
      base &&
      remember(base.with, own, () => {
        const more = follow(own, shared);
        if (!more) return false;
        const better: Chains = new Map();
        const worse = new Set<Assumer>();
        for (const [key, chain] of more) {
          const usual = base.chains.get(key);
          if (usual && costOf(usual) <= costOf(chain)) continue;
          better.set(key, chain);
          if (usual) worse.add(usual);
        }
        const get = (key: string) => better.get(key) ?? base.chains.get(key);
        const all = () => [...base.list.filter((chain) => !worse.has(chain)), ...better.values()];
        return { get, list: better.size > 0 ? inOrder(all(), { get }) : base.list };
      })
    );
  }

  const answers = new Map<string, AssumedBy>();
  return (arn) =>
    remember(answers, arn, () => {
      const last = hopsTo(arn);
      if (!last) return NOBODY;
      const joined = join(last);
      if (!joined) return TOO_LONG;
      const itself = joined.get(last.arn);
      return itself ? joined.list.filter((chain) => chain !== itself) : joined.list;
    });
}

type Joined = (Pick<Chains, 'get'> & { list: Assumer[] }) | false;

/** One person's session adds nothing where their whole permission set gets in with no condition. */
function inOrder(list: Assumer[], chains: Pick<Chains, 'get'>): Assumer[] {
  const isCertain = (whole: Assumer | undefined) => whole && !whole.condition;
  return list.filter(({ principal, session }) => !session || !isCertain(chains.get(principal))).sort(surprisingFirst);
}
