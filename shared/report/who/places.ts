// Brief names for sets of clusters and accounts. A long list is given a number, and written out once.
import { groupBy, remember, sortedSet, without } from '../../model/collections.js';
import { count } from '../../model/text.js';
import type { ClusterRoute, WhoTarget } from '../../model/who.js';

const MOST_NAMES_IN_LINE = 4;

export const placeOf = ({ account, region, target }: Pick<ClusterRoute, 'account' | 'region' | 'target'>) =>
  `${account} ${region} ${target}`;

export interface Namer {
  clusters(places: string[]): string;
  accounts(ids: string[]): string;
  /** Those that were too long for a line, in order of their numbers. */
  lists(): string[];
}

export function placeNamer(targets: WhoTarget[], namesAccounts = false): Namer {
  const found = targets.filter(({ type }) => type === 'cluster');
  const namesakes = groupBy(found, ({ name }) => name);
  const clusters = found
    .map(({ account, region, name, status }) => ({
      account,
      region,
      name,
      place: placeOf({ account, region, target: name }),
      label: namesAccounts
        ? `${name} (${account}, ${region})`
        : namesakes.get(name)?.length === 1
          ? name
          : `${name} (${region})`,
      isRead: status === 'read',
    }))
    .sort((a, b) => a.label.localeCompare(b.label, 'en', { numeric: true }));
  type Clusters = typeof clusters;
  const list = (some: Clusters) => some.map(({ label }) => label).join(', ');
  const numbers = new Map<string, number>();
  const numberOf = (text: string) => remember(numbers, text, () => numbers.size + 1);
  const accountLists = new Map<string, string[]>();

  function nameAccounts(given: string[]): string {
    const ids = sortedSet(given);
    const text = ids.join(', ');
    if (ids.length <= MOST_NAMES_IN_LINE) return `${ids.length > 1 ? 'accounts' : 'account'} ${text}`;
    accountLists.set(text, ids);
    return `${ids.length} accounts [${numberOf(text)}]`;
  }

  /** Undefined unless the accounts name their clusters alike, so that it is short. */
  function byAccounts(having: Clusters): string | undefined {
    const alike = groupBy(having, ({ name, region }) => `${name} ${region}`).values();
    const parts = [...groupBy(alike, (same) => `${same[0].region} ${same.map(({ account }) => account)}`).values()];
    const isShort = [parts, ...parts].every(({ length }) => length <= MOST_NAMES_IN_LINE);
    if (!isShort || parts.every(([same]) => same.length === 1)) return undefined;
    const named = parts.map((part) => {
      const names = part.map(([{ name }]) => name).join(', ');
      return `${names} (${part[0][0].region}) in ${nameAccounts(part[0].map(({ account }) => account))}`;
    });
    return named.join('; ');
  }

  function nameClusters(places: string[]): string {
    const given = new Set(places);
    const having = clusters.filter(({ place }) => given.has(place));
    const rest = clusters.filter(({ place }) => !given.has(place));
    if (rest.length === 0 && having.length > 2) {
      const where = namesAccounts ? ` in ${nameAccounts(having.map(({ account }) => account))}` : '';
      return `all ${having.length} clusters${where}`;
    }
    if (having.length <= MOST_NAMES_IN_LINE) return list(having);

    const amount = count(having.length, 'cluster');
    // Nothing says that a cluster which was not read in full lacks the access.
    const lacking = rest.filter(({ isRead }) => isRead);
    const unread = rest.length - lacking.length;
    // Where some of those that have it were read only in part, "all that were read" would name no set.
    const isVague = unread > 0 && having.some(({ isRead }) => !isRead);
    if (lacking.length > MOST_NAMES_IN_LINE || unread >= having.length || isVague) {
      return (namesAccounts && byAccounts(having)) || `${amount} [${numberOf(list(having))}]`;
    }
    // A role of one name in many accounts would seem to reach into the others too.
    const isInEvery = lacking.every(({ account }) => having.some((one) => one.account === account));
    const inSome = namesAccounts && !isInEvery && byAccounts(having);
    if (inSome) return inSome;
    const but = lacking.length > 0 ? ` but ${list(lacking)}` : '';
    return unread > 0 ? `${amount} (all that were read${but})` : `all clusters${but}`;
  }

  /** A list that lacks a few accounts of the longest says which, since those are the ones to look at. */
  function lists(): string[] {
    const [longest = []] = [...accountLists.values()].sort((a, b) => b.length - a.length);
    return [...numbers.keys()].map((text) => {
      const ids = accountLists.get(text);
      const lacking = ids && without(ids, longest).length === 0 ? without(longest, ids) : [];
      const isNear = lacking.length > 0 && lacking.length <= MOST_NAMES_IN_LINE;
      return isNear ? `those of [${numberOf(longest.join(', '))}] but ${lacking.join(', ')}` : text;
    });
  }
  return { clusters: nameClusters, accounts: nameAccounts, lists };
}
