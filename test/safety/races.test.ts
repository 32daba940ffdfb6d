import { describe, expect, it } from 'vitest';
import { s3Store } from '../../shared/store/s3.js';
import { clusterDifferences } from './cluster-oracle.js';
import { admin, CLUSTER, entry, policy, role, rule, VPN } from './document.js';
import { accessWrites, useEngine } from './harness.js';
import { vpnDifferences, vpnState } from './vpn-oracle.js';

const { sandbox, start, justBefore } = useEngine();

const staff = rule('10.0.0.0/16', 'staff');
const seed = {
  principals: [role('dev')],
  clusters: [{ name: CLUSTER, entries: [admin('ops'), admin('intruder')] }],
  vpnEndpoints: [{ id: VPN, rules: [staff, rule('10.1.0.0/16')] }],
};
const declared = {
  entries: [admin('ops'), entry('dev', policy('Edit', 'web'))],
  rules: [staff, rule('10.2.0.0/16', 'dba')],
};
const WRITES = [
  'AssociateAccessPolicy',
  'AuthorizeClientVpnIngress',
  'CreateAccessEntry',
  'DeleteAccessEntry',
  'RevokeClientVpnIngress',
];

const remediate = { action: 'remediate' };
const operations = () =>
  accessWrites(sandbox)
    .map(({ operation }) => operation)
    .sort();
const entries = () => sandbox.account.cluster(CLUSTER).entries;

/** Runs `act` once, after the plan has read the endpoint's rules and before they are read again for writing. */
function afterPlanning(act) {
  const reads = () => sandbox.calls.filter(({ operation }) => operation === 'DescribeClientVpnAuthorizationRules');
  const planRead = reads().length + 1;
  const stop = sandbox.onCall((call, phase) => {
    if (phase !== 'before' || call !== reads()[planRead]) return;
    stop();
    act();
  });
}

describe('two remediations', () => {
  it('started together write each change once', async () => {
    const { ask, enforce, base } = await start(seed, declared);
    base.store = s3Store(base.aws, 'state');
    const reports = await Promise.all([ask(remediate), enforce(), ask(remediate)]);
    expect(operations()).toEqual(WRITES);
    expect(reports.filter(({ runId }) => runId)).toHaveLength(1);
    expect([...clusterDifferences(sandbox.account, declared), ...vpnDifferences(sandbox.account, declared)]).toEqual(
      [],
    );
  });

  it.each(WRITES)('leave the work to the first, if the second starts at its %s', async (operation) => {
    const { ask } = await start(seed, declared);
    const refusals = [];
    justBefore(operation, async () => refusals.push((await ask(remediate)).refusal?.code));
    await ask(remediate);
    expect(refusals).toEqual(['lock-busy']);
    expect(operations()).toEqual(WRITES);
  });
});

describe('an approved plan', () => {
  const approving = async (ask, change) => {
    const { plan } = await ask({ action: 'plan' });
    await change();
    return ask({ ...remediate, approve: plan.id });
  };

  it('is applied when only something unrelated has changed', async () => {
    const { ask } = await start(seed, declared);
    const report = await approving(ask, () => sandbox.account.addCluster({ name: 'lab', entries: [admin('anyone')] }));
    expect(report.refusal).toBeUndefined();
    expect(operations()).toEqual(WRITES);
  });

  it.each([
    ['there is new drift', () => sandbox.account.putEntry(CLUSTER, entry('new'))],
    ['some drift is gone', () => sandbox.account.removeRule(VPN, rule('10.1.0.0/16'))],
    ['an entry to be deleted has changed', () => entries().get(role('intruder')).kubernetesGroups.push('oncall')],
    ['an entry to be deleted was made again', () => sandbox.account.putEntry(CLUSTER, admin('intruder'))],
    [
      'a rule to be revoked has changed',
      () => sandbox.account.putRule(VPN, { ...rule('10.1.0.0/16'), description: 'Keep' }),
    ],
    ['a guard now holds an action', () => sandbox.account.removePrincipal(role('ops'))],
    ['a target has become unreadable', () => sandbox.fail({ operation: 'ListAccessEntries', error: 'denied' })],
  ])('is refused with no write when %s', async (_, change) => {
    const { ask } = await start(seed, declared);
    expect((await approving(ask, change)).refusal?.code).toBe('plan-changed');
    expect(operations()).toEqual([]);
  });

  it('is refused when a revoke would now let in a group that the approver was not shown', async () => {
    const live = [staff, rule('10.0.5.0/24', 'dba')];
    const { ask } = await start(
      { vpnEndpoints: [{ id: VPN, rules: live }] },
      { rules: [staff], ignoredGroups: ['ops'] },
    );
    const allow = ['affects-others'];
    const { plan } = await ask({ action: 'plan', allow });
    sandbox.account.putRule(VPN, rule('10.0.0.0/16', 'ops'));
    expect((await ask({ ...remediate, allow, approve: plan.id })).refusal?.code).toBe('plan-changed');
  });
});

describe('when someone else acts during a run', () => {
  it.each([
    ['entry is deleted', () => sandbox.account.removeEntry(CLUSTER, role('ops'))],
    ['policy is taken away', () => entries().get(role('ops')).policies.clear()],
    ['role is deleted', () => sandbox.account.removePrincipal(role('ops'))],
    ['role is re-created', () => sandbox.account.addPrincipal(role('ops'))],
  ])("the last admin stays if the declared one's %s", async (_, act) => {
    const { ask } = await start(seed, declared);
    justBefore('CreateAccessEntry', act);
    await ask(remediate);
    expect(entries().get(role('intruder')).policies.size).toBe(1);
  });

  it('an entry that was dead when planned, and has been made again, is not deleted', async () => {
    const { ask } = await start({ ...seed, deletedPrincipals: [role('intruder')] }, declared);
    justBefore('CreateAccessEntry', () => {
      sandbox.account.addPrincipal(role('intruder'));
      sandbox.account.putEntry(CLUSTER, admin('intruder'));
    });
    await ask(remediate);
    expect(entries().has(role('intruder'))).toBe(true);
  });

  it('a broad rule is not authorized once the narrow one that limits it is gone', async () => {
    const dba = rule('10.0.5.0/24', 'dba');
    const ops = rule('10.0.9.0/24', 'ops');
    const { ask } = await start({ vpnEndpoints: [{ id: VPN, rules: [dba] }] }, { rules: [dba, ops, staff] });
    justBefore('AuthorizeClientVpnIngress', () => sandbox.account.removeRule(VPN, dba));
    await ask(remediate);
    expect(vpnState(sandbox.account)).toEqual(['10.0.9.0/24 ops active']);
  });

  it('a rule that has become the last one is not revoked', async () => {
    const { ask } = await start({ vpnEndpoints: seed.vpnEndpoints }, { rules: [staff] });
    afterPlanning(() => sandbox.account.removeRule(VPN, staff));
    const [revoke] = (await ask(remediate)).plan.actions;
    expect([revoke.status, operations()]).toEqual(['skipped', []]);
    expect(revoke.reason).toContain('lock-out');
  });

  it('a revoke that would now let in a group that it does not name is not sent', async () => {
    const office = rule('10.9.0.0/24', 'ops');
    const rules = [office, rule('10.0.5.0/24', 'dba')];
    const { ask } = await start({ vpnEndpoints: [{ id: VPN, rules }] }, { rules: [office, staff] });
    const { id } = (await ask({ action: 'plan' })).findings.find(({ kind }) => kind === 'rule-unexpected');
    afterPlanning(() => sandbox.account.putRule(VPN, staff));
    const [revoke] = (await ask({ ...remediate, findings: [id] })).plan.actions;
    expect([revoke.status, operations()]).toEqual(['skipped', []]);
    expect(revoke.reason).toContain('staff gains 10.0.5.0/24');
  });

  it.each([{ action: 'pause' }, { action: 'snooze', principal: 'role/intruder' }])(
    'enforcement heeds a $action at once',
    async (request) => {
      const { ask, enforce } = await start({ ...seed, vpnEndpoints: undefined }, { entries: declared.entries });
      justBefore('CreateAccessEntry', () => ask({ ...request, for: '2h' }));
      expect((await enforce()).stopped).toMatch(/(paused|snoozed) during the run/);
      expect(operations()).toEqual(['AssociateAccessPolicy', 'CreateAccessEntry']);
    },
  );

  it('nothing more is written once the desired state has changed', async () => {
    const { ask, base } = await start({ ...seed, vpnEndpoints: undefined }, { entries: declared.entries });
    justBefore('CreateAccessEntry', () => Object.assign(base.desired, { currentVersion: async () => '2' }));
    expect((await ask(remediate)).stopped).toContain('desired state changed');
    expect(operations()).toEqual(['AssociateAccessPolicy', 'CreateAccessEntry']);
  });
});
