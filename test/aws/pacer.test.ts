import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { createRateLimiter } from '../../sandbox/calls.js';
import { MAX_IN_FLIGHT, Pacer } from '../../shared/aws/pacer.js';

beforeEach(() => vi.useFakeTimers({ loopLimit: 100_000 }));
afterEach(() => vi.useRealTimers());

/** Sends `total` calls, in simulated time, to a token bucket whose rate may depend on the seconds gone by. */
async function simulate({ total, perSecond, burst, latencyMs = 50, maxRate }) {
  const pacer = new Pacer(maxRate);
  const admit = createRateLimiter();
  const start = performance.now();
  const seconds = () => (performance.now() - start) / 1000;
  let left = total;
  let throttled = 0;

  async function call() {
    await new Promise((resolve) => setTimeout(resolve, latencyMs));
    if (admit([{ service: 'eks', perSecond: perSecond(seconds()), burst }], { service: 'eks' })) return;
    throttled += 1;
    throw Object.assign(new Error(), { name: 'ThrottlingException' });
  }
  const send = (attempt) => pacer.run(call, attempt).catch(() => send(attempt + 1));
  async function work() {
    while (left-- > 0) await send(0);
  }

  const done = Promise.all(Array.from({ length: MAX_IN_FLIGHT }, work)).then(seconds);
  await vi.runAllTimersAsync();
  return { seconds: await done, throttled: throttled / (total + throttled) };
}

const LIMITS = [10, 50, 200].flatMap((limit) => [
  { limit, burst: limit, latencyMs: 50 },
  { limit, burst: limit, latencyMs: 300 },
  { limit, burst: limit / 2, latencyMs: 50 },
]);

it.each(LIMITS)(
  'finds a limit of $limit a second, with a burst of $burst, at $latencyMs ms a call',
  async ({ limit, ...server }) => {
    const { seconds, throttled } = await simulate({ total: limit * 30, perSecond: () => limit, ...server });
    expect(seconds).toBeLessThan(30 * 1.15);
    expect(throttled).toBeLessThan(0.05);
  },
);

it('is not misled by a burst far above the limit', async () => {
  const { seconds, throttled } = await simulate({ total: 2400, perSecond: () => 20, burst: 100 });
  expect(seconds).toBeLessThan(120);
  expect(throttled).toBeLessThan(0.05);
});

it('speeds up again once another caller has finished', async () => {
  const { seconds } = await simulate({ total: 4000, perSecond: (time) => (time < 10 ? 5 : 100) });
  expect(seconds).toBeLessThan(1.25 * (10 + 3950 / 100));
});

it('keeps to maxRate', async () => {
  const { seconds } = await simulate({ total: 200, perSecond: () => 1000, maxRate: 20 });
  expect(seconds).toBeCloseTo(10, 0);
});

it('drops a waiting call that is cancelled', async () => {
  const pacer = new Pacer(1);
  const controller = new AbortController();
  const call = vi.fn(async () => {});
  await pacer.run(call, 0);
  const waiting = pacer.run(call, 0, controller.signal);
  controller.abort(new Error('Cancelled'));
  await expect(waiting).rejects.toThrow('Cancelled');
  expect(call).toHaveBeenCalledOnce();
  expect(vi.getTimerCount()).toBe(0);
});
