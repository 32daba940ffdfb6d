import type { Alert, RunAlert } from '../model/alert.js';
import type { Finding } from '../model/finding.js';
import { isFullScope } from '../model/scope.js';
import { DAY, hasLasted, isBefore } from '../model/time.js';
import { observeAdmins } from './admins.js';
import { alertFields, type Ledger, type Observation, type Run } from './ledger.js';
import { foldNewlyRead } from './newly-read.js';
import { observeFindings, observeShortLived } from './open-findings.js';
import { observeTargets } from './targets.js';

/** Far longer than any run takes, and than CloudTrail takes to deliver an event. */
const REMEMBER_MS = 7 * DAY;
/** Bounds the outbox of a store that nothing sends from, such as a laptop's. */
const KEEP_UNSENT_MS = 30 * DAY;

/** The ledger after one comparison. Observing the same one again changes nothing. */
export function observe(ledger: Ledger, observation: Observation): Ledger {
  const { alerts: findingAlerts, ...findings } = observeFindings(ledger, observation);
  const { alerts: targetAlerts, ...targets } = observeTargets(ledger, observation);
  const { alerts: shortLivedAlerts, closed } = observeShortLived(findings, observation);
  const { alerts: peopleAlerts, admins } = observeAdmins(ledger, observation, findingAlerts);
  const { alerts, ...folded } = foldNewlyRead(ledger, observation, {
    open: findings.open,
    targets: targets.targets,
    alerts: [...findingAlerts, ...shortLivedAlerts, ...targetAlerts, ...peopleAlerts],
  });
  const next = enqueue({ ...ledger, ...targets, ...folded, closed, ...(admins && { admins }) }, alerts);
  return forgetOld(addActors(noteScan(next, observation), observation.comparison.findings), observation.now);
}

/** Only the first of a series of failures is announced. */
export function observeFailure(ledger: Ledger, reason: string, run: Run): Ledger {
  const lastFailure = { at: run.now.toISOString(), runId: run.runId, reason };
  // If this run's scan queued a recovery, withdraw it: the earlier failure, already announced, goes on.
  const outbox = ledger.outbox.filter(
    ({ alert, lease }) => lease || alert.event !== 'run-recovered' || alert.runId !== run.runId,
  );
  const isFirstFailure = !ledger.lastFailure && outbox.length === ledger.outbox.length;
  return enqueue({ ...ledger, lastFailure, outbox }, isFirstFailure ? [runAlert('run-failed', reason, run)] : []);
}

export function enqueue(ledger: Ledger, alerts: Alert[]): Ledger {
  return { ...ledger, outbox: [...ledger.outbox, ...alerts.map((alert) => ({ alert }))] };
}

function noteScan(ledger: Ledger, observation: Observation): Ledger {
  const { comparison, pinned, runId } = observation;
  const at = comparison.startedAt;
  if (!isFullScope(comparison.scope) || isBefore(at, ledger.lastScan?.at)) return ledger;
  const { leftOut } = comparison;
  const lastScan = { at, runId, desiredState: pinned.revision, ...(leftOut.length > 0 && { leftOut }) };
  const { lastFailure, ...scanned } = { ...ledger, lastScan };
  if (!lastFailure || observation.damage || isBefore(at, lastFailure.at)) return { ...scanned, lastFailure };
  return enqueue(scanned, [runAlert('run-recovered', 'A full scan has completed again.', observation)]);
}

function runAlert(event: RunAlert['event'], message: string, run: Run): RunAlert {
  return { ...alertFields(event, '', run), severity: 'high', message };
}

/** Even a run that is too old to change a finding may know who caused it, in time for an alert that is not yet sent. */
function addActors(ledger: Ledger, findings: Finding[]): Ledger {
  const actors = new Map(findings.map(({ id, actor }) => [id, actor]));
  const named = <T extends { finding: Finding }>(item: T): T => {
    const actor = item.finding.actor ?? actors.get(item.finding.id);
    return { ...item, finding: { ...item.finding, actor } };
  };
  const open = ledger.open.map(named);
  const openSince = new Map(open.map(({ finding, firstSeenAt }) => [finding.id, firstSeenAt]));
  const outbox = ledger.outbox.map(({ alert, lease }) => {
    const isStillOpen = 'finding' in alert && openSince.get(alert.finding.id) === alert.firstSeenAt;
    return { alert: isStillOpen ? named(alert) : alert, lease };
  });
  return { ...ledger, open, outbox };
}

function forgetOld(ledger: Ledger, now: Date): Ledger {
  const isRecent = (time: string) => !hasLasted(time, REMEMBER_MS, now);
  return {
    ...ledger,
    closed: ledger.closed.filter(({ closedAt }) => isRecent(closedAt)),
    repairs: ledger.repairs.filter(({ at }) => isRecent(at)),
    reads: Object.fromEntries(Object.entries(ledger.reads).filter(([, time]) => isRecent(time))),
    outbox: ledger.outbox.filter(({ alert }) => !hasLasted(alert.at, KEEP_UNSENT_MS, now)),
  };
}
