import type { Alert } from '../model/alert.js';
import { causeOf, groupAlike } from '../model/cause.js';
import { groupBy } from '../model/collections.js';
import { worstFirst } from '../model/severity.js';
import { targetKey, targetOf } from '../model/target.js';
import { causeOfFailure } from '../model/unread.js';

/** Alerts that are shown as one notice, which takes its wording from `first`. */
export interface Cause<A extends Alert = Alert> {
  first: A;
  /** The event is part of a cause, so these are all of one type. */
  alerts: A[];
  label: string;
}

const LABELS: Record<Alert['event'], string> = {
  opened: 'New',
  worsened: 'Worse',
  used: 'Now used',
  reminder: 'Still open',
  'repair-blocked': 'Not repaired',
  repaired: 'Repaired',
  closed: 'Resolved',
  accepted: 'Accepted',
  'came-and-went': 'Came and went',
  'target-unknown': 'Not checked',
  'target-recovered': 'Resolved',
  'rule-stuck': 'Rule stuck',
  'person-gained': 'New admin',
  granted: 'Granted',
  'grant-ended': 'Grant ended',
  'grant-overdue': 'Grant not removed',
  'run-failed': 'Run failed',
  'run-recovered': 'Resolved',
  'export-failed': 'Export failed',
  'export-recovered': 'Resolved',
  'newly-read': 'Upgrade',
  test: 'Test',
};

/** For a finding whose opening is in the same digest. */
const LABELS_OF_NEW: Partial<typeof LABELS> = {
  worsened: 'New',
  used: 'New',
  reminder: 'New',
  'repair-blocked': 'New, not repaired',
  repaired: 'Found and repaired',
  closed: 'Came and went',
};

/** For what is closed because nothing looks at it any more. It may still be there. */
export const UNCHECKED = 'No longer checked';

export function isResolved({ event }: Pick<Alert, 'event'>): boolean {
  return ['repaired', 'closed', 'target-recovered', 'run-recovered', 'export-recovered', 'grant-ended'].includes(event);
}

/** Open alerts come before resolved ones, and then the worst comes first. */
export function byUrgency(a: Alert, b: Alert): number {
  return Number(isResolved(a)) - Number(isResolved(b)) || worstFirst(a, b);
}

/** Takes alerts oldest first. Keeps each finding's last alert, and groups those that differ only in their target. */
export function causesOf(alerts: Alert[]): Cause[] {
  const byFinding = groupBy(alerts, (alert) => ('finding' in alert ? alert.finding.id + alert.firstSeenAt : alert.id));
  const unmanaged = new Set(alerts.filter(isNewlyUnmanaged).map(placeOf));
  const latest = [...byFinding.values()].map((ofFinding) => {
    const alert = ofFinding.at(-1) ?? ofFinding[0];
    if (('unchecked' in alert && alert.unchecked) || (alert.event === 'closed' && unmanaged.has(placeOf(alert))))
      return { alert, label: UNCHECKED };
    if (alert.event === 'reminder' && alert.endedSnooze) return { alert, label: 'Snooze ended' };
    const isNew = ofFinding.some(({ event }) => event === 'opened');
    return { alert, label: (isNew && LABELS_OF_NEW[alert.event]) || LABELS[alert.event] };
  });
  const causes = groupAlike(latest, ({ alert, label }) => [label, alert.event, alert.severity, whatHappened(alert)]);
  return causes
    .map((same) => ({ first: same[0].alert, label: same[0].label, alerts: same.map(({ alert }) => alert) }))
    .sort((a, b) => byUrgency(a.first, b.first));
}

/** Such a target's findings close because nothing is declared for it, not because anything was put right. */
function isNewlyUnmanaged(alert: Alert): boolean {
  return alert.event === 'opened' && alert.finding.kind === 'target-unmanaged';
}

function placeOf(alert: Alert): string | false {
  return 'finding' in alert && targetKey(targetOf(alert.finding));
}

function whatHappened(alert: Alert): unknown[] {
  if ('finding' in alert) {
    const { finding, event, runId, desiredState, endedSnooze } = alert;
    return [causeOf(finding), event === 'repaired' && runId, desiredState?.version, endedSnooze];
  }
  if (!('target' in alert)) return [alert.message];
  if (alert.event === 'person-gained') return [alert.id];
  return [
    alert.target.type,
    alert.event === 'target-unknown' ? causeOfFailure(alert.message, alert.target) : alert.message,
  ];
}
