// What to declare for one account's live access, and what could not be seen there.
import { clusterAccess } from '../../access/paths.js';
import { listsAllEntries, matches } from '../../compare/blocks.js';
import { compare } from '../../compare/compare.js';
import type { Declaration, ReviewNote } from '../../desired/draft.js';
import { parseDesiredState } from '../../desired/parse.js';
import { groupBy } from '../../model/collections.js';
import type { Comparison } from '../../model/comparison.js';
import { failsScan, gapsOn, type UnreadGap } from '../../model/coverage.js';
import type { Finding } from '../../model/finding.js';
import { indexIam } from '../../model/iam.js';
import type { Inventory, LiveCluster, LiveEndpoint } from '../../model/inventory.js';
import type { Source } from '../../model/sources.js';
import { refOf, TARGET_TYPES, type Target, type TargetRef, targetKey } from '../../model/target.js';
import { byText } from '../../model/text.js';
import { surveyAssertions } from './assertions.js';
import { blocksToCompare, type Except, exceptIn } from './except.js';
import { surveyInside } from './inside.js';
import { type Account, DIFFERS, type List, leaveOut, type Survey, surveyCluster, surveyEndpoint } from './survey.js';

/** It holds none of the inventory, so that a whole organization's fit in memory. */
export interface AccountSurvey {
  regions: string[];
  deniedRegions: string[];
  /** All that were found, with the regions that could not be listed. */
  targets: Target[];
  /** Those that get no block, and that no block may match. */
  others?: TargetRef[];
  surveys: Survey[];
  assertions: Declaration[];
  gaps: ReviewNote[];
  unreadParts: UnreadPart[];
}

const NOTHING_ALLOWED = `{ version: 1, regions: all,
  clusters: [{ name: "*", accessEntries: [] }], vpnEndpoints: [{ id: "*", authorizationRules: [] }] }`;

const DENIAL = /\b(AccessDenied(Exception)?|UnauthorizedOperation):/;

export function surveyAccount(inventory: Inventory, declared?: Except): AccountSurvey {
  const except = declared && exceptIn(declared, inventory.account);
  const comparison = compareWith(except, inventory);
  const context = { account: inventory.account, partition: inventory.partition, iam: indexIam(inventory) };
  const surveys = [
    ...comparison.clusters.filter(({ live }) => hasEntries(live)).map((cluster) => surveyCluster(cluster, context)),
    ...surveyInsides(inventory, comparison, context, except),
    ...comparison.endpoints.map((endpoint) =>
      surveyEndpoint(
        endpoint,
        !!except?.vpnEndpoints.some((block) => block.authorizationPolicy && matches(block, endpoint.live)),
      ),
    ),
  ];
  const denied = deniedRegions(inventory);
  // The baseline leaves those regions out, so its assertions are not about them.
  const unlisted = inventory.unlisted.filter(({ region }) => !denied.includes(region));
  const assertions = surveyAssertions({ ...inventory, unlisted }, except);
  return {
    regions: inventory.regions,
    deniedRegions: denied,
    targets: comparison.targets,
    surveys: withoutEmptyLists(surveys, inventory, except).map(({ target, ...survey }) => ({
      ...survey,
      target: { ...refOf(target), type: target.type },
    })),
    assertions: assertions.declarations,
    gaps: [...gapsOf(comparison), ...assertions.notes],
    unreadParts: unreadPartsOf(inventory, comparison),
  };
}

/**
 * Regions where AWS denies every listing, as it does under a service control policy. Any other failure may pass, so its
 * region stays. If all regions are denied, the credentials are at fault and none is singled out.
 */
function deniedRegions({ regions, unlisted }: Inventory): string[] {
  const denials = groupBy(
    unlisted.filter(({ failure }) => DENIAL.test(failure.reason)),
    ({ region }) => region,
  );
  const denied = regions.filter((region) => denials.get(region)?.length === Object.keys(TARGET_TYPES).length);
  return denied.length < regions.length ? denied : [];
}

const hasEntries = ({ settings }: LiveCluster) => settings.authenticationMode !== 'CONFIG_MAP';

/** A comparison with no more than `except` shows what AWS and Kubernetes made, and what has lost its principal. */
function compareWith(except: Except | undefined, inventory: Inventory): Comparison {
  const desired = parseDesiredState([{ name: 'init', text: NOTHING_ALLOWED }]);
  // What a failed lookup might have shown to be AWS's is declared, which is harmless.
  const clusters = inventory.clusters.map((cluster) => ({
    ...cluster,
    identityProviders: undefined,
    failedLookups: [],
  }));
  const declared = except && blocksToCompare(except, inventory);
  desired.clusters = desired.clusters.concat(declared?.clusters ?? []);
  desired.vpnEndpoints = desired.vpnEndpoints.concat(declared?.vpnEndpoints ?? []);
  // Expired items count as declared. Written again here, they would never end.
  const now = new Date(except ? 0 : inventory.startedAt);
  return compare(desired, { ...inventory, clusters }, now);
}

function surveyInsides(
  inventory: Inventory,
  { clusters: diffs, findings }: Comparison,
  home: Account,
  except?: Except,
): Survey[] {
  const alone = except && new Set(compareWith(undefined, inventory).findings.map(({ id }) => id));
  const read = new Map(inventory.clusters.map((cluster) => [targetKey(cluster), cluster]));
  const sorted = findings.toSorted((a, b) => byText(a.subject, b.subject) || byText(a.item ?? '', b.item ?? ''));
  const byTarget = groupBy(sorted, ({ targetType: type, region, target: name }) => targetKey({ type, region, name }));
  return diffs.map(({ live }) => {
    const cluster = read.get(targetKey(live)) ?? live;
    const access = clusterAccess(cluster, home.iam, home.partition);
    const found = byTarget.get(targetKey(cluster)) ?? [];
    // A role's bounds add up, so one that the other files set too low is written again.
    const isOwn = ({ id, kind }: Finding) => kind === 'role-widened' || (alone?.has(id) ?? true);
    const survey = surveyInside(cluster, access, found.filter(isOwn), home);
    for (const { kind, subject, summary } of found.filter((finding) => !isOwn(finding))) {
      if (kind === 'mapping-changed') leaveOut(survey, subject, `${DIFFERS} ${summary}`);
    }
    const statesProviders = except?.clusters.some((block) => block.identityProviders && matches(block, cluster));
    return statesProviders ? { ...survey, identityProviders: undefined } : survey;
  });
}

/** What no declaration can put right, so that scans go on reporting it. */
function gapsOf({ findings, warnings }: Comparison): ReviewNote[] {
  return [
    ...findings.flatMap(({ kind, subject, target: on, summary }) => {
      if (kind === 'node-entry-missing') return { subject, on, message: summary };
      const message = `${summary} Scans report it until you narrow its trust policy.`;
      return kind === 'trust-open' ? { subject, on, message } : [];
    }),
    ...warnings.map(({ target, message }) => ({ subject: 'Note', on: target?.name, message })),
  ];
}

/** A list that is left out of a managed cluster is empty. So an empty one is written only to make its target managed. */
function withoutEmptyLists(surveys: Survey[], { clusters, endpoints }: Inventory, except?: Except): Survey[] {
  const onTarget = groupBy(surveys, ({ target }) => targetKey(target));
  const needed = new Map<string, List>();
  for (const cluster of clusters) {
    const blocks = except?.clusters.filter((block) => matches(block, cluster)) ?? [];
    if (blocks.some(listsAllEntries)) continue;
    const hasInside =
      blocks.some((block) => block.awsAuth || block.roleBindings) ||
      onTarget.get(targetKey(cluster))?.some(({ lists }) => lists.awsAuth?.length || lists.roleBindings?.length);
    if (cluster.settings.authenticationMode !== 'CONFIG_MAP') needed.set(targetKey(cluster), 'items');
    else if (!hasInside) needed.set(targetKey(cluster), 'awsAuth');
  }
  for (const endpoint of endpoints) {
    const isManaged = except?.vpnEndpoints.some((block) => block.authorizationRules && matches(block, endpoint));
    if (!isManaged) needed.set(targetKey(endpoint), 'items');
  }

  return surveys.map(({ lists, identityProviders, ...survey }) => {
    const kept = Object.entries(lists).filter(
      ([list, items]) => items.length > 0 || needed.get(targetKey(survey.target)) === list,
    );
    return {
      ...survey,
      lists: Object.fromEntries(kept),
      ...(identityProviders?.length && { identityProviders }),
    };
  });
}

export interface UnreadPart {
  target: TargetRef;
  source: Source;
  reason: string;
}

/** What could not be read of the targets that a baseline holds the rest of. */
function unreadPartsOf(inventory: Inventory, comparison: Comparison): UnreadPart[] {
  const read = new Map(inventory.clusters.map((cluster) => [targetKey(cluster), cluster]));
  const reasons = new Map(comparison.targets.map((target) => [targetKey(target), target.reason]));
  const failedOn = (live: LiveCluster | LiveEndpoint) =>
    gapsOn(live, inventory).filter((gap) => failsScan(gap, inventory.scope));
  const onClusters = comparison.clusters.flatMap(({ live }): UnreadPart[] => {
    const key = targetKey(live);
    const gaps = failedOn(read.get(key) ?? live);
    if (gaps.length > 0) return gaps.map(partOf);
    // A trust policy that was read and cannot be judged.
    const reason = reasons.get(key);
    return reason ? [{ target: refOf(live), source: 'trust', reason }] : [];
  });
  const onEndpoints = comparison.endpoints.flatMap(({ live }) => failedOn(live).map(partOf));
  return [...onClusters, ...onEndpoints];
}

function partOf({ target, source, failure }: UnreadGap): UnreadPart {
  return { target, source, reason: failure.reason };
}
