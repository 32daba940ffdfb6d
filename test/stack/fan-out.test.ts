import { beforeEach, expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { admin, role } from './account.js';

const team = (size) => Array.from({ length: size }, (_, n) => admin(role(`member-${n}`)));
const sandbox = useSandbox({
  clusters: [
    { name: 'large', entries: team(220) },
    { name: 'small', entries: team(5) },
    { name: 'far', region: 'us-east-1', entries: team(70) },
  ],
});
const stack = useStack(sandbox);

/** Under the minute that a function keeps in hand, so each shard reads only the least that it must. */
const NO_TIME_MS = 30_000;

beforeEach(() => {
  const accessEntries = [...team(200).slice(3), admin(role('ops'))];
  const clusters = [{ name: '*', accessEntries }];
  return stack.publish(JSON.stringify({ version: 1, regions: ['eu-west-1', 'us-east-1'], clusters }));
});

/** A little more than that least. */
const ENTRIES_PER_ROUND = 60;

/**
 * Leaves the list function no time, and answers for only so many of a region's entries in each round: how many more it
 * could read before it noticed the deadline would depend on the machine. Returns the run's hooks.
 */
function shortOfTime() {
  stack.timeoutsMs.list = NO_TIME_MS;
  const answered = new Map();
  function isOverRation({ region, input }) {
    const entries = answered.get(region) ?? new Set();
    const entry = `${input.clusterName} ${input.principalArn}`;
    if (entries.size < ENTRIES_PER_ROUND) answered.set(region, entries.add(entry));
    return !entries.has(entry);
  }
  sandbox.fail({ operation: 'ListAssociatedAccessPolicies', when: isOverRation, error: 'hang' });
  return { merge: () => answered.clear() };
}

async function scanAfresh(before?) {
  sandbox.account.objects.clear();
  stack.invocations.length = 0;
  await stack.run({}, before);
  const steps = stack.invocations.filter(({ name }) => name === 'list').map(({ event }) => event.step);
  const { targets, findings } = await stack.invoke('remediate', { action: 'status' });
  return { steps, targets, findings: findings.map(({ firstSeenAt, ...finding }) => finding) };
}

it('finds the same over five or more list invocations as in one', async () => {
  const whole = await scanAfresh();
  const sharded = await scanAfresh(shortOfTime());

  expect(whole.steps).toEqual(['start']);
  expect(sharded.steps.filter((step) => step === 'shard').length).toBeGreaterThanOrEqual(5);
  expect(whole.findings.filter(({ kind }) => kind === 'entry-unexpected')).toHaveLength(3 * 3 + 20);
  expect(sharded.findings).toEqual(whole.findings);
  expect(sharded.targets).toEqual(whole.targets);
});

it("leaves only a failed shard's targets unknown", async () => {
  // The first round reads only part of the region, and the second cannot store what it read.
  let rounds = 0;
  const isLaterRound = ({ input }) => input.Key.endsWith('regions/us-east-1.json') && ++rounds > 1;
  sandbox.fail({ operation: 'PutObject', when: isLaterRound, error: 'denied' });

  const { targets } = await scanAfresh(shortOfTime());

  expect(Object.fromEntries(targets.map(({ name, status }) => [name, status]))).toEqual({
    large: 'drifted',
    small: 'drifted',
    far: 'unknown',
  });
});
