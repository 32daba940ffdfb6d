// Who can get in, and how. Pure: the text, the CSV and the library all show this one answer.
import { GRADES } from '../model/effect.js';
import { indexIam } from '../model/iam.js';
import type { Inventory } from '../model/inventory.js';
import { checkFiltersMatch, includesType, isInScope } from '../model/scope.js';
import { byText } from '../model/text.js';
import type { ClusterRow, WhoAnswer, WhoQuestion } from './answer.js';
import { clusterRows, isAskedFor } from './cluster-rows.js';
import { blindSpots, leftOut, targetsOf, unnamedPeople } from './coverage.js';
import { whoIsBehind } from './people.js';
import { checkQuestion, scopeOfQuestion } from './question.js';
import { withTrust } from './trust.js';
import { vpnRows } from './vpn-rows.js';

/** Answers from what was read, without calling AWS. A region, cluster or endpoint that matches nothing is an error. */
export function whoHasAccess(inventory: Inventory, asked: WhoQuestion = {}): WhoAnswer {
  const question = checkQuestion(asked);
  const seen = narrow(inventory, question);
  const iam = indexIam(seen);
  const behind = whoIsBehind(seen, iam, question);
  const named = seen.clusters.filter(({ failure }) => !failure).flatMap(clusterRows(seen, iam, question, behind));
  const onClusters = named.filter((row) => isAskedFor(row, question)).sort(strongestFirst);
  const trusted = withTrust(onClusters, seen, iam);
  const onVpn = seen.endpoints.filter(({ failure }) => !failure).flatMap(vpnRows(seen, question, behind));
  const access = [...trusted.rows, ...onVpn].map(behind.withPeople);
  const targets = targetsOf(seen);
  const lacksIam = seen.clusters.length > 0 && Object.keys(iam.failures).length > 0;
  return {
    schemaVersion: 1,
    account: seen.account,
    readAt: seen.startedAt,
    question,
    regions: seen.regions,
    complete:
      !lacksIam &&
      trusted.unread.length === 0 &&
      targets.every(({ status }) => status === 'read' || status === 'pending'),
    targets,
    cannotSee: [
      ...leftOut(named, question),
      ...trusted.unread,
      ...unnamedPeople(seen, behind.unnamed(), question),
      ...blindSpots(seen, targets, iam, question),
    ],
    access,
    ...(seen.people && { holders: behind.holdersOf(access) }),
  };
}

function narrow(inventory: Inventory, question: WhoQuestion): Inventory {
  const scope = scopeOfQuestion(question);
  const regions = inventory.regions.filter((region) => question.regions?.includes(region) ?? true);
  const narrowed = {
    ...inventory,
    regions,
    unlisted: inventory.unlisted.filter(({ region, type }) => regions.includes(region) && includesType(scope, type)),
    clusters: inventory.clusters.filter((cluster) => isInScope(cluster, scope)),
    endpoints: inventory.endpoints.filter((endpoint) => isInScope(endpoint, scope)),
  };
  checkFiltersMatch({ ...narrowed, scope: { ...question, mayMatchNothing: inventory.scope.mayMatchNothing } }, 'all');
  return narrowed;
}

export function strongestFirst(a: ClusterRow, b: ClusterRow): number {
  return (
    GRADES.indexOf(a.grade) - GRADES.indexOf(b.grade) ||
    Number(!!a.condition) - Number(!!b.condition) ||
    // A step still to take weakens a cluster admin, and strengthens anyone else.
    (Number(!!a.escalation) - Number(!!b.escalation)) * (a.grade === 'cluster-admin' ? 1 : -1) ||
    Number(!!a.namespaces) - Number(!!b.namespaces) ||
    byText(a.principal, b.principal) ||
    byText(a.target, b.target) ||
    byText(a.region, b.region)
  );
}
