import { expect, it } from 'vitest';
import { readUndoRecords } from '../../shared/apply/undo-records.js';
import { readLedger } from '../../shared/ledger/ledger.js';
import { admin, CLUSTER, entry, policy, role, rule, VPN } from '../safety/document.js';
import { accessWrites, useEngine } from '../safety/harness.js';

const { sandbox, start } = useEngine();
const STAFF = rule('10.0.0.0/16', 'staff');
const cluster = (...entries) => ({ clusters: [{ name: CLUSTER, entries: [admin('ops'), ...entries] }] });
const principals = () => [...sandbox.account.cluster(CLUSTER).entries.keys()];

function access() {
  const entries = [...sandbox.account.cluster(CLUSTER).entries.values()].map((item) => {
    const policies = [...item.policies.values()].map(({ policyArn, accessScope }) =>
      JSON.stringify([policyArn, accessScope]),
    );
    return [
      item.principalArn,
      item.type,
      item.username,
      item.kubernetesGroups.toSorted(),
      { ...item.tags },
      policies.sort(),
    ];
  });
  const rules = sandbox.account
    .endpoint(VPN)
    .rules.map((item) => [item.targetNetworkCidr, item.accessGroupId, item.description]);
  return structuredClone([entries.sort(), rules.sort()]);
}

it('reverses every kind of write', async () => {
  const allow = ['replace', 'node-access'];
  const { ask } = await start(
    {
      ...cluster(
        { ...admin('intern'), username: 'intern', kubernetesGroups: ['debug'], tags: { ticket: '7' } },
        {
          ...entry('ci', policy('Edit', 'web'), policy('Admin')),
          kubernetesGroups: ['a'],
          tags: { old: '1', both: '1' },
        },
        entry('nodes', policy('View')),
        { ...entry('workers'), type: 'EC2_LINUX' },
      ),
      principals: [role('new')],
      vpnEndpoints: [
        { id: VPN, rules: [STAFF, rule('10.1.0.0/16', 'qa'), { ...rule('10.2.0.0/16'), description: 'temporary' }] },
      ],
    },
    {
      entries: [
        admin('ops'),
        {
          ...entry('ci', policy('Edit', 'api'), policy('View')),
          username: 'ci',
          kubernetesGroups: ['b'],
          tags: { both: '2', new: '1' },
        },
        { ...entry('nodes'), type: 'EC2_LINUX' },
        entry('new', policy('View')),
      ],
      rules: [STAFF, { ...rule('10.1.0.0/16', 'qa'), description: 'Testing' }, rule('10.3.0.0/16', 'dba')],
    },
  );
  const before = access();

  const { runId, remaining } = await ask({ action: 'remediate', allow });
  expect(remaining).toEqual([]);
  const undone = await ask({ action: 'undo', runId, allow });

  expect(new Set(undone.plan.actions.map(({ status }) => status))).toEqual(new Set(['done']));
  expect(undone.remaining).toEqual([]);
  expect(access()).toEqual(before);
  expect((await ask({ action: 'plan-undo', runId })).plan.actions).toEqual([]);
});

it('stores who asked and the state before', async () => {
  const { ask, base } = await start(cluster(admin('intern')), { entries: [admin('ops')] });
  const { runId } = await ask({ action: 'remediate', requestedBy: 'on-call' });
  expect(await readUndoRecords(base.store, runId)).toMatchObject([
    {
      requestedBy: 'on-call',
      desiredState: { version: '1' },
      actions: [{ operation: 'DeleteAccessEntry', before: admin('intern') }],
    },
  ]);
});

it('keeps enforcement from redoing the repair until its snooze is cleared', async () => {
  const { ask, enforce } = await start(cluster(admin('intern')), { entries: [admin('ops')] });
  await ask({ action: 'undo', runId: (await enforce()).runId });

  expect((await enforce()).plan.actions).toMatchObject([{ guards: ['snoozed'] }]);
  expect(principals()).toContain(role('intern'));
  await ask({ action: 'clear-snoozes' });
  await enforce();
  expect(principals()).toEqual([role('ops')]);
});

it('is named, with who ran it, as the cause of what it brings back and of nothing else', async () => {
  const live = cluster(entry('ci', policy('View'), policy('Admin'), policy('Edit')));
  const { ask, base } = await start(live, { entries: [admin('ops'), entry('ci', policy('View'))] });
  const { id } = (await ask({ action: 'plan' })).findings.find(({ item }) => item.endsWith('AdminPolicy'));
  const { runId } = await ask({ action: 'remediate', findings: [id] });
  await ask({ action: 'undo', runId, requestedBy: 'lee' });

  const { open, outbox } = await readLedger(base.store);
  const actor = { name: 'lee', tool: `access-drift undo ${runId}`, eventName: 'AssociateAccessPolicy' };
  expect(outbox.at(-1).alert).toMatchObject({ event: 'opened', finding: { id, actor } });
  expect(open.map(({ finding }) => [finding.id === id, finding.actor?.name]).sort()).toEqual([
    [false, undefined],
    [true, 'lee'],
  ]);
});

it('goes through the guards', async () => {
  const { ask } = await start(
    { clusters: [{ name: CLUSTER }], principals: [role('ops')] },
    { entries: [admin('ops')] },
  );
  const { runId } = await ask({ action: 'remediate' });
  expect((await ask({ action: 'undo', runId })).plan.actions).toMatchObject([{ status: 'held', guards: ['lock-out'] }]);
  expect(principals()).toEqual([role('ops')]);
});

it('leaves what someone has changed since, and what never was written', async () => {
  const seed = cluster(entry('ci', policy('Edit', 'web')), admin('intern'));
  const { ask } = await start(seed, { entries: [admin('ops'), entry('ci', policy('Edit', 'api'))] });
  sandbox.fail({ operation: 'DeleteAccessEntry', error: 'denied' });
  const { runId } = await ask({ action: 'remediate' });
  sandbox.account.putEntry(CLUSTER, entry('ci', policy('Edit', 'shop')));

  expect((await ask({ action: 'plan-undo', runId })).plan.actions).toEqual([]);
});

it('says that it cannot bring back an entry whose role was gone', async () => {
  const { ask } = await start(
    { ...cluster(entry('gone')), deletedPrincipals: [role('gone')] },
    { entries: [admin('ops')] },
  );
  const { plan, warnings } = await ask({ action: 'plan-undo', runId: (await ask({ action: 'remediate' })).runId });
  expect([plan.actions, warnings]).toMatchObject([[], [{ message: expect.stringContaining('not brought back') }]]);
});

it('does not take what a responder did by hand for a write that failed', async () => {
  const { ask } = await start(cluster(admin('intruder')), { entries: [admin('ops')] });
  sandbox.fail({ operation: 'DeleteAccessEntry', error: 'denied' });
  const { runId } = await ask({ action: 'remediate' });
  sandbox.account.removeEntry(CLUSTER, role('intruder'));
  expect((await ask({ action: 'plan-undo', runId })).plan.actions).toEqual([]);
});

it("does not give a deleted entry's access to a new role of the same name", async () => {
  const { ask } = await start(cluster(admin('intern')), { entries: [admin('ops')] });
  const { runId } = await ask({ action: 'remediate' });
  sandbox.account.addPrincipal(role('intern'));
  const { plan, warnings } = await ask({ action: 'plan-undo', runId });
  expect([plan.actions, warnings]).toMatchObject([[], [{ message: expect.stringContaining('re-created') }]]);
});

it('keeps an entry that it created if someone has since given it more', async () => {
  const declared = { entries: [admin('ops'), entry('dev', policy('View'))] };
  const { ask } = await start({ ...cluster(), principals: [role('dev')] }, declared);
  const { runId } = await ask({ action: 'remediate' });
  sandbox.account.putEntry(CLUSTER, entry('dev', policy('View'), policy('Edit', 'web')));
  expect((await ask({ action: 'plan-undo', runId })).plan.actions).toEqual([]);
});

it('refuses a run that it has no record of, and a plan that was not approved', async () => {
  const { ask } = await start(cluster(admin('intern')), { entries: [admin('ops')] });
  await expect(ask({ action: 'undo', runId: 'nothing' })).rejects.toThrow('no record of a run nothing');
  const { runId } = await ask({ action: 'remediate' });
  expect((await ask({ action: 'undo', runId, approve: 'another' })).refusal.code).toBe('plan-changed');
  expect(accessWrites(sandbox)).toHaveLength(1);
  expect((await ask({ action: 'status' })).snoozes).toEqual([]);
});
