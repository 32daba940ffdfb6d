import type { Enforcement } from '../model/alert.js';
import { findSnooze } from '../model/memory.js';
import { targetKey, targetOf } from '../model/target.js';
import { later, latest } from '../model/time.js';
import type { OpenFinding } from './ledger.js';
import type { Observation } from './observation.js';

/** Foretells what unattended runs will do. Guards that need a plan show only once a run has been held by them. */
export function enforcementOf(observation: Observation): (open: OpenFinding) => Enforcement {
  const { comparison, pinned, controls, canEnforce, damage, now } = observation;
  const diffs = new Map([...comparison.clusters, ...comparison.endpoints].map((diff) => [targetKey(diff.live), diff]));

  return ({ finding, firstSeenAt, blocked }) => {
    const diff = diffs.get(targetKey(targetOf(finding)));
    if (!canEnforce || !finding.repairable || diff?.mode !== 'enforce') return { state: 'off' };
    if (damage) return { state: 'blocked', reason: 'The stored state must be mended first.', guards: [] };
    if (blocked) return blocked;
    if (finding.managedBy && !diff.allow.includes('managed-elsewhere')) {
      return { state: 'blocked', reason: `It is managed by ${finding.managedBy}.`, guards: ['managed-elsewhere'] };
    }
    const graceEnds = later(firstSeenAt, finding.expired ? 0 : pinned.state.limits.graceMs);
    const snooze = findSnooze(controls.snoozes, finding, now);
    return { state: 'due', at: latest(graceEnds, snooze?.until, controls.pause?.until) };
  };
}
