import { describe, expect, it } from 'vitest';
import { markdownReport } from '../../shared/report/markdown.js';
import { statusText } from '../../shared/report/status.js';
import { textReport } from '../../shared/report/text.js';
import { control } from '../../shared/run/break-glass.js';
import { recordScan } from '../../shared/run/record-scan.js';
import { parseRequest } from '../../shared/run/requests.js';
import { scan } from '../../shared/run/scan.js';
import { world } from '../ledger/world.js';
import { admin, CLUSTER } from '../safety/document.js';
import { useEngine } from '../safety/harness.js';
import { DENIED, REGION } from '../support/builders.js';

const { sandbox, start } = useEngine();
const snooze = (cluster) => ({ action: 'snooze', principal: 'intern', cluster, for: '4h', reason: 'outage' });

async function scanned() {
  const live = { clusters: [{ name: CLUSTER, entries: [admin('ops'), admin('intern')] }] };
  const engine = await start(live, { entries: [admin('ops')] });
  const context = { ...engine.base, runId: 'scan' };
  await recordScan(context, await scan(context));
  return engine;
}

it('shows a snoozed finding with its reason and who gave it', async () => {
  const { ask } = await scanned();
  const status = await ask({ ...snooze(CLUSTER), reason: 'outage', requestedBy: 'dana' });
  const report = await ask({ action: 'plan' });
  for (const { findings } of [status, report])
    expect(findings).toMatchObject([{ snooze: { reason: 'outage', requestedBy: 'dana' } }]);
  for (const text of [statusText(status), textReport(report), markdownReport(report)])
    expect(text).toMatch(/Snoozed until .* UTC, by dana: outage/);
});

describe('the reason for a snooze', () => {
  it('is needed for a critical finding, however it is named', async () => {
    const { ask } = await scanned();
    const [{ id }] = (await ask({ action: 'status' })).findings;
    for (const what of [{ finding: id }, { principal: 'intern' }, { principal: '*', cluster: 'pro*' }]) {
      await expect(ask({ action: 'snooze', ...what, for: '1h' })).rejects.toThrow(`critical finding (${id}) needs a`);
    }
    expect((await ask({ action: 'status' })).snoozes).toEqual([]);
    expect((await ask({ action: 'snooze', finding: id, for: '90d', reason: 'audit' })).snoozes).toHaveLength(1);
  });

  it('is otherwise needed only for over a day', async () => {
    const { ask } = await scanned();
    await expect(ask({ action: 'snooze', principal: 'glass', for: '25h' })).rejects.toThrow('over 24 hours');
    expect((await ask({ action: 'snooze', principal: 'glass', for: '24h' })).snoozes).toHaveLength(1);
  });
});

describe('the cluster of a snooze', () => {
  it.each(['prdo', 'Prod', 'prd*'])('is refused as %s, with the nearest name', async (typo) => {
    const { ask, base } = await scanned();
    await expect(ask(snooze(typo))).rejects.toThrow('Did you mean prod?');
    await expect(control(base.store, parseRequest(snooze(typo)))).rejects.toThrow('Did you mean prod?');
    expect((await ask({ action: 'status' })).snoozes).toEqual([]);
  });

  it('may be newer than the last scan', async () => {
    const { ask } = await scanned();
    sandbox.account.addCluster({ name: 'prod2', region: REGION });
    expect((await ask(snooze('prod2'))).snoozes).toHaveLength(1);
  });

  it('is taken on trust before the first scan, and while a region cannot be listed', async () => {
    const { store, record } = world();
    expect((await control(store, parseRequest(snooze('a')))).snoozes).toHaveLength(1);
    await record(0, { inventory: { unlisted: [{ region: 'us-east-1', type: 'cluster', failure: DENIED }] } });
    expect((await control(store, parseRequest(snooze('b')))).snoozes).toHaveLength(2);
  });
});
