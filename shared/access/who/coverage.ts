import { groupBy } from '../../model/collections.js';
import { changesAnswer, type Gap, isUnread, leftOutOf } from '../../model/coverage.js';
import { indexIam } from '../../model/iam.js';
import { COMING_OR_GOING, type Inventory, wasRead } from '../../model/inventory.js';
import type { Needs } from '../../model/sources.js';
import { refOf, type TargetRef, targetKey } from '../../model/target.js';
import { byText } from '../../model/text.js';
import { byCause, joinReasons } from '../../model/unread.js';
import type { ClusterRoute, WhoAnswer, WhoTarget } from '../../model/who.js';
import type { Behind } from '../behind.js';
import { assumersIn } from '../iam/assumed-by.js';
import { routesIn } from '../paths.js';

const ONLY_AWS_AUTH = 'It is in CONFIG_MAP mode, so all of its access is in aws-auth, and reading that is turned off.';
const NOT_READ = { 'aws-auth': 'aws-auth', rbac: 'RBAC' } as const;

/** The clusters and endpoints, before their gaps are weighed. */
export function targetsIn({ account, clusters, endpoints }: Inventory): WhoTarget[] {
  return [
    ...clusters.map((cluster): WhoTarget => {
      const { status, failure, settings, awsAuth } = cluster;
      const target = { account, ...refOf(cluster) };
      if (COMING_OR_GOING.has(status))
        return { ...target, status: 'pending', reason: `It is ${status}, so its access was not read.` };
      const isCovered = failure || awsAuth || settings.authenticationMode !== 'CONFIG_MAP';
      return isCovered ? { ...target, status: 'read' } : { ...target, status: 'not-covered', reason: ONLY_AWS_AUTH };
    }),
    ...endpoints.map(({ tags, ...endpoint }): WhoTarget => {
      return { account, ...refOf(endpoint), status: 'read', ...(tags?.Name && { label: tags.Name }) };
    }),
  ];
}

/** Each gap's target names its account. */
export function coverageOf(
  found: WhoTarget[],
  gaps: Gap[],
  needs: Needs,
): Pick<WhoAnswer, 'complete' | 'targets' | 'unread' | 'leftOut'> {
  const counts = (gap: Gap) => changesAnswer(gap, needs);
  const counting = gaps.filter(counts);
  const targets = new Map(found.map((target) => [targetKey(target), target]));

  for (const [key, own] of groupBy(counting, ({ target }) => targetKey(target))) {
    const [first] = own.filter(isUnread);
    const target = targets.get(key) ?? (first && { account: '', ...first.target, status: 'read' as const });
    if (!target) continue;
    const reason = joinReasons(own.filter(isUnread).map(({ failure }) => failure.reason));
    const notRead = own.flatMap(({ source, failure }) =>
      !failure && (source === 'aws-auth' || source === 'rbac') ? NOT_READ[source] : [],
    );
    targets.set(key, { ...target, ...(first && { status: 'unknown', reason }), ...(notRead[0] && { notRead }) });
  }

  const told = gaps.filter(isUnread).filter(({ source }) => source !== 'nodes');
  const unread = byCause(told, ({ failure }) => failure.reason).map(({ items, targets, reason }) => ({
    sources: [...new Set(items.map(({ source }) => source))],
    targets,
    reason,
    couldChangeAnswer: items.some(counts),
  }));
  const leftOut = leftOutOf(gaps);
  return {
    complete: counting.length === 0,
    targets: [...targets.values()].sort((a, b) => byText(targetKey(a), targetKey(b))),
    ...(unread.length > 0 && { unread }),
    ...(leftOut.length > 0 && { leftOut }),
  };
}

/** The policies of these roles, or of roles that they trust, that could not be judged. */
export function unjudgedOn(routes: ClusterRoute[], inventory: Inventory, behind: Behind): Gap[] {
  // A failure to list the roles is among the inventory's gaps already.
  if (inventory.scope.iam === false || indexIam(inventory).failures.role) return [];
  const gaps = routes.flatMap(({ principal, region, target: name }) =>
    (behind.trustOf(principal)?.unread ?? []).map((why): [string, Gap] => [
      `${region} ${name} ${why}`,
      unjudged({ type: 'cluster', region, name }, `Whom a role trusts is not known: ${why}.`),
    ]),
  );
  return [...new Map(gaps).values()];
}

/** Any role with access may let in whoever was asked about. It is not named, since it was not asked about. */
export function unjudgedTrust(inventory: Inventory, behind: Behind): Gap[] {
  // Where a whole source is lacking, that is among the inventory's gaps already.
  if (inventory.scope.iam === false || !wasRead(inventory.iam?.roles)) return [];
  const { isPartial } = assumersIn(inventory);
  function isUnjudged({ principal }: { principal: string }): boolean {
    const trust = behind.trustOf(principal);
    return trust !== undefined && (trust.unread.length > 0 || isPartial(principal));
  }
  const reason =
    'Who can assume a role could not be judged, and they may be among them. The answer about everyone, with no name given, says which role.';
  return routesIn(inventory)
    .filter(({ routes }) => routes.some(isUnjudged))
    .map(({ cluster }) => unjudged(refOf(cluster), reason));
}

function unjudged(target: TargetRef, reason: string): Gap {
  return { source: 'trust', target, failure: { reason, transient: false } };
}
