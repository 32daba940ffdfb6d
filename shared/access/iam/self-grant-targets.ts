// What a caller can get into by calling EKS or EC2 itself, with the rights that it has.
import { groupBy, once, remember } from '../../model/collections.js';
import { principalKey } from '../../model/iam.js';
import { COMING_OR_GOING, type Inventory, type LiveEndpoint } from '../../model/inventory.js';
import type { Caller } from './callers.js';
import type { Assumptions } from './self-grant-assume.js';
import { type Calls, call, mayCallOnSome } from './self-grant-calls.js';
import { CLUSTER_ACTIONS, clusterGrants, ENTRY_ACTIONS, type Held, sameness } from './self-grant-cluster.js';
import { mergeAlike, Reach } from './self-grant-reach.js';

const AUTHORIZE = 'ec2:AuthorizeClientVpnIngress';

export const DIRECT_ACTIONS = [...CLUSTER_ACTIONS, ...ENTRY_ACTIONS, AUTHORIZE];

/** Each has the bit of its place in this list. */
export function grantableIn({ clusters, endpoints }: Inventory) {
  return [...clusters.filter(({ status }) => !COMING_OR_GOING.has(status)), ...endpoints]
    .filter(({ failure }) => !failure)
    .map((target, place) => ({ target, bit: 1n << BigInt(place) }));
}

export function directGrantsIn(inventory: Inventory, assumptions: Assumptions) {
  const { account, partition } = inventory;
  const targets = grantableIn(inventory);
  const endpoints = targets.flatMap(({ target, bit }) => (target.type === 'cluster' ? [] : { target, bit }));
  const clusters = targets.flatMap(({ target, bit }) =>
    target.type === 'cluster' ? { entries: target.entries, bit, grants: clusterGrants(target, inventory) } : [],
  );
  const everyCluster = clusters.reduce((all, { bit }) => all | bit, 0n);
  const entries = once(() =>
    groupBy(
      clusters.flatMap(({ entries, ...cluster }) => entries.map((entry) => ({ ...cluster, entry }))),
      ({ entry }) => principalKey(entry.principalArn),
    ),
  );
  const rolesWithEntries = once(() =>
    assumptions.among([...entries().values()].map(([{ entry }]) => entry.principalArn)),
  );

  // IAM has no key for a rule's group or network.
  function authorize(caller: Caller, { region, name, tags }: LiveEndpoint): Calls {
    const resource = `arn:${partition}:ec2:${region}:${account}:client-vpn-endpoint/${name}`;
    return call(caller, { action: AUTHORIZE, resource, tags });
  }

  function fromNothing(caller: Caller): Reach {
    const assumable = once(() => assumptions.everyRoleOf(caller.arn));
    const mayAsk = CLUSTER_ACTIONS.some((action) => mayCallOnSome(caller, action));
    const ways = [
      ...(mayAsk ? clusters : []).map(({ bit, grants }) => ({ bit, calls: grants.fromNothing(caller, assumable) })),
      ...endpoints.map(({ bit, target }) => ({ bit, calls: authorize(caller, target) })),
    ].flatMap(({ bit, calls }) => (calls ? { targets: bit, calls } : []));
    const reach = new Reach();
    for (const { targets, calls } of mergeAlike(ways)) reach.add(targets, calls);
    return reach;
  }

  function* heldBy({ arn }: Caller): Generator<Held> {
    yield [arn, []];
    yield* rolesWithEntries()(arn);
  }

  const alike = new Map<string, Reach>();
  const changing = new Map<string, boolean>();
  const mayChangeEntries = (caller: Caller) =>
    remember(changing, caller.likeness, () => ENTRY_ACTIONS.some((action) => mayCallOnSome(caller, action)));

  function directly(caller: Caller): Reach {
    const reach = new Reach();
    reach.follow(remember(alike, sameness(caller), () => fromNothing(caller)));
    if (!reach.wants(everyCluster) || !mayChangeEntries(caller)) return reach;
    for (const held of heldBy(caller)) {
      if (!reach.wants(everyCluster)) break;
      for (const { bit, grants, entry } of entries().get(principalKey(held[0])) ?? []) {
        if (reach.wants(bit)) reach.add(bit, grants.fromEntry(caller, entry, held));
      }
    }
    return reach;
  }

  return { directly, mayChangeOwnEntry: (caller: Caller) => entries().has(caller.key) && mayChangeEntries(caller) };
}
