import fc from 'fast-check';
import { expect, it } from 'vitest';
import { accessWrites, useEngine } from './harness.js';
import { desiredOf, seedOf } from './inside.js';
import { insideOracle } from './inside-oracle.js';
import { type World, worlds } from './inside-worlds.js';
import { search } from './worlds.js';

const { sandbox, start } = useEngine();

/** Repairs the world with these guards lifted, and gives each promise that a write broke. */
async function repair({ mode, live, desired, iam, fault, how }: World, lifted: string[] = []): Promise<string[]> {
  const { ask, enforce } = await start({ ...seedOf(live, mode), ...iam }, desiredOf(desired));
  const oracle = insideOracle(sandbox.account, live, desired);
  const broken: string[] = [];
  sandbox.onCall(({ write, service, operation }, phase) => {
    if (write && service === 'eks' && phase === 'after')
      broken.push(...oracle.broken().map((what) => `after ${operation}: ${what}`));
  });
  if (fault) sandbox.fail({ operation: fault, error: 'denied', times: 1 });

  const allow = ['replace', ...lifted];
  if (how === 'unattended') await enforce();
  else if (how === 'one finding') {
    // The first repair stores the findings, so that the second reads only what it needs.
    const { findings } = await ask({ action: 'plan' });
    const [first, second] = findings.filter(({ repairable }) => repairable).map(({ id }) => id);
    if (first) await ask({ action: 'remediate', allow, findings: [first] });
    const isOpen = second && (await ask({ action: 'plan' })).findings.some(({ id }) => id === second);
    if (isOpen) await ask({ action: 'remediate', allow, findings: [second] });
  } else {
    const { runId } = await ask({ action: 'remediate', allow });
    if (runId && how === 'then undo') await ask({ action: 'undo', runId, allow });
  }
  return oracle.canStillRead() ? broken : [...broken, 'the cluster can no longer be read'];
}

it('no write gives anyone more than the live and the desired state did, or takes the last admin', {
  timeout: 0,
}, async () => {
  let writes = 0;
  const property = fc.asyncProperty(worlds, async (world) => {
    expect(await repair(world)).toEqual([]);
    writes += accessWrites(sandbox).length;
  });
  await fc.assert(property, search(40));
  expect(writes).toBeGreaterThan(20);
});

it.each([
  ['revives-mapping', 'after DeleteAccessEntry: gained'],
  ['undeclared-binding', 'gained'],
  ['lock-out', 'no admin is left'],
  ['lock-out', 'can no longer be read'],
])('without %s, the same worlds show "%s"', { timeout: 0 }, async (guard, expected) => {
  const property = fc.asyncProperty(worlds, async (world) => {
    const broken = await repair({ ...world, how: 'whole' }, [guard]);
    return !broken.some((what) => what.includes(expected));
  });
  const { failed, errorInstance } = await fc.check(property, { numRuns: 300, endOnFailure: true });
  expect(failed).toBe(true);
  expect(String(errorInstance)).toContain('returning false');
});
