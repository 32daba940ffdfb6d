import type { Report } from '../shared/model/report.js';
import type { TextOptions } from '../shared/report/text.js';
import { print, printJson, terminalOf } from './output.js';

export async function showReport(report: Report, format: string, options: TextOptions): Promise<void> {
  if (format === 'json') return printJson(report);
  if (format === 'text') {
    const { textReport } = await import('../shared/report/text.js');
    return print(textReport(report, { ...terminalOf(process.stdout), ...options }));
  }
  const { markdownReport } = await import('../shared/report/markdown.js');
  print(markdownReport(report, options.next, options));
}
