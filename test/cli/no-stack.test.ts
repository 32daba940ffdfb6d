// Stores and accounts where no stack is deployed.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { split } from 'shlex';
import { expect, it } from 'vitest';
import { runCli, startCli, workspace } from '../support/cli.js';
import { ACCOUNT, documentOf, GRANT, MEMBER, useLendingAccount } from './lending.js';

const { sandbox, cwd, run, has, hasIn, add, writes } = useLendingAccount();
const IN_MEMBER = `--account ${MEMBER} --role operator`;

function endGrantsIn(store: string) {
  const file = join(cwd(), store, 'controls/grants.json');
  const document = JSON.parse(readFileSync(file, 'utf8'));
  for (const grant of document.grants) grant.until = grant.startedAt;
  writeFileSync(file, JSON.stringify(document));
}

it('refuses a grant that nothing would end', async () => {
  const { code, stderr } = await run(GRANT);
  expect([code, has('responder')]).toEqual([1, false]);
  expect(stderr).toContain('--state');
});

it.each([
  [ACCOUNT, '--state loans', 'loans'],
  [MEMBER, `--state loans ${IN_MEMBER}`, `loans/accounts/${MEMBER}`],
])('advises a command that ends a grant in %s, from anywhere', async (account, options, store) => {
  const { warnings } = JSON.parse((await run(`${GRANT} ${options} --format json`)).stdout);
  expect(hasIn(account, 'responder')).toBe(true);
  endGrantsIn(store);
  const [, advised] = /access-drift (revoke --ended.*)/.exec(warnings.map(({ message }) => message).join('\n'));
  expect([(await runCli(split(advised))).code, hasIn(account, 'responder')]).toEqual([0, false]);
});

it.each(['revoke --ended', 'revoke --ended --state laons', `revoke --ended --state loans ${IN_MEMBER}`])(
  'does not take a missing store for an empty one: %s',
  async (command) => {
    await run(`${GRANT} --state loans`);
    endGrantsIn('loans');
    expect([(await run(command)).code, has('responder')]).toEqual([1, true]);
    expect(['.access-drift', 'laons', 'loans/accounts'].filter((name) => existsSync(join(cwd(), name)))).toEqual([]);
  },
);

it("ends a live grant early by the file that lent it, and not by another directory's", async () => {
  await run(`${GRANT} --state loans`);
  const elsewhere = { cwd: workspace({ 'access.yaml': documentOf({ lends: false }) }) };
  const { code, stdout } = await runCli(['revoke', '--ended', '--state', join(cwd(), 'loans')], elsewhere);
  expect([code, has('responder'), stdout]).toEqual([0, true, expect.stringContaining('--desired')]);
  writeFileSync(join(cwd(), 'access.yaml'), 'not: [valid');
  expect([(await run('revoke --ended --state loans')).code, has('responder')]).toEqual([3, true]);
  writeFileSync(join(cwd(), 'access.yaml'), documentOf({ lends: false }));
  expect([(await run('revoke --ended --state loans')).code, has('responder')]).toEqual([0, false]);
});

it.each(['status --state s3://empty', 'init --out - --state laons'])('refuses %s', async (command) => {
  expect(await run(command)).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing is stored') });
});

it.each([false, true])("keeps a killed first grant's store for its account (ledger lost: %s)", async (isLost) => {
  const { child, result } = startCli(`${GRANT} --state loans`.split(' '), { cwd: cwd() });
  sandbox.onCall(({ operation }, phase) => {
    if (operation === 'AssociateAccessPolicy' && phase === 'after') child.kill('SIGKILL');
  });
  await result;
  // As if the lock's lease had run out.
  for (const folder of ['lock', ...(isLost ? ['ledger'] : [])])
    rmSync(join(cwd(), 'loans', folder), { recursive: true });
  endGrantsIn('loans');

  sandbox.accounts.get(MEMBER).callers.set('member', `arn:aws:sts::${MEMBER}:assumed-role/ops/ana`);
  const refused = await run('revoke --ended --state loans', { AWS_ACCESS_KEY_ID: 'member' });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(`state of account ${ACCOUNT}`) });
  expect([(await run('revoke --ended --state loans')).code, has('responder')]).toEqual([0, false]);
});

it.each(['remediate --yes', 'publish'])("does not %s as the caller when the role's name is wrong", async (command) => {
  add('stray');
  const { code } = await run(`${command} --account ${ACCOUNT} --role opertor`);
  expect([code, sandbox.calls.filter(({ write }) => write)]).toEqual([1, []]);
});

it('repairs with the default directory, and says so on stderr when the result is JSON', async () => {
  add('stray');
  const { stdout, stderr } = await run('remediate --yes --format json');
  expect([JSON.parse(stdout).account, has('stray')]).toEqual([ACCOUNT, false]);
  expect(stderr).toMatch(/^Account 111122223333, store \S+\.access-drift, desired state \S+access\.yaml\.\n/);
});

it.each([
  ['an explicit deny in a service control policy', 0],
  ['an explicit deny in an identity-based policy', 1],
])('takes a region with %s for one without a stack, or cannot tell', async (cause, code) => {
  add('stray');
  const error = { code: 'AccessDeniedException', status: 403, message: `Not authorized, with ${cause}` };
  sandbox.fail({ when: ({ region, service }) => region === 'us-east-1' && /lambda|ssm/.test(service), error });
  expect([(await run('remediate --yes')).code, writes().length]).toEqual([code, 1 - code]);
});

it.each(['denied', 'hang'] as const)('scans as ever when the search for a stack fails (%s)', async (error) => {
  sandbox.fail({ operation: 'GetFunctionConfiguration', error });
  expect(await run('scan')).toMatchObject({ code: 0, stderr: '' });
  // This file has access on request, so even a clean scan looks for grants that have ended.
  expect(sandbox.counts.get('GetFunctionConfiguration')).toBeGreaterThan(0);
  add('stray');
  expect(await run('scan')).toMatchObject({ code: 2, stderr: '' });
});

it('pauses a named directory without AWS, but never the default one', async () => {
  const env = { AWS_ACCESS_KEY_ID: undefined, AWS_REGION: undefined };
  expect((await run('pause --for 1h --state mine', env)).code).toBe(0);
  expect([(await run('pause --for 1h', env)).code, existsSync(join(cwd(), '.access-drift'))]).toEqual([1, false]);
});
