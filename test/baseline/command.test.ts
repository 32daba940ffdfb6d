import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { demoAccount, demoDesiredState } from '../../sandbox/demo-account.js';
import { readerManifests } from '../../shared/kubernetes/reader.js';
import { KUBERNETES_READER } from '../../shared/model/names.js';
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

it('with --kubernetes, declares the inside of the cluster that lets it in, and exits with 3 for the other', async () => {
  const { Arn } = await new STSClient().send(new GetCallerIdentityCommand());
  const caller = Arn.replace(/:sts::(\d+):assumed-role\/([^/]+).*/, ':iam::$1:role/$2');
  const region = 'ap-south-1';
  const awsAuth = { mapRoles: JSON.stringify([{ rolearn: caller, groups: [KUBERNETES_READER] }]) };
  const kubernetes = { awsAuth, objects: readerManifests() };
  sandbox.account.addCluster({ name: 'open', region, authenticationMode: 'CONFIG_MAP', kubernetes });
  sandbox.account.addCluster({ name: 'shut', region, authenticationMode: 'API_AND_CONFIG_MAP' });
  const cwd = workspace();
  expect(await runCli(['init', '--kubernetes', '--region', region], { cwd })).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/awsAuth and roleBindings on shut: Left out\..*401/),
  });
  expect(parse(written(cwd)).clusters).toEqual([
    { name: ['open', 'shut'], region, identityProviders: [] },
    { name: 'open', region, awsAuth: [expect.anything()], roleBindings: [expect.anything(), expect.anything()] },
    { name: 'shut', region, accessEntries: [] },
  ]);
  expect((await runCli(['scan'], { cwd })).code).toBe(0);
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
  expect([code, stdout]).toEqual([0, expect.stringContaining('accessEntries: []')]);
  expect(stdout).not.toMatch(/principalArn|permissionSet|targetNetworkCidr/);
});

it('lists for review what a grant has only lent', async () => {
  const rule = '      - { targetNetworkCidr: 10.40.0.0/16, accessGroupId: auditors, onRequest: 1h }\n';
  const cwd = workspace({ 'access.yaml': demoDesiredState + rule });
  const [{ id }] = demoAccount.vpnEndpoints;
  await runCli(['grant', 'auditors', '--endpoint', id, '--for', '1h', '--reason', 'audit', '--yes', '--wait', '0s'], {
    cwd,
  });
  expect((await runCli(['init', '--out', '-'], { cwd })).stdout).toMatch(
    /REVIEW: auditors.*Only lent, until .*10\.40\.0\.0/s,
  );
});
