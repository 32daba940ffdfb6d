// A fleet's clusters mostly give the same access, so people are shown each way in once, with where it applies.
import type { Power, Step } from '../../model/access.js';
import { inAnyAccount } from '../../model/account.js';
import { groupBy, remember, sortedSet } from '../../model/collections.js';
import { conditionOf, describeSteps } from '../../model/steps.js';
import type { ClusterRoute } from '../../model/who.js';
import { hasOwnPeople, type Namesakes } from './namesakes.js';
import { placeOf } from './places.js';

interface FoldedPower extends Power {
  /** It stands for RoleBindings of one name, in several namespaces. */
  isMerged: boolean;
}

/** One way in, on every cluster that has it. `route` is the first cluster's. */
export interface FoldedRow {
  route: ClusterRoute;
  power: FoldedPower;
  clusters: string[];
  /** The route on each of those, if the logs were read. */
  used: ClusterRoute[];
}

/** Keeps the order of the routes. A group's bindings are folded once, and not for each of its members. */
export function foldRoutes(routes: ClusterRoute[], namesakes: Namesakes): FoldedRow[] {
  const folded = new Map<readonly Power[], { power: FoldedPower; id: number }[]>();
  // What is the same on several clusters gets one number, since its words may hold thousands of namespaces.
  const ids = new Map<string, number>();
  const numbered = (power: FoldedPower) => {
    const { grade, steps, escalation, namespaces, isMerged } = power;
    const key = JSON.stringify([grade, describeSteps(isMerged ? steps.map(anywhere) : steps), escalation, namespaces]);
    return { power, id: remember(ids, key, () => ids.size) };
  };
  const rows = new Map<string, FoldedRow>();
  for (const route of routes) {
    const shared = namesakes.get(route.principal);
    const how = JSON.stringify([
      describeSteps(route.steps),
      conditionOf(route),
      route.dormant,
      hasOwnPeople(route) && route.people,
    ]);
    const signIn = shared ? `${shared.id} ${inAnyAccount(how, route.account)}` : `${route.principal} ${how}`;
    for (const { power, id } of remember(folded, route.powers, () => foldPowers(route.powers).map(numbered))) {
      const row = remember(rows, `${signIn} ${id}`, (): FoldedRow => ({ route, power, clusters: [], used: [] }));
      row.clusters.push(placeOf(route));
      if (route.seen) row.used.push(route);
    }
  }
  return [...rows.values()];
}

function foldPowers(powers: readonly Power[]): FoldedPower[] {
  const alike = groupBy(powers, ({ steps, escalation }) => `${describeSteps(steps.map(anywhere))} ${escalation}`);
  return [...alike.values()].flatMap(([first, ...others]) => {
    if (!first?.namespaces || others.length === 0) return first ? { ...first, isMerged: false } : [];
    const namespaces = sortedSet([first, ...others].flatMap(({ namespaces = [] }) => namespaces));
    return { ...first, namespaces, isMerged: true };
  });
}

/** So that RoleBindings of one name, in several namespaces, are alike. */
function anywhere(step: Step): Step {
  const isNamespaced = step.kind === 'binding' && step.binding.namespace !== undefined;
  return isNamespaced ? { ...step, binding: { ...step.binding, namespace: '' } } : step;
}
