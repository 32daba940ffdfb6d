import { targetCoverageOf } from '../compare/coverage.js';
import type { GrantEvent, TargetAlert } from '../model/alert.js';
import type { Comparison, EndpointDiff } from '../model/comparison.js';
import { bareRule, isPresent, isSettling, ruleSubject } from '../model/rule.js';
import { isAtLeast, type Severity } from '../model/severity.js';
import type { Source } from '../model/sources.js';
import { refOf, subjectKey, type Target, type TargetRef, targetKey } from '../model/target.js';
import { DAY, hasLasted, isBefore, latest, MINUTE } from '../model/time.js';
import { alertFields, type Ledger, type Observation, type Period, type TargetRecord } from './ledger.js';
import { isTurnedOff } from './sections.js';

/** How long throttling may hide a target, or a rule may take to settle, before anyone is told. */
const ALERT_AFTER_MINUTES = 30;

type TargetEvent = Exclude<TargetAlert['event'], GrantEvent | 'person-gained'>;

const SEVERITY: Record<TargetEvent, Severity> = {
  'target-unknown': 'high',
  'target-recovered': 'high',
  'rule-stuck': 'medium',
};

type Announce = (event: TargetEvent, target: TargetRef, message: string, unchecked?: boolean) => boolean;

const TURNED_OFF = 'What could not be read is now turned off. The rest is checked.';

/** Follows each target's status. A run that read only some of a cluster's principals says nothing about it. */
export function observeTargets(ledger: Ledger, observation: Observation) {
  const { comparison, pinned, minimumSeverity, now } = observation;
  const readAt = comparison.startedAt;
  const records = new Map(ledger.targets.map((record) => [targetKey(record.target), record]));
  const current = new Map(comparison.targets.map((target) => [targetKey(target), target]));
  const endpoints = new Map(comparison.endpoints.map((diff) => [targetKey(diff.live), diff]));
  const isCovered = targetCoverageOf(comparison);
  const appearance = appearanceOf(ledger, observation);

  const alerts: TargetAlert[] = [];
  const announce: Announce = (event, about, message, unchecked) => {
    const target = refOf(about);
    const severity = SEVERITY[event];
    // An unread target is announced whatever the minimum severity, since it may hide any finding.
    if (event === 'rule-stuck' && !isAtLeast(severity, minimumSeverity)) return false;
    const fields = alertFields(event, subjectKey(target, message), observation);
    alerts.push({ ...fields, severity, target, message, ...(unchecked && { unchecked }) });
    return true;
  };

  const sought = [...ledger.targets.map(({ target }) => target), ...comparison.targets].filter(isCovered);
  const wholeTargets = new Set(sought.map(targetKey));
  for (const key of wholeTargets) {
    const known = records.get(key);
    const target = current.get(key);
    if (isBefore(readAt, known?.checkedAt ?? ledger.reads[key])) continue;

    if (target?.status === 'unknown' || target?.status === 'not-covered') {
      const appearedAt = appearance(target);
      const partly = target.status === 'unknown' && unreadParts(target, comparison);
      // The reader's own entry arrives with the rest of a new cluster's access, and leaves with it.
      const waitMinutes = appearedAt && partly ? pinned.state.limits.graceMs / MINUTE : 0;
      // Having been told that its inside is unread, nobody knows that its entries are too.
      const period = known?.unknown?.partly && !partly ? undefined : known?.unknown;
      // The inside of an unmanaged cluster hides no drift, and its finding says how much was read.
      const mayTell = !partly || target.mode !== undefined;
      const tell = () => mayTell && announce('target-unknown', target, target.reason ?? 'It could not be read.');
      const unknown = extendPeriod(period, now, target.transient ? ALERT_AFTER_MINUTES : waitMinutes, tell);
      if (partly && (!period?.announced || period.partly)) unknown.partly = partly;
      records.set(key, {
        managed: target.mode !== undefined,
        ...known,
        target,
        checkedAt: readAt,
        appearedAt,
        ...(partly && { desiredVersion: pinned.revision.version }),
        unknown,
      });
    } else if (target) {
      if (known?.unknown?.announced) {
        const isOff = known.unknown.partly && isTurnedOff(comparison, target, known.unknown.partly);
        announce('target-recovered', target, isOff ? TURNED_OFF : 'It can be checked again.', isOff);
      }
      const diff = endpoints.get(key);
      records.set(key, {
        target,
        checkedAt: readAt,
        managed: target.mode !== undefined || (target.status === 'pending' && (known?.managed ?? false)),
        appearedAt: appearance(target),
        desiredVersion: pinned.revision.version,
        settling: diff && stillSettling(diff, known, now, announce),
        lastInSync:
          diff && target.status === 'in-sync' ? diff.live.rules.filter(isPresent).map(bareRule) : known?.lastInSync,
      });
    } else if (known) {
      const { type, region } = known.target;
      const isGlobal = type === 'directory' || type === 'assertion';
      const isDropped = !isGlobal && !comparison.scope.targets && !comparison.regions.includes(region);
      const isOff = type === 'directory' && comparison.scope.people === false;
      if (isDropped && known.managed)
        announce('target-unknown', known.target, 'Its region has left the desired state.');
      else if (known.unknown?.announced)
        announce('target-recovered', known.target, whyNoLongerUnknown(known, isDropped, isOff), isDropped || isOff);
      records.delete(key);
    }
  }

  const reads = { ...ledger.reads };
  const wasRead = (key: string) => current.get(key)?.status !== 'unknown';
  const subjects = (comparison.scope.targets ?? [])
    .filter((target) => wasRead(targetKey(target)))
    .flatMap((target) => target.principalArns?.map((arn) => subjectKey(target, arn)) ?? []);
  for (const key of [...[...wholeTargets].filter(wasRead), ...subjects]) reads[key] = latest(readAt, reads[key]);
  return { targets: [...records.values()], reads, alerts };
}

/** Undefined unless it is a cluster whose entries were read. */
function unreadParts(target: Target, { unread }: Comparison): readonly Source[] | undefined {
  const sections = unread[targetKey(target)];
  return target.type === 'cluster' && !sections?.includes('grants') ? sections : undefined;
}

function whyNoLongerUnknown({ target }: TargetRecord, isDropped: boolean, isOff: boolean): string {
  if (isDropped || isOff) return 'It is no longer scanned.';
  if (target.type === 'assertion') return 'It can be checked again, or has left the desired state.';
  if (target.type === 'directory') return 'It can be read again, or is no longer required.';
  return target.type === 'region' ? 'It can be listed again.' : 'It no longer exists.';
}

function stillSettling({ live }: EndpointDiff, known: TargetRecord | undefined, now: Date, announce: Announce) {
  const periods: Record<string, Period> = {};
  for (const rule of live.rules.filter(isSettling)) {
    const key = `${rule.status} ${ruleSubject(rule)}`;
    const message = `The rule ${ruleSubject(rule)} has been ${rule.status} for ${ALERT_AFTER_MINUTES} minutes or more. Repairs on overlapping ranges wait for it.`;
    const tell = () => announce('rule-stuck', live, message);
    periods[key] = extendPeriod(known?.settling?.[key], now, ALERT_AFTER_MINUTES, tell);
  }
  return periods;
}

/** Announces a period once, when it has lasted `minutes`. */
function extendPeriod(period: Period | undefined, now: Date, minutes: number, send: () => boolean): Period {
  const since = period?.since ?? now.toISOString();
  const isDue = minutes === 0 || hasLasted(since, minutes * MINUTE, now);
  return { since, announced: period?.announced || (isDue && send()) };
}

// A cluster is created before its access, and loses its access before it is deleted. Neither is news.

/** Long enough for a pull request's preview cluster. */
const NEW_FOR_MS = 7 * DAY;

/** When a cluster first appeared, if it did so lately, in a region that was already being scanned. */
export function appearanceOf(ledger: Ledger, { pinned, now }: Observation): (target: TargetRef) => string | undefined {
  const { targets, lastScan } = ledger;
  const records = new Map(targets.map((record) => [targetKey(record.target), record]));
  const regions = new Set(targets.map(({ target }) => target.region));
  const isSameVersion = lastScan?.desiredState.version === pinned.revision.version;
  const wasListed = (region: string) =>
    lastScan &&
    (isSameVersion || regions.has(region)) &&
    !records.has(targetKey({ type: 'region', region, name: region }));

  return (target) => {
    const record = records.get(targetKey(target));
    if (!record) return target.type === 'cluster' && wasListed(target.region) ? now.toISOString() : undefined;
    return record.appearedAt && !hasLasted(record.appearedAt, NEW_FOR_MS, now) ? record.appearedAt : undefined;
  };
}
