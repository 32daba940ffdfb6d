import { isExcess } from '../compare/findings.js';
import { groupBy } from '../model/collections.js';
import { findSnooze, type Memory, withSnooze } from '../model/memory.js';
import type { Status } from '../model/report.js';
import { worstFirst } from '../model/severity.js';
import { type Target, targetKey, targetOf } from '../model/target.js';
import { byText } from '../model/text.js';
import { DAY, hasLasted, isBefore } from '../model/time.js';
import type { Store } from '../store/store.js';
import { readControls } from './controls.js';
import { type Ledger, readLedger, readLedgerOrStandby } from './ledger.js';
import { untoldSnoozeEnd } from './open-findings.js';

export async function readMemory(store: Store, now: Date): Promise<Memory> {
  const [ledger, controls] = await Promise.all([readLedger(store), readControls(store, now)]);
  const { snoozes, pause } = controls;
  const snoozeEnds = ledger.open.flatMap((known) => {
    const time = untoldSnoozeEnd(known, controls, now)?.until ?? known.snoozeEndedAt;
    return time ? [[known.finding.id, time]] : [];
  });
  const { open, repairs, targets } = ledger;
  const recentRepairs = groupBy(
    repairs.filter(({ at }) => !hasLasted(at, DAY, now)),
    ({ findingId }) => findingId,
  );
  return {
    firstSeen: Object.fromEntries(open.map(({ finding, firstSeenAt }) => [finding.id, firstSeenAt])),
    repairs: Object.fromEntries([...recentRepairs].map(([id, own]) => [id, own.map(({ at }) => at)])),
    lastInSync: Object.fromEntries(
      targets.flatMap(({ target, lastInSync }) => (lastInSync ? [[targetKey(target), lastInSync]] : [])),
    ),
    openRemovals: openRemovals(ledger),
    ...(snoozeEnds.length > 0 && { snoozeEnded: Object.fromEntries(snoozeEnds) }),
    snoozes,
    pause,
  };
}

function openRemovals({ open, targets }: Ledger): Memory['openRemovals'] {
  const enforced = new Set(targets.flatMap(({ target }) => (target.mode === 'enforce' ? targetKey(target) : [])));
  const removals = open
    .map(({ finding }) => finding)
    .filter((finding) => finding.repairable && !finding.expired && !finding.managedBy && isExcess(finding));
  return Object.fromEntries(
    [...groupBy(removals, (finding) => targetKey(targetOf(finding)))]
      .filter(([key]) => enforced.has(key))
      .map(([key, own]) => [key, new Set(own.map(({ subject }) => subject)).size]),
  );
}

export async function readStatus(store: Store, now: Date): Promise<Status> {
  const [ledger, { snoozes, pause }] = await Promise.all([readLedgerOrStandby(store), readControls(store, now)]);
  const findings = ledger.open.map(({ finding, firstSeenAt }) => ({
    ...withSnooze(finding, snoozes, now),
    firstSeenAt,
    snoozedUntil: findSnooze(snoozes, finding, now)?.until,
  }));
  return {
    schemaVersion: 1,
    lastScan: ledger.lastScan,
    lastFailure: ledger.lastFailure,
    targets: currentTargets(ledger).sort((a, b) => byText(targetKey(a), targetKey(b))),
    findings: findings.sort(worstFirst),
    snoozes,
    pause,
    unsentAlerts: ledger.outbox.length,
  };
}

export function currentTargets({ open, targets }: Ledger): Target[] {
  const drifted = new Set(open.map(({ finding }) => targetKey(targetOf(finding))));
  const unlisted = new Map(
    targets.flatMap((record) => (record.target.type === 'region' ? [[record.target.region, record]] : [])),
  );
  return targets.map(({ target, checkedAt }) => {
    const region = unlisted.get(target.region);
    if (isBefore(checkedAt, region?.checkedAt)) return { ...target, status: 'unknown', reason: region?.target.reason };
    if (target.status !== 'in-sync' && target.status !== 'drifted') return target;
    // A run that read one principal may have opened the target's first finding, or closed its last.
    return { ...target, status: drifted.has(targetKey(target)) ? 'drifted' : 'in-sync' };
  });
}
