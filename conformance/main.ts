// Run by node itself: tsx's own launcher kills a child that is slow to answer a signal, which would end the clean-up.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { conformance } from './command.js';
import { EXIT } from './run.js';

/** One Ctrl-C arrives twice, from the terminal and from npm. */
const ECHO_MS = 1000;

const warn = (text: string) => void process.stderr.write(`${text}\n`);

/** Ctrl-C ends a `tee` too, and the commands for what is left must still be seen. */
const print = (text: string) => void process.stdout.write(`${text}\n`, (error) => error && warn(text));

async function confirm(question: string): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^\s*y(es)?\s*$/i.test(value);
}

function catchInterrupts(lastWords: () => string): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  function interrupt(signal: NodeJS.Signals): void {
    if (!controller.signal.aborted) {
      firstAt = Date.now();
      warn('\nStopping to clean up. Press Ctrl-C again to get the commands for that instead.');
      controller.abort();
    } else if (signal !== 'SIGHUP' && Date.now() - firstAt > ECHO_MS) {
      process.stderr.write(`\n${lastWords()}\n`, () => process.exit(EXIT.leftBehind));
    }
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
  return controller.signal;
}

// A closed pipe or terminal must not end the process before it has cleaned up.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

process.exitCode = await conformance(process.argv.slice(2), { print, warn, confirm, sleep, catchInterrupts });
