import { fstatSync, writeFileSync } from 'node:fs';
import { WriteStream } from 'node:tty';
import { inspect } from 'node:util';
import { describeError, UserError } from '../shared/model/errors.js';
import { printable } from '../shared/model/text.js';
import type { TerminalOptions } from '../shared/report/terminal.js';

const WIDEST_TEXT = 120;

/** A result, on stdout. */
export function print(text: string): void {
  const { stdout } = process;
  const result = `${text.trimEnd()}\n`;
  if (!fstatSync(stdout.fd).isFile()) return void stdout.write(result);
  try {
    // Node's stream does not notice when a file takes only part of a write, as on a full disk.
    writeFileSync(stdout.fd, result);
  } catch (error) {
    throw cannotWrite(error);
  }
}

/** JSON leaves some control characters as they are, and reads the escapes of `printable` as the same text. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2).split('\n').map(printable).join('\n'));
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
