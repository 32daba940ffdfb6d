// What a check says it expects. Every wait here has an end.
import { isDeepStrictEqual } from 'node:util';
import { CallError, Difference, messageOf } from './outcome.js';

export interface Clock {
  sleep(ms: number): Promise<void>;
  /** How long EKS and IAM get to show a change. */
  waitMs: number;
}

/** How long something is watched before it counts as unchanged. */
export const quietMs = ({ waitMs }: Clock) => Math.min(waitMs, 10_000);

/** Rules take minutes, where entries take seconds. */
export const ruleWaitMs = ({ waitMs }: Clock) => waitMs * 15;

/** Yields at once, then at growing intervals, and a last time when `limitMs` is over. */
export async function* polls({ sleep }: Clock, limitMs: number): AsyncGenerator<void> {
  const deadline = Date.now() + limitMs;
  yield;
  for (let pause = 250; Date.now() < deadline; pause = Math.min(pause * 2, 15_000)) {
    await sleep(Math.min(pause, deadline - Date.now()));
    yield;
  }
}

/** Tries again while `isTooSoon`, and at the limit throws the last error. */
export async function retrying<T>(
  clock: Clock,
  attempt: () => Promise<T>,
  isTooSoon: (error: unknown) => boolean,
  limitMs = clock.waitMs,
): Promise<T> {
  let last: unknown;
  for await (const _ of polls(clock, limitMs)) {
    try {
      return await attempt();
    } catch (error) {
      if (!isTooSoon(error)) throw error;
      last = error;
    }
  }
  throw last;
}

export function same(what: string, observed: unknown, expected: unknown): void {
  if (!isDeepStrictEqual(observed, expected)) throw new Difference(what, expected, observed);
}

export const isNotFound = (error: unknown) => error instanceof CallError && /NotFound|NoSuchEntity/.test(error.code);

/** A read may lag behind a write, or not find its subject yet. */
export function becomes(clock: Clock, what: string, read: () => Promise<unknown>, expected: unknown, limitMs?: number) {
  const lags = (error: unknown) => error instanceof Difference || isNotFound(error);
  return retrying(clock, async () => same(what, await read(), expected), lags, limitMs);
}

/** One read cannot show that nothing changed, since it may be from before the change. */
export async function stays(clock: Clock, what: string, read: () => Promise<unknown>, expected: unknown) {
  await clock.sleep(quietMs(clock));
  await becomes(clock, what, read, expected);
}

/** The error with which the service refuses the call, if it does. */
export async function refusalOf(call: Promise<unknown>): Promise<CallError | undefined> {
  try {
    await call;
    return undefined;
  } catch (error) {
    if (error instanceof CallError && error.telling) return error;
    throw error;
  }
}

export async function refused(what: string, call: Promise<unknown>, code: string, words = ''): Promise<void> {
  const error = await refusalOf(call);
  if (error?.code === code && error.message.toLowerCase().includes(words)) return;
  throw new Difference(what, words ? `${code}, saying ${words}` : code, error?.message ?? 'success');
}

/** A step before the one that a check is about. If it fails, the assumption was not put to the test. */
export function given<T>(what: string, step: Promise<T>): Promise<T> {
  return step.catch((error) => {
    throw new Error(`It needs ${what}. ${messageOf(error)}`);
  });
}

const MAX_PAGES = 2000;

/** The items of each page. */
export async function pagesOf<Page, Item>(pages: AsyncIterable<Page>, itemsOf: (page: Page) => Item[] | undefined) {
  const all: Item[][] = [];
  for await (const page of pages) {
    if (all.push(itemsOf(page) ?? []) > MAX_PAGES) throw new Difference('The pages', 'a last one', 'no end');
  }
  return all;
}

/** A service that ignored the page size would never have been asked for a second page. */
export function listedOnce(clock: Clock, read: () => Promise<unknown[][]>, pageSize: number, items: unknown[]) {
  async function listing() {
    const pages = await read();
    const found = pages.flat().filter((item) => items.includes(item));
    return { found: found.toSorted(), pagesTooLong: pages.filter((page) => page.length > pageSize).length };
  }
  return becomes(clock, `Pages of ${pageSize}`, listing, { found: items.toSorted(), pagesTooLong: 0 });
}
