import { type Aws, connect } from '../shared/aws/connection.js';
import { explainAwsError } from '../shared/aws/failures.js';
import { UserError } from '../shared/model/errors.js';
import { tuneHeap } from './heap.js';
import type { AwsOptions } from './options.js';

/** Connects, does the work and disconnects. AWS's everyday refusals come out as advice. Load it with `import()`. */
export async function withAws<T>(options: AwsOptions, work: (aws: Aws) => Promise<T>): Promise<T> {
  tuneHeap();
  const pinned = pinnedAccount(options);
  let aws: Aws | undefined;
  try {
    const { homeRegion: region, profile, maxRate } = options;
    aws = await connect({ region, profile, maxRate, ...(process.stdin.isTTY && { askMfaCode }) });
    if (pinned) await checkAccount(aws, pinned);
    return await work(aws);
  } catch (error) {
    const advice = error instanceof UserError ? undefined : explainAwsError(error);
    throw advice ? new UserError(advice, { cause: error }) : error;
  } finally {
    aws?.close();
  }
}

/** The console shows an ID as 1111-2222-3333. */
export const plainId = (id: string) => id.replace(/^(\d{4})-(\d{4})-(\d{4})$/, '$1$2$3');

/** `--account` without `--role`. */
function pinnedAccount({ account, role }: AwsOptions): string | undefined {
  if (!account || role !== undefined) return undefined;
  const [id = '', another] = new Set(account.map(plainId));
  if (another || id.toLowerCase() === 'all')
    throw new UserError('--account needs --role NAME for several accounts: the role to assume in each.');
  if (!/^\d{12}$/.test(id)) throw new UserError(`--account ${id} is not an account ID, which has 12 digits.`);
  return id;
}

async function checkAccount(aws: Aws, pinned: string): Promise<void> {
  const { account } = await aws.identity();
  if (account === pinned) return;
  throw new UserError(
    `This command is for account ${pinned}, but these credentials are for ${account}. Nothing was done. Choose that account's credentials, as with --profile NAME.`,
  );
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
