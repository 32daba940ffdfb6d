import manifest from '../package.json' with { type: 'json' };
import type { Aws } from '../shared/aws/connection.js';
import { checkPeople } from '../shared/desired/schema.js';
import { NO_CONTROLS, readControls } from '../shared/ledger/controls.js';
import type { AccountSelection } from '../shared/model/account.js';
import type { Warning } from '../shared/model/comparison.js';
import { describeError, UserError } from '../shared/model/errors.js';
import type { Snooze } from '../shared/model/memory.js';
import type { Report } from '../shared/model/report.js';
import { count } from '../shared/model/text.js';
import { mergeReports } from '../shared/organization/merge-reports.js';
import { exitCodeOf } from '../shared/report/exit-code.js';
import { type ScanNotes, scanNotes, scanSarif } from '../shared/report/scan-sarif.js';
import type { RunContext } from '../shared/run/context.js';
import { reportOf, type Scan, scan } from '../shared/run/scan.js';
import { inEachAccount, selectionOf } from './accounts.js';
import { localContext, readFilesOnce } from './local-context.js';
import { openStore } from './open-store.js';
import { DEFAULT_DESIRED, DEFAULT_STATE, type ScanOptions, scopeOf } from './options.js';
import { print, printJson } from './output.js';
import { withProgress } from './progress.js';
import { afterScan, remediateIn, showReport } from './show-report.js';
import { withAws } from './with-aws.js';

export async function runScan(options: ScanOptions): Promise<void> {
  const selection = selectionOf(options);
  if (selection) return scanAccounts(options, selection);
  await withAws(options, async (aws) => {
    const context = await contextOf(aws, options);
    const result = await withProgress((onProgress) => scan({ ...context, onProgress }, scopeOf(options)));
    const report = reportOf(result, await snoozesOf(context));
    await show(report, { scans: [result], notes: options.format === 'sarif' ? [scanNotes(result)] : [] }, options);
    // Last, so that a store that cannot be written does not cost the report.
    await record(context, result);
  });
}

async function scanAccounts(options: ScanOptions, selection: AccountSelection): Promise<void> {
  const files = await readFilesOnce(options);
  const scope = scopeOf(options);
  checkPeople(scope.people);
  const unrecorded: string[] = [];
  const scans: Scan[] = [];
  const notes: ScanNotes[] = [];
  const outcome = await inEachAccount(options, selection, async (aws, { id }) => {
    const context = { ...(await contextOf(aws, options)), ...files };
    const result = await scan(context, { ...scope, mayMatchNothing: true });
    const report = reportOf(result, await snoozesOf(context));
    if (options.format === 'sarif') notes.push(scanNotes(result));
    await record(context, result).catch((error) => unrecorded.push(`${id}: ${describeError(error)}`));
    // Only the page needs every account's inventory at once.
    if (options.format === 'html') scans.push(result);
    return report;
  });
  await show(mergeReports(outcome, scope), { scans, notes, accounts: selection.accounts }, options);
  if (unrecorded.length > 0) throw new UserError(`The scan was not recorded in full.\n${unrecorded.sort().join('\n')}`);
}

/** What the page and SARIF need beside the report. */
interface ReportSources extends Partial<Pick<AccountSelection, 'accounts'>> {
  scans: Scan[];
  notes: ScanNotes[];
}

async function show(report: Report, { scans, notes, accounts }: ReportSources, options: ScanOptions): Promise<void> {
  const { format, detail, desired } = options;
  if (options.who) report.warnings = [...report.warnings, ...unknownActors(report)];
  if (format === 'sarif') {
    const request = { scope: scopeOf(options), desired, accounts };
    printJson(scanSarif(report, notes, { ...request, version: manifest.version, defaultFile: DEFAULT_DESIRED }));
  } else if (format === 'html') {
    const read = scans.map(({ inventory, pinned }) => ({
      inventory,
      desired: pinned.state,
      remediate: remediateIn(inventory.account, options),
    }));
    print((await import('../shared/report/html/html.js')).htmlReport({ accounts: read, report }));
  } else {
    await showReport(report, format, { detail, next: afterScan(report, options) });
  }
  process.exitCode = exitCodeOf(report, options.failOn);
}

/** The ledger and the history are loaded only for a scan that has a store. */
async function record(context: RunContext, result: Scan): Promise<void> {
  if (context.store) await (await import('../shared/run/record-scan.js')).recordScan(context, result);
}

async function contextOf(aws: Aws, options: ScanOptions): Promise<RunContext> {
  const context = await localContext(aws, options);
  if (options.who) context.trail = (await import('../shared/trail/lookup.js')).lookUpTrail(aws);
  return context;
}

/** `snooze` keeps them in the default directory, which a scan otherwise leaves alone. */
async function snoozesOf({ aws, store }: RunContext): Promise<Snooze[]> {
  store ??= await openStore(aws, DEFAULT_STATE);
  // A store that cannot be read must not cost the report. Recording the scan says what is wrong with it.
  return (await readControls(store, new Date()).catch(() => NO_CONTROLS)).snoozes;
}

function unknownActors({ findings }: Report): Warning[] {
  const unknown = findings.filter(({ actor }) => !actor).length;
  const message = `Who caused ${unknown} of ${count(findings.length, 'finding')} is not known yet. CloudTrail shows a call after about five minutes, and for 90 days.`;
  return unknown > 0 ? [{ message }] : [];
}
