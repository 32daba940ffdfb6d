// What a reader sees in the page's Access and Matrix tabs.
import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { describe, expect, it } from 'vitest';
import { times } from '../../bench/fleet.js';
import { demoAccount } from '../../sandbox/demo-account.js';
import { pageData } from '../../shared/report/html/page-data.js';
import { entry } from '../report/page.js';
import * as build from '../support/builders.js';
import { useSandbox } from '../support/sandbox.js';
import { amounts, downloaded, exported, field, fromCli, holders, show, tab, texts, useBrowsers } from './browser.js';

const { ACCOUNT, DENIED, liveCluster, liveEndpoint, liveEntry, liveRule, policy, role, ssoRole, user } = build;
const sandbox = useSandbox(demoAccount, { recordCalls: false, admitAllCallers: true });
const { open, read } = useBrowsers();

const OTHER = '444455556666';
const admin = (arn: string) => liveEntry(arn, { accessPolicies: [policy('ClusterAdmin')] });
const pageOf = (...accounts: object[]) =>
  pageData({ accounts: accounts.map((live) => ({ inventory: build.inventoryOf(live) })) });
const search = (page: Page, text: string) => field(page, 'Person, role or group').fill(text);
const words = (page: Page, selector = 'main') => page.locator(selector).innerText();
const card = (page: Page, name: string) =>
  page.locator('article').filter({ has: page.getByRole('heading', { name, exact: true }) });
const linesOf = (page: Page, name: string) =>
  card(page, name)
    .locator('ol')
    .evaluateAll((lines) =>
      lines.map((line) => [...line.querySelectorAll('li > div > span')].map((step) => step.textContent).join(' > ')),
    );

const SETS = { Finance: 'ana@example.com', Oncall: 'former-sre@example.com', Sales: 'José.Diana@example.org' };
const [DBA, ODD] = ['d-0f1e2d3c', 'd-99aa88bb'];
const PEOPLE = {
  roles: Object.entries(SETS).map(([set, name]) => ({ arn: ssoRole(set, 'a'), users: [{ name }], groupIds: [] })),
  groups: [
    { id: DBA, name: 'Données', members: [{ name: 'ben@example.com' }, { name: 'gone@example.com', disabled: true }] },
    { id: ODD, name: '!ops', members: [{ name: 'odd@example.com' }] },
  ],
};
const company = (more = {}) =>
  pageOf({
    clusters: [liveCluster({ entries: [user('ana'), ...PEOPLE.roles.map(({ arn }) => arn)].map(admin) })],
    endpoints: [
      liveEndpoint({ tags: { Name: 'staff' }, rules: [liveRule('10.30.0.0/24', DBA), liveRule('10.40.0.0/24', ODD)] }),
    ],
    people: PEOPLE,
    scope: { people: true },
    ...more,
  });

describe('a search for names', () => {
  const FOUND = [
    ['ana', ['Finance (SSO)', 'user/ana']],
    ['sre', ['Oncall (SSO)']],
    ['user/ana, jose', ['Sales (SSO)', 'user/ana']],
    ['former diana', ['Oncall (SSO)', 'Sales (SSO)']],
    ['ana@example.com,former-sre@example.com', ['Finance (SSO)', 'Oncall (SSO)']],
  ] as const;

  it('finds people by the parts of their names', () =>
    read(company(), async (page) => {
      for (const [text, expected] of FOUND) {
        await search(page, text);
        expect.soft(await holders(page, 'clusters'), text).toEqual(expected);
      }
    }));

  it('says which term found nobody, on the screen and in the CSV', () =>
    read(company(), async (page) => {
      await search(page, 'user/ana, zed@example.com');
      expect(await holders(page, 'clusters')).toEqual(['user/ana']);
      expect(await words(page)).toMatch(/No name.* matches “zed@example.com”/);
      expect((await exported(page)).map(({ note }) => note).join()).toMatch(/No name.* matches “zed@example.com”/);
    }));

  it('leads from a group named !ops to that group', () =>
    read(company(), async (page) => {
      await card(page, '!ops').locator('ol').getByRole('link', { name: '!ops' }).click();
      expect([await holders(page, 'clusters'), await holders(page, 'vpn')]).toEqual([[], ['!ops']]);
    }));

  it('is a step that Back returns to', () =>
    read(company(), async (page) => {
      const box = field(page, 'Person, role or group');
      await box.pressSequentially('sre');
      await box.selectText();
      await page.keyboard.type('ana');
      for (const key of ['Backspace', 'Backspace', 'Backspace', 'b', 'e', 'n']) await page.keyboard.press(key);
      for (const before of ['ana', 'sre', '']) {
        await page.evaluate(() => history.back());
        await expect.poll(() => box.inputValue()).toBe(before);
      }
    }));

  it.each([
    ['Identity Center was refused', { people: { failure: DENIED } }],
    ['one group was refused', { people: { ...PEOPLE, groups: [{ id: DBA, failure: DENIED }, PEOPLE.groups[1]] } }],
    [
      "the group is another provider's",
      { people: { ...PEOPLE, groups: [{ id: DBA, absent: true }, PEOPLE.groups[1]] } },
    ],
    ['people were turned off', { people: undefined, scope: { people: false } }],
  ])('does not know whether a person reaches an address if %s', (_, more) =>
    read(company(more), async (page) => {
      await search(page, 'ana@example.com');
      await field(page, 'Address or range').fill('10.30.0.5');
      expect(await amounts(page)).toEqual(['Unknown']);
      expect(await words(page)).toContain(`It is not known who is in ${DBA}`);
    }),
  );

  it("does not know that in a page about the person either, which leaves the other provider's group out", async () => {
    sandbox.reset(demoAccount);
    const html = await fromCli('who web-lead@example.com --address 10.20.0.5');
    const page = await open(html);
    expect(await amounts(page)).toEqual(['Unknown']);
    expect(await words(page, 'h1')).toBe('Access for web-lead@example.com. Narrowed to VPN endpoints.');
    expect(html).not.toContain('10.20.0.0/16');
  });
});

describe.each(['who', 'scan'])('the page of %s', (command) => {
  let html: Promise<string>;
  /** Developers may assume on-call, which may assume break-glass. */
  function page(): Promise<string> {
    const Statement = [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: role('on-call') } }];
    const principals = [...demoAccount.principals, { arn: role('break-glass'), trustPolicy: { Statement } }];
    sandbox.reset({ ...demoAccount, principals });
    const accessPolicies = [{ policyArn: 'AmazonEKSClusterAdminPolicy', accessScope: { type: 'cluster' } }];
    sandbox.account.putEntry('prod-us', { principalArn: role('break-glass'), accessPolicies });
    html ??= fromCli(`${command} --kubernetes --people`);
    return html;
  }
  async function stepsOn(page: Page, name: string, section = 'main'): Promise<string> {
    const own = page.locator(section).locator(card(page, name));
    expect(await own.innerText()).toContain('How to remove it');
    await own.getByText('How to remove it').click();
    await own.locator('details p').first().waitFor();
    return own.locator('details').innerText();
  }

  it('draws the path from a permission set through each role that it may assume', async () =>
    read(await page(), async (page) => {
      await tab(page, 'Access');
      await search(page, 'Developers');
      expect(await holders(page, 'clusters')).toEqual(expect.arrayContaining(['role/on-call', 'role/break-glass']));
      expect(await linesOf(page, 'role/break-glass')).toEqual([
        'api-lead@example.comweb-lead@example.com > Engineering > Developers > role/on-call > role/break-glass',
        'access entry > AmazonEKSClusterAdminPolicy > Cluster admin',
      ]);
    }));

  it('gives the step that removes each path', async () =>
    read(await page(), async (page) => {
      await tab(page, 'Access');
      expect(await stepsOn(page, 'role/ci-integration-tests')).toMatch(
        /aws eks delete-access-entry --region=eu-west-1 --cluster-name=staging --principal-arn=\S+:111122223333:role\/ci-int/,
      );
      expect(await stepsOn(page, 'role/old-jenkins')).toMatch(/kubectl.*Remove every item for/s);
      expect(await stepsOn(page, 'dba')).toMatch(/revoke-client-vpn-ingress.*10\.30\.0\.0\/24/);
      expect(await stepsOn(page, 'role/infra-pipeline (federated)')).toContain('aws iam detach-role-policy');

      await show(page, { tab: 'access', who: 'web-lead', grade: 'cluster-admin' });
      await expect.poll(() => holders(page, 'clusters')).not.toContain('role/old-jenkins');
      const steps = await stepsOn(page, 'role/on-call');
      expect(steps).toMatch(/Take web-lead@example.com out of the group Engineering.*everyone.*group on-call/s);
      expect(steps).not.toMatch(/api-lead|ViewPolicy/);
      await search(page, 'build-bot');
      expect(await stepsOn(page, 'role/old-jenkins')).toContain('aws iam delete-user-policy --user-name=build-bot');
    }));
});

it("shows a person's own last use, and who can let themselves in", async () =>
  read(await fromCli('who --usage'), async (page) => {
    expect(await words(page, '#self-grant')).toMatch(/role\/infra-pipeline.*eks:CreateAccessEntry.*administrators/s);
    await show(page, { tab: 'access', who: 'web-lead' });
    await expect
      .poll(() => card(page, 'Developers (SSO)').innerText())
      .toMatch(/Write.*staging.*Last used.*Read-only.*On prod-eu: no use seen since/s);
  }));

describe('the CSV', () => {
  it("has a disabled leaver's rows, with names", () =>
    read(company(), async (page) => {
      await search(page, 'gone@example.com');
      const rows = (await exported(page)).filter(({ row }) => row === 'access');
      expect(rows).toMatchObject([{ person: 'gone@example.com', note: expect.stringContaining('disabled') }]);
      expect(rows[0].remove).toContain('Take gone@example.com out of the group Données');
    }));

  it('names a VPN group and its endpoint, and opens in Excel', () =>
    read(
      company({ people: { ...PEOPLE, groups: PEOPLE.groups.map((one) => ({ ...one, members: [] })) } }),
      async (page) => {
        const bytes = await downloaded(page);
        expect.soft([...bytes.subarray(0, 3)]).toEqual([0xef, 0xbb, 0xbf]);
        expect(bytes.toString()).toMatch(/^access,.*Données.*staff/m);
      },
    ));

  it('has the notes on open trust and on what was not read', async () => {
    const trustPolicy = { Statement: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: '*' } }] };
    const principals = demoAccount.principals.map((one) =>
      one.arn === role('on-call') ? { ...one, trustPolicy } : one,
    );
    sandbox.reset({ ...demoAccount, principals });
    sandbox.fail({ operation: 'ListGroupMemberships', error: 'denied' });
    await read(await fromCli('who --people'), async (page) => {
      const rows = await exported(page);
      expect(rows.find(({ principal }) => principal === role('on-call')).note).toContain('open to anyone');
      expect(rows.find(({ principal }) => principal.includes('Developers')).note).toContain('people are unknown');
      expect(rows.find(({ row }) => row === 'note').note).toMatch(/could not be checked|read in part/);
    });
  });
});

describe('the matrix', () => {
  const rowOf = (page: Page, name: string) => page.getByRole('row').filter({ hasText: name });

  it('shows an admin of the last of 70 clusters as an admin, and reaches every cluster', () => {
    const clusters = times(70, (index) =>
      liveCluster({ name: `c-${index}`, entries: [entry('eye'), ...(index === 69 ? [admin(role('boss'))] : [])] }),
    );
    return read(pageOf({ clusters }), async (page) => {
      await tab(page, 'Matrix');
      expect(await rowOf(page, 'role/boss').innerText()).toContain('Cluster admin');
      await page.getByLabel('Pages of clusters').getByRole('link', { name: 'Last' }).click();
      expect((await texts(page, 'thead b')).at(-1)).toBe('c-69');
      expect(await rowOf(page, 'role/boss').locator('td').last().innerText()).toContain('Cluster admin');
    });
  });

  it("keeps the cells on the screen beside another account's permission set", () => {
    const arn = ssoRole('PlatformEngineeringAdministrators', '7c1e94b05fa3d268').replace(ACCOUNT, OTHER);
    const check = async (page: Page) => {
      await tab(page, 'Matrix');
      const { x, width } = await page.locator('tbody').getByText('Cluster admin').boundingBox();
      expect(x + width).toBeLessThan(800);
      expect(await words(page, 'tbody th')).toContain(`PlatformEngineeringAdministrators (SSO) of ${OTHER}`);
    };
    return read(pageOf({ clusters: [liveCluster({ entries: [admin(arn)] })] }), check, {
      viewport: { width: 800, height: 600 },
    });
  });

  it('tells apart one name in two accounts', () => {
    const clusters = [liveCluster({ entries: [admin(role('ops'))] }), liveCluster({ name: 'locked', failure: DENIED })];
    return read(pageOf({ clusters }, { account: OTHER, clusters }), async (page) => {
      await tab(page, 'Matrix');
      expect.soft(await words(page, '.gaps summary')).toMatch(new RegExp(`locked \\(${ACCOUNT}.*locked \\(${OTHER}`));
      expect(new Set(await texts(page, 'thead th')).size).toBe(5);
      expect(await texts(page, 'tbody td')).toEqual(['Not read', 'Cluster admin', 'Not read', 'Cluster admin']);
    });
  });
});

describe('long lists', () => {
  const many = () =>
    pageOf({
      clusters: [liveCluster({ entries: times(130, (index) => entry(`team-${index}`)) })],
      endpoints: [liveEndpoint({ rules: times(25, (index) => liveRule(`10.${index}.0.0/16`, `vpn-${index}`)) })],
    });
  const firsts = async (page: Page) => [(await holders(page, 'clusters'))[0], (await holders(page, 'vpn'))[0]];

  it('turn the pages of clusters and of the VPN apart', () =>
    read(many(), async (page) => {
      await page.getByRole('link', { name: 'Next' }).first().click();
      expect(await firsts(page)).toEqual(['role/team-20', 'vpn-0']);
      await page.getByRole('link', { name: 'Next' }).last().click();
      expect(await firsts(page)).toEqual(['role/team-20', 'vpn-20']);
    }));

  it('go straight to any page', () =>
    read(many(), async (page) => {
      expect(await page.locator('main nav').first().innerText()).toContain('Last');
      await page.getByRole('link', { name: 'Last' }).click();
      expect((await firsts(page))[0]).toBe('role/team-120');
      await field(page, 'Go to page').fill('4');
      await page.keyboard.press('Enter');
      expect((await firsts(page))[0]).toBe('role/team-60');
    }));

  it('have no serious fault for axe, with a card open', async () => {
    const page = await open(many());
    await page.getByText('How to remove it').first().click();
    await page.getByRole('button', { name: 'Copy' }).waitFor();
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate(() => globalThis.axe.run(['.pager', '.removal[open]']));
    expect(violations.map(({ id }) => id)).toEqual([]);
  });

  it('take the keyboard to the first item that "Show more" shows', () => {
    const clusters = times(12, (index) => liveCluster({ name: `c-${index}`, entries: [entry('eye')] }));
    return read(pageOf({ clusters }), async (page) => {
      await page.getByRole('button', { name: 'Show 6 more' }).focus();
      await page.keyboard.press('Enter');
      await expect.poll(() => page.evaluate(() => document.activeElement.textContent)).toMatch(/^c-6 /);
    });
  });
});
