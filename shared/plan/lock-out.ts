import {
  type Candidate,
  declaredPaths,
  type Holding,
  holdingOf,
  isCertainAdmin,
  isSameGrant,
} from '../access/admins.js';
import { honoursAwsAuth } from '../access/paths.js';
import { allows, type ResourceRequest, rulesOfPath } from '../access/rbac.js';
import { type AccessPath, type ClusterAccess, isFullAdmin } from '../model/access.js';
import type { ClusterDiff } from '../model/comparison.js';
import type { Grade } from '../model/effect.js';
import { STANDARD, takesInKubeSystem } from '../model/entry.js';
import { principalKey } from '../model/iam.js';
import { roleOfSession } from '../model/known-as.js';
import { KUBERNETES_READER } from '../model/names.js';
import { isServiceLinked } from '../model/principal.js';
import { isThrough } from '../model/steps.js';
import type { Change } from './holdings.js';
import type { PlanOptions } from './options.js';
import { hasAwsAuthFailed, hasNameBeyond, hasRbacFailed, isNewEntry } from './unread.js';

/** A way into the cluster, of which one must remain. The planner and the check before each write both ask these. */
export interface WayIn {
  /** `end` is what the principal has once the change's whole unit is done. */
  isTakenBy(change: Change, end: Holding, cluster: ClusterDiff, options: PlanOptions): boolean;
  /** Whether a principal that holds this counts as the one that remains. */
  remainsWith(holding: Holding, candidate: Candidate, cluster: ClusterDiff): boolean;
  /** The principal's paths do not show what it may lose. */
  isUnseen?: true;
  /** Why the last one is kept. */
  reason: string;
}

const CURE_FOR_UNREAD =
  'Declare an entry with AmazonEKSClusterAdminPolicy first, or run this where the cluster can be read.';

export const WAYS_IN: WayIn[] = [
  {
    isTakenBy: (change, end) => isNewEntry(change) && takesAdmin(change) && end.paths.some(isFullAdmin),
    remainsWith: isCertainAdmin,
    reason:
      'The new entry hides its mapping before it has its policy, and no other declared admin is sure to get in if the run stops in between. Declare an entry with AmazonEKSClusterAdminPolicy for a second role, which aws-auth does not map, and run this again: that entry is made first.',
  },
  {
    isTakenBy: takesAdmin,
    remainsWith: isCertainAdmin,
    reason:
      'It takes cluster admin away, and 0 declared admins with a working entry or mapping would remain. Declare one first.',
  },
  {
    isTakenBy: ({ before, after }, _, { live }) => hasRbacFailed(live) && hasNameBeyond(before, after),
    remainsWith: isCertainAdmin,
    reason: `RBAC could not be read, so the group or username that it takes away may be the only admin's. ${CURE_FOR_UNREAD}`,
  },
  {
    // An admin's own entry goes ahead, since that is the cure.
    isTakenBy: (change, end, { live }, { mayHideUnread }) =>
      !mayHideUnread && isNewEntry(change) && hasAwsAuthFailed(live) && !end.paths.some(isFullAdmin),
    remainsWith: isCertainAdmin,
    isUnseen: true,
    reason: `aws-auth could not be read, so the new entry may hide the only admin's mapping. ${CURE_FOR_UNREAD}`,
  },
  {
    isTakenBy: ({ action, before }) => action.operation === 'DeleteAccessEntry' && before.entry?.type === STANDARD,
    remainsWith: (holding, candidate, cluster) =>
      holding.entry
        ? holding.entry.type === STANDARD &&
          (!candidate.lent || candidate.lent.lasting !== undefined) &&
          candidate.standing !== 'aws' &&
          !isServiceLinked(candidate.principalArn) &&
          !cluster.access.doubtAbout(candidate.principalArn, holding.entry)
        : isCertainAdmin(holding, candidate, cluster),
    reason: "It deletes the cluster's last working STANDARD entry: 0 would remain, AWS's own aside.",
  },
  {
    isTakenBy: ({ before }, end, cluster, { caller }) =>
      isCaller(cluster, before.principalArn, caller) && stopsReading(before, end, cluster),
    remainsWith: () => false,
    reason: "It removes this run's own access to the cluster, which could then not be read. Declare that access first.",
  },
  {
    // One declared reader is enough, or anyone could shield an entry by putting it in the group.
    isTakenBy: ({ before }, end, cluster) => isInReaderGroup(before.paths) && stopsReading(before, end, cluster),
    remainsWith: (holding, candidate, cluster) =>
      isInReaderGroup(holding.paths) && isInReaderGroup(declaredPaths(holding, candidate, cluster)),
    reason: `It removes the last member of ${KUBERNETES_READER}, the group through which access-drift reads the cluster. Declare that access first.`,
  },
];

/** A new entry hides its principal's mapping at once, so each step counts, and not only the unit's end. */
function takesAdmin({ action, before, after }: Change): boolean {
  const held = before.paths.filter(({ grade }) => grade === 'cluster-admin');
  if (action.operation === 'DeleteAccessEntry') return before.entry !== undefined && held.length > 0;
  return held.some(
    (path) => !after.paths.some((kept) => isSameGrant(path, kept) && (path.conditions || !kept.conditions)),
  );
}

const AWS_AUTH: ResourceRequest = { verb: 'get', group: '', resource: 'configmaps', name: 'aws-auth' };
const RBAC_LISTS = ['roles', 'rolebindings', 'clusterroles', 'clusterrolebindings'].map(
  (resource): ResourceRequest => ({ verb: 'list', group: 'rbac.authorization.k8s.io', resource }),
);

function isInReaderGroup(paths: readonly AccessPath[]): boolean {
  return paths.some((path) => isThrough(path, { kind: 'Group', name: KUBERNETES_READER }));
}

/** Whether the principal loses one of the five reads that this tool needs inside a cluster. */
function stopsReading(before: Holding, end: Holding, { access, live }: ClusterDiff): boolean {
  const reads = honoursAwsAuth(live) ? [AWS_AUTH, ...RBAC_LISTS] : RBAC_LISTS;
  const can = ({ paths }: Holding, read: ResourceRequest) => paths.some((path) => allowsRead(access, path, read));
  return reads.some((read) => can(before, read) && !can(end, read));
}

function allowsRead(access: ClusterAccess, path: AccessPath, read: ResourceRequest): boolean {
  const { grade, escalation, namespaces } = path;
  if (namespaces && !(read === AWS_AUTH && takesInKubeSystem(namespaces))) return false;
  if (isFullAdmin({ grade, escalation }) || (!access.rbac && isInReaderGroup([path]))) return true;
  return allows(rulesOfPath(access.rbac, path) ?? [], read);
}

/** Whether this run signed in to the cluster as the principal, or tried to. */
export function isCaller({ live }: ClusterDiff, principalArn: string, caller: string | undefined): boolean {
  return Boolean(live.rbac && caller && principalKey(roleOfSession(caller)) === principalKey(principalArn));
}

/** Whether the principal would count, as it was read or as it is wanted. */
export function mayRemain(way: WayIn, candidate: Candidate, cluster: ClusterDiff): boolean {
  const { principalArn, live, wanted } = candidate;
  return [wanted, live].some((entry) =>
    way.remainsWith(holdingOf(cluster.access, principalArn, entry), candidate, cluster),
  );
}

/** The ways in that someone else must have, if this unit is to go ahead. */
export function waysTakenBy(
  changes: Change[],
  candidate: Candidate,
  cluster: ClusterDiff,
  options: PlanOptions,
): WayIn[] {
  const end = changes.at(-1)?.after;
  const takes = (way: WayIn, change: Change) =>
    end && way.isTakenBy(change, end, cluster, options) && !way.remainsWith(change.after, candidate, cluster);
  return WAYS_IN.filter((way) => changes.some((change) => takes(way, change)));
}

/** Unread RBAC may bind a group or a username to anything, so ungraded access may be an admin's. */
const MAY_BE_ADMIN: Grade[] = ['cluster-admin', 'admin', 'ungraded'];

/**
 * Why `leaving` must keep a way in that no principal confirmed by IAM would still have. `unconfirmed` is another that
 * would have it. That may be a mistyped ARN, so it can stand in for a viewer but not for an admin.
 */
export function lockOutReason(way: WayIn, leaving: Holding, unconfirmed: string): string | undefined {
  if (!way.isUnseen && !leaving.paths.some(({ grade }) => MAY_BE_ADMIN.includes(grade))) return undefined;
  return `It may remove the last working admin. ${unconfirmed} would remain, but it is in another account or IAM did not confirm that it exists. Check that it can get in, or declare an admin that this account's IAM can confirm.`;
}
