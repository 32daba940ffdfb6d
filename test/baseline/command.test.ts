import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { demoAccount, demoDesiredState } from '../../sandbox/demo-account.js';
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

it('declares a hidden admin with no flag, and lists it and an open trust policy for review', async () => {
  const arn = 'arn:aws:iam::111122223333:role/ci-deploy';
  const Statement = [{ Effect: 'Allow', Principal: { AWS: '*' }, Action: 'sts:AssumeRole' }];
  sandbox.account.setTrustPolicy(arn, { Version: '2012-10-17', Statement });
  const cwd = workspace();
  const { stdout } = await runCli(['init'], { cwd });
  expect(stdout).toMatch(/old-jenkins in aws-auth on .*: Cluster admin/);
  expect(stdout.match(/role\/ci-deploy on .*: Trusts .*Scans report it/g)).toHaveLength(1);
  expect(written(cwd)).toMatch(/awsAuth:.*role\/old-jenkins/s);
  expect(written(cwd)).not.toMatch(/(awsAuth|roleBindings|identityProviders): \[\]/);
});

describe('with clusters that do not let it in', () => {
  const region = 'ap-south-1';
  const init = (cwd, ...flags) => runCli(['init', '--region', region, ...flags], { cwd });
  beforeEach(() => {
    sandbox.options.admitAllCallers = false;
    for (const [index, name] of ['a', 'b', 'c', 'd'].entries()) {
      sandbox.account.addCluster({ name, region, authenticationMode: index % 2 ? 'API' : 'API_AND_CONFIG_MAP' });
    }
  });

  it('writes their entries, exits with 3 and gives the cure once', async () => {
    const cwd = workspace();
    const { code, stdout } = await init(cwd);
    expect(code).toBe(3);
    expect(stdout.match(/what reader-access prints/g)).toHaveLength(1);
    expect(stdout).toMatch(/on a, b, c and 1 other: Not read.*401/);
    expect(stdout).toMatch(/init --except \S+\/access\.yaml --out \S+\/rest\.yaml .*\n.*kubernetes: false/);
    expect(parse(written(cwd))).toEqual({
      version: 1,
      account: '111122223333',
      regions: [region],
      clusters: [{ name: ['a', 'b', 'c', 'd'], region, accessEntries: [] }],
    });
    expect((await runCli(['scan'], { cwd })).code).toBe(3);
  });

  it('writes --no-kubernetes and --no-iam into the file, so that a plain scan is clean', async () => {
    const cwd = workspace();
    expect((await init(cwd, '--no-kubernetes', '--no-iam')).code).toBe(0);
    expect(parse(written(cwd))).toMatchObject({ kubernetes: false, iam: false });
    expect((await runCli(['scan'], { cwd })).code).toBe(0);
  });

  it.each([
    [{ kubernetes: false }, 0],
    [{ clusters: [{ name: '*', kubernetes: false }] }, 0],
    [{ clusters: [{ name: 'a', kubernetes: false }] }, 3],
  ])('with --except, reads nothing that %j turns off', async (choice, expected) => {
    const cwd = workspace({ 'mine.yaml': JSON.stringify({ version: 1, ...choice }) });
    const { code, stdout } = await init(cwd, '--except', 'mine.yaml');
    expect(code).toBe(expected);
    expect(stdout).not.toMatch(/on a\b/);
    expect(parse(written(cwd))).not.toHaveProperty('kubernetes');
  });
});

it('writes the rest beside the files of a directory, again and again', async () => {
  const owned = `{ version: 1, regions: [eu-west-1], clusters: [{ name: prod-eu, managedBy: terraform, accessEntries: [
    { principalArn: "arn:aws:iam::111122223333:role/ci-deploy" }] }] }`;
  const cwd = workspace({ 'terraform.yaml': owned });
  const init = ['init', '--except', '.', '--overwrite'];
  expect((await runCli(init, { cwd })).code).toBe(0);
  const first = written(cwd);
  expect(first).not.toMatch(/^regions|us-east-1/m);
  await runCli(init, { cwd });
  expect(written(cwd)).toBe(first);
  expect((await runCli(['scan', '--desired', '.', '--fail-on', 'info'], { cwd })).code).toBe(0);
});

it('has nothing to add to a published baseline', async () => {
  const cwd = workspace();
  await runCli(['init', '--region', 'eu-west-1'], { cwd });
  expect((await runCli(['publish', 'access.yaml'], { cwd })).code).toBe(0);
  const { code, stdout } = await runCli(['init', '--except', 'ssm:', '--out', '-'], { cwd });
  expect([code, parse(stdout)]).toEqual([0, { version: 1 }]);
});

it('leaves out, and lists for review, what a grant has only lent', async () => {
  const rule = '      - { targetNetworkCidr: 10.40.0.0/16, accessGroupId: auditors, onRequest: 1h }\n';
  const cwd = workspace({ 'access.yaml': demoDesiredState + rule });
  const [{ id }] = demoAccount.vpnEndpoints;
  const terms = '--for 1h --reason audit --yes --wait 0s --state .access-drift'.split(' ');
  await runCli(['grant', 'auditors', '--endpoint', id, ...terms], {
    cwd,
  });
  expect((await runCli(['init', '--out', '-'], { cwd })).stdout).toMatch(
    /REVIEW: auditors.*Left out: only lent, until .*10\.40\.0\.0/s,
  );
});
