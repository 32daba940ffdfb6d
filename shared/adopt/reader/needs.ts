// Which readers each cluster keeps out.
import { gapsIn, isUnread, type UnreadGap } from '../../model/coverage.js';
import type { LiveEntry } from '../../model/entry.js';
import { deathOf, indexIam, principalKey } from '../../model/iam.js';
import { COMING_OR_GOING, type Inventory, type LiveCluster, wasRead } from '../../model/inventory.js';
import type { Rbac } from '../../model/kubernetes.js';
import { KUBERNETES_READER } from '../../model/names.js';
import { refusesReader } from '../../model/sources.js';
import { refOf, type TargetRef } from '../../model/target.js';

export interface ClusterNeed extends TargetRef {
  account: string;
  mode: string;
  /** Those to let in, each with any entry that it has. */
  readers: { arn: string; entry?: LiveEntry }[];
  /** The two roles were seen, or the group that they are bound to is in use. */
  hasRoles: boolean;
}

export interface Needs {
  clusters: ClusterNeed[];
  /** What letting a reader in does not cure, or what kept a cluster from being judged. */
  obstacles: { target: TargetRef; reason: string }[];
  turnedOff: TargetRef[];
}

const DEAD_ENTRY =
  "The reader's entry is for an earlier role or user of that name, so it admits nobody. Delete that entry, and run this again.";

/** `caller` is whoever read the inventory. Only its access was tried, so another reader's is judged by its group. */
export function needsIn(inventory: Inventory, readerArns: string[], caller?: string): Needs {
  const { account } = inventory;
  const blocking = gapsIn(inventory).filter((gap): gap is UnreadGap => isUnread(gap) && isInTheWay(gap));
  const needs: Needs = {
    clusters: [],
    obstacles: blocking.map(({ target, failure }) => ({ target: { account, ...target }, reason: failure.reason })),
    turnedOff: [],
  };
  for (const cluster of inventory.clusters.filter(({ failure, status }) => !failure && !COMING_OR_GOING.has(status))) {
    const target = { account, ...refOf(cluster) };
    if (!cluster.rbac) {
      needs.turnedOff.push(target);
      continue;
    }
    const isRefused = [cluster.awsAuth, cluster.rbac].some(
      (part) => part && 'failure' in part && refusesReader(part.failure.reason),
    );
    const isBound = wasRead(cluster.rbac) ? hasBindings(cluster.rbac) : !isRefused;
    const all = readerArns.map((arn) => ({ arn, entry: entryOf(cluster, arn) }));
    const dead = all.filter(({ entry }) => entry && deathOf(entry, indexIam(inventory), cluster.readAt));
    if (dead.length > 0) needs.obstacles.push({ target, reason: DEAD_ENTRY });
    const readers = all
      .filter((reader) => !dead.includes(reader))
      .filter(({ arn }) => (arn === caller ? isRefused : !(isBound && isInGroup(cluster, arn))));
    if (readers.length === 0) continue;
    // A caller that is in the group, and is still refused, shows that the roles are missing.
    const isGroupInUse =
      cluster.entries.some(({ kubernetesGroups }) => kubernetesGroups.includes(KUBERNETES_READER)) &&
      !(caller && isInGroup(cluster, caller));
    const mode = cluster.settings.authenticationMode ?? 'CONFIG_MAP';
    needs.clusters.push({ ...target, mode, readers, hasRoles: wasRead(cluster.rbac) ? isBound : isGroupInUse });
  }
  return needs;
}

function isInTheWay({ source, target, failure }: UnreadGap): boolean {
  if (target.type === 'region') return true;
  return target.type === 'cluster' && ['grants', 'aws-auth', 'rbac'].includes(source) && !refusesReader(failure.reason);
}

function hasBindings({ bindings }: Rbac): boolean {
  const own = bindings.filter(
    ({ roleRef, subjects }) =>
      roleRef.name === KUBERNETES_READER &&
      subjects.some(({ kind, name }) => kind === 'Group' && name === KUBERNETES_READER),
  );
  return [undefined, 'kube-system'].every((wanted) => own.some(({ namespace }) => namespace === wanted));
}

function entryOf({ entries }: LiveCluster, arn: string): LiveEntry | undefined {
  return entries.find(({ principalArn }) => principalKey(principalArn) === principalKey(arn));
}

/** An entry hides its principal's mapping. */
function isInGroup(cluster: LiveCluster, arn: string): boolean {
  const mappings = wasRead(cluster.awsAuth) ? cluster.awsAuth.mappings : [];
  const mapping = mappings.find(({ principal, dead }) => !dead && principalKey(principal) === principalKey(arn));
  return (entryOf(cluster, arn)?.kubernetesGroups ?? mapping?.groups ?? []).includes(KUBERNETES_READER);
}
