import { containsCidr, mergeCidr, normalizeCidr } from 'cidr-tools';
import { sortedSet } from '../model/collections.js';
import type { ClusterBlock } from '../model/desired.js';
import type { Finding } from '../model/finding.js';
import type { ClusterSettings, LiveCluster } from '../model/inventory.js';
import { contradiction } from './blocks.js';
import { type Doubt, lastingDoubt } from './context.js';
import { newFinding } from './findings.js';

const SETTINGS = ['authenticationMode', 'endpointPublicAccess', 'endpointPrivateAccess', 'publicAccessCidrs'] as const;
type Setting = (typeof SETTINGS)[number];

export function compareSettings(cluster: LiveCluster, blocks: ClusterBlock[]) {
  const findings: Finding[] = [];
  const doubts: Doubt[] = [];
  for (const setting of SETTINGS) {
    const conflict = contradiction(blocks, setting, (block) => spell(block.settings, setting));
    const declared = blocks.find((block) => block.settings[setting] !== undefined)?.settings;
    const live = spell(cluster.settings, setting);
    if (conflict) doubts.push(lastingDoubt(conflict));
    else if (declared && live !== spell(declared, setting)) {
      findings.push(
        newFinding(cluster, cluster.name, {
          kind: 'cluster-setting',
          item: setting,
          severity: isMoreExposed(cluster.settings, declared, setting) ? 'high' : 'medium',
          summary: `${setting} is ${live ?? 'not set'}; ${spell(declared, setting)} is declared.`,
        }),
      );
    }
  }
  return { findings, doubts };
}

/** One spelling for equal values. */
function spell(settings: ClusterSettings, setting: Setting): string | undefined {
  const value = settings[setting];
  return Array.isArray(value) ? `[${sortedSet(normalizeCidr(value)).join(', ')}]` : value?.toString();
}

function isMoreExposed(live: ClusterSettings, declared: ClusterSettings, setting: Setting): boolean {
  if (!live.endpointPublicAccess) return false;
  if (setting !== 'publicAccessCidrs') return setting === 'endpointPublicAccess';
  return !containsCidr(mergeCidr(declared.publicAccessCidrs ?? []), live.publicAccessCidrs ?? []);
}
