import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { useDriftedAccount } from './support.js';

const { sandbox, cwd, run, start, json, hasIntern } = useDriftedAccount();

/** Starts a repair, and waits until its delete is on a way that leads nowhere. */
async function repairUntilDelete() {
  const reached = vi.fn(() => true);
  sandbox.fail({ when: ({ operation }) => operation === 'DeleteAccessEntry' && reached(), error: 'hang', times: 1 });
  const started = start('remediate --yes --cluster prod-eu');
  await vi.waitUntil(() => reached.mock.calls.length > 0, { timeout: 30_000 });
  return started;
}

it('has printed its ID, and status shows its lock', async () => {
  const { child, result } = await repairUntilDelete();
  child.kill('SIGKILL');
  const runId = /Run (\S+) is starting to write/.exec((await result).stderr)?.[1];
  expect((await json('status')).lock).toMatchObject({ runId, expired: false });
  expect((await run('status')).stdout).toContain(`Repair ${runId} holds the lock`);

  const lock = join(cwd(), '.access-drift/lock/remediation.json');
  const holder = { owner: runId, attempt: '1', expiresAt: '2020-01-01T00:00:00.000Z' };
  writeFileSync(lock, JSON.stringify({ schemaVersion: 1, holder }));
  expect((await run('status')).stdout).toContain(`Repair ${runId} ended without releasing its lock`);
  writeFileSync(lock, '{');
  expect(await json('pause --for 1h')).toMatchObject({ pause: {}, lock: { unreadable: expect.any(String) } });
});

it('frees the lock when a second Ctrl-C ends it at once', async () => {
  const { child, result } = await repairUntilDelete();
  child.kill('SIGINT');
  await sleep(2000);
  child.kill('SIGINT');
  expect((await result).stderr).toContain('Quit.');
  expect([(await run('remediate --yes --cluster prod-eu')).code, hasIntern()]).toEqual([0, false]);
});
