import type { Comparison } from '../model/comparison.js';
import { refOf, type TargetRef } from '../model/target.js';

/** The targets on which an unattended run has something to repair. */
export function enforceTargets({ clusters, endpoints }: Comparison): TargetRef[] {
  return [...clusters, ...endpoints]
    .filter(({ mode }) => mode === 'enforce')
    .filter((diff) =>
      ('entries' in diff ? diff.entries : diff.rules).some(({ findings }) =>
        findings.some(({ repairable }) => repairable),
      ),
    )
    .map(({ live }) => refOf(live));
}
