import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { desiredDocument, makeFleet } from '../../bench/fleet.js';
import { demoAccount, demoDesiredState, driftDemoAccount } from '../../sandbox/demo-account.js';
import { role } from '../support/builders.js';
import { runCli, workspace } from '../support/cli.js';
import { CALLER_ROLE, READER_OBJECTS, useSandbox } from '../support/sandbox.js';
import { run } from './programs.js';

const sandbox = useSandbox(demoAccount, { recordCalls: false });
let browser: Browser;

async function findChromium(): Promise<string> {
  if (process.env.CHROMIUM) return process.env.CHROMIUM;
  for (const name of ['chromium', 'chromium-browser', 'google-chrome']) {
    const path = await run('which', [name]).catch(() => '');
    if (path) return path.trim();
  }
  throw new Error('This test needs Chromium. Install it, or set CHROMIUM to its path.');
}

beforeAll(async () => {
  // Playwright itself turns off background networking, component updates and sync. No name resolves either.
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  browser = await chromium.launch({ executablePath: await findChromium(), args });
});
afterAll(() => browser?.close());

/** Scans the sandbox and opens the report from a file. The test fails if the page throws or asks for anything. */
async function openReport(desired: string, options: BrowserContextOptions = {}): Promise<Page> {
  const cwd = workspace({ 'access.yaml': desired });
  const { stdout, stderr } = await runCli(['scan', '--format', 'html', '--max-rate', '100000'], { cwd });
  expect(stdout, stderr).toMatch(/^<!doctype html>/);
  const file = join(cwd, 'report.html');
  writeFileSync(file, stdout);

  const page = await browser.newPage(options);
  const [requests, errors] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', (error) => errors.push(error.message));
  onTestFinished(async () => {
    await page.close();
    expect({ requests, errors }).toEqual({ requests: [pathToFileURL(file).href], errors: [] });
  });
  await page.goto(pathToFileURL(file).href);
  return page;
}

function openDrifted(options?: BrowserContextOptions): Promise<Page> {
  driftDemoAccount(sandbox.account);
  return openReport(demoDesiredState, options);
}

const texts = (page: Page, selector: string) => page.locator(selector).allTextContents();
const status = (page: Page, section: string) => page.locator(`#${section} [role=status]`).textContent();
const fitsWidth = (page: Page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

/** Each row's label and cells, with `!` on those that are drift. */
function gridOf(page: Page, section: string): Promise<string[][]> {
  return page
    .locator(`#${section} tr`)
    .evaluateAll((rows) =>
      rows.map((row) =>
        [...row.children].map(
          (cell) => `${cell.querySelector('.drift') ? '!' : ''}${cell.firstChild?.textContent ?? ''}`,
        ),
      ),
    );
}

describe('coverage', () => {
  const denyOneCluster = () => sandbox.fail({ operation: 'ListAccessEntries', region: 'us-east-1', error: 'denied' });

  it('comes first, and needs no script', async () => {
    denyOneCluster();
    const page = await openReport(demoDesiredState, { javaScriptEnabled: false });
    expect(await texts(page, 'h1')).toEqual(['No findings on what could be checked.']);
    expect(await texts(page, 'h2')).toEqual(['Coverage', 'Findings', 'Cluster access', 'VPN reach']);
    const coverage = await page.locator('#coverage').innerText();
    expect(coverage).toMatch(/1 of 4 targets could not be checked.*cluster prod-us.*eks:ListAccessEntries/s);
    expect(coverage).not.toContain('in scope was checked');
  });

  it('says so when it is complete', async () => {
    expect(await texts(await openReport(demoDesiredState), '#coverage')).toEqual([
      expect.stringContaining('in scope was checked'),
    ]);
  });

  it('never shows an unread cluster as one to which nobody has access', async () => {
    denyOneCluster();
    const page = await openReport(demoDesiredState);
    await page.getByLabel('Search clusters').fill('prod-us');
    const [head, ...rows] = await gridOf(page, 'access');
    expect(head).toEqual(['principals', 'prod-us']);
    expect(new Set(rows.map(([, cell]) => cell))).toEqual(new Set(['?']));
  });
});

describe('a drifted account', () => {
  it('refuses requests, even from a script that got into the page', async () => {
    const page = await openDrifted();
    const refusal = await page.evaluate(
      (url) =>
        new Promise((resolve) => {
          document.addEventListener('securitypolicyviolation', (event) => resolve(event.effectiveDirective));
          fetch(url, { mode: 'no-cors' }).then(resolve, () => {});
        }),
      sandbox.url,
    );
    expect(refusal).toBe('connect-src');
  });

  it('filters findings by severity, target and words', async () => {
    const page = await openDrifted();
    const kinds = () => page.locator('.identity').evaluateAll((all) => all.map((item) => item.firstChild.textContent));
    expect(await kinds()).toEqual([
      'entry-unexpected',
      'rule-unexpected',
      'policy-scope',
      'entry-groups',
      'entry-missing',
    ]);
    await page.getByLabel('Target').selectOption('cluster prod-eu (eu-west-1)');
    expect(await kinds()).toEqual(['entry-unexpected', 'policy-scope']);
    await page.getByLabel('2 critical').uncheck();
    expect(await kinds()).toEqual(['policy-scope']);
    await page.getByLabel('Target').selectOption('');
    await page.getByLabel('Search findings').fill('LOSES on-call');
    expect(await kinds()).toEqual(['entry-missing']);
    expect(await status(page, 'findings')).toBe('1 finding');
  });

  it('shows and filters who has what on each cluster', async () => {
    const page = await openDrifted();
    expect(await gridOf(page, 'access')).toEqual([
      ['principals', 'prod-eu', 'prod-us', 'staging'],
      ['user/intern', '!Cluster admin', '', ''],
      ['Developers (SSO)', 'Read · ns', 'Read · ns', '!Write ↑'],
      ['role/ci-deploy', '!Write ↑', 'Write · ns', 'Write · ns'],
      ['role/on-call', 'Ungraded', '!Missing', ''],
      ['PlatformAdmins (SSO)', 'Cluster admin', 'Cluster admin', 'Cluster admin'],
      ['role/ci-integration-tests', '', '', 'Admin · ns'],
    ]);
    await page.getByLabel("Show AWS's own entries").check();
    expect(await status(page, 'access')).toBe('10 principals');
    await page.locator('#access').getByLabel('Only drift').check();
    await page.getByLabel('Search clusters').fill('staging');
    expect(await gridOf(page, 'access')).toEqual([
      ['principals', 'staging'],
      ['Developers (SSO)', '!Write ↑'],
    ]);
  });

  it('shows a binding, its repair and its subject as text', async () => {
    const group = '<img src=x onerror=alert(1)></script>';
    sandbox.account.putEntry('staging', { principalArn: CALLER_ROLE, kubernetesGroups: ['access-drift-reader'] });
    for (const object of READER_OBJECTS) sandbox.account.putObject('staging', object);
    sandbox.account.putObject('staging', {
      kind: 'ClusterRoleBinding',
      metadata: { name: '<b>odd' },
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'Group', name: group }],
    });
    const clusters = [{ name: 'staging', roleBindings: [] }];
    const page = await openReport(JSON.stringify({ version: 1, regions: 'all', clusters }));
    const item = page.locator('#findings li', { hasText: group });
    expect(await item.locator('.fix code').innerText()).toMatch(/^kubectl .* delete .*clusterrolebinding\/.*<b>odd/);
    expect((await gridOf(page, 'access')).find(([name]) => name.includes(group))).toContain('!Cluster admin');
    expect(await page.locator('main img').count()).toBe(0);
  });

  it('shows which group reaches which range, where the most specific rule decides', async () => {
    const [{ id }] = demoAccount.vpnEndpoints;
    sandbox.account.putRule(id, { targetNetworkCidr: '10.0.0.0/8', accessGroupId: 'dba' });
    sandbox.account.putRule(id, { targetNetworkCidr: '10.20.5.0/24', accessGroupId: 'developers' });
    expect(await gridOf(await openDrifted(), 'reach')).toEqual([
      ['ranges', 'dba', 'developers', 'platform', 'every other group'],
      ['10.0.0.0/8', '!Reaches', '', '', ''],
      ['10.10.0.0/16', 'Cut off', '', 'Reaches', ''],
      ['10.20.0.0/16', 'Cut off', 'Reaches', 'Reaches', ''],
      ['10.20.5.0/24', '', 'Reaches', '!Missing', ''],
      ['10.30.0.0/24', 'Reaches', '!Reaches', '!Reaches', '!Reaches'],
    ]);
  });

  it('works with the keyboard alone, and each grid is one stop', async () => {
    const page = await openDrifted();
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const explained = () => page.locator('#access .details').innerText();

    await press('Tab', 'Tab', 'Tab', 'Enter', 'Tab', 'Tab', 'Tab', 'Space');
    expect(await status(page, 'access')).toBe('4 principals');
    await press('Tab', 'Tab');
    expect(await explained()).toMatch(/user\/intern · prod-eu.*undeclared entry/s);
    await press('ArrowUp', 'ArrowLeft', 'ArrowDown', 'End');
    expect(await explained()).toMatch(/Developers_\w+ · staging.*Kubernetes group cluster-operators/s);
    expect(await page.locator(':focus').evaluate((cell) => getComputedStyle(cell).outlineStyle)).toBe('solid');
    await press('Tab');
    expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Endpoint');
    await press('Shift+Tab', 'ArrowDown', 'Home', 'ArrowRight');
    expect(await explained()).toContain('role/ci-deploy · prod-us');
  });

  it.each(['light', 'dark'] as const)('is %s when the system is, with text that meets WCAG AA', async (colorScheme) => {
    sandbox.fail({ operation: 'ListAccessEntries', region: 'us-east-1', error: 'denied' });
    const page = await openDrifted({ colorScheme });
    const { paper, contrasts } = await page.evaluate(() => {
      const canvas = new OffscreenCanvas(1, 1).getContext('2d');
      function luminance(...layers: string[]) {
        for (const layer of layers) {
          canvas.fillStyle = layer;
          canvas.fillRect(0, 0, 1, 1);
        }
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
          byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
        );
        return 0.2126 * r + 0.7152 * g + 0.0722 * b;
      }
      const behind = (node) => (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : []);
      const hasText = (node) => [...node.childNodes].some((child) => child instanceof Text && child.data.trim());
      const shown = [...document.body.querySelectorAll('*')].filter((node) => node.checkVisibility() && hasText(node));
      return {
        paper: luminance(...behind(document.body)),
        contrasts: shown.map((node) => {
          const pair = [luminance(...behind(node)) + 0.05, luminance(getComputedStyle(node).color) + 0.05];
          return { text: node.textContent, ratio: Math.max(...pair) / Math.min(...pair) };
        }),
      };
    });
    expect(paper > 0.5 ? 'light' : 'dark').toBe(colorScheme);
    expect(contrasts.length).toBeGreaterThan(100);
    expect(contrasts.filter(({ ratio }) => ratio < 4.5)).toEqual([]);
  });

  it('fits a phone', async () => {
    expect(await fitsWidth(await openDrifted({ viewport: { width: 360, height: 740 } }))).toBe(true);
  });
});

it.each(['</script><img src=x onerror=alert(1)>', '<!--<script>', `"'><img src=x>&amp;`, '__proto__', 'W'.repeat(255)])(
  'keeps hostile name %# as text, even without its content security policy',
  async (name) => {
    const id = 'cvpn-endpoint-00000000000000001';
    sandbox.reset({
      clusters: [{ name, entries: [{ principalArn: role('ops'), kubernetesGroups: [name] }] }, { name: 'denied' }],
      vpnEndpoints: [{ id, tags: { Name: name }, rules: [{ targetNetworkCidr: '10.0.0.0/8', accessGroupId: name }] }],
    });
    sandbox.fail({
      operation: 'ListAccessEntries',
      when: ({ input }) => input.clusterName === 'denied',
      error: { code: 'InvalidRequestException', status: 400, message: name },
    });
    const desired = {
      version: 1,
      regions: ['eu-west-1'],
      clusters: [{ name: '*', accessEntries: [] }],
      vpnEndpoints: [{ id, authorizationRules: [] }],
    };
    const page = await openReport(JSON.stringify(desired), { bypassCSP: true });
    await page.locator('#access td:has(.drift)').click();

    const places = ['.alarm ul', '.tile.drifted', '#findings select', '.findings', '#access thead', '#access .details'];
    for (const place of [...places, '#reach select', '#reach thead']) {
      expect(await page.locator(place).textContent(), place).toContain(name);
    }
    expect(await page.locator('img, script').count()).toBe(2);
    expect(await fitsWidth(page)).toBe(true);
  },
);

it('holds one page of 10,000 entries in the document, and can reach any of them', async () => {
  sandbox.reset(makeFleet({ clusters: 50, entries: 200 }));
  const page = await openReport(JSON.stringify(desiredDocument(makeFleet({ clusters: 50, entries: 0 }))));
  expect(await status(page, 'findings')).toBe('1–50 of 10,000 findings');
  expect(await page.locator('*').count()).toBeLessThan(7000);
  expect(await fitsWidth(page)).toBe(true);

  await page.locator('.findings > li').last().scrollIntoViewIfNeeded();
  await page.locator('#findings').getByRole('button', { name: 'Next' }).press('Enter');
  expect(await status(page, 'findings')).toBe('51–100 of 10,000 findings');
  expect((await page.locator('.findings > li').first().boundingBox()).y).toBeGreaterThan(0);
  await page.getByLabel('Search findings').fill('team-199 cluster-49');
  expect(await texts(page, '.findings h3')).toEqual(['role/team-199 on cluster cluster-49 (eu-west-1)']);

  await page.locator('#access').getByRole('button', { name: 'Next' }).focus();
  for (let presses = 0; presses < 4; presses++) await page.keyboard.press('Enter');
  expect(await status(page, 'access')).toBe('151–200 of 200 principals');
  await page.keyboard.press('Tab');
  await page.keyboard.press('End');
  expect(await texts(page, '#access .details h3')).toEqual([`${role('team-150')} · cluster-49`]);
});
