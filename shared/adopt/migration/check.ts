// Who would lose or gain what if aws-auth were switched off. Pure.

import { pathChanges, pathsBeyond } from '../../access/changes.js';
import { clusterAccess, honoursAwsAuth, NODE_GROUPS } from '../../access/paths.js';
import { compare } from '../../compare/compare.js';
import { type AccessPath, type ClusterAccess, isFullAdmin } from '../../model/access.js';
import { groupBy } from '../../model/collections.js';
import { gapsOn, listingGaps } from '../../model/coverage.js';
import { type ClusterBlock, type DesiredState, EMPTY_BLOCK } from '../../model/desired.js';
import type { AccessEffect } from '../../model/effect.js';
import { type Entry, STANDARD } from '../../model/entry.js';
import { type Iam, indexIam, principalKey } from '../../model/iam.js';
import { COMING_OR_GOING, type Inventory, type LiveCluster, wasRead } from '../../model/inventory.js';
import type { AwsAuth, Mapping } from '../../model/kubernetes.js';
import type { MigrationCheck, MigrationTarget } from '../../model/migration.js';
import { accountOf, parsePrincipalArn, permissionSetOf } from '../../model/principal.js';
import { checkFiltersMatch } from '../../model/scope.js';
import { SOURCES, type Source } from '../../model/sources.js';
import { isBy } from '../../model/steps.js';
import { refOf } from '../../model/target.js';
import { byText } from '../../model/text.js';
import { joinReasons } from '../../model/unread.js';
import { moreThan } from '../../plan/holdings.js';
import { acceptEntry, declareAs } from '../import/carry.js';
import { entryFor, knownPaths, mappingSubject, WHOLE_ACCOUNT } from '../import/mappings.js';

type Gap = Pick<MigrationTarget, 'effects' | 'unpublished' | 'accessEntries' | 'inexpressible' | 'notes'>;

const noGap = (): Gap => ({ effects: [], unpublished: [], accessEntries: [], inexpressible: [], notes: [] });

/** Finding no cluster is an error, so that the wrong account or region never passes. */
export function checkMigration(inventory: Inventory, published: Published): MigrationCheck {
  checkFiltersMatch(inventory, 'all');
  const iam = indexIam(inventory);
  const unlisted = listingGaps({ unlisted: inventory.unlisted.filter(({ type }) => type === 'cluster') }).map(
    ({ target, failure: { reason } }): MigrationTarget => ({ ...target, status: 'unknown', reason, ...noGap() }),
  );
  const clusters = inventory.clusters.map((cluster): MigrationTarget => {
    const { awsAuth, failure, settings } = cluster;
    const gap =
      !failure && honoursAwsAuth(cluster) && wasRead(awsAuth) ? gapOn(cluster, awsAuth, inventory, iam) : noGap();
    const unread = whyUnknown(cluster, inventory);
    // What was not read may be what an entry would take away.
    if (unread) gap.accessEntries = [];
    const doubt = !unread && honoursAwsAuth(cluster) ? addUnpublished(gap, cluster, inventory, published) : undefined;
    const isOpen = gap.effects.length + gap.unpublished.length > 0;
    if (doubt && isOpen) gap.notes.push(doubt);
    const reason = unread ?? (isOpen ? undefined : doubt);
    const status = reason ? 'unknown' : isOpen ? 'not-ready' : 'ready';
    return {
      ...refOf(cluster),
      status,
      ...(reason && { reason }),
      authenticationMode: settings.authenticationMode,
      ...gap,
    };
  });
  return {
    schemaVersion: 1,
    account: inventory.account,
    readAt: inventory.startedAt,
    targets: [...clusters, ...unlisted],
  };
}

/** IAM is among them, since an entry whose role was re-created looks like one that works. */
const NEEDED: Source[] = ['grants', 'aws-auth', 'rbac', 'iam'];

function whyUnknown(cluster: LiveCluster, inventory: Inventory): string | undefined {
  const { settings, status } = cluster;
  const isOff = settings.authenticationMode === 'API';
  const gaps = gapsOn(cluster, inventory).filter(({ source }) =>
    isOff ? source === 'grants' : NEEDED.includes(source),
  );
  const reasons = gaps.map(({ source, failure }) => failure?.reason ?? `Left out: ${SOURCES[source].name}.`);
  if (reasons.length > 0) return joinReasons(reasons);
  if (isOff) return undefined;
  if (COMING_OR_GOING.has(status)) return `Its aws-auth and RBAC were not read. Its status is ${status}.`;
  return honoursAwsAuth(cluster) ? undefined : `Its authentication mode, ${settings.authenticationMode}, is not known.`;
}

function gapOn(cluster: LiveCluster, awsAuth: AwsAuth, { account, partition }: Inventory, iam: Iam): Gap {
  const access = clusterAccess(cluster, iam, partition);
  const gap = noGap();
  const isFirstSwitch = cluster.settings.authenticationMode === 'CONFIG_MAP';
  const awsRoles = new Set(isFirstSwitch ? cluster.awsRoles.map(({ arn }) => principalKey(arn)) : []);
  const paths = knownPaths(awsAuth.mappings);
  const byPrincipal = groupBy(
    access.paths().filter((path) => isBy(path, 'mapping')),
    ({ principal }) => principal,
  );

  for (const [principal, held] of [...byPrincipal].sort(([a], [b]) => byText(a, b))) {
    const written = access.mappingOf(principal);
    const lost = pathChanges(held, []);
    if (!written || (written.list === 'mapAccounts' && principal.endsWith(':root'))) {
      gap.effects.push(...lost);
      gap.inexpressible.push({ principal, reasons: [WHOLE_ACCOUNT], effects: lost });
      continue;
    }
    // Under mapAccounts, a principal signs in by its own ARN.
    const mapping: Mapping =
      written.list === 'mapAccounts' ? { list: 'mapRoles', principal, username: principal, groups: [] } : written;
    const inIam = iam.find(principal);
    const arn = inIam === 'unknown' ? (paths.get(principalKey(principal)) ?? principal) : access.principalOf(mapping);
    if (inIam === 'absent' || (inIam !== 'unknown' && inIam.arn !== arn)) {
      gap.notes.push(`${principal} is mapped, but IAM has no such role or user, so it needs no entry.`);
      continue;
    }

    const asOwn = ({ steps, ...path }: AccessPath) => ({
      ...path,
      principal: arn,
      steps: steps.filter(({ kind }) => kind !== 'account'),
    });
    const { declaration, type, effects, reasons } = replacementFor(
      { ...mapping, principal: arn },
      held.map(asOwn),
      access,
      account,
    );
    const isMadeByEks = awsRoles.has(principalKey(arn)) && type !== undefined && type !== 'STANDARD';
    gap.effects.push(...(isMadeByEks ? effects : lost));
    // An entry hides the mapping at once, so one that gives anything else is for a person to choose.
    if (effects.length > 0) gap.inexpressible.push({ principal: arn, reasons, effects, closest: declaration });
    else if (declaration && !isMadeByEks) gap.accessEntries.push(declaration);
    const doubt = type === 'STANDARD' && access.doubtAbout(arn, undefined);
    if (doubt) gap.notes.push(`${arn} may be unable to sign in today, since ${doubt}. Check that it needs an entry.`);
    if (declaration && inIam === 'unknown' && parsePrincipalArn(arn)?.path === '/' && arn.includes(':role/')) {
      gap.notes.push(`The path of ${arn} could not be looked up. If the role has one, add it to its entry.`);
    }
  }

  const entries = new Map(cluster.entries.map((entry) => [entry.principalArn, entry]));
  for (const mapping of awsAuth.mappings.filter(({ dead }) => !dead)) {
    const principal = access.principalOf(mapping);
    if (byPrincipal.has(principal)) continue;
    const entry = entries.get(principal);
    if (!entry) {
      gap.notes.push(`${mappingSubject(mapping)} can sign in, but nothing is bound to it, so it needs no entry.`);
      continue;
    }
    const isMore = pathsBeyond(access.ofMapping(mapping), access.withEntry(principal, entry)).some(
      ({ grade }) => grade !== 'node',
    );
    if (isMore)
      gap.notes.push(`${principal} has less through its entry than its mapping says. The entry already applies.`);
  }
  for (const { key, reason } of awsAuth.faults) gap.notes.push(`${key} maps nobody today. ${reason}`);
  if (isFirstSwitch) {
    gap.notes.push(
      "On leaving CONFIG_MAP, EKS makes entries for the cluster's creator, managed node groups and Fargate profiles.",
    );
    for (const { lookup, failure } of cluster.failedLookups) {
      gap.notes.push(`The ${lookup} lookup failed, so some nodes may be listed in vain: ${failure.reason}`);
    }
  }
  return gap;
}

interface Replacement {
  /** Left out if EKS would take no entry for it. */
  declaration?: Record<string, unknown>;
  type?: string;
  /** What the principal would gain or lose with it. */
  effects: AccessEffect[];
  /** What the entry could not take over, and why. */
  reasons: string[];
}

/** The entry that comes closest to a mapping, which names the principal as IAM does. `held` is what the mapping gives. */
function replacementFor(mapping: Mapping, held: AccessPath[], access: ClusterAccess, account: string): Replacement {
  const reasons: string[] = [];
  const note = (message: string) => {
    if (message.startsWith('Left out')) reasons.push(message.replace(/^Left out( in part)?: /, ''));
  };
  const found = entryFor(mapping, account, note);
  const entry = found && acceptEntry(found, note);
  if (!entry) return { effects: pathChanges(held, []), reasons };

  const given = access.withEntry(entry.principalArn, entry.type === STANDARD ? entry : asNode(entry, mapping));
  // A policy stands in for system:masters, and a type for the nodes' groups, so these cannot be paired step by step.
  const keeps = (test: (path: AccessPath) => boolean) => held.some(test) && given.some(test);
  const compared = (paths: AccessPath[]) =>
    keeps(isFullAdmin) ? [] : keeps(isNode) ? paths.filter((path) => !isNode(path)) : paths;
  const effects = pathChanges(compared(held), compared(given));
  return { declaration: declareAs(entry, found.permissionSet), type: entry.type, effects, reasons };
}

const isNode = ({ grade }: AccessPath) => grade === 'node';

/** With the username and groups that EKS gives its type, which do not include system:bootstrappers. */
function asNode(entry: Entry, { username, groups }: Mapping): Entry {
  const kubernetesGroups = groups.filter((group) => NODE_GROUPS.includes(group) && group !== 'system:bootstrappers');
  return { ...entry, username, kubernetesGroups };
}

// An entry that the stack's desired state lacks is drift, which an enforcing stack removes. Once aws-auth is off, no
// mapping takes over.

/** With neither `state` nor `doubt`, there is certainly no stack. */
export interface Published {
  state?: DesiredState;
  doubt?: string;
}

/** So that a cluster that no block manages is compared too. */
const NO_ENTRIES: ClusterBlock = { ...EMPTY_BLOCK, accessEntries: [] };

/**
 * Adds the entries that stand in for a mapping, and would give less than it did after a repair.
 * Gives the reason, if it cannot tell what is published.
 */
function addUnpublished(gap: Gap, cluster: LiveCluster, inventory: Inventory, { state, doubt }: Published) {
  // In CONFIG_MAP mode there are no entries yet.
  if (!state || cluster.entries.length === 0) return doubt;
  const { clusters, targets } = compare(
    { ...state, clusters: [...state.clusters, NO_ENTRIES] },
    { ...inventory, clusters: [cluster], endpoints: [], unlisted: [] },
    new Date(inventory.startedAt),
  );
  if (!clusters[0]) {
    const { reason } = targets.find(({ type }) => type === 'cluster') ?? {};
    return `It could not be compared with the stack's desired state. ${reason}`;
  }

  const { entries, access } = clusters[0];
  for (const { principalArn: principal, live, wanted, dead } of entries) {
    if (!live || dead) continue;
    const mapped = access.withEntry(principal, undefined);
    const held = access.withEntry(principal, live);
    const kept = wanted ? access.withEntry(principal, wanted) : [];
    if ([mapped, held].some((paths) => moreThan(access, paths, kept).length === 0)) continue;
    gap.unpublished.push(principal);
    const permissionSet = accountOf(principal) === inventory.account ? permissionSetOf(principal) : undefined;
    // More than the mapping gave is for a person to agree to.
    if (moreThan(access, held, mapped).length === 0) gap.accessEntries.push(declareAs(live, permissionSet));
    else gap.notes.push(`${principal} has more through its entry than its mapping says. Declare what it should keep.`);
  }
  return undefined;
}
