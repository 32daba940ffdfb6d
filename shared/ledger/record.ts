import type { Store } from '../store/store.js';
import { readControls } from './controls.js';
import { EMPTY_LEDGER, type Settings, updateLedger } from './ledger.js';
import type { Observation, Run } from './observation.js';
import { observe, observeFailure } from './observe.js';
import { observeRepairs, type Repairs } from './repairs.js';

type Given<T> = Omit<T, 'controls' | 'written' | keyof Settings> & Partial<Settings>;

export async function recordComparison(store: Store, scan: Given<Observation>): Promise<void> {
  const controls = await readControls(store, scan.now);
  const settings = withDefaults(scan, EMPTY_LEDGER.settings);
  await updateLedger(store, (ledger) => observe({ ...ledger, settings }, { ...scan, ...settings, controls }));
}

/** Settings that are left out are the last scan's. */
export async function recordRepairs(store: Store, repairs: Given<Repairs>): Promise<void> {
  const controls = await readControls(store, repairs.now);
  await updateLedger(store, (ledger) => {
    const { canEnforce, minimumSeverity } = withDefaults(repairs, ledger.settings);
    return observeRepairs(ledger, {
      ...repairs,
      controls,
      minimumSeverity,
      canEnforce: canEnforce || repairs.unattended,
    });
  });
}

export async function recordFailure(store: Store, { reason, ...run }: Run & { reason: string }): Promise<void> {
  await updateLedger(store, (ledger) => observeFailure(ledger, reason, run));
}

function withDefaults(given: Partial<Settings>, defaults: Settings): Settings {
  return {
    canEnforce: given.canEnforce ?? defaults.canEnforce,
    minimumSeverity: given.minimumSeverity ?? defaults.minimumSeverity,
  };
}
