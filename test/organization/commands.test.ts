import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { suggestion } from '../cli/support.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { admin, DATA, desiredText, EMPTY, HUB, ORGANIZATION, SHOP } from './support.js';

const sandbox = useSandbox(ORGANIZATION);
const stack = useStack(sandbox);
const ALL = '--account all --role audit';
let cwd: string;
beforeEach(() => {
  cwd = workspace({ 'access.yaml': desiredText() });
});

const run = (command: string) => runCli(command.split(' '), { cwd });
const json = async (command: string) => JSON.parse((await run(`${command} --format json`)).stdout);
const intrude = (id: string, cluster = 'prod') => sandbox.accounts.get(id).putEntry(cluster, admin(id, 'intruder'));
const hasIntruder = (id: string) =>
  sandbox.accounts.get(id).cluster('prod').entries.has(admin(id, 'intruder').principalArn);

it('takes three accounts from init, through publish, drift and one report, to a repair in one', async () => {
  const three = `--account ${HUB},${SHOP},${DATA} --role audit`;
  expect((await run(`init ${three} --region eu-west-1 --overwrite`)).code).toBe(0);
  expect((await run(`publish ${three}`)).code).toBe(0);
  const published = `${three} --desired ssm: --state kept`;
  expect((await run(`scan ${published}`)).code).toBe(0);

  for (const id of [SHOP, DATA]) intrude(id);
  const scanned = await run(`scan ${published}`);
  expect([scanned.code, scanned.stdout.match(/^cluster prod \(\d+/gm)]).toEqual([
    2,
    [`cluster prod (${SHOP}`, `cluster prod (${DATA}`],
  ]);

  const repaired = await run(suggestion((await run(suggestion(scanned.stdout))).stdout));
  expect([repaired.code, hasIntruder(SHOP), hasIntruder(DATA)]).toEqual([0, true, false]);
  const writes = sandbox.calls.filter(({ write, service }) => write && service === 'eks');
  expect(writes.map(({ account }) => account)).toEqual([DATA]);
  expect((await json(`scan ${published}`)).findings).toMatchObject([{ account: SHOP, target: 'prod' }]);

  expect([(await run(`${suggestion(repaired.stdout)} --yes`)).code, hasIntruder(DATA)]).toEqual([0, true]);
});

it('suggests a repair that its account accepts, though a filter matched only elsewhere', async () => {
  intrude(SHOP);
  const command = suggestion((await run(`plan ${ALL} --cluster prod,etl`)).stdout);
  expect(command).toMatch(new RegExp(`--cluster prod --approve .* --account ${SHOP} --role audit`));
  expect([(await run(command)).code, hasIntruder(SHOP)]).toEqual([0, false]);
});

it('suggests a repair without the role for the account that lacks it', async () => {
  await stack.publish(desiredText());
  intrude(HUB);
  const command = suggestion((await run(`plan ${ALL}`)).stdout);
  expect([(await run(command)).code, hasIntruder(HUB)]).toEqual([0, false]);
});

it('keeps a store for each account, and shows them together', async () => {
  for (const id of [HUB, SHOP]) intrude(id);
  expect((await run(`scan ${ALL} --state kept --cluster prod`)).code).toBe(2);
  expect(readdirSync(join(cwd, 'kept/accounts')).sort()).toEqual([SHOP, DATA, EMPTY]);
  await run(`snooze --principal intruder --for 1h --reason audit --state kept --account ${SHOP} --role audit`);

  const { findings } = await json(`status ${ALL} --state kept`);
  expect(findings.map(({ account, snooze }) => [account, Boolean(snooze)])).toEqual([
    [HUB, false],
    [SHOP, true],
  ]);
  expect((await run(`status ${ALL} --state kept`)).stdout).toContain('2 open findings in 4 accounts');
});

it('puts the account in a directory that asks for it, whichever the command', async () => {
  intrude(HUB);
  const state = '--state kept-${account}';
  await run(`scan ${state}`);
  expect((await run(`snooze --principal intruder --for 1h --reason audit ${state}`)).code).toBe(0);
  expect(readdirSync(cwd).filter((name) => name.startsWith('kept'))).toEqual([`kept-${HUB}`]);
  expect((await json(`status --state kept-${HUB}`)).findings).toMatchObject([{ snooze: expect.anything() }]);
  expect((await json(`history ${state}`)).periods).toHaveLength(2);
});

it('lends access in a member account, and lists it for review in a baseline', async () => {
  const blocks = [{ name: 'prod', accessEntries: [admin('${account}'), { ...admin(SHOP, 'dev'), onRequest: '1h' }] }];
  cwd = workspace({ 'access.yaml': desiredText({ clusters: blocks }) });
  sandbox.accounts.get(SHOP).addPrincipal(admin(SHOP, 'dev').principalArn);
  const granted = await run(
    `grant dev --cluster prod --for 1h --reason audit --yes --state kept --account ${SHOP} --role audit`,
  );
  expect(granted.code).toBe(0);
  expect((await run(`init ${ALL} --region eu-west-1 --state kept --out -`)).stdout).toMatch(
    /REVIEW: .*dev.*Left out: only lent/s,
  );
});

it("asks each account's stack, and takes one without a stack for unknown", async () => {
  await stack.publish(desiredText());
  intrude(HUB);
  const both = `--deployed --account ${HUB},${SHOP} --role audit`;
  const report = await json(`plan ${both} --cluster prod,etl`);
  expect(report.plan.actions).toMatchObject([{ account: HUB, operation: 'DeleteAccessEntry' }]);
  expect(report.targets[0]).toMatchObject({ name: SHOP, reason: expect.stringContaining('There is no function') });
  expect(await run(`status ${both}`)).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('1 account could not be read'),
  });
});

it.each([
  [`remediate ${ALL} --yes`, 'one account at a time'],
  [`undo 1 --account ${HUB},${SHOP} --role audit`, 'one account at a time'],
  ['scan --account all', '--account needs --role'],
  ['plan --role audit', '--role goes with --account'],
  [`who --account all,${SHOP} --role audit`, 'or all alone'],
  [`scan --account all --role ${admin(HUB).principalArn}`, '--role takes the name'],
  [`scan ${ALL} --desired absent.yaml`, 'absent.yaml'],
])('refuses %s before any call', async (command, message) => {
  expect(await run(command)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
  expect(sandbox.calls).toEqual([]);
});
