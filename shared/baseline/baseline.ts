import { clusterAccess } from '../access/paths.js';
import { matches } from '../compare/blocks.js';
import { compare } from '../compare/compare.js';
import { type ReviewNote, reviewLines, writeDraft } from '../desired/draft.js';
import { parseDesiredState } from '../desired/parse.js';
import { groupBy } from '../model/collections.js';
import type { Comparison } from '../model/comparison.js';
import { UserError } from '../model/errors.js';
import type { Finding } from '../model/finding.js';
import { indexIam } from '../model/iam.js';
import type { Inventory, LiveCluster } from '../model/inventory.js';
import { describeTarget, TARGET_TYPES, type Target, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { blocksToCompare, type Except } from './except.js';
import { foldBlocks } from './fold.js';
import { insideGaps, listsRead, surveyInside } from './inside.js';
import { type Account, DIFFERS, leaveOut, type Survey, surveyCluster, surveyEndpoint } from './survey.js';

export interface Baseline {
  text: string;
  /** One line for each thing that a person should look at. */
  review: string[];
  clusters: number;
  endpoints: number;
  /** Targets and regions that could not be read, in whole or in part. What was not read is left out. */
  unread: number;
}

const HEADING = [
  'Written by access-drift init from live access. It records what is there, not what should be.',
  'Look at each REVIEW comment, and delete what should not exist: a scan then reports it.',
];

const NOTHING_ALLOWED = `{ version: 1, regions: all,
  clusters: [{ name: "*", accessEntries: [] }], vpnEndpoints: [{ id: "*", authorizationRules: [] }] }`;

const DENIAL = /\b(AccessDenied(Exception)?|UnauthorizedOperation):/;

/** The same live access always gives the same text. What `except` declares or ignores is not written. */
export function baselineOf(inventory: Inventory, regions: string[] | 'all', except?: Except): Baseline {
  const denied = regions === 'all' && !except?.regions ? deniedRegions(inventory) : [];
  const isKept = (region: string) => !denied.includes(region);
  const unlisted = inventory.unlisted.filter(({ region }) => isKept(region));
  const comparison = compareWith(except, { ...inventory, unlisted });
  const context = { account: inventory.account, partition: inventory.partition, iam: indexIam(inventory) };
  const surveys = [
    ...comparison.clusters.filter(({ live }) => hasEntries(live)).map((cluster) => surveyCluster(cluster, context)),
    ...surveyInsides(inventory, comparison, context, except),
    ...comparison.endpoints.map(surveyEndpoint),
  ];
  const unread = comparison.targets.filter(({ status }) => status === 'unknown');
  const unreadInside = inventory.clusters.filter((cluster) => !cluster.failure && insideGaps(cluster).length > 0);
  const unreadParts = inOrder(unreadInside).flatMap((cluster) =>
    insideGaps(cluster).map((gap) => ({ ...gap, on: cluster.name })),
  );
  if (surveys.length === 0 && unread.length + unreadInside.length > 0) {
    const reasons = unread.map((target) => ({ subject: describeTarget(target), message: target.reason ?? '' }));
    throw new UserError(
      ['No cluster or VPN endpoint could be read:', ...reviewLines([...reasons, ...unreadParts])].join('\n  '),
    );
  }

  const general = [
    ...noteOnDenied(denied),
    ...gapsOf(comparison, inventory, surveys),
    ...unreadParts,
    ...surveys.flatMap(notesOnProviders),
    ...surveys.flatMap((survey) => survey.leftOut),
  ];
  const blocks = foldBlocks(surveys, comparison.targets);
  const settings = {
    ...(!except?.account && { account: inventory.account }),
    ...(!except?.regions && { regions: denied.length > 0 ? inventory.regions.filter(isKept) : regions }),
  };
  return {
    text: writeDraft({ heading: HEADING, review: general, settings, blocks }),
    review: reviewLines([...surveys.flatMap(notesOnItems), ...general]),
    clusters: new Set(surveys.flatMap(({ target }) => (target.type === 'cluster' ? targetKey(target) : []))).size,
    endpoints: comparison.endpoints.length,
    unread: new Set([...unread, ...unreadInside].map(targetKey)).size + denied.length,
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

function noteOnDenied(regions: string[]): ReviewNote[] {
  const message =
    'Left out of regions, so no scan looks there: AWS denied access, as it does under a service control policy. Add a region once it is allowed or newly enabled.';
  return regions.length > 0 ? [{ subject: regions.join(', '), message }] : [];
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
      const isOwn = ({ id }: Finding) => alone?.has(id) ?? true;
      const survey = surveyInside(cluster, access, found.filter(isOwn), home);
      for (const { kind, subject, summary } of found.filter((finding) => !isOwn(finding))) {
        if (kind === 'mapping-changed' || kind === 'role-widened') leaveOut(survey, subject, `${DIFFERS} ${summary}`);
      }
      const statesProviders = except?.clusters.some((block) => block.identityProviders && matches(block, cluster));
      return statesProviders ? { ...survey, identityProviders: undefined } : survey;
    });
}

function gapsOf(comparison: Comparison, { clusters }: Inventory, surveys: Survey[]): ReviewNote[] {
  const read = new Set(surveys.map(({ target }) => describeTarget(target)));
  const leftOut = (target: Target) => ({ subject: describeTarget(target), message: `Left out. ${target.reason}` });
  return [
    ...comparison.targets.filter((target) => !read.has(describeTarget(target))).map(leftOut),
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

function notesOnProviders({ target, identityProviders = [] }: Survey): ReviewNote[] {
  const message = 'An OIDC provider, whose users sign in with no IAM principal.';
  return identityProviders.map((subject) => ({ subject, on: target.name, message }));
}

function notesOnItems({ target, lists, ignore }: Survey): ReviewNote[] {
  return [...Object.values(lists).flat(), ...ignore]
    .filter(({ review }) => review.length > 0)
    .map(({ subject, review }) => ({ subject, on: target.name, message: review.join(' ') }));
}
