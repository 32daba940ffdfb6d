// Commands with neither --deployed nor --state, beside a stack.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { beforeEach, describe, expect, it } from 'vitest';
import { acquireLock } from '../../shared/store/lock.js';
import { useStack } from '../support/stack.js';
import { ACCOUNT, documentOf, GRANT, useLendingAccount } from './lending.js';

const { sandbox, cwd, run, paste, has, add, writes, storeIn } = useLendingAccount();
const stack = useStack(sandbox, { allowRemediation: 'true' });
const FUNCTION = 'eu-west-1/access-drift-remediate';
const bucket = () => stack.template.one('Lambda::Function', 'remediate').Environment.Variables.STATE_BUCKET;
const stored = () => new Map([...sandbox.account.objects].map(([key, { etag }]) => [key, etag]));
const edit = (text: string) => writeFileSync(join(cwd(), 'access.yaml'), text);
const json = async (command: string) => JSON.parse((await run(`${command} --format json`)).stdout);

beforeEach(() => stack.publish(documentOf()));

describe('with a grant, a snoozed entry and a stray one', () => {
  beforeEach(async () => {
    await run(`${GRANT} --deployed`);
    await run('snooze --principal role/break-glass --for 4h --reason outage --deployed');
    add('break-glass', 'stray');
    sandbox.calls.length = 0;
  });
  const live = () => ['responder', 'break-glass', 'stray'].filter(has);
  const ALL = ['responder', 'break-glass', 'stray'];

  it("repairs only the stray one, says where first, and keeps the undo record in the stack's store", async () => {
    const { stdout } = await run('remediate --cluster prod --yes');
    expect(live()).toEqual(['responder', 'break-glass']);
    expect(stdout.split('\n')[0]).toBe(
      `Account ${ACCOUNT}, the stack's store s3://${bucket()}, desired state ssm:/access-drift/desired-state.`,
    );
    expect(readdirSync(cwd())).toEqual(['access.yaml']);
    await run(`undo ${/undo (\S+)/.exec(stdout)[1]} --deployed --yes`);
    expect(live()).toEqual(ALL);
  });

  it('finds a stack in another region, and suggests a repair that works from anywhere', async () => {
    const env = { AWS_REGION: 'us-east-1' };
    const { stdout } = await run('plan', env);
    expect(stdout).toContain('--home-region eu-west-1');
    await paste(stdout, env);
    expect(live()).toEqual(['responder', 'break-glass']);
  });

  it('takes a file that differs only in layout for the published one', async () => {
    edit(`# ours\r\n${JSON.stringify(JSON.parse(documentOf()), null, 2)}`);
    await run('remediate --yes');
    expect(live()).toEqual(['responder', 'break-glass']);
  });

  it.each([false, true])('does not repair from an unpublished file (bucket named: %s)', async (isNamed) => {
    edit(documentOf({ lends: false }));
    const before = stored();
    const { code, stderr } = await run(`remediate --yes${isNamed ? ` --state s3://${bucket()}` : ''}`);
    expect([code, live()]).toEqual([1, ALL]);
    expect(stored()).toEqual(before);
    await paste(stderr);
    expect(live()).toEqual(['responder', 'break-glass']);
  });

  it.each([true, false])('scans and plans with them, and records nothing (file lends: %s)', async (lends) => {
    edit(documentOf({ lends }));
    const before = stored();
    for (const command of ['scan', 'plan']) {
      const { findings } = await json(command);
      const found = findings.map(({ subject, snooze }) => `${subject.split('/')[1]} ${Boolean(snooze)}`);
      expect(found.sort()).toEqual(['break-glass true', 'stray false']);
    }
    expect(stored()).toEqual(before);
  });

  it("keeps a scan of an unpublished file out of the stack's store, and suggests publishing after its plan", async () => {
    edit(documentOf({ lends: false }));
    const before = stored();
    const { stdout } = await run(`scan --state s3://${bucket()}`);
    expect(stored()).toEqual(before);
    expect(stdout).toContain('not recorded');
    expect((await run('plan')).stdout).toMatch(/^ {2}access-drift publish /m);
  });

  it("waits for the stack's lock", async () => {
    const lock = await acquireLock(await storeIn(bucket()), 'the-schedule');
    const { refusal } = await json('remediate --yes');
    await lock.release();
    expect([refusal?.code, live()]).toEqual(['lock-busy', ALL]);
  });

  it.each([
    ['the function may not be read', { operation: 'GetFunctionConfiguration' }],
    ['the bucket may not be read', { operation: 'GetObject' }],
    ['the bucket may not be written', { operation: 'PutObject' }],
  ])('refuses, with a command that works, if %s', async (_, fault) => {
    sandbox.fail({ ...fault, when: ({ accessKeyId }) => accessKeyId === 'sandbox', error: 'denied' });
    const { code, stderr } = await run('remediate --cluster prod --yes');
    expect([code, writes()]).toEqual([1, []]);
    expect((await run('scan')).code).toBe(2);
    await paste(stderr);
    expect(live()).toEqual(['responder', 'break-glass']);
  });

  it('does not write where a function of another name may use what is published', async () => {
    await stack.run();
    sandbox.account.functions.delete(FUNCTION);
    const { code, stderr } = await run('remediate --yes');
    expect([code, live()]).toEqual([1, ALL]);
    expect(stderr).toContain('--function');
    expect(stderr).not.toContain('--deployed');
    edit(documentOf({ lends: false }));
    expect([(await run(`remediate --yes --state s3://${bucket()}`)).code, live()]).toEqual([1, ALL]);
  });

  it("knows the stack's bucket by its contents where the search for a stack is denied", async () => {
    await stack.run();
    const when = ({ accessKeyId, service }) => accessKeyId === 'sandbox' && /lambda|ssm/.test(service);
    sandbox.fail({ when, error: 'denied' });
    edit(documentOf({ lends: false }));
    expect([(await run(`remediate --yes --state s3://${bucket()}`)).code, live()]).toEqual([1, ALL]);
  });

  it('shows the grant in the status and the history, and to init', async () => {
    expect((await json('status')).grants).toHaveLength(1);
    expect((await run('history')).stdout).toContain('role/responder');
    const { stdout, stderr } = await run('init --out -');
    expect(stderr).toMatch(/responder.*(granted|lent)|(granted|lent).*responder/);
    expect(stdout).toContain('role/stray');
  });

  it('writes no baseline while it cannot see what the stack lends', async () => {
    sandbox.fail({ operation: 'GetObject', when: ({ accessKeyId }) => accessKeyId === 'sandbox', error: 'denied' });
    expect(await run('init --out -')).toMatchObject({ code: 1, stdout: '' });
    await stack.publish(documentOf({ lends: false }));
    expect((await run('init --out -')).stdout).toContain('role/stray');
  });

  it('revokes whatever the file says', async () => {
    edit('not: [valid');
    expect([(await run('revoke responder')).code, has('responder')]).toEqual([0, false]);
  });
});

it('makes a grant that the stack knows and can end', async () => {
  expect([(await run(GRANT)).code, has('responder')]).toEqual([0, true]);
  await stack.run();
  expect(JSON.stringify(stack.digests())).toContain('"event":"granted"');
  await run('revoke responder --deployed');
  expect(has('responder')).toBe(false);
});

it.each(['', ' --desired access.yaml'])('refuses a grant that is not on request in the stack%s', async (more) => {
  await stack.publish(documentOf({ lends: false }));
  expect([(await run(GRANT + more)).code, has('responder')]).toEqual([1, false]);
});

it('does not pass a loan that a publish may have dropped, while the parameter cannot be read', async () => {
  await run(GRANT);
  await stack.publish(documentOf({ lends: false }));
  sandbox.fail({ operation: 'GetParameter', error: 'denied' });
  for (const command of ['status', 'status --deployed', 'revoke --ended']) {
    const { code, stdout } = await run(command);
    expect([command, code, stdout]).toEqual([command, 3, expect.stringContaining('not known whether')]);
  }
  expect([(await run('revoke responder')).code, has('responder')]).toEqual([0, false]);
});

it("reviews by the stack's desired state and loans, where there is no file", async () => {
  await run(GRANT);
  const published = JSON.parse(documentOf());
  published.clusters[0].owner = 'platform-team';
  await stack.publish(JSON.stringify(published));
  rmSync(join(cwd(), 'access.yaml'));
  await run('review start --out q4');
  const rows = parse(readFileSync(join(cwd(), 'q4/review.csv')), { columns: true, bom: true });
  expect(rows.filter(({ who }) => /ops|responder/.test(who))).toMatchObject([
    { owner: 'platform-team' },
    { owner: 'platform-team', reason: expect.stringContaining('granted on request: outage') },
  ]);
});

it('refuses a grant that the stack could not end', async () => {
  sandbox.account.functionVariables.get(FUNCTION).ALLOW_REMEDIATION = 'false';
  const { code, stderr } = await run(GRANT);
  expect([code, has('responder')]).toEqual([1, false]);
  expect(stderr).toContain('allowRemediation');
});

it.each([
  ['is narrowed', 'staging'],
  ['is too old to say where it may write', undefined],
])('leaves a grant to a stack that %s', async (_, cluster) => {
  sandbox.account.functionVariables.get(FUNCTION).FIRST_REMEDIABLE_CLUSTER = cluster;
  const { code, stderr } = await run(GRANT);
  expect([code, has('responder')]).toEqual([1, false]);
  expect(stderr).toMatch(/access-drift grant responder .*--deployed/);
});

it('pauses and resumes the stack', async () => {
  await run('pause --for 1h');
  expect((await json('status --deployed')).pause).toBeDefined();
  await run('resume');
  expect((await json('status --deployed')).pause).toBeUndefined();
});

it.each(['remediate --yes', 'pause --for 1h'])('says first that %s in a directory sees no stack', async (command) => {
  const { code, stdout } = await run(`${command} --state mine`);
  expect(code).toBe(0);
  expect(stdout.split('\n')[0]).toMatch(/^Account \d+, store \S+mine\b.*The stack in eu-west-1 .* not seen\.$/);
});

it('does not forget a grant in the default directory', async () => {
  await run(`${GRANT} --state .access-drift`);
  expect((await run('status')).stderr).toContain('which the stack will not end');
  expect([(await run('revoke responder')).code, has('responder')]).toEqual([1, true]);
  const { code, stderr } = await run('remediate --yes');
  expect([code, has('responder')]).toEqual([1, true]);
  await paste(stderr);
  expect([has('responder'), (await run('remediate --yes')).code]).toEqual([false, 0]);
});

it('does not forget a snooze or a repair in the default directory', async () => {
  add('stray');
  const { runId } = await json('remediate --yes --state .access-drift');
  const { stderr } = await run(`undo ${runId} --yes`);
  await paste(`${stderr.trimEnd()} --yes`);
  expect([has('stray'), (await run('remediate --yes')).code, has('stray')]).toEqual([true, 1, true]);
});
