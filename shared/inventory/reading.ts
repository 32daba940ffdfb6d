import { setMaxListeners } from 'node:events';
import type { Aws } from '../aws/connection.js';
import { readFailure } from '../aws/failures.js';
import type { ReadFailure } from '../model/inventory.js';
import type { Progress } from '../model/report.js';

export const OUT_OF_TIME: ReadFailure = {
  reason: 'The run ran out of time before this was read.',
  transient: true,
  outOfTime: true,
};

export interface ReadOptions {
  /** In epoch milliseconds. What is unread by then has a transient `failure`. */
  deadline?: number;
  /** Makes the read throw. */
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
}

type Counts = Omit<Extract<Progress, { stage: 'read' }>, 'stage'>;

/** What the parts of one read share. */
export interface Reading {
  aws: Aws;
  abortSignal: AbortSignal;
  /** Counts work found or done. */
  advance(added: Partial<Counts>): void;
  failureOf(error: unknown): ReadFailure;
}

/** Runs `read`, cutting its calls off at the deadline, but not before it has read `minimumReads` entries or targets. */
export async function withReading<T>(
  aws: Aws,
  { deadline = Infinity, signal, onProgress, minimumReads = 0 }: ReadOptions & { minimumReads?: number },
  read: (reading: Reading) => Promise<T>,
): Promise<T> {
  const cutOff = new AbortController();
  const abortSignal = anySignal(cutOff.signal, signal);
  const counts: Counts = { targets: 0, targetsDone: 0, entries: 0, entriesDone: 0 };

  function checkTime(): void {
    if (counts.entriesDone + counts.targetsDone >= minimumReads && Date.now() >= deadline) cutOff.abort();
  }

  const timer = setInterval(checkTime, 25);
  try {
    checkTime();
    const result = await read({
      aws,
      abortSignal,
      advance(added) {
        for (const key of Object.keys(counts) as (keyof Counts)[]) counts[key] += added[key] ?? 0;
        onProgress?.({ stage: 'read', ...counts });
        checkTime();
      },
      failureOf: (error) => (cutOff.signal.aborted ? OUT_OF_TIME : readFailure(error)),
    });
    signal?.throwIfAborted();
    return result;
  } finally {
    clearInterval(timer);
  }
}

/** Every call that is waiting or in flight listens to the result, which is no leak. */
export function anySignal(...signals: (AbortSignal | undefined)[]): AbortSignal {
  const signal = AbortSignal.any(signals.filter((one) => one !== undefined));
  setMaxListeners(Infinity, signal);
  return signal;
}
