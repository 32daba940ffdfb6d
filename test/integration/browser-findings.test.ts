// What a reader sees of findings and coverage, on screen and on paper.
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { describe, expect, it, vi } from 'vitest';
import { times } from '../../bench/fleet.js';
import { demoAccount, demoDesiredState, driftDemoAccount } from '../../sandbox/demo-account.js';
import { admin, desiredText, EMPTY, HUB, ORGANIZATION } from '../organization/support.js';
import { declaring, entry, scanned } from '../report/page.js';
import { ACCOUNT, liveCluster, liveEndpoint, liveRule, policy, REGION } from '../support/builders.js';
import { CLI, runCli, startProgram, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { amounts, field, fromCli, holders, keyOf, printed, tab, texts, useBrowsers } from './browser.js';

const sandbox = useSandbox(demoAccount, { recordCalls: false, admitAllCallers: true });
const { read } = useBrowsers();

const NOTHING = declaring({
  clusters: [{ name: '*', accessEntries: [] }],
  vpnEndpoints: [{ id: '*', authorizationRules: [] }],
});
const ADMIN = entry('ops', policy('ClusterAdmin'));

const seen = (page: Page, part: string) => page.locator(part).first().innerText();
const inOneLine = (text: string) => text.replace(/\s+/g, ' ');

describe('on paper', () => {
  it('has the sections that were folded, and leaves the screen as it was', async () => {
    const data = { ...scanned({ clusters: [liveCluster()] }, NOTHING), warnings: ['The store is damaged.'] };
    await read(data, async (page) => {
      await tab(page, 'Coverage');
      for (const title of ['1 warning', 'What this cannot see'])
        await page.locator('summary', { hasText: title }).click();
      expect(inOneLine((await printed(page)).join(''))).toMatch(/The store is damaged.*Who is behind the providers/);
      await expect.poll(() => seen(page, 'main')).not.toContain('The store is damaged');
    });
  });

  it('has findings before a long list of unread targets, and a header on each sheet', async () => {
    const unread = times(60, (index) =>
      liveCluster({ name: `locked-${index}`, failure: { reason: `Refusal number ${index}.`, transient: false } }),
    );
    await read(scanned({ clusters: [...unread, liveCluster({ entries: [ADMIN] })] }, NOTHING), async (page) => {
      const sheets = (await printed(page)).map(inOneLine);
      expect(sheets[0]).toMatch(/Not read: locked-0.*role\/ops/);
      expect(sheets.at(-1)).not.toBe(sheets[0]);
      for (const sheet of sheets) expect(sheet).toMatch(`Account ${ACCOUNT}, read 2026-06-01 12:00 UTC`);
      for (const sheet of sheets) expect(sheet).toMatch('60 of 61 targets could not be checked');
      expect(new Set(sheets.join('').match(/Refusal number \d+/g)).size).toBe(60);
    });
  });

  it('has a warning and a summary in place of 9,900 findings', async () => {
    const entries = [ADMIN, ...times(98, (index) => entry(`team-${index}`))];
    const clusters = times(100, (index) => liveCluster({ name: `cluster-${index}`, entries }));
    await read(scanned({ clusters }, NOTHING), async (page) => {
      const sheets = (await printed(page)).map(inOneLine);
      expect(sheets.length).toBeLessThan(10);
      expect(sheets[0]).toMatch(
        /too long to print.*critical entry-unexpected 100 100 medium entry-unexpected 9,800 100/i,
      );
      expect(sheets[0]).toMatch(/role\/ops.*96 more/);
      expect(sheets.join('')).toContain('Who is behind the providers');
      await expect.poll(() => seen(page, 'main')).not.toContain('too long');
    });
  });
});

describe('the page says first', () => {
  it('that aws-auth was not read', async () => {
    sandbox.options.admitAllCallers = false;
    sandbox.account.callers.set('sandbox', `arn:aws:sts::${ACCOUNT}:assumed-role/auditor/ana`);
    await read(await fromCli('scan'), async (page) => {
      expect(await seen(page, 'header')).not.toMatch(/all read|No drift/i);
      expect(await seen(page, 'header')).toContain('3 of 4 targets could not be checked');
      await tab(page, 'Coverage');
      expect(await seen(page, '#coverage')).toMatch(/staging.*Not read\. The Kubernetes API/);
    });
  });

  it('that every call was denied', async () => {
    for (const service of ['eks', 'ec2', 'iam']) sandbox.fail({ service, error: 'denied' });
    await read(await fromCli('scan'), async (page) => {
      expect(await seen(page, 'h1')).toBe('No target could be checked.');
      expect(await amounts(page)).toEqual(['Not read']);
    });
  });

  it('that a cluster is unmanaged', async () => {
    const clusters = ['prod', 'lab'].map((name) => ({ name, entries: [admin(HUB)] }));
    sandbox.reset({ account: HUB, regions: [REGION], clusters });
    const blocks = [
      { name: 'prod', accessEntries: [admin(HUB)] },
      { name: 'lab', authenticationMode: 'API' },
    ];
    await read(await fromCli('scan', desiredText({ clusters: blocks })), async (page) => {
      await field(page, 'Severity').selectOption('high');
      await field(page, 'Cluster or VPN').selectOption(keyOf('lab'));
      expect(await amounts(page)).toEqual(['Not compared']);
      expect(await seen(page, 'h1')).toMatch(/^Access was not compared on 1 unmanaged target: lab\./);
      await field(page, 'Cluster or VPN').selectOption(keyOf('prod'));
      expect(await amounts(page)).toEqual(['No findings']);
    });
  });

  it.each(['scan', 'who'])('that %s was narrowed to a region', async (command) => {
    await read(await fromCli(`${command} --region us-east-1`), async (page) => {
      expect(await seen(page, 'h1')).toMatch(/Narrowed to region us-east-1/);
    });
  });

  it('that an account was read and is empty', async () => {
    sandbox.reset(ORGANIZATION);
    await read(await fromCli('scan --account all --role audit', desiredText()), async (page) => {
      await tab(page, 'Coverage');
      expect(await seen(page, '#coverage')).toMatch(
        new RegExp(`No cluster or VPN endpoint\\s+1 account\\s+account ${EMPTY}`),
      );
      expect(await seen(page, 'header')).toMatch(/4 targets, all read.*1 empty account/s);
      await field(page, 'Account').selectOption(EMPTY);
      for (const name of ['Findings', 'Access', 'Matrix']) {
        await tab(page, name);
        expect(await seen(page, 'main')).toContain(
          `Account ${EMPTY} was read, and no cluster or VPN endpoint was found.`,
        );
        expect(await amounts(page)).not.toContain('Not read');
      }
    });
  });
});

describe('a search of the findings', () => {
  const company = () =>
    scanned(
      {
        clusters: [
          liveCluster({ name: 'prod-eu', entries: [entry('dev', policy('Edit', 'web'))] }),
          liveCluster({ name: 'preprod-eu', entries: [ADMIN, entry('fellow')] }),
        ],
        endpoints: [liveEndpoint({ rules: [liveRule('10.30.0.0/24', 'dba'), liveRule('10.40.0.0/16', 'sre')] })],
      },
      NOTHING,
    );

  it('matches a severity, a pattern and an address', async () => {
    await read(company(), async (page) => {
      const found = {};
      const expected = {
        critical: ['role/ops'],
        low: [],
        'PROD-*': ['role/dev'],
        'role/* !prod-*': ['role/ops', 'role/fellow'],
        '10.30.0.5': ['10.30.0.0/24 dba'],
        '10.0.0.0/8 sre': ['10.40.0.0/16 sre'],
      };
      for (const words of Object.keys(expected)) {
        await field(page, 'Search').fill(words);
        found[words] = await holders(page, 'findings');
      }
      expect(found).toEqual(expected);
    });
  });

  it('says that nothing matched, and leads back to what it hides', async () => {
    await read(company(), async (page) => {
      await field(page, 'Search').fill('nosuchname');
      expect(await amounts(page)).toEqual(['No match']);
      expect(await seen(page, '#findings')).toContain('No finding matches. Search: nosuchname.');
      await page.getByRole('link', { name: 'Show the 5 findings that this hides' }).click();
      expect(await holders(page, 'findings')).toHaveLength(5);
    });
  });
});

describe("a finding's command", () => {
  const commandsFor = (page: Page, name: string) =>
    page.locator('.cause', { hasText: name }).locator('pre').allInnerTexts();
  const paste = (command: string, cwd: string) => runCli([...command.split(' ').slice(1), '--yes'], { cwd });
  const principalsOn = (name: string) => [...sandbox.account.cluster(name).entries.keys()].join();

  /** The page's commands for each name, which are the same in every browser. */
  async function offered(html: string, names: string[], check = async (_: Page) => {}) {
    let commands: string[][];
    await read(html, async (page) => {
      commands = await Promise.all(names.map((name) => commandsFor(page, name)));
      await check(page);
    });
    return commands;
  }

  it('ends a finding that is snoozed', async () => {
    driftDemoAccount(sandbox.account);
    const cwd = workspace({ 'access.yaml': demoDesiredState });
    const world = `--desired ${join(cwd, 'access.yaml')} --state ${join(cwd, 'state')}`;
    const snooze = `snooze --principal intern --for 4h --reason incident --state ${join(cwd, 'state')}`;
    const snoozing = await startProgram(process.execPath, [process.env.PAGE_CLI ?? CLI, ...snooze.split(' ')]).result;
    expect(snoozing.code, snoozing.stderr).toBe(0);
    const [[command]] = await offered(await fromCli(`scan ${world}`), ['user/intern'], async (page) => {
      expect(await seen(page, '.cause:has-text("user/intern")')).toMatch(/Snoozed until .*incident/);
    });
    const { stdout } = await paste(command, cwd);
    expect(principalsOn('prod-eu'), stdout).not.toContain('intern');
  });

  it('is left out where Terraform must repair it, and ends what Terraform cannot see', async () => {
    const added = { ...admin(HUB, 'deploy') };
    sandbox.reset({
      account: HUB,
      regions: [REGION],
      principals: [admin(HUB, 'gone').principalArn],
      clusters: [{ name: 'prod', entries: [admin(HUB), added] }],
    });
    const accessEntries = [admin(HUB), admin(HUB, 'gone'), { principalArn: added.principalArn }];
    const desired = desiredText({ clusters: [{ name: 'prod', managedBy: 'terraform', accessEntries }] });
    const cwd = workspace({ 'access.yaml': desired });
    const html = await fromCli(`scan --desired ${join(cwd, 'access.yaml')}`);
    const [missing, [command]] = await offered(html, ['role/gone', 'role/deploy']);
    expect(missing).toEqual([]);
    const { stdout } = await paste(command, cwd);
    expect((await runCli(['scan'], { cwd })).stdout, stdout).not.toContain('role/deploy');
  });

  it('gives way to the reason where a guard would hold it, and ends one mistake on many clusters', async () => {
    const clusters = times(3, (index) => ({ name: `prod-${index}`, entries: [admin(HUB), admin(HUB, 'stray')] }));
    const alone = { name: 'lab', entries: [admin(HUB, 'last')] };
    sandbox.reset({ account: HUB, regions: [REGION], clusters: [...clusters, alone] });
    const blocks = [
      { name: 'prod-*', accessEntries: [admin(HUB)] },
      { name: 'lab', accessEntries: [] },
    ];
    const cwd = workspace({ 'access.yaml': desiredText({ clusters: blocks, limits: { maxRemovals: 2 } }) });
    const html = await fromCli(`scan --desired ${join(cwd, 'access.yaml')}`);
    const [last, [command]] = await offered(html, ['role/last', 'role/stray'], async (page) => {
      expect(await seen(page, '.cause:has-text("role/last")')).toContain('Held by lock-out');
    });
    expect(last).toEqual([]);
    const { stdout } = await paste(command, cwd);
    expect(clusters.map(({ name }) => principalsOn(name)).join(), stdout).not.toContain('stray');
  });
});

it("reads the clusters in each of the sandbox's accounts", async () => {
  const cli = process.env.PAGE_CLI ?? CLI;
  const { output } = startProgram(process.execPath, [cli, 'sandbox', '--accounts', '4']);
  await vi.waitUntil(() => output.stdout.includes('test-alert'), { timeout: 60_000 });
  const [, role] = /--role (\S+)/.exec(output.stdout);
  const scan = [process.execPath, cli, ...`scan --account all --role ${role} --kubernetes --format html`.split(' ')];
  const cwd = workspace({ 'access.yaml': desiredText({ clusters: [{ name: '*', accessEntries: [] }] }) });
  const { stdout, stderr } = await startProgram('sh', ['-c', `${output.stdout}\nexec "$@"`, 'sh', ...scan], { cwd })
    .result;
  expect(stdout, stderr).toMatch(/^<!doctype html>/);
  await read(stdout, async (page) => {
    await tab(page, 'Coverage');
    expect(await texts(page, '#coverage .gap')).toEqual([]);
    expect(await seen(page, 'header')).toMatch(/4 accounts.*targets, all read/s);
  });
});
