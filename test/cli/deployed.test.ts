import { readdirSync } from 'node:fs';
import { beforeEach, expect, it } from 'vitest';
import { demoDesiredState } from '../../sandbox/demo-account.js';
import { useStack } from '../support/stack.js';
import { INTERN, suggestion, useDriftedAccount } from './support.js';

const { sandbox, cwd, run, start, json, hasIntern } = useDriftedAccount();
const stack = useStack(sandbox, { allowRemediation: 'true' });
const invocations = () => sandbox.calls.filter(({ operation }) => operation === 'Invoke');

beforeEach(async () => {
  await stack.publish(demoDesiredState);
  sandbox.calls.length = 0;
});

it('plans, repairs and undoes with no permission but to invoke the function', async () => {
  const planned = await run('plan --deployed --cluster prod-eu');
  const repaired = await run(suggestion(planned.stdout));
  expect([planned.code, repaired.code, hasIntern()]).toEqual([2, 0, false]);
  expect([(await run(`${suggestion(repaired.stdout)} --yes`)).code, hasIntern()]).toEqual([0, true]);

  const ownCalls = sandbox.calls.filter(({ accessKeyId }) => accessKeyId === 'sandbox');
  expect(new Set(ownCalls.map(({ operation }) => operation))).toEqual(new Set(['Invoke', 'GetCallerIdentity']));
  expect(readdirSync(cwd())).toEqual(['access.yaml']);
});

it('snoozes, pauses, resumes and shows the status', async () => {
  await stack.run();
  const { id } = (await json('status --deployed')).findings.find(({ subject }) => subject === INTERN);
  await run(`snooze ${id} --deployed --for 4h --reason outage`);
  await run('pause --deployed --for 2h');
  const { stdout } = await run('status --deployed');
  expect(stdout).toMatch(new RegExp(`paused .*\n +snoozed +Finding ${id} until .*/operator: outage`));

  await run('resume --deployed');
  expect((await run('snooze --clear --deployed')).stdout).toMatch(
    /^Account 111122223333, through the stack .*\nUnattended repairs are not paused\.\nNothing is snoozed\.\n$/,
  );
});

it('sends a test alert', async () => {
  expect((await run('test-alert')).code).toBe(0);
  expect(JSON.stringify(stack.digests())).toContain('This is a test.');
});

it.each(['disconnect', 'internal', 'throttled'])('never invokes twice (%s)', async (error) => {
  sandbox.fail({ operation: 'Invoke', error });
  const { code, stderr } = await run('remediate --deployed --yes');
  expect([code, invocations().length]).toEqual([1, 1]);
  expect(stderr).toMatch(/^error: [^\n]+\n$/);
  expect(stderr.includes('may have run')).toBe(error !== 'throttled');
});

it("passes on the function's own refusal", async () => {
  const { code, stderr } = await run('plan --deployed --cluster prdo');
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: No cluster .* matches prdo[^\n]+\n$/);
});

it("takes --function as --deployed, calls an ARN's own region, and says if nothing is there", async () => {
  const { code, stderr } = await run('status --function arn:aws:lambda:us-east-1:111122223333:function:other');
  expect([code, invocations()[0].region]).toEqual([1, 'us-east-1']);
  expect(stderr).toContain('There is no function');
});

it('says that Ctrl-C does not stop the function', async () => {
  sandbox.fail({ operation: 'Invoke', error: 'hang' });
  const { child, result } = start('remediate --deployed --yes');
  sandbox.onCall(({ operation }, phase) => operation === 'Invoke' && phase === 'after' && child.kill('SIGINT'));
  expect(await result).toMatchObject({ code: 130, stderr: expect.stringContaining('The function carries on') });
});
