// `history`, `migration-check` and `revoke --ended` in several accounts.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { GRANTS_KEY } from '../../shared/model/names.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { admin, CLOSED, DATA, desiredText, EMPTY, HUB, ORGANIZATION, SHOP } from './support.js';

const sandbox = useSandbox(ORGANIZATION);
const stack = useStack(sandbox);
const ALL = '--account all --role audit';
const LOCKED = '999999999999';
let cwd: string;
beforeEach(() => {
  cwd = workspace({ 'access.yaml': desiredText() });
});

const run = (command: string) => runCli(command.split(' '), { cwd });
const json = async (command: string) => JSON.parse((await run(`${command} --format json`)).stdout);

describe('history', () => {
  it.each(['kept', 'kept-${account}'])("reads each account's own part of --state %s", async (state) => {
    await run(`scan ${ALL} --state ${state}`);
    const { account, accounts, periods } = await json(`history ${ALL} --state ${state}`);
    expect([account, accounts.map(({ id, status }) => `${id} ${status}`)]).toEqual([
      '',
      [`${HUB} read`, `${SHOP} read`, `${DATA} read`, `${EMPTY} read`, `${CLOSED} skipped`],
    ]);
    expect(periods.map((one) => [one.account, one.target.account, one.subject])).toEqual(
      [HUB, SHOP, DATA, DATA].map((id) => [id, id, admin(id).principalArn]),
    );
  });

  it('names an account that refuses and one with no record, in every format, and answers for the rest', async () => {
    await run(`scan --account ${SHOP} --role audit --state kept`);
    const command = `history --account ${SHOP},${DATA},${LOCKED} --role audit --state kept`;
    const [text, csv] = [await run(command), await run(`${command} --format csv`)];
    expect([text.code, csv.code]).toEqual([3, 3]);
    expect(text.stdout).toMatch(new RegExp(`${DATA}: Nothing is stored.*${LOCKED}: Could not assume.*role/ops`, 's'));
    expect(csv.stdout.match(/^(gap|access),\d+/gm)).toEqual([`gap,${DATA}`, `gap,${LOCKED}`, `access,${SHOP}`]);
    expect((await json(command)).gaps).toMatchObject([{ account: DATA }, { account: LOCKED, cause: 'unreadable' }]);
  });

  it("does not take one account's record for another's", async () => {
    await run(`scan --account ${SHOP} --role audit --state kept`);
    cpSync(join(cwd, 'kept/accounts', SHOP), join(cwd, 'kept/accounts', DATA), { recursive: true });
    const { periods, gaps } = await json(`history --account ${SHOP},${DATA} --role audit --state kept`);
    expect(periods).toMatchObject([{ account: SHOP }]);
    expect(gaps).toMatchObject([{ account: DATA, reason: expect.stringContaining(`state of account ${SHOP}`) }]);
  });

  it('needs a filter to match in one account only', async () => {
    await run(`scan ${ALL} --state kept`);
    expect((await json(`history ${ALL} --state kept --cluster etl`)).periods).toMatchObject([{ account: DATA }]);
    expect(await run(`history ${ALL} --state kept --cluster elt`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('No cluster in 4 accounts matches elt'),
    });
  });

  it.each(['--deployed ', ''])("asks each account's stack, with %s--cluster", async (how) => {
    await stack.publish(desiredText());
    await stack.run();
    const answer = await json(`history ${how}--account ${HUB},${SHOP} --role audit --cluster prod,etl`);
    expect(answer.periods).toMatchObject([{ account: HUB, target: { name: 'prod' } }]);
    expect(answer.accounts).toMatchObject([{ status: 'read' }, { id: SHOP, status: 'unknown' }]);
  });
});

describe('migration-check', () => {
  it('passes an account with no cluster, and not one that refuses', async () => {
    expect(await run(`migration-check ${ALL}`)).toMatchObject({ code: 0, stdout: expect.stringContaining('4 of 4') });
    const command = `migration-check --account ${SHOP},${LOCKED} --role audit`;
    expect(await run(command)).toMatchObject({ code: 3, stdout: expect.stringContaining(`account ${LOCKED}: could`) });
    expect((await json(command)).targets).toMatchObject([
      { account: LOCKED, type: 'account', status: 'unknown' },
      { account: SHOP, name: 'prod', status: 'ready' },
    ]);
  });

  it.each([`${ALL} --cluster elt`, `--account ${EMPTY} --role audit`])('does not pass %s', async (flags) => {
    expect(await run(`migration-check ${flags}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('No cluster in'),
    });
  });
});

describe('revoke', () => {
  const has = (id: string) => sandbox.accounts.get(id).cluster('prod').entries.has(admin(id, 'dev').principalArn);
  const dev = { ...admin('${account}', 'dev'), onRequest: '1h' };

  async function lend(id: string, hasEnded: boolean): Promise<void> {
    sandbox.accounts.get(id).addPrincipal(admin(id, 'dev').principalArn);
    await run(`grant dev --cluster prod --for 1h --reason audit --yes --state kept --account ${id} --role audit`);
    const file = join(cwd, 'kept/accounts', id, GRANTS_KEY);
    const earlier = (time: string) => new Date(Date.parse(time) - 2 * 3600_000).toISOString();
    if (hasEnded) writeFileSync(file, readFileSync(file, 'utf8').replace(/\d{4}-[\d-]+T[\d:.]+Z/g, earlier));
    expect(has(id)).toBe(true);
  }
  beforeEach(() => {
    const clusters = [{ name: 'prod', accessEntries: [admin('${account}'), dev] }];
    cwd = workspace({ 'access.yaml': desiredText({ clusters }) });
  });

  it('--ended removes what has ended in each account, and leaves what has not', async () => {
    await lend(SHOP, true);
    await lend(DATA, false);
    const { code, stdout } = await run(`revoke --ended ${ALL} --state kept`);
    expect([code, has(SHOP), has(DATA)]).toEqual([0, false, true]);
    expect(stdout).toMatch(new RegExp(`Account ${SHOP}\n.*removed.*Account ${DATA}\nNo grant is waiting`, 's'));
  });

  it('--ended goes on past an account that refuses, and exits with 3', async () => {
    await lend(SHOP, true);
    const command = `revoke --ended --account ${SHOP} ${LOCKED} --role audit --state kept`;
    expect(await json(command)).toMatchObject({
      grants: [{ account: SHOP, removedAt: expect.any(String) }],
      plan: { actions: [{ account: SHOP, status: 'done' }] },
      accounts: [{ status: 'read' }, { id: LOCKED, status: 'unknown' }],
    });
    expect(await run(command)).toMatchObject({ code: 3, stdout: expect.stringContaining(`account ${LOCKED}`) });
  });

  it('--ended does not take a mistyped store for one without grants', async () => {
    const { code, stderr } = await run(`revoke --ended ${ALL} --state kpet`);
    expect([code, stderr]).toEqual([1, expect.stringContaining('Nothing is stored in kpet')]);
  });

  it('takes a name in one account only, even after --account', async () => {
    await lend(SHOP, false);
    expect((await run(`revoke dev ${ALL} --state kept`)).stderr).toContain('one account at a time');
    expect([(await run(`revoke --state kept --role audit --account ${SHOP} dev`)).code, has(SHOP)]).toEqual([0, false]);
  });
});
