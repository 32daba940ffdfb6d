import type { FindingAlert } from '../model/alert.js';
import { groupBy } from '../model/collections.js';
import { isAtLeast, worstFirst } from '../model/severity.js';
import { isBefore } from '../model/time.js';
import { findingAlert, worstTold } from './findings.js';
import type { Ledger } from './ledger.js';
import type { Observation } from './observation.js';

/**
 * Tells of the grants that came and went unseen. Each is then kept as a closed finding, so the same events, arriving
 * again or found by the next scan, are no news.
 */
export function observePassing({ open, closed }: Pick<Ledger, 'open' | 'closed'>, observation: Observation) {
  const { comparison, passing = [], minimumSeverity } = observation;
  const closedAt = comparison.startedAt;
  const stillOpen = open.map((known) => ({
    id: known.finding.id,
    severity: worstTold(known, known.finding.severity),
    closedAt,
  }));
  const seen = groupBy([...closed, ...stillOpen], ({ id }) => id);
  const alerts: FindingAlert[] = [];
  const told: Ledger['closed'] = [];

  for (const [id, grants] of groupBy(passing.toSorted(worstFirst), (finding) => finding.id)) {
    const finding = grants.find(
      ({ severity, actor }) =>
        !seen.get(id)?.some((known) => isAtLeast(known.severity, severity) && !isBefore(known.closedAt, actor?.time)),
    );
    if (!finding || !isAtLeast(finding.severity, minimumSeverity)) continue;
    const firstSeenAt = finding.actor?.time ?? closedAt;
    alerts.push(findingAlert('came-and-went', { finding, firstSeenAt }, { state: 'off' }, observation));
    told.push({ id, severity: finding.severity, closedAt });
  }
  return { alerts, closed: [...closed, ...told] };
}
