// What a change to an entry may do through the aws-auth or the RBAC that a run did not see.
import { type Holding, isAwsAuthUnread, isSameGrant } from '../access/admins.js';
import { isOfNodes } from '../compare/aws-entries.js';
import { customUsername, type Entry, STANDARD } from '../model/entry.js';
import { principalKey } from '../model/iam.js';
import { type LiveCluster, wasRead } from '../model/inventory.js';
import { parsePrincipalArn } from '../model/principal.js';
import type { Change } from './holdings.js';
import type { PlanOptions } from './options.js';

/** Whoever turns a source off has chosen to be judged without it. Nobody chose a read that failed. */
export function hasAwsAuthFailed(cluster: LiveCluster): boolean {
  return cluster.awsAuth !== undefined && isAwsAuthUnread(cluster);
}

export function hasRbacFailed({ rbac }: LiveCluster): boolean {
  return rbac !== undefined && !wasRead(rbac);
}

/** An entry that is made again hides nothing that it did not hide before. */
export function isNewEntry({ action }: Change): boolean {
  return action.operation === 'CreateAccessEntry' && !action.before;
}

/** aws-auth lets in the nodes of node groups and Fargate profiles, and self-managed ones, which only their role's trust shows. */
export function mayHideNodes(change: Change, cluster: LiveCluster, { instanceRoles }: PlanOptions): boolean {
  if (!isNewEntry(change) || change.after.entry?.type !== STANDARD || !isAwsAuthUnread(cluster)) return false;
  const key = principalKey(change.action.subject);
  const isUsed = cluster.awsRoles.some((use) => isOfNodes(use) && principalKey(use.arn) === key);
  return isUsed || (hasAwsAuthFailed(cluster) && Boolean(instanceRoles?.has(key)));
}

/** Whether `holding` has a group or a username that `other` lacks, and that unread RBAC may bind to anything. */
export function hasNameBeyond(holding: Holding, other: Holding): boolean {
  if (holding.entry && holding.entry.type !== STANDARD) return false;
  return (
    (reliesOnGeneratedName(holding.entry) && (!other.entry || customUsername(other.entry) !== undefined)) ||
    holding.paths.some((path) => path.grade === 'ungraded' && !other.paths.some((kept) => isSameGrant(path, kept)))
  );
}

/** A role's generated username changes with each session, so it is taken to be bound only where the entry has no other use. */
function reliesOnGeneratedName(entry: Entry | undefined): boolean {
  if (!entry || customUsername(entry) !== undefined) return false;
  const isBare = entry.accessPolicies.length === 0 && entry.kubernetesGroups.length === 0;
  return isBare || parsePrincipalArn(entry.principalArn)?.kind === 'user';
}
