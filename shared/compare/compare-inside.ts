// Compares what only the Kubernetes API shows, as far as it was read. A list that no block gives is empty.
import { honoursAwsAuth } from '../access/paths.js';
import type { ClusterAccess } from '../model/access.js';
import type { ClusterBlock } from '../model/desired.js';
import { type LiveCluster, wasRead } from '../model/inventory.js';
import { compareBindings } from './compare-bindings.js';
import { compareMappings } from './compare-mappings.js';
import { fixesFor } from './fixes.js';
import type { Context, InsideResult } from './target-result.js';

export const NOT_COMPARED: InsideResult = { findings: [], failures: [], warnings: [], isDrift: () => false };

export function compareInside(
  cluster: LiveCluster,
  blocks: ClusterBlock[],
  access: ClusterAccess,
  context: Context,
): InsideResult {
  const inside = { ...context, cluster, access, fixes: fixesFor(cluster, context) };
  const { awsAuth, rbac } = cluster;
  const parts = [
    ...(honoursAwsAuth(cluster) && wasRead(awsAuth) ? [compareMappings(awsAuth, blocks, inside)] : []),
    ...(wasRead(rbac) ? [compareBindings(rbac, blocks, inside)] : []),
  ];
  return {
    // A run for named principals reads too few entries and node groups to judge by.
    findings: cluster.principalArns ? [] : parts.flatMap((part) => part.findings),
    failures: parts.flatMap((part) => part.failures),
    warnings: parts.flatMap((part) => part.warnings),
    isDrift: (path) => parts.some((part) => part.isDrift(path)),
    isIgnored: (path) => parts.some((part) => part.isIgnored?.(path)),
    takings: inside.fixes.takings,
  };
}
