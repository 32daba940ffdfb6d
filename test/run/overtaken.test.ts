import { describe, expect, it } from 'vitest';
import { askHistory } from '../../shared/history/ask.js';
import { readLedger } from '../../shared/ledger/ledger.js';
import { admin, CLUSTER, role, rule, VPN } from '../safety/document.js';
import { useEngine } from '../safety/harness.js';

const { sandbox, start, justBefore } = useEngine();
const STAFF = rule('10.0.0.0/16', 'staff');
const QA = rule('10.8.0.0/16', 'qa');
const DBA = rule('10.9.0.0/24', 'dba');

async function ruleAddedWhileBusy() {
  const engine = await start({ vpnEndpoints: [{ id: VPN, rules: [STAFF] }] }, { rules: [STAFF, DBA] });
  sandbox.fail({ operation: 'AuthorizeClientVpnIngress', error: { code: 'IncorrectState' } });
  const onProgress = ({ waitingFor }) => waitingFor && sandbox.account.putRule(VPN, DBA);
  return { ...engine, report: await engine.ask({ action: 'remediate', wait: '0s' }, { onProgress }) };
}

async function ruleAddedBeforeItsTurn() {
  const engine = await start({ vpnEndpoints: [{ id: VPN, rules: [STAFF] }] }, { rules: [STAFF, QA, DBA] });
  justBefore('AuthorizeClientVpnIngress', () => sandbox.account.putRule(VPN, QA));
  return { ...engine, report: await engine.ask({ action: 'remediate' }) };
}

async function entryDeletedBeforeItsTurn() {
  const entries = [admin('ops'), admin('intern'), admin('intruder')];
  const engine = await start({ clusters: [{ name: CLUSTER, entries }] }, { entries: [admin('ops')] });
  justBefore('DeleteAccessEntry', () => sandbox.account.removeEntry(CLUSTER, role('intruder')));
  return { ...engine, report: await engine.ask({ action: 'remediate', allow: ['mass-removal'] }) };
}

describe.each([
  ['a rule that someone else adds while the endpoint is busy', ruleAddedWhileBusy, 'dba', 'pending'],
  ['a rule that someone else adds before its turn', ruleAddedBeforeItsTurn, 'qa', 'done'],
  ['an entry that someone else deletes before its turn', entryDeletedBeforeItsTurn, 'intruder', 'done'],
])('%s', (_, overtake, name, status) => {
  const theirs = ({ subject }) => subject.endsWith(name);

  it(`ends ${status} and unsent`, async () => {
    const { plan, remaining } = (await overtake()).report;
    expect([plan.actions.filter(({ unsent }) => unsent).map(theirs), remaining]).toEqual([[true], []]);
    expect(plan.actions.find(theirs).status).toBe(status);
  });

  it('is left alone by an undo', async () => {
    const { ask, report } = await overtake();
    expect((await ask({ action: 'plan-undo', runId: report.runId })).plan.actions.filter(theirs)).toEqual([]);
  });

  it('is announced as closed, and not remembered as a repair', async () => {
    const { base, report } = await overtake();
    const { id } = report.findings.find(theirs);
    const { outbox, repairs } = await readLedger(base.store);
    expect(outbox.filter(({ alert }) => alert.finding?.id === id).map(({ alert }) => alert.event)).toContain('closed');
    expect(repairs.filter(({ findingId }) => findingId === id)).toEqual([]);
  });

  it('is not credited to the repair in the history', async () => {
    const { periods } = await askHistory((await overtake()).base.store, { principals: [name] }, new Date());
    const changes = periods.flatMap(({ began, ended }) => began ?? ended ?? []);
    expect(changes.map(({ actor }) => actor)).toEqual([undefined]);
  });
});
