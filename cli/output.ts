import { fstatSync, writeFileSync } from 'node:fs';
import { WriteStream } from 'node:tty';
import { inspect } from 'node:util';
import { describeError, UserError } from '../shared/model/errors.js';
import { printable } from '../shared/model/text.js';
import { jsonOf } from '../shared/report/json.js';
import type { TerminalOptions } from '../shared/report/terminal.js';

const WIDEST_TEXT = 120;

/** How many characters are gathered for one write. */
const BATCH = 64 * 1024;

/** A result, on stdout. */
export function print(text: string): void {
  write(`${text.trimEnd()}\n`);
}

export const bullet = (line: string) => `  - ${line}`;

export function printJson(value: unknown): void {
  print(jsonOf(value));
}

/** A result of any size. It takes more only once the reader has the last, and stops if the reader has gone. */
export async function printChunks(chunks: Iterable<string>): Promise<void> {
  const send = (text: string) => new Promise((resolve) => write(text, resolve));
  let batch = '';
  for (const chunk of chunks) {
    batch += chunk;
    if (batch.length < BATCH) continue;
    if (await send(batch)) return;
    batch = '';
  }
  await send(batch);
}

function write(text: string, done?: (error?: Error | null) => void): void {
  const { stdout } = process;
  if (!fstatSync(stdout.fd).isFile()) return void stdout.write(text, done);
  try {
    // Node's stream does not notice when a file takes only part of a write, as on a full disk.
    writeFileSync(stdout.fd, text);
  } catch (error) {
    throw cannotWrite(error);
  }
  done?.();
}

/** Anything that is not the result, on stderr. */
export function note(text: string): void {
  clearProgressLine();
  process.stderr.write(`${text.split('\n').map(printable).join('\n')}\n`);
}

export function canRedraw(): boolean {
  return process.stderr.isTTY && process.env.TERM !== 'dumb';
}

export function clearProgressLine(): void {
  if (!canRedraw()) return;
  process.stderr.cursorTo(0);
  process.stderr.clearLine(0);
}

/** Colour follows Node's own rules for a terminal, `NO_COLOR` and `FORCE_COLOR`. */
export function terminalOf({ isTTY, columns }: NodeJS.WriteStream): TerminalOptions {
  const color = (isTTY || process.env.FORCE_COLOR !== undefined) && WriteStream.prototype.hasColors();
  return { color, width: isTTY ? Math.min(columns, WIDEST_TEXT) : undefined };
}

export function fail(error: unknown): void {
  note(`error: ${describeError(error)}`);
  if (!(error instanceof UserError)) {
    note(process.env.ACCESS_DRIFT_DEBUG ? inspect(error) : 'Set ACCESS_DRIFT_DEBUG=1 to see the stack trace.');
  }
  // Keep a code above 128, which names the signal that stopped the run.
  if (!(Number(process.exitCode) > 128)) process.exitCode = 1;
}

/** A reader such as `head` may leave early. That must neither stop a repair halfway nor change the exit code. */
export function survivePipeClosing(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') fail(cannotWrite(error));
  });
}

function cannotWrite(error: unknown): UserError {
  return new UserError(`Could not write the result: ${describeError(error)}`);
}

export async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline');
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^\s*y(es)?\s*$/i.test(value ?? '');
}
