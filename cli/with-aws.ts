// Connecting, with `--account` and `--role`. Load it with `import()`.
import { type Aws, connected } from '../shared/aws/connection.js';
import { explainAwsError } from '../shared/aws/failures.js';
import type { Account, AccountResults, AccountSelection } from '../shared/model/account.js';
import { UserError } from '../shared/model/errors.js';
import { checkSelection, eachAccount, withAccount } from '../shared/run/organization/each-account.js';
import type { AwsOptions } from './options.js';
import { withProgress } from './progress.js';
import { tuneV8 } from './tune-v8.js';

/** Connects, does the work and disconnects. AWS's everyday refusals come out as advice. */
export async function withAws<T>(options: AwsOptions, work: (aws: Aws) => Promise<T>): Promise<T> {
  tuneV8();
  const pinned = pinnedAccount(options);
  const { homeRegion: region, profile, maxRate } = options;
  return connected({ region, profile, maxRate, ...(process.stdin.isTTY && { askMfaCode }) }, async (aws) => {
    if (pinned) await checkAccount(aws, pinned);
    return work(aws);
  }).catch((error) => {
    const advice = error instanceof UserError ? undefined : explainAwsError(error);
    throw advice ? new UserError(advice, { cause: error }) : error;
  });
}

/** The console shows an ID as 1111-2222-3333. */
const plainId = (id: string) => id.replace(/^(\d{4})-(\d{4})-(\d{4})$/, '$1$2$3');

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

/** Undefined without `--role`. `--account` alone is a pin, which `withAws` checks. */
export function selectionOf({ account, role }: AwsOptions): AccountSelection | undefined {
  if (role === undefined) return undefined;
  if (!account) throw new UserError('--role goes with --account. Name the accounts, or give --account all.');
  const isAll = account.length === 1 && account[0]?.toLowerCase() === 'all';
  const selection: AccountSelection = { accounts: isAll ? 'all' : [...new Set(account.map(plainId))], role };
  checkSelection(selection);
  return selection;
}

/** The ARN of whoever ran the command, and not of the role that `--account` assumed. */
export async function callerOf(aws: Aws): Promise<string> {
  return (await (aws.origin ?? aws).identity()).arn;
}

/** Connects, and does the work in each account with progress on stderr. */
export function inEachAccount<T>(
  options: AwsOptions,
  selection: AccountSelection,
  work: (aws: Aws, account: Account) => Promise<T>,
  concurrency?: number,
): Promise<AccountResults<T>> {
  return withAws(options, (aws) =>
    withProgress((onProgress) => eachAccount(aws, selection, work, { concurrency, onProgress })),
  );
}

/** `withAws`, for a command that changes something and so takes one account at most. */
export function inOneAccount<T>(options: AwsOptions, work: (aws: Aws) => Promise<T>): Promise<T> {
  const selection = selectionOf(options);
  if (!selection) return withAws(options, work);
  const [account, another] = selection.accounts === 'all' ? [] : selection.accounts;
  if (!account || another) throw new UserError('This works in one account at a time. Give --account one ID.');
  return withAws(options, (aws) => withAccount(aws, account, selection.role, work));
}
