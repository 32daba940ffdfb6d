import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { demoAccount, demoDesiredState, driftDemoAccount } from '../../sandbox/demo-account.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

const sandbox = useSandbox(demoAccount);

it('records what scans, a repair and its undo saw, and answers without calling AWS', async () => {
  const cwd = workspace({ 'access.yaml': demoDesiredState });
  const cli = async (...args: string[]) => (await runCli([...args, '--state', 'state'], { cwd })).stdout;
  await cli('scan');
  driftDemoAccount(sandbox.account);
  const { runId } = JSON.parse(await cli('remediate', '--yes', '--cluster', 'prod-eu', '--format', 'json'));
  await cli('undo', runId, '--yes');

  sandbox.calls.length = 0;
  const byTool = { name: expect.stringMatching(/^access-drift for .*\/operator$/) };
  const { periods, gaps } = JSON.parse(await cli('history', '--principal', 'intern', '--format', 'json'));
  // The name could also be a person's, in the VPN groups that the directory does not have.
  expect(gaps).toMatchObject([{ section: 'people', cause: 'not-covered', subjects: ['dba', 'developers'] }]);
  expect(periods).toMatchObject([
    { access: [{ grade: 'cluster-admin' }], began: { runId }, ended: { runId, actor: byTool } },
    { access: [{ grade: 'cluster-admin' }], began: { actor: byTool } },
  ]);
  expect(periods[0].began.actor).toBeUndefined();

  const holdersAt = async (time: string) =>
    parse<Record<string, string>>(await cli('history', '--at', time, '--cluster', 'prod-eu', '--format', 'csv'), {
      columns: true,
    }).flatMap(({ subject, grade }) => (grade === 'cluster-admin' ? subject.split('/').at(-1) : []));
  const admins = 'AWSReservedSSO_PlatformAdmins_7c1e94b05fa3d268';
  // A role has a row for each person behind it.
  expect(new Set(await holdersAt(periods[0].began.by))).toEqual(new Set([admins, 'on-call', 'intern']));
  expect(new Set(await holdersAt(periods[0].ended.by))).toEqual(new Set([admins, 'on-call']));
  expect(sandbox.calls).toEqual([]);
});

it.each([
  [[], 'Nothing is stored in'],
  [['--state', 'empty'], 'holds no history'],
  [['--at', '2999-01-01'], 'still to come'],
  [['--since', '2020-02-01', '--until', '2020-01-01'], 'Swap them'],
])('refuses %j with one clear message', async (args, message) => {
  expect(await runCli(['history', ...args])).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
});
