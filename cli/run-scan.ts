import { NO_CONTROLS, readControls } from '../shared/ledger/controls.js';
import type { Warning } from '../shared/model/comparison.js';
import type { Snooze } from '../shared/model/memory.js';
import type { Report } from '../shared/model/report.js';
import { count } from '../shared/model/text.js';
import { exitCodeOf } from '../shared/report/exit-code.js';
import { recordScan, reportOf, scan } from '../shared/run/scan.js';
import { directoryStore } from '../shared/store/directory.js';
import type { Store } from '../shared/store/store.js';
import { localContext } from './local-context.js';
import { DEFAULT_STATE, type ScanOptions, scopeOf } from './options.js';
import { print } from './output.js';
import { withProgress } from './progress.js';
import { afterScan, showReport } from './show-report.js';
import { withAws } from './with-aws.js';

export async function runScan(options: ScanOptions): Promise<void> {
  await withAws(options, async (aws) => {
    const context = await localContext(aws, options);
    if (options.who) context.trail = (await import('../shared/trail/lookup.js')).lookUpTrail(aws);
    const result = await withProgress((onProgress) => scan({ ...context, onProgress }, scopeOf(options)));
    const report = reportOf(result, await snoozesIn(context.store));
    if (options.who) report.warnings = [...report.warnings, ...unknownActors(report)];
    if (options.format === 'html') print((await import('../shared/report/html/html.js')).htmlReport(result, report));
    else await showReport(report, options.format, { detail: options.detail, next: afterScan(report, options) });
    process.exitCode = exitCodeOf(report, options.failOn);
    // Last, so that a store that cannot be written does not cost the report.
    await recordScan(context, result);
  });
}

/** `snooze` keeps them in the default directory, which a scan otherwise leaves alone. */
async function snoozesIn(store: Store = directoryStore(DEFAULT_STATE)): Promise<Snooze[]> {
  // A store that cannot be read must not cost the report. Recording the scan says what is wrong with it.
  return (await readControls(store, new Date()).catch(() => NO_CONTROLS)).snoozes;
}

function unknownActors({ findings }: Report): Warning[] {
  const unknown = findings.filter(({ actor }) => !actor).length;
  const message = `Who caused ${unknown} of ${count(findings.length, 'finding')} is not known yet. CloudTrail shows a call after about five minutes, and for 90 days.`;
  return unknown > 0 ? [{ message }] : [];
}
