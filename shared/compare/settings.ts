import { containsCidr, mergeCidr, normalizeCidr } from 'cidr-tools';
import { sortedSet } from '../model/collections.js';
import type { ClusterBlock } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import type { ClusterSettings, LiveCluster, ReadFailure } from '../model/inventory.js';
import { contradiction } from './blocks.js';
import { newFinding } from './findings.js';
import { ambiguity } from './target-result.js';

const SETTINGS = ['authenticationMode', 'endpointPublicAccess', 'endpointPrivateAccess', 'publicAccessCidrs'] as const;
type Setting = (typeof SETTINGS)[number];

export function compareSettings(cluster: LiveCluster, blocks: ClusterBlock[]) {
  const findings: Finding[] = [];
  const failures: ReadFailure[] = [];
  for (const setting of SETTINGS) {
    const conflict = contradiction(blocks, setting, (block) => canonical(block.settings, setting));
    const declared = blocks.find((block) => block.settings[setting] !== undefined)?.settings;
    const live = canonical(cluster.settings, setting);
    if (conflict) failures.push(ambiguity(conflict));
    else if (declared && live !== canonical(declared, setting)) {
      findings.push(
        newFinding(cluster, cluster.name, {
          kind: 'cluster-setting',
          item: setting,
          severity: isMoreExposed(cluster.settings, declared, setting) ? 'high' : 'medium',
          summary: `${setting} is ${live ?? 'not set'}; ${canonical(declared, setting)} is declared.`,
        }),
      );
    }
  }
  return { findings, failures };
}

/** One spelling for equal values. */
function canonical(settings: ClusterSettings, setting: Setting): string | undefined {
  const value = settings[setting];
  return Array.isArray(value) ? `[${sortedSet(normalizeCidr(value)).join(', ')}]` : value?.toString();
}

function isMoreExposed(live: ClusterSettings, declared: ClusterSettings, setting: Setting): boolean {
  if (!live.endpointPublicAccess) return false;
  if (setting !== 'publicAccessCidrs') return setting === 'endpointPublicAccess';
  return !containsCidr(mergeCidr(declared.publicAccessCidrs ?? []), live.publicAccessCidrs ?? []);
}
