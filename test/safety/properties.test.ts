import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { addSnoozes } from '../../shared/ledger/controls.js';
import { clusterDifferences, clusterState } from './cluster-oracle.js';
import { accessWrites, EVERY_GUARD, settleAtRandom, useEngine, watch } from './harness.js';
import { vpnDifferences, vpnState } from './vpn-oracle.js';
import { clusterWorlds, search, vpnWorlds } from './worlds.js';

const { sandbox, start } = useEngine();

const coinTosses = fc.infiniteStream(fc.boolean());
const manners = fc.record({
  how: fc.constantFrom('whole', 'whole', 'some findings', 'snoozed', 'unattended'),
  allow: fc.oneof(
    fc.constant(['affects-others']),
    fc.subarray(['node-access', 'replace', 'affects-others', 'mass-removal', 'managed-elsewhere']),
  ),
});

async function repair(engine, { how, allow }, coins) {
  if (how === 'unattended') return engine.enforce();
  if (how === 'whole') return engine.ask({ action: 'remediate', allow });
  const planned = await engine.ask({ action: 'plan' });
  const findings = planned.findings.filter(({ repairable }) => repairable && coins.next().value).map(({ id }) => id);
  if (how === 'some findings' && findings.length > 0) return engine.ask({ action: 'remediate', allow, findings });
  return engine.ask({ action: 'remediate', allow }, { store: await withSnoozes(engine, findings) });
}

async function withSnoozes({ base: { store } }, findings) {
  const until = new Date(Date.now() + 3_600_000).toISOString();
  await addSnoozes(
    store,
    findings.map((finding) => ({ finding, severity: 'critical', until })),
    new Date(),
  );
  return store;
}

describe.each([
  ['a cluster', clusterWorlds, clusterState],
  ['an endpoint', vpnWorlds, vpnState],
])('on %s', (_, worlds, state) => {
  it('no write breaks a promise, whatever is held or fails and however rules settle', { timeout: 0 }, async () => {
    let writes = 0;
    const property = fc.asyncProperty(worlds, manners, coinTosses, async (world, manner, coins) => {
      const engine = await start(world.seed, world.declared);
      for (const fault of world.faults) sandbox.fail(fault);
      sandbox.options.ruleQuota = (world.seed.vpnEndpoints?.[0].rules?.length ?? 0) + (world.room ?? 100);
      const watcher = watch(sandbox, world.declared, manner.how === 'unattended' ? [] : manner.allow);
      if (world.declared.rules) settleAtRandom(sandbox, coins, world.doomed);

      await repair(engine, manner, coins);

      expect(watcher.finish()).toEqual([]);
      writes += accessWrites(sandbox).length;
    });
    await fc.assert(property, search(80));
    expect(writes).toBeGreaterThan(100);
  });

  it('one run with every guard lifted reaches the desired state, and the next plan is empty', {
    timeout: 0,
  }, async () => {
    const property = fc.asyncProperty(worlds, coinTosses, async ({ seed, declared, exempt }, coins) => {
      const { ask } = await start(seed, declared);
      const watcher = watch(sandbox, declared, EVERY_GUARD);
      if (declared.rules) settleAtRandom(sandbox, coins);

      await ask({ action: 'remediate', allow: EVERY_GUARD });

      expect(watcher.finish()).toEqual([]);
      expect((await ask({ action: 'plan' })).plan.actions).toEqual([]);
      const { account } = sandbox;
      expect(
        declared.rules ? vpnDifferences(account, declared) : clusterDifferences(account, declared, exempt),
      ).toEqual([]);
    });
    await fc.assert(property, search(30));
  });

  it('undo puts back whatever a run wrote, even one that failed in part', { timeout: 0 }, async () => {
    // A dead entry and a failed or settling rule cannot be made again as they were.
    const restorable = worlds.filter(
      ({ seed }) =>
        !seed.deletedPrincipals?.length &&
        !seed.principals?.some((principal) => typeof principal !== 'string') &&
        !seed.vpnEndpoints?.[0].rules?.some(({ status }) => status),
    );
    const property = fc.asyncProperty(restorable, async ({ seed, declared, faults }) => {
      const { ask } = await start(seed, declared);
      const original = state(sandbox.account);
      const lifts = faults.map((fault) => sandbox.fail(fault));
      const { runId } = await ask({ action: 'remediate', allow: EVERY_GUARD });
      for (const lift of lifts) lift();

      if (runId) await ask({ action: 'undo', runId, allow: EVERY_GUARD });

      expect(state(sandbox.account)).toEqual(original);
    });
    await fc.assert(property, search(15));
  });
});
