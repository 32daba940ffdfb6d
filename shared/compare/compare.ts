import { inAccount } from '../model/account.js';
import { groupBy } from '../model/collections.js';
import type { Comparison } from '../model/comparison.js';
import { gapsIn, isUnread, leftOutOf, listingGaps, peopleGaps, type UnreadGap } from '../model/coverage.js';
import type { DesiredState } from '../model/desired.js';
import { indexIam } from '../model/iam.js';
import type { Inventory, LiveCluster, LiveEndpoint } from '../model/inventory.js';
import { exclusionWarnings } from '../model/scope.js';
import { worstFirst } from '../model/severity.js';
import { type Target, type TargetRef, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { compareCluster } from './compare-cluster.js';
import { compareEndpoint } from './compare-endpoint.js';
import { missingTargets } from './missing-targets.js';
import { peopleNamer } from './name-people.js';
import { overruledOn } from './overruled-modes.js';
import { withOwner } from './owners.js';
import { type TargetResult, unknownStatus } from './target-result.js';

/** How what is live differs from what is declared. The result does not depend on the order in which it was read. */
export function compare(state: DesiredState, inventory: Inventory, now: Date): Comparison {
  const { account, partition, startedAt, scope, regions } = inventory;
  const desired = inAccount(state, account);
  const iam = indexIam(inventory);
  const context = { desired, account, partition, iam, now, read: inventory };
  const owned = <Diff>(live: LiveCluster | LiveEndpoint, result: TargetResult<Diff>): TargetResult<Diff> => ({
    ...result,
    findings: withOwner(result.findings, desired, live),
  });
  const clusters = inventory.clusters.toSorted(byPlace).map((live) => owned(live, compareCluster(live, context)));
  const endpoints = inventory.endpoints.toSorted(byPlace).map((live) => owned(live, compareEndpoint(live, context)));
  const results = [...clusters, ...endpoints];
  const missing = missingTargets(desired, inventory);

  const needsIam = clusters.some(({ target }) => target.mode !== undefined);
  const unlistedPrincipals = (['role', 'user'] as const).filter((kind) => needsIam && iam.failures[kind]);
  return {
    account,
    partition,
    startedAt,
    scope,
    regions,
    targets: [
      ...unknownTargets(listingGaps(inventory)),
      ...results.map((result) => result.target),
      // The directory hides no drift, so it counts only if the run was told to read it.
      ...unknownTargets(scope.people ? peopleGaps(inventory).filter(isUnread) : []),
    ],
    leftOut: leftOutOf(gapsIn(inventory)),
    findings: [...results.flatMap((result) => result.findings), ...missing.findings]
      .sort(worstFirst)
      .map(peopleNamer(inventory)),
    warnings: [
      ...exclusionWarnings(inventory),
      ...overruledOn(desired.clusters, inventory.clusters),
      ...overruledOn(desired.vpnEndpoints, inventory.endpoints),
      ...results.flatMap((result) => result.warnings),
      ...missing.warnings,
    ],
    unread: Object.fromEntries(results.map(({ target, unread }) => [targetKey(target), unread])),
    ...(unlistedPrincipals.length > 0 && { unlistedPrincipals }),
    clusters: clusters.flatMap((result) => result.diff ?? []),
    endpoints: endpoints.flatMap((result) => result.diff ?? []),
  };
}

function byPlace(a: TargetRef, b: TargetRef): number {
  return byText(targetKey(a), targetKey(b));
}

function unknownTargets(gaps: UnreadGap[]): Target[] {
  return [...groupBy(gaps, ({ target }) => targetKey(target)).values()].flatMap((own) =>
    own.slice(0, 1).map(({ target }) => ({ ...target, ...unknownStatus(own.map(({ failure }) => failure)) })),
  );
}
