import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { demoAccount } from '../../sandbox/demo-account.js';
import { CLI, runCli, startProgram, workspace } from '../support/cli.js';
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

it('lists the readable regions when a policy denies a whole region, so that a scan is clean', async () => {
  sandbox.fail({ region: 'us-east-1', error: 'denied' });
  const cwd = workspace();
  expect((await runCli(['init'], { cwd })).code).toBe(3);
  expect(written(cwd)).toMatch(/^# REVIEW: us-east-1: Left out of regions.*^regions: \[.*eu-west-1/ms);
  expect((await runCli(['scan'], { cwd })).code).toBe(0);
});

it.each([{ 'access.yaml': 'mine' }, {}])('leaves %j as it was when the disk has no room', async (files) => {
  const cwd = workspace(files);
  const limited = ['-c', 'ulimit -f 1 && exec "$@"', 'sh', process.execPath, CLI, 'init', '--overwrite'];
  const result = await startProgram('sh', limited, { cwd }).result;
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Could not write access.yaml') });
  expect(Object.fromEntries(readdirSync(cwd).map((name) => [name, written(cwd)]))).toEqual(files);
});
