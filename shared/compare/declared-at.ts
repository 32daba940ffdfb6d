// Where a desired state declares what a removal would take, since an enforcing stack would put that back.
import type { Declared } from '../access/removal/cut.js';
import { inAccount, isForAccount } from '../model/account.js';
import { remember } from '../model/collections.js';
import type { Cover, Item } from '../model/cover.js';
import type { DesiredState } from '../model/desired.js';
import type { Inventory, LiveCluster, LiveEndpoint } from '../model/inventory.js';
import { standingsOfRules, standingsOn } from './standing.js';
import { contextFor } from './target-result.js';

/** An item has its block's `origin`. */
const placeOf = ({ origin, line }: Item) => (line ? origin.replace(/\d+$/, String(line)) : origin);

export function declaredIn(inventory: Inventory, state: DesiredState): Declared {
  const { account } = inventory;
  const context = contextFor(inventory, inAccount(state, account));
  const clusters = new Map<LiveCluster, ReturnType<typeof standingsOn>>();
  const endpoints = new Map<LiveEndpoint, ReturnType<typeof standingsOfRules>>();
  const on = (cluster: LiveCluster) => remember(clusters, cluster, () => standingsOn(cluster, context));
  const applies = isForAccount(state, account);
  const originsOf = (cover: Cover | undefined) =>
    applies && cover?.standing === 'declared' ? cover.by.map(placeOf) : [];
  return {
    signIn: (cluster, route, power) => originsOf(on(cluster).ofSignIn(route, power)),
    binding: (cluster, power) => originsOf(on(cluster).ofBinding(power)),
    rule: (endpoint, rule) => originsOf(remember(endpoints, endpoint, () => standingsOfRules(endpoint, context))(rule)),
  };
}
