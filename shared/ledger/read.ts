import { groupBy } from '../model/collections.js';
import type { Actor } from '../model/finding.js';
import { findSnooze, type Memory } from '../model/memory.js';
import type { Status } from '../model/report.js';
import { worstFirst } from '../model/severity.js';
import { type Target, type TargetRef, targetKey, targetOf } from '../model/target.js';
import { byText } from '../model/text.js';
import type { Store } from '../store/store.js';
import { readControls } from './controls.js';
import { readLedger } from './ledger.js';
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
  // A run that read one principal may have opened a target's first finding, or closed its last.
  const drifted = new Set(findings.map((finding) => targetKey(targetOf(finding))));
  const upToDate = (target: Target): Target =>
    target.status === 'in-sync' || target.status === 'drifted'
      ? { ...target, status: drifted.has(targetKey(target)) ? 'drifted' : 'in-sync' }
      : target;
  return {
    schemaVersion: 1,
    lastScan: ledger.lastScan,
    lastFailure: ledger.lastFailure,
    targets: ledger.targets.map(({ target }) => upToDate(target)).sort((a, b) => byText(targetKey(a), targetKey(b))),
    findings: findings.sort(worstFirst),
    snoozes,
    pause,
    unsentAlerts: ledger.outbox.length,
  };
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
