import { groupBy } from '../model/collections.js';
import type { Actor } from '../model/finding.js';
import { findSnooze, type Memory } from '../model/memory.js';
import type { Status } from '../model/report.js';
import { worstFirst } from '../model/severity.js';
import { type Target, type TargetRef, targetKey, targetOf } from '../model/target.js';
import { byText } from '../model/text.js';
import type { Store } from '../store/store.js';
import { readControls } from './controls.js';
import { type Ledger, readLedger } from './ledger.js';
import { subjectKey } from './observation.js';
import { DAY, hasLasted, isBefore } from './time.js';

export async function readMemory(store: Store, now: Date): Promise<Memory> {
  const [{ open, repairs, targets }, { snoozes, pause }] = await Promise.all([
    readLedger(store),
    readControls(store, now),
  ]);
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
    snoozes,
    pause,
  };
}

export async function readStatus(store: Store, now: Date): Promise<Status> {
  const [ledger, { snoozes, pause }] = await Promise.all([readLedger(store), readControls(store, now)]);
  const findings = ledger.open.map(({ finding, firstSeenAt }) => ({
    ...finding,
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

function currentTargets({ open, targets }: Ledger): Target[] {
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

/** What the CloudTrail stage needs in order to look nothing up twice and to report nothing twice. */
export interface Sightings {
  /** By finding ID, for the open findings whose actor is known. */
  actors: Map<string, Actor>;
  /** Whether the subject had a finding open at `from`, or at any time from then until `to`. Looks back a week. */
  hadFinding(target: TargetRef, subject: string, from: string, to?: string): boolean;
}

export async function readSightings(store: Store): Promise<Sightings> {
  const { open, closed } = await readLedger(store);
  const stillOpen = open.map(({ finding, firstReadAt }) => ({
    subjectKey: subjectKey(targetOf(finding), finding.subject),
    firstReadAt,
    closedAt: undefined,
  }));
  const spans = groupBy([...stillOpen, ...closed], (span) => span.subjectKey);
  return {
    actors: new Map(open.flatMap(({ finding: { id, actor } }) => (actor ? [[id, actor]] : []))),
    hadFinding: (target, subject, from, to = from) =>
      (spans.get(subjectKey(target, subject)) ?? []).some(
        ({ firstReadAt, closedAt }) => !isBefore(to, firstReadAt) && (!closedAt || isBefore(from, closedAt)),
      ),
  };
}
