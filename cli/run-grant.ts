import { UserError } from '../shared/model/errors.js';
import type { Report } from '../shared/model/report.js';
import { EXIT } from '../shared/report/exit-code.js';
import { grantExitCode, grantText, revocationsText } from '../shared/report/grant.js';
import { mergeRevocations, readOf } from '../shared/run/organization/merge-reports.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import { holdsRecords, inEachWorld, inWorld } from './enter-world.js';
import { failIfLeftBehind, warnOfLeftBehind } from './left-behind.js';
import { confirm, print, printJson, terminalOf } from './output.js';
import { pinsOf } from './pins.js';
import type { RepairOptions } from './run-repair.js';
import { send, sendQuietly, whileWriting, write } from './send-request.js';
import { callerOf, selectionOf } from './with-aws.js';

type Place = { cluster?: string; endpoint?: string; region?: string };
type Options = Omit<RepairOptions, 'failOn' | keyof Place> & Place;
export type GrantOptions = Options & { for: string; reason: string; only?: string[] };
export type RevokeOptions = Options & { ended?: boolean };

export async function runGrant(name: string, options: GrantOptions): Promise<void> {
  const { cluster, endpoint, region, only, reason, allow, wait, kubernetes, iam } = options;
  const asked = { name, cluster, endpoint, region, only, for: options.for, reason, allow, kubernetes, iam };
  parseRequest({ action: 'grant', ...asked, wait });

  await inWorld(options, 'grant', async (world) => {
    await warnOfLeftBehind(world);
    if (options.yes) return show(await write(world, { action: 'grant', ...asked, wait }), options);
    const requestedBy = await callerOf(world.aws);
    const planned = await send<Report>(world, { action: 'plan-grant', ...asked, requestedBy });
    if (planned.refusal) return show(planned, options);
    process.stderr.write(`${grantText(planned, { ...terminalOf(process.stderr), proposed: true })}\n\n`);
    if (!process.stdin.isTTY) throw new UserError('Nothing was granted: there is no terminal to ask on. Add --yes.');
    if (!(await confirm(`Grant this in account ${planned.account}?`))) throw new UserError('Nothing was granted.');
    show(await write(world, { action: 'grant', ...asked, wait, approve: planned.plan?.id }), options);
  });
}

export async function runRevoke(name: string | undefined, options: RevokeOptions): Promise<void> {
  const { ended, account = [], cluster, endpoint, region, allow, wait, kubernetes, iam } = options;
  // `--account` takes a list, and so also the name that follows it.
  if (name === undefined && !ended && account.length > 1)
    return runRevoke(account.at(-1), { ...options, account: account.slice(0, -1) });
  const request = { action: 'revoke', name, ended, cluster, endpoint, region, allow, wait, kubernetes, iam } as const;
  parseRequest(request);
  const accounts = selectionOf(options)?.accounts;
  if (ended && accounts && (accounts === 'all' || accounts.length > 1)) return revokeInAccounts(request, options);
  await inWorld(options, 'revoke', async (world) => {
    await failIfLeftBehind(world, name);
    show(await write(world, request), options);
  });
}

async function revokeInAccounts(request: RequestPayload, options: RevokeOptions): Promise<void> {
  const pins = pinsOf({ homeRegion: options.homeRegion }, options);
  const unused = new Set<string>();
  const outcome = await whileWriting({ options, pins }, (hooks) =>
    inEachWorld(options, 'revoke', async (world, account): Promise<Report> => {
      if (hooks?.signal?.aborted) throw new UserError('Interrupted before this account. Nothing was written there.');
      await failIfLeftBehind(world, undefined);
      if (!world.store || world.stack || (await holdsRecords(world.store))) {
        const payload = { ...request, requestedBy: await callerOf(world.aws) };
        return sendQuietly<Report>(world, payload, hooks);
      }
      unused.add(account);
      const warnings = [{ message: `${options.state} holds no record of the account, so there is no grant to end.` }];
      return { schemaVersion: 1, account, scannedAt: new Date().toISOString(), targets: [], findings: [], warnings };
    }),
  );
  if (unused.size === outcome.results.length)
    throw new UserError(`Nothing is stored in ${options.state}. Give the --state that the grants were made with.`);
  const reports = readOf(outcome).map(({ value }) => value);
  const merged = mergeRevocations(outcome);
  if (options.format === 'json') printJson(merged);
  else print(revocationsText(merged, reports, terminalOf(process.stdout)));
  const codes = [...reports.map(grantExitCode), ...(reports.length < outcome.results.length ? [EXIT.notChecked] : [])];
  process.exitCode ??= [EXIT.failed, EXIT.notChecked, EXIT.drift].find((code) => codes.includes(code)) ?? EXIT.clean;
}

function show(report: Report, { format }: Options): void {
  if (format === 'json') printJson(report);
  else print(grantText(report, terminalOf(process.stdout)));
  process.exitCode ??= grantExitCode(report);
}
