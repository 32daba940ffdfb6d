import { existsSync } from 'node:fs';
import manifest from '../package.json' with { type: 'json' };
import type { Aws } from '../shared/aws/connection.js';
import { checkPeople } from '../shared/desired/schema.js';
import { NO_CONTROLS, readControls } from '../shared/ledger/controls.js';
import type { AccountSelection } from '../shared/model/account.js';
import { sortedSet } from '../shared/model/collections.js';
import type { Warning } from '../shared/model/comparison.js';
import type { DesiredSource } from '../shared/model/desired.js';
import { describeError, UserError } from '../shared/model/errors.js';
import { FINDING_KINDS } from '../shared/model/finding.js';
import type { Snooze } from '../shared/model/memory.js';
import type { Report } from '../shared/model/report.js';
import type { Pins } from '../shared/model/suggestion.js';
import type { Scope } from '../shared/model/target.js';
import { count } from '../shared/model/text.js';
import { exitCodeOf } from '../shared/report/exit-code.js';
import type { AccountRead } from '../shared/report/html/page-data.js';
import { type ScanNotes, scanNotes, scanSarif } from '../shared/report/scan-sarif.js';
import type { RunContext } from '../shared/run/context.js';
import { mergeReports } from '../shared/run/organization/merge-reports.js';
import type { Scan } from '../shared/run/scan.js';
import { afterScan, remediateIn } from './next-steps.js';
import { openStore } from './open-store.js';
import {
  DEFAULT_DESIRED,
  DEFAULT_STATE,
  type ReportOptions,
  type ScopeOptions,
  scopeOf,
  type WorldOptions,
} from './options.js';
import { note, print, printJson } from './output.js';
import { pinsOf, sharedPins } from './pins.js';
import { withProgress } from './progress.js';
import { showReport } from './show-report.js';
import { inEachAccount, selectionOf, withAws } from './with-aws.js';
import { contextOf, decideWorld, lends, readFilesOnce, type World } from './world.js';

export type ScanOptions = WorldOptions & ScopeOptions & ReportOptions & { who?: boolean };

/** What is kept of one account's scan, beside its report. */
interface Kept {
  pins: Pins;
  /** For SARIF. */
  notes?: ScanNotes;
  /** Only the page needs every account's inventory at once. */
  page?: AccountRead;
}

export async function runScan(options: ScanOptions): Promise<void> {
  const selection = selectionOf(options);
  const files = await readFilesOnce(options);
  if (selection) return scanAccounts(options, selection, files);
  await withAws(options, async (aws) => {
    const { report, kept, record } = await withProgress((onProgress) =>
      scanInWorld(aws, options, scopeOf(options), files, onProgress),
    );
    await show(report, [kept], kept.pins, options);
    // Last, so that a store that cannot be written does not cost the report.
    await record();
  });
}

async function scanAccounts(options: ScanOptions, selection: AccountSelection, files?: DesiredSource): Promise<void> {
  const scope = scopeOf(options);
  checkPeople(scope.people);
  const unrecorded: string[] = [];
  const scanned = new Map<string, Kept>();
  const outcome = await inEachAccount(options, selection, async (aws, { id }) => {
    const { report, kept, record } = await scanInWorld(aws, options, { ...scope, mayMatchNothing: true }, files);
    scanned.set(id, kept);
    await record().catch((error) => unrecorded.push(`${id}: ${describeError(error)}`));
    return report;
  });
  const report = mergeReports(outcome, scope);
  // In a clean account no stack was looked for, so its store is not known.
  const pins = sharedPins(options, scanned, sortedSet(report.findings.flatMap(({ account }) => account ?? [])));
  await show(report, [...scanned.values()], pins, options);
  if (unrecorded.length > 0) throw new UserError(`The scan was not recorded in full.\n${unrecorded.sort().join('\n')}`);
}

/** `pins` are for a command about all that was scanned. */
async function show(report: Report, scanned: Kept[], pins: Pins, options: ScanOptions): Promise<void> {
  const { format, detail, desired } = options;
  if (options.who) report.warnings = [...report.warnings, ...unknownActors(report)];
  if (format === 'sarif') {
    const request = { scope: scopeOf(options), desired, accounts: selectionOf(options)?.accounts };
    const notes = scanned.flatMap((one) => one.notes ?? []);
    printJson(scanSarif(report, notes, { ...request, version: manifest.version, defaultFile: DEFAULT_DESIRED }));
  } else if (format === 'html') {
    const accounts = scanned.flatMap(({ page }) => page ?? []);
    print((await import('../shared/report/html/html.js')).htmlReport({ accounts, report }));
  } else {
    await showReport(report, format, { detail, next: afterScan(report, options, pins) });
  }
  process.exitCode = exitCodeOf(report, options.failOn);
}

async function keep(scan: Scan, snoozes: Snooze[], pins: Pins, options: ScanOptions): Promise<Kept> {
  if (options.format === 'sarif') return { pins, notes: scanNotes(scan) };
  if (options.format !== 'html') return { pins };
  const actions = (await import('../shared/run/proposal.js')).previewRepairs(scan, snoozes);
  return {
    pins,
    page: { inventory: scan.inventory, desired: scan.pinned.state, remediate: remediateIn(options, pins), actions },
  };
}

function unknownActors({ findings }: Report): Warning[] {
  const unknown = findings.filter(({ actor, actorUnknown }) => !actor && !actorUnknown).length;
  const isInside = findings.some(
    ({ kind, actor, actorUnknown }) => FINDING_KINDS[kind].inside && !actor && !actorUnknown,
  );
  const audit = isInside
    ? ' The audit log is as slow, is searched for 15 seconds and up to 30 days back, and may not show which change it was.'
    : '';
  const message = `Who caused ${unknown} of ${count(findings.length, 'finding')} is not known yet. CloudTrail shows a call after about five minutes, and for 90 days.${audit}`;
  return unknown > 0 ? [{ message }] : [];
}

/** Scans one account, with the grants and snoozes of its world. */
async function scanInWorld(
  aws: Aws,
  options: ScanOptions,
  scope: Scope,
  files?: DesiredSource,
  onProgress?: RunContext['onProgress'],
) {
  const trail = options.who ? (await import('../shared/sources/trail/lookup.js')).lookUpTrail(aws) : undefined;
  const decide = () => decideWorld(aws, options, 'scan', files);
  // A file that matches what is live needs no grant or snooze to explain it, so a clean scan looks for no stack.
  // One that lends is the exception, since an `ignore` or a partial block can hide what an ended grant has left.
  const isDeferred = files && options.state === undefined && !(await lends(files));
  // The engine and its SDK clients load while the first call is on its way.
  const [{ examine, readDesired, reportOf, scan }] = await Promise.all([
    import('../shared/run/scan.js'),
    aws.identity(),
  ]);
  let world: World = isDeferred ? { aws, options, pins: pinsOf(aws, options), desired: files } : await decide();
  const records = options.state !== undefined && !world.obstacle;
  const context = { ...(records ? contextOf(world) : await withoutRecording(world)), trail, onProgress };
  let result = await scan(context, scope);

  if (isDeferred && result.comparison.findings.length > 0) {
    world = await decide();
    const informed = { ...(await withoutRecording(world)), trail };
    const pinned = world.stack && (await readDesired(informed).catch(() => undefined));
    if (pinned?.grants || pinned?.grantsDamage) result = await examine(informed, pinned, result.inventory);
  }

  // A store that cannot be read must not cost the report. Recording the scan says what is wrong with it.
  const store = world.store ?? (await openStore(aws, DEFAULT_STATE));
  const { snoozes } = await readControls(store, new Date()).catch(() => NO_CONTROLS);
  const report = reportOf(result, snoozes);
  report.warnings = [...report.warnings, ...remarksOn(world, options).map((message) => ({ message }))];
  /** Does nothing without `--state`. */
  async function record(): Promise<void> {
    // The ledger and the history are loaded only for a scan that records.
    if (!records) return;
    await (await import('../shared/run/record-scan.js')).recordScan(context, result);
    const { keepUsage } = await import('../shared/sources/logs/read.js');
    await keepUsage(aws, result.inventory, store, {}).catch((error) =>
      note(`Last uses were not kept. ${describeError(error)}`),
    );
  }
  return { report, kept: await keep(result, snoozes, world.pins, options), record };
}

async function withoutRecording(world: World): Promise<RunContext> {
  const grantStore = world.store ?? (existsSync(DEFAULT_STATE) ? await openStore(world.aws, DEFAULT_STATE) : undefined);
  return { ...contextOf(world), store: undefined, sources: undefined, grantStore };
}

/** Credentials that merely may not look for a stack are no reason to think that there is one. */
function remarksOn({ obstacle, unseen }: World, { state }: ScanOptions): string[] {
  if (obstacle && state !== undefined) return [`This scan was not recorded. ${obstacle.why}`];
  if (!obstacle || !(unseen?.stack ?? unseen?.trace)) return [];
  return [`What a stack has granted or snoozed is shown as plain drift. ${obstacle.why}`];
}
