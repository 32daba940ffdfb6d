import { join } from 'node:path';
import { join as shellJoin } from 'shlex';
import { describe, expect, it, vi } from 'vitest';
import { directoryStore } from '../../shared/store/directory.js';
import { acquireLock } from '../../shared/store/lock.js';
import { CLI, startProgram } from '../support/cli.js';
import { INTERN, suggestion, useDriftedAccount, VPN } from './support.js';

const { sandbox, cwd, run, start, json, writes, hasIntern } = useDriftedAccount();
const PATIENTLY = { timeout: 30_000 };

it('repairs with the command that plan suggests, and undoes with the command that the repair suggests', async () => {
  const { findings } = await json('scan --cluster prod-eu');
  const planned = await run(`plan --finding ${findings.find(({ subject }) => subject === INTERN).id}`);
  const repaired = await run(suggestion(planned.stdout));
  expect([repaired.code, writes(), hasIntern()]).toEqual([0, ['DeleteAccessEntry'], false]);
  expect(repaired.stdout).toMatch(/^Account 111122223333, store \S+\.access-drift, /);

  const undone = await run(`${suggestion(repaired.stdout)} --yes`);
  expect([undone.code, hasIntern()]).toEqual([0, true]);
  expect(repaired.stdout).toContain('Only the findings asked for');
  expect(undone.stdout).toContain('Nothing left to undo. What is undone is drift again');
});

it('refuses an approval once the plan has changed', async () => {
  const { plan } = await json('plan');
  sandbox.account.removeEntry('prod-eu', INTERN);
  const { code, stdout } = await run(`remediate --approve ${plan.id}`);
  expect([code, writes()]).toEqual([1, []]);
  expect(stdout).toContain(`not the approved ${plan.id}`);
});

it('writes nothing without a terminal or an approval', async () => {
  const { code, stdout, stderr } = await run('remediate');
  expect([code, writes()]).toEqual([1, []]);
  expect(stderr).toContain('no terminal to ask on');
  expect(suggestion(stdout)).toMatch(/^remediate --approve \w+ /);
});

it('holds what is snoozed, in plan and remediate alike, until its guard is lifted', async () => {
  await run('snooze --principal user/intern --for 4h --reason outage');
  const held = await run(suggestion((await run('plan --cluster prod-eu')).stdout));
  expect([held.code, hasIntern()]).toEqual([2, true]);
  expect(held.stdout).toContain('Held by snoozed');
  expect([(await run('remediate --yes --cluster prod-eu --allow snoozed')).code, hasIntern()]).toEqual([0, false]);
});

it('says only that the lock is busy', async () => {
  const lock = await acquireLock(directoryStore(join(cwd(), '.access-drift')), 'another-run');
  const { code, stdout } = await run('remediate --yes');
  await lock.release();
  expect([code, writes()]).toEqual([1, []]);
  expect(stdout).toMatch(/^Account .*\nNothing was written\. .*another-run.*\n$/);
});

it('shows what it waits for, and reports a rule as pending after --wait', async () => {
  sandbox.options.settleMs = Infinity;
  const { code, stdout, stderr } = await run(`remediate --yes --endpoint ${VPN} --wait 1s`);
  expect(code).toBe(2);
  expect(stderr).toMatch(/waiting for .*10\.30\.0\.0\/24/);
  expect(stdout).toContain('1 pending');
});

// util-linux's `script` gives the command a real terminal.
describe.runIf(process.platform === 'linux')('on a terminal', () => {
  async function answering(answer: string) {
    const command = shellJoin([process.execPath, CLI, 'remediate', '--cluster', 'prod-eu']);
    const { child, output, result } = startProgram('script', ['-qec', `exec ${command}`, '/dev/null'], { cwd: cwd() });
    await vi.waitUntil(() => output.stdout.includes('Make 2 changes to account 111122223333? [y/N]'), PATIENTLY);
    expect(writes()).toEqual([]);
    child.stdin.write(answer);
    return (await result).code;
  }

  it.each([
    ['yes', 'y\n', 0, 2],
    ['Enter alone', '\n', 1, 0],
    ['Ctrl-D', '\u0004', 1, 0],
    ['Ctrl-C', '\u0003', 130, 0],
  ])('asks first, and takes %s', async (_, keys, code, written) => {
    expect([await answering(keys), writes().length]).toEqual([code, written]);
  });
});

describe('when interrupted', () => {
  /** Sends Ctrl-C while the sandbox holds the first such call. */
  function interruptDuring(operation: string) {
    const started = start('remediate --yes --cluster prod-eu');
    const remove = sandbox.onCall(async (call) => {
      if (call.operation !== operation) return;
      remove();
      started.child.kill('SIGINT');
      await vi.waitUntil(() => started.output.stderr.includes('Stopping after the write in flight'), PATIENTLY);
      // As npx does.
      started.child.kill('SIGINT');
    });
    return started.result;
  }

  it('finishes the write in flight, reports it, and frees the lock for the next run', async () => {
    const { code, stdout } = await interruptDuring('AssociateAccessPolicy');
    expect([code, writes()]).toEqual([130, ['AssociateAccessPolicy']]);
    expect(stdout).toContain('1 done, 1 skipped');
    expect(stdout).toContain('1 finding left');
    expect(stdout).toContain('Stopped early: The run was interrupted.');
    expect(suggestion(stdout)).toMatch(/^undo /);
    expect([(await run('remediate --yes --cluster prod-eu')).code, hasIntern()]).toEqual([0, false]);
  });

  it('says that nothing was written if it was still reading', async () => {
    const { code, stderr } = await interruptDuring('ListAccessEntries');
    expect([code, writes()]).toEqual([130, []]);
    expect(stderr).toContain('Nothing was written');
  });

  it('finishes the repair if only its readers have gone', async () => {
    const { child, result } = start('remediate --yes --cluster prod-eu');
    child.stdout.destroy();
    child.stderr.destroy();
    expect([(await result).code, hasIntern()]).toEqual([0, false]);
  });
});
