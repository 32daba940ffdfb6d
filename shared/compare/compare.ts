import { inAccount } from '../model/account.js';
import { groupBy } from '../model/collections.js';
import type { Comparison, Warning } from '../model/comparison.js';
import type { DesiredState } from '../model/desired.js';
import { type Iam, indexIam } from '../model/iam.js';
import type { Inventory, LiveCluster, LiveEndpoint } from '../model/inventory.js';
import { DIRECTORY, directoryFailures } from '../model/people.js';
import { exclusionWarnings } from '../model/scope.js';
import { worstFirst } from '../model/severity.js';
import { TARGET_TYPES, type Target, type TargetRef, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { compareCluster } from './compare-cluster.js';
import { compareEndpoint } from './compare-endpoint.js';
import { missingTargets } from './missing-targets.js';
import { peopleNamer } from './name-people.js';
import { overruledOn } from './overruled-modes.js';
import { withOwner } from './owners.js';
import { type TargetResult, unknownStatus } from './target-result.js';
import { uncheckedWarnings } from './unchecked.js';

/** How what is live differs from what is declared. The result does not depend on the order in which it was read. */
export function compare(state: DesiredState, inventory: Inventory, now: Date): Comparison {
  const { account, partition, startedAt, scope, regions } = inventory;
  const desired = inAccount(state, account);
  const iam = indexIam(inventory);
  const context = { desired, account, partition, iam, now, checksTrust: scope.iam !== false };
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
    targets: [...unlistedRegions(inventory), ...results.map((result) => result.target), ...unreadDirectory(inventory)],
    findings: [...results.flatMap((result) => result.findings), ...missing.findings]
      .sort(worstFirst)
      .map(peopleNamer(inventory)),
    warnings: [
      ...exclusionWarnings(inventory).map((message) => ({ message })),
      ...unlistedPrincipals.map((kind) => iamWarning(kind, iam)),
      ...overruledOn(desired.clusters, inventory.clusters),
      ...overruledOn(desired.vpnEndpoints, inventory.endpoints),
      ...uncheckedWarnings(clusters),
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

function unlistedRegions({ unlisted }: Inventory): Target[] {
  const inOrder = unlisted.toSorted((a, b) => byText(a.region, b.region) || byText(a.type, b.type));
  return [...groupBy(inOrder, (listing) => listing.region)].map(([region, listings]) => {
    const failures = listings.map(({ type, failure }) => ({
      ...failure,
      reason: `Could not list its ${TARGET_TYPES[type].noun}s: ${failure.reason}`,
    }));
    return { type: 'region', region, name: region, ...unknownStatus(failures) };
  });
}

/** It hides no drift and holds back no repair, but someone may have gained access unseen. */
function unreadDirectory(inventory: Inventory): Target[] {
  const failures = directoryFailures(inventory);
  return failures.length > 0 ? [{ ...DIRECTORY, ...unknownStatus(failures) }] : [];
}

function iamWarning(kind: 'role' | 'user', { failures }: Iam): Warning {
  const consequence = `entries of deleted or re-created ${kind}s go unnoticed`;
  return { message: `IAM ${kind}s could not be listed, so ${consequence}: ${failures[kind]?.reason}` };
}
