// Folds `who`'s routes and the VPN rules of many targets into the page's tables, each with its standing.
import { cellsOf, groupOf, rangesIn } from '../../access/vpn-cells.js';
import { policyCondition } from '../../access/who/vpn-routes.js';
import { standingsOfRules, standingsOn } from '../../compare/standing.js';
import type { Context } from '../../compare/target-result.js';
import type { Power, Step } from '../../model/access.js';
import { inAccount } from '../../model/account.js';
import { groupBy, remember } from '../../model/collections.js';
import { type Cover, UNCOMPARED } from '../../model/cover.js';
import type { DesiredState } from '../../model/desired.js';
import { GRADES } from '../../model/effect.js';
import { indexIam } from '../../model/iam.js';
import { ALL_GROUPS, isPresent } from '../../model/rule.js';
import { isBy } from '../../model/steps.js';
import { refOf, type TargetRef } from '../../model/target.js';
import type { Answer, ClusterRoute, VpnRoute } from '../../model/who.js';
import { nameHolder } from '../who/wording.js';
import { type SharedLists, sharedLists } from './behind.js';
import type { Held, Marked, PageData, PageHolder, PageRoute, PageTarget, VpnPath } from './data.js';
import { type Read, removalsOf } from './removals.js';
import { byName } from './select/targets.js';
import { isUndeclared } from './select/unpack.js';
import { packUse } from './uses.js';

export function foldWays(
  reads: Read[],
  targets: PageTarget[],
  indexOf: (target: TargetRef) => number,
  atHand?: DesiredState,
): Pick<
  PageData,
  | 'removals'
  | 'removalsBehind'
  | 'holders'
  | 'routes'
  | 'powers'
  | 'vpnPaths'
  | 'selfGrants'
  | keyof SharedLists['lists']
> {
  const holders: PageHolder[] = [];
  const powers: PageData['powers'] = [];
  const shared = sharedLists();
  const removals = removalsOf(reads, atHand);
  const places = new Map<string, number>();
  const routes = new Map<string, PageRoute>();
  const vpnPaths = new Map<string, VpnPath>();

  function placeOf(own: readonly Power[], coverOf: (power: Power) => Cover | undefined): number {
    const list = own.map((power) => {
      const { grade, escalation, namespaces, steps } = power;
      return { grade, escalation, namespaces, steps: steps.map(bare), cover: marked(coverOf(power)) };
    });
    return remember(places, JSON.stringify(list), () => powers.push(list) - 1);
  }

  for (const { inventory, desired, who } of reads) {
    const { account, partition, startedAt } = inventory;
    const context: Context | undefined = desired && {
      ...{ account, partition, read: inventory },
      desired: inAccount(desired, account),
      iam: indexIam(inventory),
      now: new Date(startedAt),
    };
    const holderOf = holderIndex(holders, shared, who, desired);
    function foldOn<Way extends Held>(
      index: number,
      ways: Map<string, Way>,
      way: Way,
      route?: ClusterRoute | VpnRoute,
    ): void {
      // Where the comparison failed, nothing is vouched for.
      if (desired && targets[index]?.status === 'unknown') way.cover ??= marked(UNCOMPARED);
      if (route?.isNarrowed && route.people) way.idle = route.people.map(({ name }) => name);
      const folded = remember(ways, JSON.stringify(way), () => way);
      if (folded.targets.at(-1) !== index) folded.targets.push(index);
      const ends = removals.pack(route?.removals, targets[index] as PageTarget);
      folded.ends[index] = ends;
      const use = route && packUse(route);
      if (use) folded.uses = Object.assign(folded.uses ?? {}, { [index]: use });
    }

    const onClusters = groupBy(who.routes, ({ region, target }) => `${region} ${target}`);
    for (const cluster of inventory.clusters) {
      const standings = context && standingsOn(cluster, context);
      const index = indexOf({ ...refOf(cluster), account });
      const placed = new Map<readonly Power[], number>();
      for (const route of onClusters.get(`${cluster.region} ${cluster.name}`) ?? []) {
        const { steps, conditions, component, dormant } = route;
        const [first] = route.powers;
        // One sign-in leads to all of a subject's bindings. Each policy is declared by itself.
        const isBound = first && isBy(first, 'binding');
        const cover = isBound ? marked(standings?.ofSignIn(route, first)) : undefined;
        const place = isBound
          ? remember(placed, route.powers, () => placeOf(route.powers, (power) => standings?.ofBinding(power)))
          : placeOf(route.powers, (power) => standings?.ofSignIn(route, power));
        const holder = holderOf(route);
        foldOn(
          index,
          routes,
          { holder, steps, conditions, component, dormant, cover, powers: place, targets: [], ends: {} },
          route,
        );
      }
    }

    const vpnGroups = new Set(who.vpn.map(({ principal }) => principal));
    for (const endpoint of inventory.endpoints.filter(({ failure }) => !failure)) {
      const standingOf = context && standingsOfRules(endpoint, context);
      const index = indexOf({ ...refOf(endpoint), account });
      const rules = endpoint.rules.filter(isPresent);
      const condition = policyCondition(endpoint.authorizationPolicy);
      const rows = new Map(who.vpn.filter(({ target }) => target === endpoint.name).map((row) => [row.principal, row]));
      const { principals, unused } = who.question;
      const asked = rules.filter((rule) => (unused ? rows : principals && vpnGroups)?.has(groupOf(rule)) ?? true);
      const byPrefix = groupBy(asked, (rule) => rule.targetNetworkCidr);
      for (const { prefix, holes } of cellsOf(rules).filter((cell) => rangesIn(cell).length > 0)) {
        for (const rule of byPrefix.get(prefix) ?? []) {
          const holder = holderOf({ principal: groupOf(rule) });
          foldOn(
            index,
            vpnPaths,
            { holder, prefix, holes, condition, cover: marked(standingOf?.(rule)), targets: [], ends: {} },
            rows.get(groupOf(rule)),
          );
        }
      }
    }
  }

  const hasUndeclared = powers.map((list) => isUndeclared({ powers: list }));
  const rank = (way: PageRoute | VpnPath) =>
    Number(!isUndeclared({ cover: way.cover }) && !('powers' in way && hasUndeclared[way.powers]));
  const gradeOf = (route: PageRoute) => GRADES.indexOf(powers[route.powers]?.[0]?.grade ?? 'ungraded');
  const inOrder = <Way extends PageRoute | VpnPath>(a: Way, b: Way) =>
    rank(a) - rank(b) || byName(holders[a.holder]?.label ?? '', holders[b.holder]?.label ?? '') || a.holder - b.holder;
  return {
    holders,
    routes: [...routes.values()].sort((a, b) => gradeOf(a) - gradeOf(b) || inOrder(a, b)),
    powers,
    vpnPaths: [...vpnPaths.values()].sort(inOrder),
    selfGrants: reads.flatMap(({ who }) => shared.selfGrantsIn(who, indexOf, removals)),
    ...removals.lists,
    ...shared.lists,
  };
}

function marked(cover: Cover | undefined): Marked['cover'] {
  if (!cover || cover.standing === 'aws' || (cover.standing === 'declared' && !cover.expires)) return undefined;
  return { standing: cover.standing, expires: cover.expires, reason: cover.reason };
}

/** A binding as it was read names all of its subjects, whom the page may not have been asked about. */
function bare(step: Step): Step {
  if (step.kind !== 'binding') return step;
  const { name, namespace, roleRef } = step.binding;
  return { kind: 'binding', binding: { name, namespace, roleRef } };
}

/** Adds one account's holders to `all` as they are asked for, and gives their places in it. A VPN group has no steps. */
function holderIndex(all: PageHolder[], shared: SharedLists, who: Answer, desired: DesiredState | undefined) {
  const { account, holders } = who;
  const assumersOf = shared.assumersIn(who);
  const behind = new Map(holders?.map((holder) => [holder.principal, holder]));
  const indexes = new Map<string, number>();
  return ({
    principal,
    steps,
    trusts,
    otherTrusts,
    trustOpen,
    assumedByUnknown,
  }: Partial<ClusterRoute> & { principal: string }) => {
    const { people, status, reason, groupName = principal } = behind.get(principal) ?? {};
    const group = principal === ALL_GROUPS ? 'All groups' : (desired?.groupNames.get(principal) ?? groupName);
    const label = steps ? nameHolder({ principal, steps }, account) : group;
    return remember(indexes, `${!steps} ${principal} ${label}`, () => {
      // The page gives the reason for a failed read once.
      const why = status === 'unknown' ? 'Identity Center could not be read.' : reason;
      const isVpnGroup = steps ? undefined : true;
      const lists = { people: people && shared.placeOfPeople(people), assumedBy: assumersOf(principal) };
      const about = { status, reason: why, trusts, otherTrusts, trustOpen, assumedByUnknown };
      return all.push({ account, principal, label, isVpnGroup, ...lists, ...about }) - 1;
    });
  };
}
