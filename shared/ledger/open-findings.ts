import { coverageOf } from '../compare/coverage.js';
import { isWayIn } from '../compare/finding-use.js';
import { isOnlyMissing, withNote } from '../compare/findings.js';
import type { Enforcement, FindingAlert } from '../model/alert.js';
import { groupBy } from '../model/collections.js';
import type { AcceptedDrift } from '../model/comparison.js';
import type { Finding } from '../model/finding.js';
import { dueAfterSnooze, findSnooze, snoozeEndedAfter } from '../model/memory.js';
import { isAtLeast, type Severity, worstFirst, worstOf } from '../model/severity.js';
import { subjectKeyOf, targetKey, targetOf } from '../model/target.js';
import { count } from '../model/text.js';
import { DAY, hasLasted, isBefore, later, latest, MINUTE } from '../model/time.js';
import { acceptances } from './accepted.js';
import type { Controls } from './controls.js';
import { isLeftBy } from './grants/items.js';
import {
  alertFields,
  type ClosedFinding,
  type Ledger,
  type Observation,
  type OpenFinding,
  type Run,
} from './ledger.js';
import { isTurnedOff, sectionsShowing } from './sections.js';
import { asLastGraded, authorOf, isWorse, lastSeenWithout } from './since-last.js';
import { appearanceOf } from './targets.js';

interface Outcome {
  open: OpenFinding[];
  closed: ClosedFinding[];
  alerts: FindingAlert[];
}

/** Opens, updates and closes findings, and decides which of those changes to announce. */
export function observeFindings(ledger: Ledger, observation: Observation): Outcome {
  const { comparison, pinned, now } = observation;
  const readAt = comparison.startedAt;
  const targets = new Map(ledger.targets.map((record) => [targetKey(record.target), record]));
  const closedAt = new Map(ledger.closed.map((closed) => [closed.id, closed.closedAt]));
  const unseen = new Map(ledger.open.map((open) => [open.finding.id, open]));
  const enforcement = enforcementOf(observation);
  const isCovered = coverageOf(comparison);
  const hidden = new Set(ledger.open.flatMap(({ finding }) => (isCovered(finding) ? [] : subjectKeyOf(finding))));
  const accepted = acceptances(ledger, observation);
  const appearedAt = appearanceOf(ledger, observation);
  const absentAt = lastSeenWithout(ledger, observation);
  const present = new Set(comparison.targets.map(targetKey));
  const outcome: Outcome = { open: [], closed: [...ledger.closed], alerts: [] };

  function withWhatWasUnread(found: Finding, last: Finding): Finding {
    // A part of an assertion's answer must not replace the whole, which would be news again at the next scan.
    if (found.targets) return isCovered(found) || isWorse(found, last) ? found : last;
    return comparison.unread[targetKey(targetOf(found))]?.includes('rbac') ? asLastGraded(found, last) : found;
  }

  for (const found of comparison.findings) {
    const known = unseen.get(found.id);
    unseen.delete(found.id);
    accepted.delete(found.id);
    const target = targetOf(found);
    const finding = known ? withWhatWasUnread(found, known.finding) : found;
    const newerReads = known
      ? [known.lastReadAt]
      : [closedAt.get(finding.id), ledger.reads[targetKey(target)], ledger.reads[subjectKeyOf(finding)]];
    if (newerReads.some((time) => isBefore(readAt, time))) {
      if (known) outcome.open.push(known);
      continue;
    }

    const before = targets.get(targetKey(target));
    const lastVersion = before?.desiredVersion ?? ledger.lastScan?.desiredState.version;
    const isNewDocument = lastVersion !== undefined && lastVersion !== pinned.revision.version;
    const isNewTarget = finding.kind !== 'target-missing' && appearedAt(target) !== undefined;
    let open = known
      ? seenAgain(known, finding, readAt)
      : { ...seenFirst(finding, observation, isNewDocument || isNewTarget), absentAt: absentAt(finding) };
    const isFirstRead = !before || before.target.status === 'pending' || before.target.status === 'unknown';
    if (!known && isNewTarget && isFirstRead && isOnlyMissing(finding)) open.sinceCreation = true;
    // When IAM is unread, a known orphan looks like a new entry, so the alert waits for the next run.
    if (!known && comparison.unlistedPrincipals && hidden.has(subjectKeyOf(finding)))
      open.quietUntil = later(now, MINUTE);
    // This run is about to remove it. If it cannot, the next one announces it.
    if (!known && isEndedGrant(finding, observation)) open.quietUntil = later(now, MINUTE);
    const told = finding.kind === 'target-unmanaged' && before?.managed ? noLongerManaged(finding) : open.finding;
    const event = isAtLeast(told.severity, observation.minimumSeverity) && alertEventOf(open, known, observation);
    if (event) {
      const endedSnooze = untoldSnoozeEnd(open, observation.controls, now);
      if (endedSnooze) open = { ...open, snoozeEndedAt: now.toISOString() };
      const alert = findingAlert(event, { ...open, finding: told }, enforcement(open), observation);
      outcome.alerts.push({ ...alert, ...(event === 'reminder' && endedSnooze && { endedSnooze }) });
      const announced = { at: now.toISOString(), severity: worstAnnounced(open, told.severity) };
      open = { ...open, announced, summarized: undefined };
    }
    outcome.open.push(open);
  }

  for (const open of unseen.values()) {
    const { finding, lastReadAt } = open;
    const acceptance = !isNoLongerRead(finding, observation) && accepted.get(finding.id);
    accepted.delete(finding.id);
    // Whoever an assertion has come to list is allowed, whatever this run could see.
    if (isBefore(readAt, lastReadAt) || !(isCovered(finding) || (acceptance && finding.bounds))) {
      outcome.open.push(open);
      continue;
    }
    outcome.closed.push({ id: finding.id, severity: worstAnnounced(open, finding.severity), closedAt: readAt });
    const wentWithCluster =
      isOnlyMissing(finding) &&
      !present.has(targetKey(targetOf(finding))) &&
      finding.kind !== 'target-missing' &&
      appearedAt(targetOf(finding));
    if (wentWithCluster || ((open.sinceCreation || open.summarized) && !observation.written?.has(finding.id))) continue;
    outcome.alerts.push(
      ...(acceptance ? acceptedAlerts(acceptance, open, observation) : closingAlerts(open, observation)),
    );
  }

  // These were granted and then declared between two reads.
  for (const drift of accepted.values()) {
    const { finding } = drift;
    if (!isCovered(finding) || isNoLongerRead(finding, observation)) continue;
    outcome.closed.push({ id: finding.id, severity: finding.severity, closedAt: readAt });
    outcome.alerts.push(...acceptedAlerts(drift, seenFirst(finding, observation, false), observation));
  }
  return { ...outcome, alerts: oncePerNewCluster(outcome) };
}

/** All that a new cluster still lacks gets one alert. Findings come worst first, so it is about the worst. */
function oncePerNewCluster({ open, alerts }: Outcome): FindingAlert[] {
  const lacking = new Set(open.flatMap(({ finding, sinceCreation }) => (sinceCreation ? finding.id : [])));
  const together = groupBy(alerts, (alert) =>
    alert.event === 'opened' && lacking.has(alert.finding.id) ? targetKey(targetOf(alert.finding)) : alert,
  );
  return [...together.values()].map(([first, ...rest]) => {
    if (rest.length === 0) return first;
    const note = `The cluster is new, and lacks ${count(rest.length, 'more declared grant')}.`;
    return { ...first, finding: withNote(first.finding, note) };
  });
}

/** The snooze that has ended since the finding's last alert, unless another is in force. */
export function untoldSnoozeEnd({ finding, announced }: OpenFinding, { snoozes, ended = [] }: Controls, now: Date) {
  return announced && snoozeEndedAfter(announced.at, [...snoozes, ...ended], finding, now);
}

export function findingAlert(
  event: FindingAlert['event'],
  { finding, firstSeenAt }: Pick<OpenFinding, 'finding' | 'firstSeenAt'>,
  enforcement: Enforcement,
  run: Run,
): FindingAlert {
  return { ...alertFields(event, finding.id, run), severity: finding.severity, finding, firstSeenAt, enforcement };
}

function seenFirst(finding: Finding, { comparison, pinned, now }: Observation, mayWait: boolean): OpenFinding {
  return {
    finding,
    firstSeenAt: now.toISOString(),
    lastReadAt: comparison.startedAt,
    quietUntil: mayWait && isOnlyMissing(finding) ? later(now, pinned.state.limits.graceMs) : undefined,
  };
}

function seenAgain(known: OpenFinding, finding: Finding, readAt: string): OpenFinding {
  const { use } = known.finding;
  // A repair's read asks no logs, and a use stays known when the logs fail.
  const isKept = use && (!finding.use || (use.lastUsed && !finding.use.lastUsed));
  const quietUntil = isOnlyMissing(finding) || finding.expired ? known.quietUntil : undefined;
  const sinceCreation = isOnlyMissing(finding) ? known.sinceCreation : undefined;
  return {
    ...known,
    ...(isWorse(finding, known.finding) && { absentAt: undefined, worsenedAt: readAt }),
    finding: { ...finding, actor: authorOf(finding, known.finding), ...(isKept && { use }) },
    lastReadAt: readAt,
    quietUntil,
    sinceCreation,
  };
}

function alertEventOf(open: OpenFinding, known: OpenFinding | undefined, { controls, now }: Observation) {
  const { finding, announced, quietUntil } = open;
  if (!announced) return isBefore(now.toISOString(), quietUntil) ? undefined : 'opened';
  if (known && isWorse(finding, known.finding)) return 'worsened';
  if (known && isFirstUse(open, known) && !findSnooze(controls.snoozes, finding, now)) return 'used';
  if (untoldSnoozeEnd(open, controls, now)) return 'reminder';
  const isDue = finding.severity === 'critical' && !open.summarized && hasLasted(announced.at, DAY, now);
  return isDue && !findSnooze(controls.snoozes, finding, now) ? 'reminder' : undefined;
}

/** Any other finding's principal signs in anyway. A finding from before uses were asked for has no news. */
function isFirstUse({ finding, summarized }: OpenFinding, { finding: { use } }: OpenFinding): boolean {
  const isUrgent = isWayIn(finding) && isAtLeast(finding.severity, 'high') && !summarized;
  return isUrgent && !!use && !use.lastUsed && !!finding.use?.lastUsed;
}

/** A closing has the severity of its opening, so that it passes the same subscription filters. */
function closingAlerts(open: OpenFinding, observation: Observation): FindingAlert[] {
  const { id, severity } = open.finding;
  const repaired = observation.written?.has(id);
  if (!open.announced && !(repaired && isAtLeast(severity, observation.minimumSeverity))) return [];
  const alert = findingAlert(repaired ? 'repaired' : 'closed', open, { state: 'off' }, observation);
  const unchecked = isNoLongerRead(open.finding, observation);
  return [{ ...alert, severity: worstAnnounced(open, severity), ...(unchecked && { unchecked }) }];
}

/** Unlike a closing, it is news even if the finding was never announced: the access stays. */
function acceptedAlerts(drift: AcceptedDrift, open: OpenFinding, observation: Observation): FindingAlert[] {
  const finding = { ...drift.finding, actor: open.finding.actor ?? drift.finding.actor };
  if (!open.announced && !isAtLeast(finding.severity, observation.minimumSeverity)) return [];
  const alert = findingAlert('accepted', { ...open, finding }, { state: 'off' }, observation);
  return [{ ...alert, severity: worstAnnounced(open, finding.severity), desiredState: drift.revision }];
}

function isEndedGrant(finding: Finding, { pinned: { grants = [] }, canEnforce, now }: Observation): boolean {
  return canEnforce && grants.some((grant) => isLeftBy(grant, finding, now));
}

function isNoLongerRead(finding: Finding, { comparison, pinned }: Observation): boolean {
  if (finding.targetType === 'assertion') {
    const isHidden = finding.mapped && finding.targets?.some((target) => isTurnedOff(comparison, target, ['rbac']));
    return isHidden || !pinned.state.assertions?.some(({ name }) => name === finding.target);
  }
  return isTurnedOff(comparison, targetOf(finding), sectionsShowing(finding));
}

function worstAnnounced({ announced }: OpenFinding, severity: Severity): Severity {
  return worstOf([severity, announced?.severity ?? severity]) ?? severity;
}

function noLongerManaged(finding: Finding): Finding {
  return {
    ...finding,
    severity: isAtLeast(finding.severity, 'high') ? finding.severity : 'high',
    summary: 'It was managed at the last scan, but no block manages it now, so its access is no longer checked.',
  };
}

/** Predicts what unattended runs will do. Guards that need a plan show only once a run has been held by them. */
function enforcementOf(observation: Observation): (open: OpenFinding) => Enforcement {
  const { comparison, pinned, controls, canEnforce, damage, deploying, now } = observation;
  const diffs = new Map([...comparison.clusters, ...comparison.endpoints].map((diff) => [targetKey(diff.live), diff]));

  return ({ finding, firstSeenAt, blocked, snoozeEndedAt }) => {
    const diff = diffs.get(targetKey(targetOf(finding)));
    if (isEndedGrant(finding, observation)) return { state: 'due', at: now.toISOString() };
    if (!canEnforce || !finding.repairable || diff?.mode !== 'enforce') return { state: 'off' };
    if (damage) return { state: 'blocked', reason: 'The stored state must be mended first.', guards: [] };
    if (blocked) return blocked;
    if (finding.managedBy && !diff.allow.includes('managed-elsewhere')) {
      return { state: 'blocked', reason: `It is managed by ${finding.managedBy}.`, guards: ['managed-elsewhere'] };
    }
    const graceEnds = later(firstSeenAt, finding.expired ? 0 : pinned.state.limits.graceMs);
    const snoozeEnds = findSnooze(controls.snoozes, finding, now)?.until ?? snoozeEndedAt;
    const afterSnooze = snoozeEnds && dueAfterSnooze(snoozeEnds, pinned.state.limits.graceMs);
    const deployed = diff.allow.includes('deploying') ? undefined : deploying?.get(finding.id)?.until;
    return { state: 'due', at: latest(graceEnds, afterSnooze, deployed, controls.pause?.until) };
  };
}

/**
 * Announces the grants that came and went between reads. Each is then kept as a closed finding, so the same events, arriving
 * again or found by the next scan, cause no second alert.
 */
export function observeShortLived({ open, closed }: Pick<Ledger, 'open' | 'closed'>, observation: Observation) {
  const { comparison, shortLived = [], minimumSeverity } = observation;
  const closedAt = comparison.startedAt;
  const stillOpen = open.map((known) => ({
    id: known.finding.id,
    severity: worstAnnounced(known, known.finding.severity),
    closedAt,
  }));
  const seen = groupBy([...closed, ...stillOpen], ({ id }) => id);
  const alerts: FindingAlert[] = [];
  const told: Ledger['closed'] = [];

  for (const [id, grants] of groupBy(shortLived.toSorted(worstFirst), (finding) => finding.id)) {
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
