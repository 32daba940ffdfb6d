// Compares what only the Kubernetes API shows, as far as it was read.
import { honoursAwsAuth } from '../access/paths.js';
import type { ClusterAccess } from '../model/access.js';
import type { ClusterBlock } from '../model/desired.js';
import { type LiveCluster, wasRead } from '../model/inventory.js';
import { compareBindings } from './compare-bindings.js';
import { compareMappings } from './compare-mappings.js';
import { fixesFor } from './fixes.js';
import { type Context, failuresOf, type InsideResult } from './target-result.js';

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
  const isInRun = ({ subject }: { subject: string }) => cluster.principalArns?.includes(subject) ?? true;
  return {
    findings: parts.flatMap((part) => part.findings).filter(isInRun),
    failures: [
      ...(isHonoured ? failuresOf(awsAuth, isNeeded, 'aws-auth') : []),
      ...failuresOf(rbac, isNeeded, 'RBAC'),
      ...parts.flatMap((part) => part.failures),
    ],
    warnings: parts.flatMap((part) => part.warnings),
    isDrift: (path) => parts.some((part) => part.isDrift(path)),
  };
}
