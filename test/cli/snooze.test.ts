import { expect, it } from 'vitest';
import { INTERN, useDriftedAccount } from './support.js';

const { run, json } = useDriftedAccount();
const snooze = (cluster) => run(`snooze --principal intern --cluster ${cluster} --for 4h --reason outage`);

it('warns of a cluster that it cannot check, refuses a typo after a scan, and shows a snooze in a scan', async () => {
  expect(await snooze('prod-eu')).toMatchObject({ code: 0, stderr: expect.stringContaining('Check its spelling') });
  const { findings } = await json('scan --detail');
  expect(findings.find(({ subject }) => subject === INTERN).snooze).toMatchObject({ reason: 'outage' });
  expect((await run('scan --state .access-drift')).stdout).toMatch(/Snoozed until .*: outage/);
  expect(await snooze('prdo-eu')).toMatchObject({ code: 1, stderr: expect.stringContaining('Did you mean prod-eu?') });
});
