import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { parameterSource } from '../../shared/desired/parameter.js';
import { publish } from '../../shared/desired/publish.js';
import { readLedger } from '../../shared/ledger/ledger.js';
import { later } from '../../shared/model/time.js';
import { recordScan } from '../../shared/run/record-scan.js';
import { scan } from '../../shared/run/scan.js';
import { outline } from '../plan/support.js';
import { admin, CLUSTER, documentOf, entry, policy, REGION, role, rule, VPN } from '../safety/document.js';
import { accessWrites, useEngine } from '../safety/harness.js';

const { sandbox, start } = useEngine();
const PARAMETER = '/access-drift/desired-state';
const owned = (item) => ({ ...item, managedBy: 'terraform', ...(item.principalArn && { repairAdditions: true }) });
const declaring = (...entries) => documentOf({ entries: [admin('ops'), ...entries] });
const principals = [role('ci'), role('lead')];
const having = (...entries) => ({ principals, clusters: [{ name: CLUSTER, entries: [admin('ops'), ...entries] }] });
const VIEWER = entry('ci', policy('View'));
const EDITOR = entry('ci', policy('View'), policy('Edit'));

afterEach(() => vi.useRealTimers());

/** Publishes each version in turn. None of them has a grace time. */
async function afterPublishing(seed, ...versions) {
  const engine = await start(seed, versions[0]);
  const { aws } = engine.base;
  engine.base.desired = parameterSource(aws, PARAMETER);
  const put = (text) => publish(aws, { parameter: PARAMETER, files: [{ name: 'access.yaml', text }] });
  for (const text of versions) await put(text);
  return { ...engine, put, run: async () => outline((await engine.enforce()).plan) };
}

describe('an unattended repair during a deployment', () => {
  it('gives the owner an hour to destroy what has left the file, whatever is published meanwhile', async () => {
    const { run } = await afterPublishing(
      having(VIEWER),
      declaring(owned(VIEWER)),
      declaring(),
      `${declaring()}\n# later`,
    );
    expect([await run(), accessWrites(sandbox)]).toEqual([['Delete ci: deploying'], []]);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000, shouldAdvanceTime: true });
    expect(await run()).toEqual(['Delete ci: done']);
  });

  it("leaves the owner's departing policy, and removes what no version declared", async () => {
    const seed = having(entry('ci', policy('View'), policy('Edit'), policy('ClusterAdmin')), admin('intruder'));
    const { run } = await afterPublishing(seed, declaring(owned(EDITOR)), declaring(owned(VIEWER)));
    expect((await run()).sort()).toEqual([
      'Delete intruder: done',
      'Disassociate ci: deploying',
      'Disassociate ci: done',
    ]);
    expect(accessWrites(sandbox).flatMap(({ input }) => input.policyArn ?? [])).toEqual([
      policy('ClusterAdmin').policyArn,
    ]);
  });

  it('leaves a departing rule', async () => {
    const rules = [rule('10.0.0.0/16', 'staff'), rule('10.1.0.0/16', 'dba')];
    const versions = [rules, rules.slice(0, 1)].map((some) => documentOf({ rules: some.map(owned) }));
    const { run } = await afterPublishing({ vpnEndpoints: [{ id: VPN, rules }] }, ...versions);
    expect(await run()).toEqual(['Revoke 10.1.0.0/16 dba: deploying']);
  });

  it.each([
    ['entry', having(), ['Create ci: deploying', 'Associate ci: deploying']],
    ["entry's policy", having(entry('ci')), ['Associate ci: deploying']],
  ])(
    'does not create the %s that the owner is about to, even where it may repair for the owner',
    async (_, seed, held) => {
      const next = JSON.parse(declaring(owned(VIEWER)));
      next.clusters[0].allow = ['managed-elsewhere'];
      const { run } = await afterPublishing(seed, declaring(), JSON.stringify(next));
      expect(await run()).toEqual(held);
    },
  );

  it.each(['scan', 'repair'])('is predicted for the end of that hour in the alert of a %s', async (first) => {
    const { base, run } = await afterPublishing(having(VIEWER), declaring(owned(VIEWER)), declaring());
    await (first === 'scan' ? recordScan(base, await scan(base)) : run());
    const { publishedAt } = (await base.desired.read()).revision;
    expect((await readLedger(base.store)).outbox.map(({ alert }) => alert.enforcement)).toEqual([
      { state: 'due', at: later(publishedAt, 3_600_000) },
    ]);
  });

  it('does not wait for an item that had no owner', async () => {
    const { run } = await afterPublishing(having(VIEWER), declaring(VIEWER), declaring());
    expect(await run()).toEqual(['Delete ci: done']);
  });

  it('reads past a version that was not valid', async () => {
    const { base, put, run } = await afterPublishing(having(VIEWER), declaring(owned(VIEWER)));
    await base.aws
      .client(SSMClient)
      .send(new PutParameterCommand({ Name: PARAMETER, Value: 'nonsense', Overwrite: true }));
    await put(declaring());
    expect(await run()).toEqual(['Delete ci: deploying']);
  });

  it('writes nothing if it cannot read the earlier version', async () => {
    const { run } = await afterPublishing(having(VIEWER), declaring(owned(VIEWER)), declaring());
    sandbox.fail({ operation: 'GetParameter', error: 'denied', when: ({ input }) => input.Name.endsWith(':1') });
    await expect(run()).rejects.toThrow(/not authorized/);
    expect(accessWrites(sandbox)).toEqual([]);
  });
});

describe('a plan for an unattended run', () => {
  const seed = having(VIEWER, entry('intruder', policy('Edit')));
  const versions = [declaring(owned(VIEWER)), declaring(admin('lead'))];

  it('shows on a notify target what enforcement then does, and writes nothing', async () => {
    const notifying = versions.map((text) => text.replace('enforce', 'notify'));
    const { ask, put, run } = await afterPublishing(seed, ...notifying);
    const report = await ask({ action: 'plan', unattended: true, regions: [REGION] });
    const held = ['Create lead: grants-admin', 'Associate lead: grants-admin', 'Delete ci: deploying'];
    expect(outline(report.plan)).toEqual([...held, 'Delete intruder: ready']);
    expect(report).toMatchObject({ unattended: true, targets: [{ mode: 'notify' }] });
    expect([await run(), accessWrites(sandbox)]).toEqual([[], []]);
    await put(versions[1]);
    expect(await run()).toEqual([...held, 'Delete intruder: done']);
  });

  it('cannot be asked of a repair', async () => {
    const { ask } = await start(seed, declaring());
    expect(() => ask({ action: 'remediate', unattended: true })).toThrow(/unattended/);
  });
});
