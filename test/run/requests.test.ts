import { describe, expect, it } from 'vitest';
import { parseRequest } from '../../shared/run/requests.js';
import { admin, CLUSTER, entry, policy, role } from '../safety/document.js';
import { accessWrites, useEngine } from '../safety/harness.js';

const { sandbox, start } = useEngine();
const drifted = (...entries) =>
  start({ clusters: [{ name: CLUSTER, entries: [admin('ops'), ...entries] }] }, { entries: [admin('ops')] });
const principals = () => [...sandbox.account.cluster(CLUSTER).entries.keys()];

it.each([
  [undefined, 'must be one of plan, remediate'],
  [{}, 'must be one of plan, remediate'],
  [{ action: 'fix' }, 'must be one of plan, remediate'],
  [{ action: 'remediate', cluster: 'prod' }, '"cluster"'],
  [{ action: 'remediate', clusters: [] }, 'clusters: is empty'],
  [{ action: 'remediate', approve: '' }, 'approve'],
  [{ action: 'remediate', allow: ['everything'] }, 'lock-out'],
  [{ action: 'undo', runId: '../ledger' }, 'is not a run ID'],
  [{ action: 'pause', for: '2' }, 'Give it a unit'],
  [{ action: 'pause', for: '91d' }, 'at most 90 days'],
  [{ action: 'snooze', for: '1h' }, 'either a finding or a principal'],
])('refuses %j', (payload, fault) => {
  expect(() => parseRequest(payload)).toThrow(fault);
});

describe('a filter', () => {
  it.each([
    [{ regions: ['us-east-1'] }, "not among the desired state's regions"],
    [{ clusters: [CLUSTER, 'prd'] }, 'No cluster in eu-west-1 matches prd'],
    [{ endpoints: ['cvpn-*'] }, 'No VPN endpoint'],
    [{ findings: ['0123456789ab'] }, 'There is no finding 0123456789ab'],
  ])('that matches nothing is an error: %j', async (filter, message) => {
    const { ask } = await drifted(admin('intern'));
    await expect(ask({ action: 'remediate', ...filter })).rejects.toThrow(message);
    expect(accessWrites(sandbox)).toEqual([]);
  });

  it.each(['!prdo', '!prdo-*'])('that excludes nothing, as %s does, is an error', async (typo) => {
    const { ask } = await drifted(admin('intern'));
    const clusters = [typo];
    await expect(ask({ action: 'remediate', clusters })).rejects.toThrow(`${typo} excludes no cluster in eu-west-1`);
    expect(accessWrites(sandbox)).toEqual([]);
  });

  it('that excludes a cluster spares it, with no warning', async () => {
    const clusters = [CLUSTER, 'other'].map((name) => ({ name, entries: [admin('ops'), admin('intern')] }));
    const { ask } = await start({ clusters }, { entries: [admin('ops')] });
    const { warnings, targets } = await ask({ action: 'remediate', clusters: ['!oth*'] });
    expect(warnings.filter(({ message }) => message.includes('excludes'))).toEqual([]);
    expect(targets.map(({ name }) => name)).toEqual([CLUSTER]);
    expect(principals()).toEqual([role('ops')]);
  });

  it('on a finding repairs that and nothing else, even within one call', async () => {
    const ci = { ...entry('ci', policy('Edit')), username: 'deployer', kubernetesGroups: ['a'] };
    const { ask } = await start(
      { clusters: [{ name: CLUSTER, entries: [admin('ops'), ci] }] },
      { entries: [admin('ops'), entry('ci')] },
    );
    const { id } = (await ask({ action: 'plan' })).findings.find(({ kind }) => kind === 'entry-groups');

    expect(await ask({ action: 'remediate', findings: [id.toUpperCase()] })).toMatchObject({
      findings: [{ id }],
      remaining: [],
    });
    expect(accessWrites(sandbox)).toMatchObject([{ input: { username: 'deployer', kubernetesGroups: [] } }]);
  });

  it('on a finding that the store knows reads only its target', async () => {
    const { ask } = await drifted(admin('intern'), { ...entry('workers'), type: 'EC2_LINUX' });
    const { remaining } = await ask({ action: 'remediate' });
    sandbox.counts.clear();
    await ask({ action: 'remediate', findings: remaining, allow: ['node-access'] });
    expect([principals(), sandbox.counts.has('ListClusters')]).toEqual([[role('ops')], false]);
  });
});

it('writes nothing when the scope cannot be read in a third of the time', async () => {
  const { ask } = await drifted(admin('intern'));
  sandbox.fail({ operation: 'ListAccessEntries', error: 'hang' });
  const { refusal } = await ask({ action: 'remediate' }, { deadline: Date.now() + 900 });
  expect([refusal.code, accessWrites(sandbox)]).toEqual(['scope-too-large', []]);
});

it('writes nothing when the undo record cannot be stored', async () => {
  const { ask, base } = await drifted(admin('intern'));
  const put = (key, ...rest) =>
    key.startsWith('undo/') ? Promise.reject(new Error('disk full')) : base.store.put(key, ...rest);
  const report = await ask({ action: 'remediate' }, { store: { ...base.store, put } });
  expect(report).toMatchObject({ stopped: expect.stringContaining('disk full'), runId: undefined });
  expect(accessWrites(sandbox)).toEqual([]);
});

describe('break-glass', () => {
  it.each([
    role('team/on-call'),
    'role/on-call',
    'role/team/On-Call',
    'on-*',
    'arn:aws:sts::111122223333:assumed-role/on-call/a-session',
  ])('snoozes %s ahead of the grant', async (principal) => {
    const { ask, enforce } = await drifted();
    await ask({ action: 'snooze', principal, cluster: 'pro*', for: '4h', reason: 'outage' });
    sandbox.account.putEntry(CLUSTER, admin('team/on-call'));
    sandbox.account.putEntry(CLUSTER, admin('intern'));

    await enforce();
    expect(principals()).toEqual([role('ops'), role('team/on-call')]);
    expect((await ask({ action: 'status' })).findings).toMatchObject([{ snoozedUntil: expect.any(String) }]);
    await ask({ action: 'clear-snoozes', principal });
    await enforce();
    expect(principals()).toEqual([role('ops')]);
  });

  it('pauses, snoozes an open finding, and resumes', async () => {
    const { ask, enforce } = await drifted(admin('intern'), admin('on-call'));
    await ask({ action: 'pause', for: '2h' });
    const { findings } = await enforce();
    expect(accessWrites(sandbox)).toEqual([]);

    const { id } = findings.find(({ subject }) => subject === role('on-call'));
    await ask({ action: 'snooze', finding: id, for: '4h', reason: 'outage' });
    expect((await ask({ action: 'resume' })).pause).toBeUndefined();
    await enforce();
    expect(principals()).toEqual([role('ops'), role('on-call')]);
  });

  it('refuses to snooze or clear what is not there', async () => {
    const { ask } = await drifted();
    await expect(ask({ action: 'snooze', finding: 'abc', for: '1h' })).rejects.toThrow('no open finding abc');
    await expect(ask({ action: 'clear-snoozes', finding: 'abc' })).rejects.toThrow('abc is not snoozed');
  });

  it('stops repairing what keeps coming back', async () => {
    const { enforce } = await drifted();
    const outcomes = [];
    for (let round = 0; round < 3; round++) {
      sandbox.account.putEntry(CLUSTER, admin('intern'));
      const [{ status, guards }] = (await enforce()).plan.actions;
      outcomes.push(guards[0] ?? status);
    }
    expect(outcomes).toEqual(['done', 'done', 'flapping']);
  });
});
