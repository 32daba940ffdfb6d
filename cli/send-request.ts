import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../shared/model/errors.js';
import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import type { Report, Status } from '../shared/model/report.js';
import { suggest } from '../shared/model/suggestion.js';
import type { RunContext } from '../shared/run/context.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import { note } from './output.js';
import { withProgress } from './progress.js';
import { callerOf } from './with-aws.js';
import { contextOf, type World } from './world.js';

type Hooks = Partial<Pick<RunContext, 'signal' | 'onWriting' | 'onProgress'>>;

/** Performs one request, here or in the stack. Both take the same payload and give the same reply. */
export function send<Reply extends Report | Status>(
  world: World,
  payload: RequestPayload,
  hooks?: Hooks,
): Promise<Reply> {
  const { deployed, function: functionName = DEFAULT_FUNCTION } = world.options;
  return withProgress((onProgress) => {
    if (deployed) onProgress({ stage: 'invoke', functionName });
    return sendQuietly<Reply>(world, payload, { ...hooks, onProgress });
  });
}

/** `send`, for a caller that shows progress itself. */
export async function sendQuietly<Reply extends Report | Status>(
  world: World,
  payload: RequestPayload,
  hooks?: Hooks,
): Promise<Reply> {
  const request = parseRequest(payload);
  const { deployed, function: functionName = DEFAULT_FUNCTION } = world.options;
  if (deployed) return (await import('./invoke.js')).invoke(world.aws, functionName, payload) as Promise<Reply>;
  const { perform } = await import('../shared/run/perform.js');
  return perform({ ...contextOf(world), ...hooks }, request) as Promise<Reply>;
}

/** Sends a request that changes access, in the caller's name. Ctrl-C then cannot leave a change half made. */
export async function write(world: World, request: RequestPayload): Promise<Report> {
  const payload = { ...request, requestedBy: await callerOf(world.aws) };
  return whileWriting(world, (hooks) => send<Report>(world, payload, hooks));
}

/** Around one request that changes access, or one in each of several accounts. */
export function whileWriting<T>(
  { options, pins }: Pick<World, 'options' | 'pins'>,
  work: (hooks?: Hooks) => Promise<T>,
): Promise<T> {
  return options.deployed ? leavingItRunning(suggest(['status'], pins), work) : stoppingSafely(work);
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
type Signal = (typeof SIGNALS)[number];

/** `npx` and `npm run` pass on a Ctrl-C that the terminal has already delivered, so one press arrives twice. */
const ECHO_MS = 1000;
const UNLOCK_WAIT_MS = 2000;

/** Lets a repair stop between two writes, and report what it did. A second Ctrl-C ends it at once. */
async function stoppingSafely<T>(work: (hooks: Hooks) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  let firstAt = Infinity;
  const unlocks: (() => Promise<void>)[] = [];
  const onWriting: Hooks['onWriting'] = (run) => {
    note(`Run ${run.runId} is starting to write.`);
    unlocks.push(run.unlock);
  };
  return handlingSignals(
    async (name) => {
      if (Date.now() - firstAt > ECHO_MS) {
        await Promise.race([Promise.allSettled(unlocks.map((unlock) => unlock())), sleep(UNLOCK_WAIT_MS)]);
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
function leavingItRunning<T>(status: string, work: () => Promise<T>): Promise<T> {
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
