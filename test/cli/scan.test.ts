import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { demoDesiredState } from '../../sandbox/demo-account.js';
import { SAVED_AS } from '../support/encodings.js';
import { INTERN, suggestion, useDriftedAccount, VPN } from './support.js';

const { sandbox, cwd, run, json } = useDriftedAccount();

it('reports drift on stdout with exit code 2, in no colour, and writes nothing anywhere', async () => {
  const { code, stdout, stderr } = await run('scan');
  expect([code, stderr]).toEqual([2, '']);
  expect(stdout).toContain('5 findings: 2 critical, 1 high, 2 medium.');
  expect(stdout).not.toContain('\u001b');
  expect(sandbox.calls.filter(({ write }) => write)).toEqual([]);
  expect(readdirSync(cwd())).toEqual(['access.yaml']);
});

it('exits 0 below --fail-on, and colours when told to', async () => {
  const { code, stdout } = await run('scan --cluster prod-us --fail-on high', { FORCE_COLOR: '1' });
  expect(code).toBe(0);
  expect(stdout).toContain('\u001b[33mmedium');
});

it('says so when a mistyped name leaves nothing to compare', async () => {
  const clusters = [{ name: 'prd-*', accessEntries: [] }];
  writeFileSync(join(cwd(), 'access.yaml'), JSON.stringify({ version: 1, regions: ['eu-west-1'], clusters }));
  expect((await run('scan')).stdout).toContain('no access was compared');
});

it("shows each group's loss beside its own revoke", async () => {
  writeFileSync(join(cwd(), 'access.yaml'), demoDesiredState.replace(/.*10\.20\.0\.0.*\n/g, ''));
  const revokes = (await json('plan')).plan.actions.filter(({ subject }) => subject.startsWith('10.20.'));
  expect(revokes.map(({ effects }) => effects.map(({ group }) => group))).toEqual(
    revokes.map(({ rule }) => [rule.accessGroupId]),
  );
  expect(revokes).toHaveLength(2);
});

it('asks CloudTrail only with --who, and says what it does not know yet', async () => {
  await run('scan');
  expect(sandbox.calls.filter(({ service }) => service === 'cloudtrail')).toEqual([]);

  sandbox.account.putEntry('prod-eu', { principalArn: 'arn:aws:iam::444455556666:role/unlogged' });
  const { stdout } = await run('scan --who --cluster prod-eu');
  expect(stdout).toMatch(/user\/intern.*\n.*\n.*\n +Changed by sre@example\.com \(console/);
  expect(stdout).toContain('Who caused 1 of 3 findings is not known yet.');
});

it('keeps a history that names the repair which took access away', async () => {
  const intern = sandbox.account.cluster('prod-eu').entries.get(INTERN);
  sandbox.account.removeEntry('prod-eu', INTERN);
  await run('scan --state .access-drift');
  sandbox.account.cluster('prod-eu').entries.set(INTERN, intern);
  await run('remediate --yes --cluster prod-eu');
  const { stdout } = await run('history --principal user/intern');
  expect(stdout).toMatch(/user\/intern.*ClusterAdmin.*access-drift for \S+operator/s);
});

it('takes a list with spaces, commas or a repeated flag', async () => {
  const { targets } = await json(`scan --cluster prod-eu,prod-us --cluster stag* --endpoint ${VPN}`);
  expect(targets.map(({ name }) => name).sort()).toEqual([VPN, 'prod-eu', 'prod-us', 'staging']);
});

it('scans against what publish stored, and suggests a plan with the same options', async () => {
  expect((await run('publish --source https://example.com/c/1')).stdout).toContain('Published as version 1');
  expect((await run('publish access.yaml')).stdout).toContain('Nothing to publish');
  const { stdout } = await run('scan --desired ssm:/access-drift/desired-state --cluster prod-*');
  expect(stdout).toContain('desired state 1 from https://example.com/c/1');
  expect(suggestion(stdout)).toBe(
    "plan --cluster 'prod-*' --desired ssm:/access-drift/desired-state --account 111122223333 --home-region eu-west-1",
  );
});

it('prints a plan as Markdown, and a scan as a page', async () => {
  const [markdown, html] = await Promise.all([run('plan --format markdown'), run('scan --format html')]);
  expect(markdown.stdout).toMatch(/^## Access plan: 6 ready\n/);
  expect(html.stdout).toMatch(/^<!doctype html>.*<h1>5 findings/s);
  expect([markdown.code, html.code]).toEqual([2, 2]);
  expect(readdirSync(cwd())).toEqual(['access.yaml']);
});

it('stays under --max-rate', async () => {
  sandbox.options.rateLimits = [{ service: 'eks', perSecond: 20, burst: 8 }];
  expect((await run('scan --cluster staging --max-rate 12')).code).toBe(2);
  expect(sandbox.calls.filter(({ status }) => status === 429)).toEqual([]);
});

it('validates without a region or any call, and warns of a rule that hides another', async () => {
  const hiding = `${demoDesiredState}      - { targetNetworkCidr: 10.20.5.0/24, accessGroupId: dba }\n`;
  writeFileSync(join(cwd(), 'saved.yaml'), SAVED_AS['UTF-16 from PowerShell'](hiding));
  const { code, stdout, stderr } = await run('validate saved.yaml', { AWS_REGION: undefined });
  expect([code, stdout]).toEqual([
    0,
    'saved.yaml is valid: 6 access entries, 1 aws-auth mapping, 1 role binding and 5 VPN rules.\n',
  ]);
  expect(stderr).toMatch(/^warning: .*10\.20\.5\.0\/24/);
  expect(sandbox.calls).toEqual([]);
});
