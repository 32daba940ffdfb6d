import { MetricUnit } from '@aws-lambda-powertools/metrics';
import type { Comparison } from '../../shared/model/comparison.js';
import type { MetricName } from '../../shared/model/names.js';
import type { Severity } from '../../shared/model/severity.js';
import { metrics } from './telemetry.js';

export function addScanMetrics({ findings, targets, startedAt }: Comparison): void {
  const findingsOf = (severity: Severity) => findings.filter((finding) => finding.severity === severity).length;
  const unread = targets.filter(({ status }) => status === 'unknown' || status === 'not-covered').length;
  const values: Record<MetricName, number> = {
    ScansCompleted: 1,
    ScanDuration: (Date.now() - Date.parse(startedAt)) / 1000,
    TargetsRead: targets.length - unread,
    TargetsUnread: unread,
    CriticalFindings: findingsOf('critical'),
    HighFindings: findingsOf('high'),
    MediumFindings: findingsOf('medium'),
    LowFindings: findingsOf('low'),
  };
  for (const [name, value] of Object.entries(values)) {
    metrics.addMetric(name, name === 'ScanDuration' ? MetricUnit.Seconds : MetricUnit.Count, value);
  }
}
