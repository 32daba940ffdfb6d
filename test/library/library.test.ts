import { expect, it } from 'vitest';
import * as library from '../../shared/index.js';
import { admin, desiredState, role, SEED } from '../stack/account.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

const { parseDesiredState, plan, scan, UserError } = library;
const sandbox = useSandbox(SEED);
const state = parseDesiredState([{ name: 'access.yaml', text: desiredState() }]);

it('keeps the names that it has promised', () => {
  expect(Object.keys(library).sort()).toEqual([
    'UserError',
    'diff',
    'migrationCheck',
    'parseDesiredState',
    'plan',
    'readAccess',
    'scan',
    'who',
    'whoHasAccess',
  ]);
});

it.each(Object.entries({ scan, plan }))("gives the JSON of the CLI's %s, and writes nothing", async (name, read) => {
  sandbox.account.putEntry('prod', admin(role('intern')));
  const { stdout } = await runCli([name, '--format', 'json'], { cwd: workspace({ 'access.yaml': desiredState() }) });
  const { desiredState: _, ...printed } = JSON.parse(stdout);

  expect(await read(state)).toEqual({ ...printed, scannedAt: expect.any(String) });
  expect(printed.findings).toHaveLength(1);
  expect(sandbox.calls.filter(({ write }) => write)).toEqual([]);
});

it('lifts the guards that it is given', async () => {
  sandbox.account.putEntry('prod', { principalArn: role('nodes'), type: 'EC2_LINUX' });
  expect((await plan(state)).plan.actions).toMatchObject([{ status: 'held' }]);
  expect((await plan(state, { allow: ['node-access'] })).plan.actions).toMatchObject([{ status: 'ready' }]);
});

it.each([{ cluster: ['prod'] }, { clusters: [] }, { clusters: 'prod' }, { clusters: ['none'] }, { maxRate: 0 }])(
  'refuses %j',
  (options) => expect(scan(state, options)).rejects.toThrow(UserError),
);

it.each([undefined, desiredState(), JSON.parse(desiredState())])('refuses a state that it did not parse', (given) =>
  expect(scan(given)).rejects.toThrow(/parseDesiredState/),
);

it('rejects when it is aborted', () => expect(scan(state, { signal: AbortSignal.abort() })).rejects.toThrow(/abort/i));
