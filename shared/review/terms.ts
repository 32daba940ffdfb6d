// What the desired state says of each way in: whose it is, and why it is there.
import { groupOf, overlaps } from '../access/vpn-cells.js';
import { blocksOf, mostSpecific } from '../compare/owners.js';
import { standingsOfRules, standingsOn } from '../compare/standing.js';
import { contextFor } from '../compare/target-result.js';
import type { Power } from '../model/access.js';
import { once, sortedSet } from '../model/collections.js';
import { type Cover, weaker } from '../model/cover.js';
import type { DesiredState } from '../model/desired.js';
import type { Inventory, LiveCluster, LiveEndpoint } from '../model/inventory.js';
import { isPresent } from '../model/rule.js';
import type { ClusterRoute, VpnRoute } from '../model/who.js';

export interface Terms {
  owner?: string;
  reason?: string;
  /** A scan reports it, or a part of it, as drift. */
  isUndeclared?: true;
}

export interface TermsIn {
  ofPath(route: ClusterRoute, power: Power): Terms;
  ofReach(route: VpnRoute): Terms;
  groupName(id: string): string | undefined;
}

/** `desired` is the account's own part. */
export function termsIn(inventory: Inventory, desired: DesiredState | undefined): TermsIn {
  if (!desired) return { ofPath: () => ({}), ofReach: () => ({}), groupName: () => undefined };
  const context = contextFor(inventory, desired);

  function byPlace<Live extends LiveCluster | LiveEndpoint, T>(targets: Live[], judge: (live: Live) => T) {
    const about = (live: Live) => {
      const owner = mostSpecific(blocksOf(context.desired, live).filter((block) => block.owner))?.owner;
      return { live, owner, standings: judge(live) };
    };
    const places = new Map(targets.map((live) => [`${live.region} ${live.name}`, once(() => about(live))]));
    return ({ region, target }: ClusterRoute | VpnRoute) => places.get(`${region} ${target}`)?.();
  }
  const clusterOf = byPlace(inventory.clusters, (cluster) => standingsOn(cluster, context));
  const endpointOf = byPlace(inventory.endpoints, (endpoint) => standingsOfRules(endpoint, context));

  return {
    ofPath(route, power) {
      const { owner, standings } = clusterOf(route) ?? {};
      const [signIn, binding] = [standings?.ofSignIn(route, power), standings?.ofBinding(power)];
      // The weaker part decides the owner, as it does a finding's.
      return termsOf([weaker(signIn, binding), signIn, binding], owner);
    },
    ofReach(route) {
      const { live, owner, standings } = endpointOf(route) ?? {};
      const rules = (live?.rules ?? [])
        .filter((rule) => isPresent(rule) && groupOf(rule) === route.principal)
        .filter(({ targetNetworkCidr }) => route.ranges.some((range) => overlaps(range, targetNetworkCidr)));
      return termsOf(standings ? rules.map(standings) : [], owner);
    },
    groupName: (id) => desired.groupNames.get(id),
  };
}

function termsOf(parts: (Cover | undefined)[], ownerOfTarget: string | undefined): Terms {
  const covers = parts.filter((cover) => cover !== undefined);
  const reasons = covers.flatMap(({ standing, reason, expires }) => {
    const words = [standing === 'ignored' && 'ignored by scans', reason, expires && `until ${expires.slice(0, 10)}`];
    return words.filter(Boolean).join(', ') || [];
  });
  return {
    owner: covers.flatMap(({ by }) => by).find(({ owner }) => owner)?.owner ?? ownerOfTarget,
    reason: sortedSet(reasons).join('; ') || undefined,
    isUndeclared: covers.some(({ standing }) => standing === 'undeclared') || undefined,
  };
}
