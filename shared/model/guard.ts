interface GuardFacts {
  /** When it is checked: on each `action`, as the actions are simulated in `order`, on the whole `run`, or last (`wait`). */
  stage: 'action' | 'order' | 'run' | 'wait';
  /** `--allow` lifts any guard for a run. `block`: so does a block's `allow`, for its targets. */
  liftedBy: 'run' | 'block';
  /** `unattended`: it never holds a run that a person approves. */
  runs: 'all' | 'unattended';
  /** `timed`: the hold ends by itself, so it is not announced. `muted`: nor is any other block on that finding. */
  hold: 'lasting' | 'timed' | 'muted';
}

/** Within a stage, guards are checked in this order. */
export const GUARD_FACTS = {
  'lock-out': { stage: 'order', liftedBy: 'run', runs: 'all', hold: 'lasting' },
  'revives-mapping': { stage: 'order', liftedBy: 'block', runs: 'all', hold: 'lasting' },
  'undeclared-binding': { stage: 'order', liftedBy: 'block', runs: 'all', hold: 'lasting' },
  'node-access': { stage: 'action', liftedBy: 'block', runs: 'all', hold: 'lasting' },
  'service-access': { stage: 'action', liftedBy: 'block', runs: 'all', hold: 'lasting' },
  replace: { stage: 'action', liftedBy: 'block', runs: 'all', hold: 'lasting' },
  'affects-others': { stage: 'order', liftedBy: 'block', runs: 'all', hold: 'lasting' },
  'mass-removal': { stage: 'run', liftedBy: 'run', runs: 'all', hold: 'lasting' },
  'managed-elsewhere': { stage: 'action', liftedBy: 'block', runs: 'all', hold: 'lasting' },
  snoozed: { stage: 'action', liftedBy: 'run', runs: 'all', hold: 'muted' },
  'grants-admin': { stage: 'action', liftedBy: 'block', runs: 'unattended', hold: 'lasting' },
  grace: { stage: 'wait', liftedBy: 'block', runs: 'unattended', hold: 'timed' },
  deploying: { stage: 'wait', liftedBy: 'block', runs: 'unattended', hold: 'timed' },
  paused: { stage: 'wait', liftedBy: 'run', runs: 'unattended', hold: 'muted' },
  flapping: { stage: 'action', liftedBy: 'block', runs: 'unattended', hold: 'lasting' },
  unconfirmed: { stage: 'action', liftedBy: 'run', runs: 'all', hold: 'lasting' },
} as const satisfies Record<string, GuardFacts>;

export type Guard = keyof typeof GUARD_FACTS;
export const GUARDS = Object.keys(GUARD_FACTS) as Guard[];
export const PER_RUN_GUARDS = GUARDS.filter((guard) => GUARD_FACTS[guard].liftedBy === 'run');

export const endsByItself = (guard: Guard) => GUARD_FACTS[guard].hold !== 'lasting';
export const mutesAlerts = (guard: Guard) => GUARD_FACTS[guard].hold === 'muted';
