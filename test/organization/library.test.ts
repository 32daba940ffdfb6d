import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { connect } from '../../shared/aws/connection.js';
import { plan, scan } from '../../shared/index.js';
import { exitCodeOf } from '../../shared/report/exit-code.js';
import { markdownReport } from '../../shared/report/markdown.js';
import { textReport } from '../../shared/report/text.js';
import { whoText } from '../../shared/report/who/text.js';
import { eachAccount } from '../../shared/run/organization/each-account.js';
import { readInventory } from '../../shared/sources/read-inventory.js';
import { DBA, DIRECTORY, directoryCalls } from '../people/support.js';
import { useSandbox } from '../support/sandbox.js';
import { who, whoCsv } from '../who/answers.js';
import { ALL, admin, BLOCKS, CLOSED, DATA, desired, EMPTY, HUB, ORGANIZATION, SHOP } from './support.js';

const sandbox = useSandbox(ORGANIZATION);
const organization = ALL;
const intrude = (...ids: string[]) => {
  for (const id of ids) sandbox.accounts.get(id).putEntry('prod', admin(id, 'intruder'));
};

async function connection() {
  const aws = await connect();
  onTestFinished(() => aws.close());
  return aws;
}

describe('scan', () => {
  it("is clean with an empty account, a closed one, and the caller's own without the role", async () => {
    const report = await scan(desired(), { organization });
    expect(report.targets.map(({ account, name, status }) => [account, name, status])).toEqual([
      [HUB, 'prod', 'in-sync'],
      [SHOP, 'prod', 'in-sync'],
      [DATA, 'etl', 'in-sync'],
      [DATA, 'prod', 'in-sync'],
    ]);
    expect([report.findings, exitCodeOf(report, 'info')]).toEqual([[], 0]);
    expect(report.accounts.slice(-2)).toMatchObject([
      { id: EMPTY, status: 'read' },
      { id: CLOSED, status: 'skipped' },
    ]);
    expect(textReport(report)).toContain('4 accounts (1 more is not active)');
  });

  it.each([scan, plan])('refuses an exclusion only if it matches in no account', async (run) => {
    await expect(run(desired(), { organization, clusters: ['!elt'] })).rejects.toThrow(
      '!elt excludes no cluster in 4 accounts',
    );
    const { targets, warnings } = await run(desired(), { organization, clusters: ['!etl'] });
    expect([targets.map(({ name }) => name), warnings]).toEqual([['prod', 'prod', 'prod'], []]);
  });

  it('counts what is in sync once there is much of it', async () => {
    const report = await scan(desired(), { organization });
    report.targets = report.targets.flatMap((target) => [...'abcdef'].map((name) => ({ ...target, name })));
    expect(textReport(report)).toContain('24 targets in 3 accounts');
    expect(textReport(report, { detail: true })).toContain(`f (${SHOP}, eu-west-1)`);
  });

  it('reads the rest when one account refuses', async () => {
    sandbox.accounts.get(DATA).assumableRoles.clear();
    intrude(SHOP);
    const report = await scan(desired(), { organization });
    expect(report.targets[0]).toMatchObject({ type: 'account', name: DATA, account: DATA, status: 'unknown' });
    expect(report.findings.map(({ account, kind }) => [account, kind])).toEqual([[SHOP, 'entry-unexpected']]);
    expect(exitCodeOf(report, 'never')).toBe(3);
    for (const text of [textReport(report), markdownReport(report)]) {
      expect(text).toMatch(/account 333333333333[\s\S]*Could not assume/);
    }
  });

  it('reports a missing cluster in an empty account that its block names, or if no account has it', async () => {
    const clusters = [
      ...BLOCKS,
      { name: 'etl', account: [DATA, EMPTY], accessEntries: [] },
      { name: 'typo', accessEntries: [] },
    ];
    const { findings } = await scan(desired({ clusters }), { organization });
    const missing = (name: string) =>
      findings
        .filter(({ target }) => target === name)
        .map(({ account }) => account)
        .sort();
    expect([missing('etl'), missing('typo')]).toEqual([[EMPTY], [HUB, SHOP, DATA, EMPTY]]);
  });

  it('does not read an account that the top-level list leaves out', async () => {
    const { targets } = await scan(desired({ account: [HUB, DATA, EMPTY] }), { organization });
    expect(targets.filter(({ account }) => account === SHOP)).toMatchObject([{ type: 'account', status: 'unknown' }]);
  });

  it("keeps a finding's ID, and keeps namesakes apart though their IDs are equal", async () => {
    const state = desired({ clusters: [...BLOCKS, { name: 'prod', endpointPublicAccess: false }] });
    const [own] = (await scan(state)).findings;
    const report = await scan(state, { organization: { accounts: [HUB, SHOP], role: 'audit' } });
    expect(report.findings).toEqual([HUB, SHOP].map((account) => ({ account, ...own })));
    for (const text of [textReport(report), markdownReport(report)]) {
      expect(text.match(/cluster prod \(\d{12}, eu-west-1\)/g)).toHaveLength(2);
    }
  });

  it('tells the same drift in three accounts once, and names each cluster', async () => {
    intrude(HUB, SHOP, DATA);
    const report = await plan(desired(), { organization });
    for (const text of [textReport(report), markdownReport(report)]) {
      expect(text.match(/3 clusters/g)).toHaveLength(2);
      expect(text).toContain(`prod (eu-west-1) in accounts ${HUB}, ${SHOP}, ${DATA}`);
    }
  });
});

describe.each([
  ['scan', (options) => scan(desired(), options)],
  ['plan', (options) => plan(desired(), options)],
  ['who', who],
])('the filters of %s', (_, run) => {
  it('may match in only some accounts', async () => {
    expect((await run({ organization, clusters: ['etl'] })).targets).toMatchObject([{ account: DATA, name: 'etl' }]);
  });

  it('must match in one', async () => {
    await expect(run({ organization, clusters: ['etl', 'prdo'] })).rejects.toThrow(
      'No cluster in 4 accounts matches prdo',
    );
  });
});

describe('who', () => {
  it('names the account of each row, and of what it could not enter', async () => {
    sandbox.accounts.get(DATA).assumableRoles.clear();
    for (const id of [HUB, SHOP]) sandbox.accounts.get(id).putEntry('prod', admin(HUB, 'platform'));
    const answer = await who({ organization, principals: ['platform'] });
    expect([answer.complete, answer.access.map(({ account }) => account)]).toEqual([false, [HUB, SHOP]]);
    expect(whoText(answer)).toContain(`on prod (${HUB}, eu-west-1), prod (${SHOP}, eu-west-1)`);
    expect(whoText(answer).match(/Could not assume/g)).toHaveLength(1);
    expect(whoCsv(answer)).toMatch(new RegExp(`gap"?,"?${DATA}`));
  });

  it("asks Identity Center as the caller, through one connection, for every account's people", async () => {
    const rules = [{ targetNetworkCidr: '10.0.0.0/16', accessGroupId: DBA }];
    const accounts = ORGANIZATION.accounts.map((seed) => ({
      ...seed,
      vpnEndpoints: [{ rules, id: 'cvpn-endpoint-0123456789abcdef0' }],
    }));
    sandbox.reset({ ...ORGANIZATION, directory: DIRECTORY, accounts });
    const answer = await who({ organization, people: true, endpoints: ['*'] });
    expect(answer.access.map(({ account, people }) => [account, people])).toEqual(
      [SHOP, DATA, EMPTY].map((id) => [id, ['ben', 'eve']]),
    );
    expect(new Set(directoryCalls(sandbox).map(({ accessKeyId }) => accessKeyId))).toEqual(new Set(['sandbox']));
    expect(whoText(answer).match(/ben, eve/g)).toHaveLength(1);
  });
});

describe('eachAccount', () => {
  it('keeps to its concurrency, and reports progress', async () => {
    const seen = { now: 0, most: 0, done: [] };
    async function work() {
      seen.most = Math.max(seen.most, ++seen.now);
      await vi.waitFor(() => expect(seen.most).toBeGreaterThan(1));
      seen.now -= 1;
    }
    const onProgress = ({ accountsDone }) => seen.done.push(accountsDone);
    await eachAccount(await connection(), ALL, work, { concurrency: 2, onProgress });
    expect(seen).toEqual({ now: 0, most: 2, done: [0, 1, 2, 3, 4] });
  });

  it('assumes the role once, and again when its session has ended', async () => {
    onTestFinished(() => void vi.useRealTimers());
    const sessions = () => sandbox.calls.filter(({ operation }) => operation === 'AssumeRole').length;
    const { results } = await eachAccount(await connection(), { accounts: [SHOP], role: 'audit' }, async (aws) => {
      await readInventory(aws, { regions: ['eu-west-1'], scope: {} });
      const first = sessions();
      vi.setSystemTime(Date.now() + 61 * 60_000);
      const { clusters, unlisted } = await readInventory(aws, { regions: ['eu-west-1'], scope: {} });
      return [first, sessions(), clusters.length, unlisted];
    });
    expect(results).toEqual([{ id: SHOP, value: [1, 2, 1, []] }]);
  });

  it('says what to do where the accounts cannot be listed', async () => {
    sandbox.reset({});
    await expect(scan(desired(), { organization })).rejects.toThrow(/in no organization. Name the accounts/);
  });
});
