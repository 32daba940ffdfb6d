import { afterEach, expect, it, vi } from 'vitest';
import { connect } from '../../shared/aws/connection.js';
import { acquireLock } from '../../shared/store/lock.js';
import { s3Store } from '../../shared/store/s3.js';
import { useSandbox } from '../support/sandbox.js';
import { temporaryStore } from './temporary.js';

const sandbox = useSandbox();
const MINUTE = 60_000;
const skip = (ms) => vi.setSystemTime(Date.now() + ms);
afterEach(() => vi.useRealTimers());

it('goes to one of several runs, and to the next once it is released', async () => {
  const store = s3Store(await connect(), 'state');
  const results = await Promise.all(['a', 'b', 'c', 'd'].map((owner) => acquireLock(store, owner)));
  const locks = results.filter((result) => !result.busy);
  expect(locks).toHaveLength(1);
  expect(results.find((result) => result.busy).busy).toMatch(/^Run [a-d] is making changes/);

  await locks[0].release();
  expect(await locks[0].isHeld()).toBe(false);
  expect(await (await acquireLock(store, 'e')).isHeld()).toBe(true);
});

it('is taken even if the answer to its write is lost', async () => {
  sandbox.fail({ operation: 'PutObject', times: 1, error: 'disconnect', afterEffect: true });
  const lock = await acquireLock(s3Store(await connect(), 'state'), 'a');
  expect(await lock.isHeld()).toBe(true);
});

it('passes to a retry by the same owner, and the earlier attempt loses it', async () => {
  const store = temporaryStore();
  const first = await acquireLock(store, 'a');
  const retry = await acquireLock(store, 'a');
  expect([await first.isHeld(), await retry.isHeld()]).toEqual([false, true]);
});

it('cannot be kept, or later released, by a holder that went silent', async () => {
  const store = temporaryStore();
  const silent = await acquireLock(store, 'a');
  skip(4 * MINUTE);
  expect(await acquireLock(store, 'b')).toHaveProperty('busy');
  skip(MINUTE);
  const next = await acquireLock(store, 'b');
  expect(await silent.isHeld()).toBe(false);
  await silent.release();
  expect(await next.isHeld()).toBe(true);
});

it('is renewed when its holder asks', async () => {
  const store = temporaryStore();
  const lock = await acquireLock(store, 'a');
  skip(4 * MINUTE);
  await lock.isHeld();
  skip(4 * MINUTE);
  expect(await acquireLock(store, 'b')).toHaveProperty('busy');
});

it('is renewed while its holder only waits', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  const store = temporaryStore();
  const renewed = new Promise((resolve) => {
    const { put } = store;
    let writes = 0;
    store.put = (...write) => put(...write).finally(() => ++writes === 2 && resolve());
  });
  const lock = await acquireLock(store, 'a');
  vi.advanceTimersByTime(MINUTE);
  await renewed;
  skip(4.5 * MINUTE);
  expect(await acquireLock(store, 'b')).toHaveProperty('busy');
  await lock.release();
  expect(vi.getTimerCount()).toBe(0);
});
