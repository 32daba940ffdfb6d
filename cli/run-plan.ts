import { existsSync } from 'node:fs';
import type { AccountSelection } from '../shared/model/account.js';
import type { Report } from '../shared/model/report.js';
import { mergeReports } from '../shared/organization/merge-reports.js';
import { exitCodeOf } from '../shared/report/exit-code.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import { inEachAccount, selectionOf } from './accounts.js';
import type { PlanCommandOptions } from './commands/repairs.js';
import { DEFAULT_STATE, planRequestOf } from './options.js';
import { send, sendQuietly } from './send-request.js';
import { afterPlan, showReport } from './show-report.js';
import { withAws } from './with-aws.js';

type PlanPayload = Extract<RequestPayload, { action: 'plan' }>;

export async function runPlan(given: PlanCommandOptions): Promise<void> {
  const selection = selectionOf(given);
  // `remediate` will heed the snoozes kept there, and a plan that did not could never be approved.
  const options = { ...given, state: given.state ?? (existsSync(DEFAULT_STATE) ? DEFAULT_STATE : undefined) };
  const payload: PlanPayload = { action: 'plan', ...planRequestOf(options), unattended: options.unattended };
  const report = selection
    ? await planAccounts(options, selection, payload)
    : await withAws(options, (aws) => send<Report>(aws, options, payload));
  await showReport(report, options.format, { detail: options.detail, next: afterPlan(report, given, ['remediate']) });
  process.exitCode = exitCodeOf(report, options.failOn);
}

async function planAccounts(options: PlanCommandOptions, selection: AccountSelection, payload: PlanPayload) {
  // A mistyped option is one error, and not one for each account.
  parseRequest(payload);
  const files = options.deployed ? {} : await (await import('./local-context.js')).readFilesOnce(options);
  // Sent only where it is needed, since an older stack would refuse it.
  const leniency = (payload.clusters || payload.endpoints || payload.findings) && { mayMatchNothing: true };
  // The stacks cannot share a pace, and Identity Center's limit is the whole organization's.
  const concurrency = options.deployed && options.people ? 1 : undefined;
  const outcome = await inEachAccount(
    options,
    selection,
    (aws) => sendQuietly<Report>(aws, options, { ...payload, ...leniency }, files),
    concurrency,
  );
  return mergeReports(outcome, payload);
}
