import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { demoAccount } from '../../sandbox/demo-account.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

const sandbox = useSandbox(demoAccount);
const written = (cwd) => readFileSync(join(cwd, 'access.yaml'), 'utf8');

it('writes, with read calls alone, a baseline that scans clean and is the same twice', async () => {
  const cwd = workspace();
  const first = await runCli(['init'], { cwd });
  expect(first).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Wrote access\.yaml.*to review.*Cluster admin/s),
  });
  expect(sandbox.calls.filter((call) => call.write)).toEqual([]);
  expect((await runCli(['init', '--out', '-'], { cwd })).stdout).toBe(written(cwd));
  const scan = await runCli(['scan', '--format', 'json'], { cwd });
  expect([scan.code, JSON.parse(scan.stdout).findings]).toEqual([0, []]);
});

it('replaces a file only when told to', async () => {
  const cwd = workspace({ 'access.yaml': 'mine' });
  expect(await runCli(['init'], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining('--overwrite') });
  expect([written(cwd), sandbox.calls]).toEqual(['mine', []]);
  expect((await runCli(['init', '--overwrite', '--region', 'us-east-1'], { cwd })).code).toBe(0);
  expect(written(cwd)).toContain('regions: [us-east-1]');
});

it('exits with 3 and says what it left out when a region is denied', async () => {
  sandbox.fail({ service: 'eks', region: 'us-east-1', error: 'denied' });
  const cwd = workspace();
  expect(await runCli(['init'], { cwd })).toMatchObject({ code: 3, stdout: expect.stringContaining('incomplete') });
  expect(written(cwd)).toContain('# REVIEW: region us-east-1: Left out.');
  expect(written(cwd)).not.toContain('prod-us');
});
