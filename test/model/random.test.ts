// `SAFETY_RUNS=100` plays more stories. A failure prints its transcript, and `SHRINK=1` first makes that short.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { SEED } from './account.js';
import { story } from './steps.js';
import { play } from './story.js';

const sandbox = useSandbox(SEED, { recordCalls: false });
const RUNS = Number(process.env.SAFETY_RUNS ?? 6);
const MOST_EXTRA_RUNS = 30;

/** A product that refused everything would break no promise, so each of these must really happen. */
const MUST_HAPPEN = [
  ...['grant', 'revoke', 'remediate', 'snooze', 'init', 'publish'].map((command) => `${command} exits with 0`),
  ...['edit', 'trick', 'damage', 'mend'].map((kind) => `step: ${kind}`),
  ...['remediate', 'the schedule'].flatMap((who) => [`${who} spares what is on loan`, `${who} spares what is snoozed`]),
  'the laptop answers',
  'the stack answers',
  'loans overlap',
  'revoke ends a loan',
  'the schedule ends a loan',
  'a command owns up to an ended loan',
  'a baseline is published during a loan',
  'drift is removed',
  'lock-out holds a step',
  'a read is refused',
  'a process is killed',
  'a killed grant leaves access',
  'a dead run holds the lock',
];

it(
  'keeps its promises about loans, snoozes and admins, whatever happens in whatever order',
  async () => {
    const missing = new Set(MUST_HAPPEN);
    const property = fc.asyncProperty(story, async ({ first, steps }) => {
      for (const what of await play(sandbox, first, steps)) missing.delete(what);
    });
    const endOnFailure = !process.env.SHRINK;
    await fc.assert(property, { numRuns: RUNS, endOnFailure });
    // An unlucky seed plays on until it has seen everything.
    for (let extra = 1; extra <= MOST_EXTRA_RUNS && missing.size > 0; extra++) {
      await fc.assert(property, { numRuns: 1, endOnFailure, seed: fc.readConfigureGlobal().seed + 7919 * extra });
    }
    expect([...missing]).toEqual([]);
  },
  (RUNS + MOST_EXTRA_RUNS) * 60_000,
);
