import { type Aws, connect } from '../shared/aws/connection.js';
import { explainAwsError } from '../shared/aws/failures.js';
import { UserError } from '../shared/model/errors.js';
import { tuneHeap } from './heap.js';
import type { AwsOptions } from './options.js';

/** Connects, does the work and disconnects. AWS's everyday refusals come out as advice. Load it with `import()`. */
export async function withAws<T>(options: AwsOptions, work: (aws: Aws) => Promise<T>): Promise<T> {
  tuneHeap();
  let aws: Aws | undefined;
  try {
    const { homeRegion: region, profile, maxRate } = options;
    aws = await connect({ region, profile, maxRate, ...(process.stdin.isTTY && { askMfaCode }) });
    return await work(aws);
  } catch (error) {
    const advice = error instanceof UserError ? undefined : explainAwsError(error);
    throw advice ? new UserError(advice, { cause: error }) : error;
  } finally {
    aws?.close();
  }
}

/** Asks on standard error, so that a report can still be piped. */
async function askMfaCode(serial: string): Promise<string> {
  const { createInterface } = await import('node:readline');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    // Readline takes Ctrl-C for itself, so the signal is passed on.
    terminal.once('SIGINT', () => {
      process.kill(process.pid, 'SIGINT');
      terminal.close();
    });
    terminal.once('close', () => resolve(''));
    terminal.question(`Enter MFA code for ${serial}: `, resolve);
  });
  terminal.close();
  const code = answer.replaceAll(/\s/g, '');
  if (/^\d{6}$/.test(code)) return code;
  throw new UserError(`An MFA code has six digits. Run the command again, and enter the one that ${serial} shows.`);
}
