import { exitCodeOf } from '../shared/report/exit-code.js';
import { recordScan, reportOf, scan } from '../shared/run/scan.js';
import type { ScanOptions } from './commands/scan.js';
import { localContext } from './context.js';
import { afterScan } from './next-steps.js';
import { scopeOf } from './options.js';
import { print } from './output.js';
import { withProgress } from './progress.js';
import { showReport } from './show.js';
import { withAws } from './with-aws.js';

export async function runScan(options: ScanOptions): Promise<void> {
  await withAws(options, async (aws) => {
    const context = await localContext(aws, options);
    const result = await withProgress((onProgress) => scan({ ...context, onProgress }, scopeOf(options)));
    const report = reportOf(result);
    if (options.format === 'html') print((await import('../shared/report/html/html.js')).htmlReport(result, report));
    else await showReport(report, options.format, { next: afterScan(report, options) });
    process.exitCode = exitCodeOf(report, options.failOn);
    // Last, so that a store that cannot be written does not cost the report.
    await recordScan(context, result);
  });
}
