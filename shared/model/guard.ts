export const GUARDS = [
  'lock-out',
  'node-access',
  'replace',
  'affects-others',
  'mass-removal',
  'managed-elsewhere',
  'snoozed',
  'grants-admin',
  'grace',
  'paused',
  'flapping',
] as const;
export type Guard = (typeof GUARDS)[number];

/** Only a person can lift these, one run at a time: a block's `allow` cannot name them. */
export const PER_RUN_GUARDS: readonly Guard[] = ['lock-out', 'mass-removal', 'snoozed', 'paused'];
