// What the browser tests share. `PAGE_CLI=other/dist/cli/main.js` makes their pages with another release's command,
// and `PAGE_BROWSER=firefox` opens them in that browser alone.
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse } from 'csv-parse/sync';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, expect, onTestFinished, vi } from 'vitest';
import { launchBrowser, launchFirefox } from '../../bench/browser.js';
import { demoDesiredState } from '../../sandbox/demo-account.js';
import { bundlePage } from '../../scripts/page.js';
import { htmlDocument } from '../../shared/report/html/document.js';
import { ACCOUNT, REGION } from '../support/builders.js';
import { runCli, startProgram, workspace } from '../support/cli.js';
import { run } from './programs.js';

const LAUNCHERS = { chromium: launchBrowser, firefox: launchFirefox };
type BrowserName = keyof typeof LAUNCHERS;

/** A whole page, or the data to put in one. */
type Source = string | object;

const downloadsPath = mkdtempSync(join(tmpdir(), 'downloads-'));
let assets: ReturnType<typeof bundlePage>;

export async function documentOf(source: Source): Promise<string> {
  if (typeof source === 'string') return source;
  assets ??= bundlePage();
  return htmlDocument(source, await assets);
}

/** Each browser starts when the file first needs it. */
export function useBrowsers() {
  const started: Partial<Record<BrowserName, Promise<Browser>>> = {};
  afterAll(() => Promise.all(Object.values(started).map(async (browser) => (await browser).close())));

  /** Opens the page from a file. The test fails if the page throws or asks for anything. */
  async function open(source: Source, options: BrowserContextOptions = {}, name: BrowserName = 'chromium') {
    started[name] ??= LAUNCHERS[name]({ downloadsPath });
    const { href } = pathToFileURL(join(workspace({ 'report.html': await documentOf(source) }), 'report.html'));
    const page = await (await started[name]).newPage(options);
    page.setDefaultTimeout(20_000);
    const [requests, errors] = [new Set(), []];
    page.on('request', (request) => requests.add(request.url().split('#')[0]));
    page.on('pageerror', (error) => errors.push(error.message));
    onTestFinished(async () => {
      await page.close();
      // Firefox does not count opening a file as a request.
      expect({ requests: [...requests], errors }, name).toEqual({
        requests: isFirefox(page) ? [] : [href],
        errors: [],
      });
    });
    await page.goto(href);
    return page;
  }

  /** Does the same with one page in every browser. */
  async function read(source: Source, check: (page: Page) => Promise<void>, options?: BrowserContextOptions) {
    const html = await documentOf(source);
    for (const name of process.env.PAGE_BROWSER ? [process.env.PAGE_BROWSER] : Object.keys(LAUNCHERS)) {
      await check(await open(html, options, name)).catch((error) => {
        error.message = `In ${name}: ${error.message}`;
        throw error;
      });
    }
  }

  return { open, read };
}

/** The page that this command writes about the test's sandbox. */
export async function fromCli(command: string | string[], desired = demoDesiredState): Promise<string> {
  const cwd = workspace({ 'access.yaml': desired });
  const args = [...(Array.isArray(command) ? command : command.split(' ')), '--format', 'html'];
  const { PAGE_CLI } = process.env;
  const { stdout, stderr } = await (PAGE_CLI
    ? startProgram(process.execPath, [PAGE_CLI, ...args], { cwd }).result
    : runCli(args, { cwd }));
  expect(stdout, stderr).toMatch(/^<!doctype html>/);
  return stdout;
}

const isFirefox = (page: Page) => page.context().browser().browserType().name() === 'firefox';

export const texts = (page: Page, selector: string) => page.locator(selector).allTextContents();
export const amounts = (page: Page) => texts(page, '[role=status]');
export const holders = (page: Page, section: string) => texts(page, `#${section} h3`);
export const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });
export const tab = (page: Page, name: string) => page.getByRole('navigation').getByRole('link', { name }).click();
export const fitsWidth = (page: Page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
export const keyOf = (name: string, type = 'cluster') => `${ACCOUNT}/${type}/${REGION}/${name}`;

/** As following a shared link does. */
export const show = (page: Page, view: Record<string, string>) =>
  page.evaluate((query) => location.assign(`#${query}`), String(new URLSearchParams(view)));

/** Playwright has no event for Firefox's downloads, so this waits for the file itself. */
export async function downloaded(page: Page): Promise<Buffer> {
  await page.getByText('Export CSV').click();
  const path = await vi.waitFor(() => {
    const names = readdirSync(downloadsPath);
    expect(names).toEqual([expect.not.stringMatching(/\.(part|crdownload)$|^\./)]);
    expect(statSync(join(downloadsPath, names[0])).size).toBeGreaterThan(0);
    return join(downloadsPath, names[0]);
  }, 20_000);
  const bytes = readFileSync(path);
  rmSync(path);
  return bytes;
}

export async function exported(page: Page) {
  return parse(await downloaded(page), { columns: true, bom: true });
}

/** The text of each sheet of paper. */
export async function printed(page: Page): Promise<string[]> {
  const path = join(workspace(), 'report.pdf');
  // Playwright sends inches where Firefox expects centimetres.
  await page.pdf({ path, ...(isFirefox(page) ? { width: '21in', height: '29.7in' } : { format: 'A4' }) });
  return (await run('pdftotext', ['-layout', path, '-'])).normalize('NFKC').split('\f').slice(0, -1);
}
