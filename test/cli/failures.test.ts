import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, it } from 'vitest';
import { useDriftedAccount } from './support.js';

const { sandbox, run, start, writes } = useDriftedAccount();

function expectOneMessage({ code, stdout, stderr }, message: RegExp) {
  expect(stderr).toMatch(message);
  expect(stderr).toMatch(/^error: [^\n]+\n$/);
  expect([code, stdout]).toEqual([1, '']);
}

it('explains missing credentials', async () => {
  const result = await run('scan', { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined });
  expectOneMessage(result, /No usable AWS credentials.*--profile/);
});

it('explains expired credentials', async () => {
  sandbox.fail({ error: { code: 'ExpiredToken', status: 403 } });
  expectOneMessage(await run('plan'), /have expired\. Sign in again/);
});

it('explains a missing region', async () => {
  expectOneMessage(await run('scan', { AWS_REGION: undefined }), /--home-region/);
});

it.each(['remediate --yes', 'publish'])('refuses to %s in the wrong account', async (command) => {
  sandbox.reset({ account: '444455556666' });
  const { stdout, ...result } = await run(command);
  expectOneMessage(
    { ...result, stdout: stdout.replace(/^Account 444455556666, .*\n/, '') },
    /111122223333.*444455556666/,
  );
  expect(sandbox.calls.filter(({ write }) => write)).toEqual([]);
});

it('names the permission that a denied call lacks', async () => {
  sandbox.fail({ operation: 'PutParameter', error: 'denied' });
  const { stdout, ...result } = await run('publish');
  expectOneMessage({ ...result, stdout: '' }, /ssm:PutParameter/);
  expect(stdout).not.toContain('Published as');
});

it('reports a denied read as a gap, with exit code 3', async () => {
  sandbox.fail({ operation: 'DescribeAccessEntry', region: 'us-east-1', error: 'denied' });
  const { code, stdout } = await run('scan --fail-on never');
  expect(code).toBe(3);
  expect(stdout).toMatch(/NOT CHECKED 1 of 4.*\n.*prod-us.*\n.*eks:DescribeAccessEntry/);
});

it('reports a denied write as failed, with exit code 1', async () => {
  sandbox.fail({ operation: 'DeleteAccessEntry', error: 'denied' });
  const { code, stdout } = await run('remediate --yes --cluster prod-eu');
  expect(code).toBe(1);
  expect(stdout).toMatch(/failed .*user\/intern.*eks:DeleteAccessEntry/s);
});

it('explains a dead endpoint', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  expectOneMessage(await run('scan', { AWS_ENDPOINT_URL: `http://127.0.0.1:${port}` }), /could not be reached/);
});

it('keeps quiet, and its exit code, when the pipe closes', async () => {
  const { child, result } = start('scan');
  child.stdout.destroy();
  expect(await result).toMatchObject({ code: 2, stderr: '' });
});

it.each([
  ['scan --desired nowhere.yaml', /Cannot read nowhere\.yaml/],
  ['scan --desired ssm:/a access.yaml', /either files or one parameter/],
  ['scan --cluster prdo', /matches prdo/],
  ['scan --cluster=', /is empty/],
  ['scan --state s3://', /names no bucket/],
  ['scan --max-rate 0', /number above 0/],
  ['remediate --yes --allow all', /The guards are lock-out/],
  ['remediate --yes --wait soon', /wait/],
  ['remediate --yes --approve abc', /cannot be used with/],
  ['remediate --approve=', /approve/],
  ['remediate --yes --deployed --desired access.yaml', /cannot be used with/],
  ['snooze abc', /--for 4h/],
  ['status', /--deployed/],
])('refuses `%s`', async (command, message) => {
  const { code, stderr } = await run(command);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/stack trace|\n +at /);
  expect([code, writes()]).toEqual([1, []]);
});
