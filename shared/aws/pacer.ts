import { isThrottlingError } from '@smithy/core/retry';
import type { SdkError } from '@smithy/types';

export const MAX_IN_FLIGHT = 64;

// Until AWS objects, only the number of calls in flight is limited. It starts low, because all of them are refused
// when the limit is first met.
const FIRST_IN_FLIGHT = 4;
const IN_FLIGHT_GAIN = 0.5;

const MIN_RATE = 2;
const BACK_OFF = 0.9;
/** After a cut the rate climbs with the square of time, and has doubled after this long. */
const DOUBLING_MS = 8_000;
/** Timers fire late. Calls may catch up by this much, or high rates would never be reached. */
const CATCH_UP_MS = 20;

interface Waiter {
  attempt: number;
  start(): void;
}

/** Keeps the calls that share one of AWS's unpublished rate limits just under it. */
export class Pacer {
  readonly #waiting: Waiter[] = [];
  #inFlight = 0;
  #maxInFlight = FIRST_IN_FLIGHT;
  #nextStart = 0;
  #timer?: NodeJS.Timeout;
  #cut = { at: performance.now(), rate: Infinity };
  #acceptedSinceCut = 0;

  constructor(private readonly maxRate = Infinity) {}

  async run<T>(call: () => Promise<T>, attempt: number, signal?: AbortSignal): Promise<T> {
    await this.#turn(attempt, signal);
    const cutAtStart = this.#cut;
    try {
      const result = await call();
      this.#acceptedSinceCut += 1;
      this.#maxInFlight = Math.min(MAX_IN_FLIGHT, this.#maxInFlight + IN_FLIGHT_GAIN);
      return result;
    } catch (error) {
      // A call sent before the last cut says nothing about the new rate.
      if (cutAtStart === this.#cut && isThrottlingError(error as SdkError)) this.#slowDown();
      throw error;
    } finally {
      this.#inFlight -= 1;
      this.#startNext();
    }
  }

  #rate(now: number): number {
    return Math.min(this.maxRate, this.#cut.rate * (1 + ((now - this.#cut.at) / DOUBLING_MS) ** 2));
  }

  /** AWS's bucket was empty at the last cut and is empty now, so what it accepted in between is its refill rate. */
  #slowDown(): void {
    const now = performance.now();
    const current = this.#rate(now);
    const seconds = (now - this.#cut.at) / 1000;
    const estimate =
      this.#cut.rate === Infinity
        ? this.#acceptedSinceCut / Math.max(1, seconds)
        : Math.max(current / 2, this.#acceptedSinceCut / seconds);
    this.#cut = { at: now, rate: Math.max(MIN_RATE, BACK_OFF * Math.min(current, estimate)) };
    this.#acceptedSinceCut = 0;
    this.#nextStart = now + 1000 / this.#rate(now);
  }

  /** Retries go first, so that a call that AWS will never accept fails soon rather than after many trips round the queue. */
  #turn(attempt: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = () => {
        this.#waiting.splice(this.#waiting.indexOf(waiter), 1);
        this.#startNext();
        reject(signal?.reason);
      };
      const waiter = {
        attempt,
        start() {
          signal?.removeEventListener('abort', leave);
          resolve();
        },
      };
      signal?.addEventListener('abort', leave, { once: true });
      this.#waiting.splice(this.#waiting.findLastIndex((other) => other.attempt >= attempt) + 1, 0, waiter);
      this.#startNext();
    });
  }

  #startNext(): void {
    clearTimeout(this.#timer);
    const now = performance.now();
    while (this.#waiting.length > 0 && this.#inFlight < this.#maxInFlight) {
      if (now < this.#nextStart) {
        this.#timer = setTimeout(() => this.#startNext(), this.#nextStart - now);
        return;
      }
      this.#nextStart = Math.max(this.#nextStart, now - CATCH_UP_MS) + 1000 / this.#rate(now);
      this.#inFlight += 1;
      this.#waiting.shift()?.start();
    }
  }
}
