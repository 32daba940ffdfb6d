// The names on which the CLI, the functions and the stack must agree.

export const DEFAULT_PARAMETER = '/access-drift/desired-state';

/** Fixed, so that `--deployed` needs no permission but to invoke it. */
export const DEFAULT_FUNCTION = 'access-drift-remediate';

export const METRICS_NAMESPACE = 'AccessDrift';

/** The folders of the state store. Each function's role may write only to those that it needs. */
export const STORE_PREFIXES = {
  snapshots: 'snapshots/',
  reports: 'reports/',
  ledger: 'ledger/',
  history: 'history/',
  controls: 'controls/',
  lock: 'lock/',
  undo: 'undo/',
} as const;
