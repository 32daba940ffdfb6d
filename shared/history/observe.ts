// What one read shows of each section, as it is stored.
import { type AssumedBy, assumersIn } from '../access/iam/assumed-by.js';
import { packAssumers } from '../access/packed-assumers.js';
import { clusterAccess, honoursAwsAuth, routesIn } from '../access/paths.js';
import { powersWhere } from '../access/select.js';
import { canBeAdmin, type Power, type Route } from '../model/access.js';
import { type Assumer, setsAmong } from '../model/assumer.js';
import { sortedSet, uniqueBy } from '../model/collections.js';
import { customUsername, type Entry } from '../model/entry.js';
import { deathOf, type Iam, principalKey } from '../model/iam.js';
import {
  COMING_OR_GOING,
  type Inventory,
  type LiveCluster,
  type LiveEndpoint,
  listedIn,
  wasRead,
} from '../model/inventory.js';
import { peopleOf } from '../model/people.js';
import { isPresent } from '../model/rule.js';
import { isBy, ownSubjectOf, stepOf } from '../model/steps.js';
import { holdersIn } from '../sources/people/holders.js';
import { isOrdinaryRole } from './assumers.js';
import { basisOf, idleIn } from './regrade.js';
import { itemsOf, routesOfAnyoneIn, routesOfEntry } from './routes.js';
import { PEOPLE_NOT_ASKED } from './sightings.js';
import { inOrder } from './states.js';
import type { Content, Unread } from './stored-formats.js';

/** The access that a cluster's read shows, or why it shows none. */
export function observeCluster(cluster: LiveCluster, iam: Iam): Content | Unread {
  const { failure, settings, status, entries, readAt } = cluster;
  if (failure) return { cause: 'unreadable', reason: failure.reason };
  // Such a cluster has no entries. Once aws-auth is asked for, its own section tells what was seen.
  if (settings.authenticationMode === 'CONFIG_MAP' && !(cluster.awsAuth && cluster.rbac && !cluster.principalArns)) {
    return { cause: 'not-covered', reason: 'It was in CONFIG_MAP mode, where aws-auth alone decides who has access.' };
  }
  if (COMING_OR_GOING.has(status)) {
    return { cause: 'not-covered', reason: `It was ${status}, so its entries were not read.` };
  }
  const grants = entries.map((entry) => ({
    principalArn: entry.principalArn,
    type: entry.type,
    username: customUsername(entry),
    kubernetesGroups: entry.kubernetesGroups,
    accessPolicies: entry.accessPolicies,
    createdAt: entry.createdAt,
    dead: deathOf(entry, iam, readAt),
  }));
  const unlisted = Object.keys(iam.failures);
  return { grants, only: cluster.principalArns, unlistedPrincipals: unlisted.length > 0 ? unlisted : undefined };
}

export function observeEndpoint(endpoint: LiveEndpoint, groupNames: Map<string, string>): Content | Unread {
  if (endpoint.failure) return { cause: 'unreadable', reason: endpoint.failure.reason };
  const grants = endpoint.rules.filter(isPresent).map(({ targetNetworkCidr, accessGroupId }) => ({
    targetNetworkCidr,
    accessGroupId,
    groupName: accessGroupId && groupNames.get(accessGroupId),
  }));
  return { grants: inOrder(grants) };
}

/** Undefined if the read did not ask for all of it. */
export function observeInside(cluster: LiveCluster, iam: Iam, inventory: Inventory): Content | Unread | undefined {
  const { awsAuth, rbac, principalArns } = cluster;
  // An entry hides a mapping and leads to bindings, so a read of a few entries cannot tell what the others give.
  if (principalArns || !rbac || (honoursAwsAuth(cluster) && !awsAuth)) return undefined;
  // IAM decides which entries work and how a mapped role is spelt, so without it the same access would look changed.
  const [failure] = [awsAuth, rbac, ...Object.values(iam.failures).map((failure) => ({ failure }))].flatMap(
    (section) => (section && 'failure' in section ? section.failure : []),
  );
  if (failure) return { cause: 'unreadable', reason: failure.reason };

  const access = clusterAccess(cluster, iam, inventory.partition);
  const entries = new Map(cluster.entries.map((entry) => [entry.principalArn, entry]));
  const ofAdmins = powersWhere(canBeAdmin);
  const routes = access.routes().flatMap((route): Route | [] => {
    let { powers } = route;
    // Service accounts come and go with every deployment.
    if (ownSubjectOf(route)?.kind === 'ServiceAccount') powers = ofAdmins(powers);
    const entry = powers[0] && !isBy(powers[0], 'subject') && entries.get(route.principal);
    if (entry) powers = beyondEntry(powers, entry);
    return powers.length > 0 ? { ...route, powers } : [];
  });
  const others = letInByAccount(routes, cluster, inventory);
  const unnamed = new Set(others.map(({ principal }) => principal));
  const grants = [...itemsOf([...routes, ...others], unnamed), ...idleIn(access)];
  return { grants, basis: basisOf(cluster, access, iam, routes, unnamed) };
}

/** An entry's own record has its policies and its type, but not a way up that only the cluster's RBAC shows. */
function beyondEntry(powers: readonly Power[], entry: Entry): Power[] {
  const alone = routesOfEntry(entry).flatMap((route) => route.powers);
  return powers.filter((power) => {
    const arn = stepOf(power, 'policy')?.arn;
    const known = arn && alone.find((other) => stepOf(other, 'policy')?.arn === arn);
    return known && (known.grade !== power.grade || known.escalation !== power.escalation);
  });
}

/** The account's own roles and users that the cluster never names. A year later, IAM cannot say who they were. */
function letInByAccount(routes: Route[], { entries }: LiveCluster, inventory: Inventory): Route[] {
  const { account, partition } = inventory;
  const root = `arn:${partition}:iam::${account}:root`;
  const given = routesOfAnyoneIn(account, routes).filter(({ principal }) => principal === root);
  if (given.length === 0) return [];
  const named = [...entries.map((entry) => entry.principalArn), ...routes.map((route) => route.principal)];
  const known = new Set(named.map(principalKey));
  return listedIn(inventory)
    .filter((arn) => !known.has(principalKey(arn)))
    .flatMap((principal) => given.map((route) => ({ ...route, principal })));
}

/** The roles and VPN groups whose people the read asked for. */
export function holdersOf(inventory: Inventory): string[] {
  const { roleArns, trustedArns, groupIds } = holdersIn(inventory);
  return [...sortedSet([...roleArns, ...trustedArns]), ...groupIds];
}

export function observePeople(inventory: Inventory, holder: string): Content | Unread {
  const answer = peopleOf(inventory, holder);
  if (answer.status === 'not-read') return PEOPLE_NOT_ASKED;
  if (answer.status !== 'known') {
    return { cause: answer.status === 'unknown' ? 'unreadable' : 'not-covered', reason: answer.reason };
  }
  return { grants: answer.people.map(({ name, group, disabled }) => ({ person: name, group, disabled })) };
}

/**
 * Of all roles, with or without access, so that a cluster which cannot be read ends no trust. What it takes IAM's
 * policies to see is left to the record of assumers, so that a failure to read those ends none either.
 */
export function observeTrust(inventory: Inventory): Content | undefined {
  const { account, iam, people, scope } = inventory;
  if (!people || scope.targets || scope.iam === false || !wasRead(iam?.roles)) return undefined;
  const [all, byTrust] = [assumersIn(inventory), assumersIn({ account, iam })];
  const setsIn = (list: AssumedBy) => ('unknown' in list ? [] : setsAmong(list));
  const grants = iam.roles.principals.flatMap(({ arn }) =>
    (isOrdinaryRole(arn) ? setsIn(byTrust.presumedOf(arn)) : [])
      .filter((set) =>
        setsIn(all.presumedOf(arn)).some((one) => one.principal === set.principal && one.session === set.session),
      )
      .map(({ principal: setRole, session }) => ({ role: principalKey(arn), setRole, session })),
  );
  return { grants: inOrder(grants) };
}

/** Of all roles too, since one may be lent access between two scans. Undefined if the read did not ask for IAM's policies. */
export function observeAssumers(inventory: Inventory): Content | Unread | undefined {
  const { iam, policies } = inventory;
  if (!iam || !policies) return undefined;
  const [failure] = [policies, iam.roles].flatMap((section) => ('failure' in section ? section.failure : []));
  if (failure) return { cause: 'unreadable', reason: failure.reason };
  const { of, isPartial } = assumersIn(inventory);
  const held = routesIn(inventory).flatMap(({ routes }) => routes.map(({ principal }) => principal));
  const arns = uniqueBy(sortedSet([...held, ...listedIn(inventory)]), principalKey).filter(isOrdinaryRole);
  const roles = arns.map((arn) => ({ arn, assumers: of(arn) }));
  const lists: Assumer[][] = [];
  const packed = packAssumers(roles.map(({ assumers }) => assumers).filter(Array.isArray), lists);
  const items = roles.map(({ arn, assumers }) => ({
    assumable: principalKey(arn),
    ...('unknown' in assumers ? assumers : packed.get(assumers)),
    ...(isPartial(arn) && { partial: true as const }),
  }));
  return { grants: [...lists.map((assumers, sharedAs) => ({ sharedAs, assumers })), ...inOrder(items)] };
}
