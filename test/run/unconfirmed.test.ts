import { describe, expect, it } from 'vitest';
import { admin, CLUSTER, role, rule, VPN } from '../safety/document.js';
import { useEngine } from '../safety/harness.js';

const { sandbox, start } = useEngine();
const STAFF = rule('10.0.0.0/16', 'staff');
const isAdmin = (name) => sandbox.account.cluster(CLUSTER).entries.has(role(name));
const withIntruders = (...names) =>
  start(
    { clusters: [{ name: CLUSTER, entries: ['ops', ...names].map((name) => admin(name)) }] },
    { entries: [admin('ops')] },
  );

/** Leaves the store as it was when a matching call left, as if the run had been killed then. The lock has expired. */
async function killedAt({ store }, matches, run) {
  let kept: [string, string][] | undefined;
  const stop = sandbox.onCall((call) => {
    if (matches(call)) kept ??= [...store.objects].filter(([key]) => !key.startsWith('lock/'));
  });
  const { runId } = await run();
  stop();
  store.objects.clear();
  for (const [key, body] of kept) store.objects.set(key, body);
  return runId;
}

it('holds the write that a killed run never saw the end of, and reverses those before it', async () => {
  const { ask, base } = await withIntruders('first', 'second');
  let deletes = 0;
  const runId = await killedAt(
    base,
    ({ operation }) => operation === 'DeleteAccessEntry' && ++deletes === 3,
    () => ask({ action: 'remediate' }),
  );

  const { plan } = await ask({ action: 'undo', runId });
  expect([isAdmin('first'), isAdmin('second')]).toEqual([true, false]);
  expect(plan.actions).toContainEqual(expect.objectContaining({ subject: role('second'), guards: ['unconfirmed'] }));
  await ask({ action: 'undo', runId, allow: ['unconfirmed'] });
  expect(isAdmin('second')).toBe(true);
});

it('holds a VPN rule likewise', async () => {
  const seed = { vpnEndpoints: [{ id: VPN, rules: [STAFF, rule('10.9.0.0/16')] }] };
  const { ask, enforce, base } = await start(seed, { rules: [STAFF] });
  const runId = await killedAt(base, ({ operation }) => operation === 'RevokeClientVpnIngress', enforce);
  expect((await ask({ action: 'undo', runId })).plan.actions).toMatchObject([{ guards: ['unconfirmed'] }]);
  expect(sandbox.account.endpoint(VPN).rules).toHaveLength(1);
});

it('holds a write that got no answer and could not be read back', async () => {
  const { ask } = await withIntruders('intruder');
  sandbox.fail({ operation: 'DeleteAccessEntry', error: 'denied' });
  let blind = false;
  sandbox.fail({ operation: 'DescribeAccessEntry', error: 'denied', when: () => blind });
  const stop = sandbox.onCall(({ operation }) => {
    blind ||= operation === 'DeleteAccessEntry';
  });
  const { runId, plan } = await ask({ action: 'remediate' });
  stop();
  blind = false;
  expect(plan.actions).toMatchObject([{ status: 'pending' }]);
  sandbox.account.removeEntry(CLUSTER, role('intruder'));
  await ask({ action: 'undo', runId });
  expect(isAdmin('intruder')).toBe(false);
});

it('does not take a retry that found nothing to do for the end of the killed attempt', async () => {
  const { ask, base } = await withIntruders('intruder');
  const repair = () => ask({ action: 'remediate', requestedBy: 'on-call' }, { runId: 'run' });
  await killedAt(base, ({ operation }) => operation === 'DeleteAccessEntry', repair);
  await repair();
  await ask({ action: 'undo', runId: 'run' });
  expect(isAdmin('intruder')).toBe(false);
});

describe('a successful write that is still marked ready, as 0.1.0 left it', () => {
  it.each([
    ['the ledger alone', /^history/, true],
    ['the history alone', /^ledger/, true],
    ['neither', /^(history|ledger)/, false],
  ])('with %s', async (_, lost, isReversed) => {
    const { ask, enforce, base } = await withIntruders('intern');
    const { objects } = base.store;
    const { runId } = await enforce();
    for (const [key, body] of objects) {
      if (key.startsWith('undo/')) objects.set(key, body.replaceAll('"status":"done"', '"status":"ready"'));
      if (lost.test(key)) objects.delete(key);
    }
    await ask({ action: 'undo', runId });
    expect(isAdmin('intern')).toBe(isReversed);
  });
});
