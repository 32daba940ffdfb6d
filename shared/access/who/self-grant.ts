// Who can let themselves in, as an answer holds it. The page runs this too, so it evaluates no policy.

import type { Route } from '../../model/access.js';
import { surprisingFirst } from '../../model/assumer.js';
import { remember } from '../../model/collections.js';
import { accountOf, type Person, permissionSetOf } from '../../model/principal.js';
import type { WhoQuestion } from '../../model/question.js';
import { isInScope } from '../../model/scope.js';
import { ENTRY } from '../../model/steps.js';
import type { TargetRef } from '../../model/target.js';
import type { SelfGrant, SelfGrantRoute } from '../../model/who.js';
import { removeAt } from '../removal/joined.js';
import { type Selected, select } from '../select.js';

type Grant = Pick<SelfGrantRoute, 'principal' | 'targets'>;

/** What `select` takes a self-grant for. */
export const AS_ADMIN: Omit<Route, 'principal'> = { steps: [ENTRY], powers: [{ grade: 'cluster-admin', steps: [] }] };

/**
 * Keeps the order, and narrows each one's targets. `behind` is asked only about permission sets' roles: whoever can
 * assume an ordinary role has a route of their own.
 */
export function selectSelfGrants<Way extends Grant, P extends Pick<Person, 'name' | 'group' | 'through'> = Person>(
  grants: readonly Way[],
  question: WhoQuestion,
  behind: (way: Way) => { people?: P[] } | undefined,
): Selected<Way, P>[] {
  const { principals, regions, clusters, endpoints, grade, namespace, address } = question;
  // A cluster admin has every grade in every namespace, and a rule can be for any address.
  const other = grade || namespace ? 'vpn-endpoint' : address && 'cluster';
  const isAsked = (target: TargetRef) => target.type !== other && isInScope(target, { regions, clusters, endpoints });
  const narrowed = new Map<Grant['targets'], TargetRef[]>();
  const routes = grants.flatMap((grant) => {
    const targets = remember(narrowed, grant.targets, () => grant.targets.filter(isAsked));
    return targets.length > 0 ? { ...AS_ADMIN, principal: grant.principal, grant: { ...grant, targets } } : [];
  });
  const peopleOf = ({ grant }: { grant: Way }) =>
    permissionSetOf(grant.principal) ? { people: behind(grant)?.people } : undefined;
  return select(routes, { principals }, peopleOf).map(({ way, ...rest }) => ({ ...rest, way: way.grant }));
}

/** Another account's principal comes first, whether or not that account was read. */
export function leastExpectedFirst(a: SelfGrantRoute, b: SelfGrantRoute): number {
  const asAssumer = ({ account, principal, administrator, federated }: SelfGrantRoute) => {
    const outside = accountOf(principal) === account ? undefined : (true as const);
    return { principal, through: [], administrator, federated, outside };
  };
  return surprisingFirst(asAssumer(a), asAssumer(b));
}

/** Without their people, who are the same for all. */
export function* selfGrantRows(route: SelfGrantRoute): Generator<SelfGrant> {
  const { account, targets, people: _people, start: _start, removals: _all, removalOfPerson: _each, ...rest } = route;
  for (const { region, name } of targets) yield { account, region, target: name, ...rest, ...removeAt(route) };
}
