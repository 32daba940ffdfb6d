import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../shared/model/errors.js';
import type { RunContext } from '../shared/run/context.js';
import { note } from './output.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
type Signal = (typeof SIGNALS)[number];

/** `npx` and `npm run` pass on a Ctrl-C that the terminal has already delivered, so one press arrives twice. */
const ECHO_MS = 1000;
const UNLOCK_WAIT_MS = 2000;

type Hooks = Pick<RunContext, 'signal' | 'onWriting'>;

/** Lets a repair stop between two writes, and report what it did. A second Ctrl-C ends it at once. */
export async function stoppingSafely<T>(work: (hooks: Hooks) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  let firstAt = Infinity;
  let unlock = async () => {};
  const onWriting: Hooks['onWriting'] = (run) => {
    note(`Run ${run.runId} is starting to write.`);
    unlock = run.unlock;
  };
  return handlingSignals(
    async (name) => {
      if (Date.now() - firstAt > ECHO_MS) {
        await Promise.race([unlock().catch(() => {}), sleep(UNLOCK_WAIT_MS)]);
        quit(name, 'Quit. A write may be half done: run the command again to finish.');
      }
      if (controller.signal.aborted) return;
      firstAt = Date.now();
      note('Stopping after the write in flight. Press Ctrl-C again to quit at once.');
      process.exitCode = exitCodeFor(name);
      controller.abort();
    },
    () =>
      work({ signal: controller.signal, onWriting }).catch((error) => {
        // Once it has begun to write, the engine answers with a report instead.
        throw controller.signal.aborted ? new UserError('Interrupted while reading. Nothing was written.') : error;
      }),
  );
}

/** An invoked function cannot be stopped, so Ctrl-C says that the repair goes on. */
export function leavingItRunning<T>(status: string, work: () => Promise<T>): Promise<T> {
  const message = `Stopped waiting. The function carries on with the repair. Check with: ${status}`;
  return handlingSignals((name) => quit(name, message), work);
}

async function handlingSignals<T>(handler: (name: Signal) => void, work: () => Promise<T>): Promise<T> {
  let wasSignalled = false;
  const listener = (name: Signal) => {
    wasSignalled = true;
    handler(name);
  };
  for (const name of SIGNALS) process.on(name, listener);
  try {
    return await work();
  } finally {
    // The copy of a Ctrl-C that `npx` passes on may come after the work has stopped, and must not kill the process before it reports.
    if (!wasSignalled) for (const name of SIGNALS) process.off(name, listener);
  }
}

function quit(name: Signal, message: string): never {
  note(message);
  process.exit(exitCodeFor(name));
}

function exitCodeFor(name: Signal): number {
  return 128 + constants.signals[name];
}
