import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { demoAccount, demoDesiredState } from '../../sandbox/demo-account.js';
import { perform } from '../../shared/run/perform.js';
import { parseRequest } from '../../shared/run/requests.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { ADMIN, world } from './world.js';

const sandbox = useSandbox(demoAccount);
const OTHER = '999988887777';

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((item) => item.isFile())
    .map((item) => join(item.parentPath, item.name));
const contentsOf = (folder: string) =>
  Object.fromEntries(filesIn(folder).map((file) => [file, readFileSync(file, 'utf8')]));

function setUp() {
  const cwd = workspace({ 'access.yaml': demoDesiredState });
  const state = join(cwd, 'state');
  const cli = (...args: string[]) => runCli([...args, '--state', state], { cwd });
  function giveToOther(account: string) {
    for (const [file, text] of Object.entries(contentsOf(state))) writeFileSync(file, text.replaceAll(account, OTHER));
  }
  async function expectRefusal(...args: string[]) {
    const before = contentsOf(state);
    const stderr = expect.stringMatching(new RegExp(`account\\s+${OTHER}.*own\\s+--state`, 's'));
    expect(await cli(...args)).toEqual({ code: 1, stdout: expect.stringMatching(/^(Account .*\n)?$/), stderr });
    expect(contentsOf(state)).toEqual(before);
    expect(sandbox.calls.filter(({ write }) => write)).toEqual([]);
  }
  return { state, cli, giveToOther, expectRefusal };
}

describe("another account's store", () => {
  it.each([['scan'], ['plan'], ['remediate', '--yes'], ['undo', '20270131-180000-3f9a1c', '--yes']])(
    'is refused by %s, and left as it was',
    async (...args) => {
      const { cli, giveToOther, expectRefusal } = setUp();
      await cli('scan');
      giveToOther(sandbox.account.id);
      await expectRefusal(...args);
    },
  );

  it.each(['undo', 'history'])('is recognised if 0.1.0 wrote it, even without its %s folder', async (folder) => {
    const { state, giveToOther, expectRefusal } = setUp();
    cpSync(new URL('../fixtures/release/0.1.0/state', import.meta.url), state, { recursive: true });
    giveToOther(JSON.parse(readFileSync(join(state, 'history/reads/2026-12-01.json'), 'utf8')).account);
    rmSync(join(state, folder), { recursive: true });
    await expectRefusal('scan');
  });

  it.each([
    { action: 'snooze', principal: 'intern', for: '1h' },
    { action: 'pause', for: '1h' },
  ])('is refused by $action where there are credentials, but still shows its status', async (payload) => {
    const { store, record } = world();
    await record(0, { entries: [ADMIN] });
    const context = { store, aws: { identity: async () => ({ account: OTHER }) } };
    await expect(perform(context, parseRequest(payload))).rejects.toThrow('its own --state');
    expect(await store.list('controls/')).toEqual([]);
    expect((await perform(context, { action: 'status' })).findings).toHaveLength(1);
  });

  it('is claimed by a snooze, before any scan', async () => {
    const { store } = world();
    const as = (account: string) => ({ store, aws: { identity: async () => ({ account }) } });
    await perform(as(OTHER), parseRequest({ action: 'snooze', principal: 'intern', for: '1h', reason: 'outage' }));
    await expect(perform(as(sandbox.account.id), { action: 'clear-snoozes' })).rejects.toThrow('its own --state');
  });

  it('is refused by the write itself, when two first scans overlap', async () => {
    const { store, record } = world();
    await record(0, { entries: [ADMIN] });
    const before = await store.get('ledger/ledger.json');
    await expect(record(1, { inventory: { account: OTHER } })).rejects.toThrow('its own --state');
    expect(await store.get('ledger/ledger.json')).toEqual(before);
  });
});

it('lets an exclusion cancel a name, and names the exclusion that leaves nothing', async () => {
  const { cli } = setUp();
  expect((await cli('scan', '--cluster', 'prod-*', 'staging', '!staging')).code).toBe(0);
  expect((await cli('scan', '--cluster', 'prod-eu', '!prod-*')).stderr).toMatch(/matches\s+prod-eu\s+!prod-\*/);
});
