// Compares what only the Kubernetes API shows, as far as it was read.
import { honoursAwsAuth } from '../access/paths.js';
import type { ClusterAccess } from '../model/access.js';
import type { ClusterBlock } from '../model/desired.js';
import { type LiveCluster, wasRead } from '../model/inventory.js';
import { compareBindings } from './compare-bindings.js';
import { compareMappings } from './compare-mappings.js';
import { fixesFor } from './fixes.js';
import { ambiguity, type Context, failuresOf, type InsideResult } from './target-result.js';

export function compareInside(
  cluster: LiveCluster,
  blocks: ClusterBlock[],
  access: ClusterAccess,
  context: Context,
): InsideResult {
  const inside = { ...context, cluster, access, fixes: fixesFor(cluster, context) };
  const hasMappings = blocks.some((block) => block.awsAuth);
  const hasBindings = blocks.some((block) => block.roleBindings);
  const isNeeded = hasMappings || hasBindings;
  const isHonoured = honoursAwsAuth(cluster);
  const { awsAuth, rbac } = cluster;
  const parts = [
    ...(hasMappings && isHonoured && wasRead(awsAuth) ? [compareMappings(awsAuth, blocks, inside)] : []),
    ...(hasBindings && wasRead(rbac) ? [compareBindings(rbac, blocks, inside)] : []),
  ];
  return {
    // A run for named principals reads too few entries and node groups to judge by.
    findings: cluster.principalArns ? [] : parts.flatMap((part) => part.findings),
    failures: [
      ...(isHonoured ? failuresOf(awsAuth, isNeeded, 'aws-auth') : []),
      ...(isHonoured && wasRead(awsAuth) && awsAuth.unread ? [ambiguity(`In aws-auth, ${awsAuth.unread}`)] : []),
      ...failuresOf(rbac, isNeeded, 'RBAC'),
      ...parts.flatMap((part) => part.failures),
    ],
    warnings: parts.flatMap((part) => part.warnings),
    isDrift: (path) => parts.some((part) => part.isDrift(path)),
    isIgnored: (path) => parts.some((part) => part.isIgnored?.(path)),
  };
}
