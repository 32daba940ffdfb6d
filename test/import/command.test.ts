import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { runCli, startCli, workspace } from '../support/cli.js';

it('prints a document that validates, with the review list apart from it', async () => {
  const { child, result } = startCli(['import', 'aws-auth', '-', '--cluster', 'prod', '--region', 'eu-west-1']);
  child.stdin.end(readFileSync('test/fixtures/import/aws-auth.yaml'));
  const { code, stdout, stderr } = await result;
  expect(code).toBe(0);
  expect(stderr).toMatch(/^Imported 6 access entries and 0 VPN rules\.\n\d+ to review:\n {2}- /);
  expect(await runCli(['validate'], { cwd: workspace({ 'access.yaml': stdout }) })).toMatchObject({ code: 0 });
});

it('refuses a file past the size limit', async () => {
  const cwd = workspace({ 'cluster.yaml': Buffer.alloc(16 * 1024 * 1024 + 1, '#') });
  expect(await runCli(['import', 'eksctl', 'cluster.yaml'], { cwd })).toEqual({
    code: 1,
    stdout: '',
    stderr: 'error: cluster.yaml is larger than the limit of 16 MB.\n',
  });
});

it('with --strict, prints the same and exits with 2 only if access was left out', async () => {
  const partly = ['import', 'eksctl', resolve('test/fixtures/import/eksctl.yaml')];
  const [lenient, strict, whole] = await Promise.all([
    runCli(partly),
    runCli([...partly, '--strict']),
    runCli(['import', 'terraform', resolve('test/fixtures/import/terraform.tfstate'), '--strict']),
  ]);
  expect([lenient.code, strict.code, whole.code]).toEqual([0, 2, 0]);
  expect(strict.stdout).toBe(lenient.stdout);
});
