// A cluster's routes, as an answer holds them: split by rank, so that they can be sorted without being spelt out.
import { canBeAdmin, type Power, type Route } from '../../model/access.js';
import { groupBy, once, remember, uniqueBy } from '../../model/collections.js';
import { GRADES } from '../../model/effect.js';
import { policyName } from '../../model/entry.js';
import { isGlob } from '../../model/glob.js';
import { indexIam, principalKey } from '../../model/iam.js';
import { type Inventory, type LiveCluster, listedIn } from '../../model/inventory.js';
import { isKnownAs, roleOfSession } from '../../model/known-as.js';
import { serviceAccountOf } from '../../model/kubernetes.js';
import { KUBERNETES_READER } from '../../model/names.js';
import { isServiceLinked, parsePrincipalArn } from '../../model/principal.js';
import { isBy, ownSubjectOf, stepOf } from '../../model/steps.js';
import { byText } from '../../model/text.js';
import type { ClusterRoute } from '../../model/who.js';
import { clusterAccess } from '../paths.js';

/** `mapAccounts` lets in principals that a cluster never names. Those that are among `names` get routes too. */
export function clusterRoutes(inventory: Inventory, names: string[] = []): ClusterRoute[] {
  const { account, partition, clusters } = inventory;
  const iam = indexIam(inventory);
  const individuals = individualsIn(inventory, names);
  const ranked = new Map<readonly Power[], Power[][]>();

  return clusters.flatMap((cluster) => {
    if (cluster.failure) return [];
    const access = clusterAccess(cluster, iam, partition);
    const inEntries = cluster.entries.map((entry) => entry.principalArn);
    const known = once(() => new Set([...inEntries, ...access.routes().map((one) => one.principal)].map(principalKey)));
    const byAccount = individuals
      .filter((arn) => !known().has(principalKey(arn)) && access.mappingOf(arn)?.list === 'mapAccounts')
      .flatMap((arn) => access.mappedRoutes(arn));
    return [...access.routes(), ...byAccount].flatMap((route) =>
      remember(ranked, route.powers, () => [...groupBy(route.powers, rankOf).values()]).map((powers) => {
        // Each key is named: a copy that adds keys is several times slower to make and to read.
        const { principal, steps, conditions } = route;
        const component = componentOf({ principal, steps, powers }, cluster);
        return {
          account,
          region: cluster.region,
          target: cluster.name,
          principal,
          steps,
          conditions,
          powers,
          component,
        };
      }),
    );
  });
}

/** All that the order of rows and their `component` go by. */
function rankOf(power: Power): string {
  return [power.grade, !power.escalation, !power.namespaces, isReaders(power), isFromAws(power)].join();
}

/** What all the powers of an answer's route have in common. */
export const rightsOf = ({ powers }: Route) => powers[0] as Power;

export function strongestFirst(one: ClusterRoute, other: ClusterRoute): number {
  const [a, b] = [rightsOf(one), rightsOf(other)];
  return (
    GRADES.indexOf(a.grade) - GRADES.indexOf(b.grade) ||
    Number(!!one.conditions) - Number(!!other.conditions) ||
    // A step still to take weakens a cluster admin, and strengthens anyone else.
    (Number(!!a.escalation) - Number(!!b.escalation)) * (a.grade === 'cluster-admin' ? 1 : -1) ||
    Number(!!a.namespaces) - Number(!!b.namespaces) ||
    byText(one.principal, other.principal) ||
    byText(one.target, other.target) ||
    byText(one.region, other.region)
  );
}

/** The roles and users that are named outright, and not by a pattern. */
function individualsIn(inventory: Inventory, names: string[]): string[] {
  const exact = names.filter((name) => !isGlob(name));
  if (exact.length === 0) return [];
  const arns = [
    ...exact.map(roleOfSession).filter(parsePrincipalArn),
    ...listedIn(inventory).filter((principalArn) => isKnownAs({ principalArn }, exact)),
  ];
  return uniqueBy(arns, principalKey);
}

export function isServiceAccounts(route: Route): boolean {
  const subject = ownSubjectOf(route);
  return Boolean(subject && serviceAccountOf(subject));
}

/** It goes by what the route gives, so a node's role that was made an admin is not taken for a node. */
function componentOf(route: Route, { awsRoles }: LiveCluster): ClusterRoute['component'] {
  const power = rightsOf(route);
  if (isServiceAccounts(route)) return power.grade === 'cluster-admin' ? undefined : 'service-account';
  if (power.grade === 'node') return 'node';
  if (canBeAdmin(power)) return undefined;
  if (isReaders(power)) return 'reader';
  const isAwsRole = isServiceLinked(route.principal) || awsRoles.some(({ arn }) => arn === route.principal);
  return isAwsRole && isBy(route, 'entry') && isFromAws(power) ? 'aws' : undefined;
}

function isReaders(power: Power): boolean {
  return power.grade === 'read-only' && stepOf(power, 'binding')?.binding.roleRef.name === KUBERNETES_READER;
}

function isFromAws(power: Power): boolean {
  const policy = stepOf(power, 'policy');
  if (policy) return power.grade === 'ungraded' && policyName(policy.arn).startsWith('AmazonEKS');
  return Boolean((stepOf(power, 'subject')?.subject ?? stepOf(power, 'username'))?.name.startsWith('eks:'));
}
