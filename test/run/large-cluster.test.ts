import { expect, it } from 'vitest';
import { recordScan } from '../../shared/run/record-scan.js';
import { enforce } from '../../shared/run/repair.js';
import { enforceTargets } from '../../shared/run/repair-scope.js';
import { scan } from '../../shared/run/scan.js';
import { admin, CLUSTER, entry, policy, REGION, role } from '../safety/document.js';
import { useEngine } from '../safety/harness.js';

const { sandbox, start } = useEngine();
const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const STAFF = many(50, (index) => entry(`staff-${index}`, policy('View')));
const has = (name) => sandbox.account.cluster(CLUSTER).entries.has(role(name));

/** Fifty declared entries that are in sync, and these. */
async function large(live, declared, { cluster = {}, seed = {} } = {}) {
  const engine = await start(
    { clusters: [{ name: CLUSTER, entries: [...STAFF, ...live], ...cluster }], ...seed },
    { entries: [...STAFF, ...declared] },
  );
  const context = { ...engine.base, runId: 'run' };
  return {
    ...engine,
    context,
    enforceOn: (...principalArns) =>
      enforce(context, [{ type: 'cluster', region: REGION, name: CLUSTER, principalArns }]),
  };
}

async function expectFewReads(run) {
  const before = sandbox.calls.length;
  const report = await run();
  expect(
    sandbox.calls.slice(before).filter(({ operation }) => operation === 'DescribeAccessEntry').length,
  ).toBeLessThan(25);
  return report;
}

it('removes a rogue admin without reading the other entries, and so do undo and a repair of one finding', async () => {
  const { context, ask } = await large([admin('zops'), admin('rogue')], [admin('zops')]);
  const scanned = await scan(context);
  await recordScan(context, scanned);

  const repaired = await expectFewReads(() => enforce(context, enforceTargets(scanned.comparison)));
  expect([has('rogue'), repaired.remaining]).toEqual([false, []]);
  expect(await ask({ action: 'status' })).toMatchObject({ findings: [], targets: [{ status: 'in-sync' }] });

  const undone = await expectFewReads(() => ask({ action: 'undo', runId: 'run' }));
  expect([has('rogue'), undone.remaining]).toEqual([true, []]);

  await recordScan(context, await scan(context));
  const findings = scanned.comparison.findings.map(({ id }) => id);
  await expectFewReads(() => ask({ action: 'remediate', findings, allow: ['snoozed'] }));
  expect(has('rogue')).toBe(false);
});

it('holds the last admin when the declared one has no working entry', async () => {
  const { enforceOn } = await large([entry('ops'), admin('rogue')], [admin('ops')]);
  const { plan } = await expectFewReads(() => enforceOn(role('rogue')));
  expect(plan.actions.find(({ subject }) => subject === role('rogue')).guards).toEqual(['lock-out']);
});

it('counts the undeclared entries that it was not told of towards mass-removal', async () => {
  const { enforceOn } = await large([admin('ops'), ...many(11, (index) => entry(`extra-${index}`))], [admin('ops')]);
  const { plan } = await expectFewReads(() => enforceOn(role('extra-0')));
  expect(plan.actions.map(({ guards }) => guards)).toEqual(many(11, () => ['mass-removal']));
});

it('leaves a declared entry alone, whoever names it', async () => {
  const { enforceOn } = await large([admin('ops')], [admin('ops')]);
  expect((await expectFewReads(() => enforceOn(role('staff-7')))).plan.actions).toEqual([]);
});

it('knows a role that AWS uses, however many node groups there are', async () => {
  const nodegroups = many(90, (index) => ({
    name: `pool-${100 + index}`,
    nodeRole: role(index < 89 ? 'nodes' : 'last'),
  }));
  const nodes = ['nodes', 'last'].map((name) => ({ ...entry(name), type: 'EC2_LINUX' }));
  const { enforceOn } = await large([admin('ops'), admin('rogue'), ...nodes], [admin('ops')], {
    cluster: { nodegroups },
  });
  const { plan } = await expectFewReads(() => enforceOn(role('rogue'), role('last')));
  expect(plan.actions).toMatchObject([{ subject: role('rogue'), status: 'done' }]);
});

it("gives a permission set's new role its entry before it deletes the old one's", async () => {
  const [old, current] = ['0a', '0b'].map((id) => role(`aws-reserved/sso.amazonaws.com/AWSReservedSSO_Dev_${id}`));
  const { enforceOn } = await large(
    [admin('ops'), { principalArn: old }],
    [admin('ops'), { permissionSet: 'Dev', accessPolicies: [policy('View')] }],
    { seed: { principals: [current], deletedPrincipals: [old] } },
  );
  const { plan } = await expectFewReads(() => enforceOn(old));
  expect(plan.actions.map(({ subject, status }) => [subject, status])).toEqual(
    [current, current, old].map((arn) => [arn, 'done']),
  );
});

it("refuses another account's store before it takes the lock", async () => {
  const { context, enforceOn } = await large([admin('ops'), admin('rogue')], [admin('ops')]);
  const { objects } = context.store;
  objects.set('undo/other/1.json', JSON.stringify({ schemaVersion: 1, account: '999999999999' }));
  await expect(enforceOn(role('rogue'))).rejects.toThrow('999999999999');
  expect([has('rogue'), objects.size]).toEqual([true, 1]);
});
