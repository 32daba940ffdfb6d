// What to declare for one account's live access, and what could not be seen there.
import { clusterAccess } from '../access/paths.js';
import { matches } from '../compare/blocks.js';
import { compare } from '../compare/compare.js';
import type { ReviewNote } from '../desired/draft.js';
import { parseDesiredState } from '../desired/parse.js';
import { groupBy } from '../model/collections.js';
import type { Comparison } from '../model/comparison.js';
import type { Finding } from '../model/finding.js';
import { indexIam } from '../model/iam.js';
import type { Inventory, LiveCluster } from '../model/inventory.js';
import { refOf, TARGET_TYPES, type Target, type TargetRef, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { blocksToCompare, type Except, exceptIn } from './except.js';
import { insideGaps, listsRead, surveyInside } from './inside.js';
import { type Account, DIFFERS, leaveOut, type Survey, surveyCluster, surveyEndpoint } from './survey.js';

/** It holds none of the inventory, so that a whole organization's fit in memory. */
export interface AccountSurvey {
  regions: string[];
  deniedRegions: string[];
  /** All that were found, with the regions that could not be listed. */
  targets: Target[];
  surveys: Survey[];
  gaps: ReviewNote[];
  /** The clusters whose aws-auth, RBAC or providers could not be read, and why. */
  unreadInside: TargetRef[];
  unreadParts: ReviewNote[];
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
    ...comparison.endpoints.map(surveyEndpoint),
  ];
  const unreadInside = inOrder(inventory.clusters).filter(
    (cluster) => !cluster.failure && insideGaps(cluster).length > 0,
  );
  return {
    regions: inventory.regions,
    deniedRegions: deniedRegions(inventory),
    targets: comparison.targets,
    surveys: surveys.map(({ target, ...survey }) => ({ ...survey, target: { ...refOf(target), type: target.type } })),
    gaps: gapsOf(comparison, inventory),
    unreadInside: unreadInside.map(refOf),
    unreadParts: unreadInside.flatMap((cluster) => insideGaps(cluster).map((gap) => ({ ...gap, on: cluster.name }))),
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

const inOrder = (clusters: LiveCluster[]) => clusters.toSorted((a, b) => byText(targetKey(a), targetKey(b)));

/** A comparison with no more than `except` shows what AWS and Kubernetes made, and what has lost its principal. */
function compareWith(except: Except | undefined, inventory: Inventory): Comparison {
  const desired = parseDesiredState([{ name: 'init', text: NOTHING_ALLOWED }]);
  const clusters = inventory.clusters.map((cluster): LiveCluster => {
    const { name, region, awsAuth, rbac, identityProviders: _, ...rest } = cluster;
    const lists = listsRead(cluster);
    desired.clusters.push({
      origin: 'init',
      names: [name],
      regions: [region],
      allow: [],
      settings: {},
      ignore: [],
      ...lists,
    });
    // What a failed lookup might have shown to be AWS's is declared, which is harmless.
    return { name, region, ...rest, failedLookups: [], ...(lists.roleBindings && { awsAuth, rbac }) };
  });
  const declared = except && blocksToCompare(except, inventory);
  desired.clusters = desired.clusters.concat(declared?.clusters ?? []);
  desired.vpnEndpoints = desired.vpnEndpoints.concat(declared?.vpnEndpoints ?? []);
  // Expired items count as declared. Written again here, they would never end.
  const now = new Date(except ? 0 : inventory.startedAt);
  return compare(desired, { ...inventory, scope: {}, clusters }, now);
}

function surveyInsides(
  inventory: Inventory,
  { targets, findings }: Comparison,
  home: Account,
  except?: Except,
): Survey[] {
  const { clusters } = inventory;
  const alone = except && new Set(compareWith(undefined, inventory).findings.map(({ id }) => id));
  const compared = new Set(targets.filter(({ status }) => status === 'in-sync' || status === 'drifted').map(targetKey));
  const sorted = findings.toSorted((a, b) => byText(a.subject, b.subject) || byText(a.item ?? '', b.item ?? ''));
  const byTarget = groupBy(sorted, ({ targetType: type, region, target: name }) => targetKey({ type, region, name }));
  return inOrder(clusters)
    .filter((cluster) => compared.has(targetKey(cluster)))
    .map((cluster) => {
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

function gapsOf(comparison: Comparison, { clusters }: Inventory): ReviewNote[] {
  return [
    ...comparison.findings
      .filter(({ kind }) => kind === 'node-entry-missing')
      .map(({ subject, target, summary }) => ({ subject, on: target, message: summary })),
    ...comparison.warnings.map(({ target, message }) => ({ subject: 'Not seen', on: target?.name, message })),
    ...clusters
      .filter(({ failedLookups }) => failedLookups.length > 0)
      .map(({ name }) => name)
      .sort()
      .map((on) => ({
        subject: 'Not seen',
        on,
        message: "Node groups, Fargate profiles or capabilities could not be read, so AWS's own entries may be listed.",
      })),
  ];
}
