import type { Comparison } from '../model/comparison.js';
import type { Finding } from '../model/finding.js';
import { targetKey, targetOf } from '../model/target.js';

/** Narrows a comparison to some findings. Their neighbours stay in the diffs, since the guards must see them. */
export function selectFindings(comparison: Comparison, ids: readonly string[]): Comparison {
  const wanted = new Set(ids);
  const narrow = <T extends { findings: Finding[] }>(holder: T): T => ({
    ...holder,
    findings: holder.findings.filter(({ id }) => wanted.has(id)),
  });
  const { findings } = narrow(comparison);
  const targets = new Set(findings.map((finding) => targetKey(targetOf(finding))));

  return {
    ...comparison,
    findings,
    targets: comparison.targets.filter((target) => targets.has(targetKey(target))),
    warnings: comparison.warnings.filter(({ target }) => !target || targets.has(targetKey(target))),
    clusters: comparison.clusters.map((cluster) => ({ ...cluster, entries: cluster.entries.map(narrow) })),
    endpoints: comparison.endpoints.map((endpoint) => ({ ...endpoint, rules: endpoint.rules.map(narrow) })),
  };
}
