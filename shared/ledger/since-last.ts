// How a finding compares with what the ledger last stored of it. An effect's `via` is only its name here, and is never taken apart.
import { POLICY_RULES } from '../access/policies.js';
import { severityOfAbsence } from '../compare/diff-rules.js';
import { isSame } from '../model/collections.js';
import type { Compared } from '../model/comparison.js';
import { type AccessEffect, isGradeAtLeast } from '../model/effect.js';
import { type Actor, type Finding, factsOfStored } from '../model/finding.js';
import { isAtLeast } from '../model/severity.js';
import { targetKey, targetOf } from '../model/target.js';
import { DAY, hasLasted } from '../model/time.js';
import type { Ledger } from './ledger.js';

export function isUnchanged({ declaration, summary }: Finding, last: Finding): boolean {
  return declaration ? isSame(declaration, last.declaration) : summary === last.summary;
}

/** Without RBAC an entry's groups cannot be graded. If the entry is unchanged, that makes it neither better nor worse. */
export function asLastGraded(finding: Finding, last: Finding): Finding {
  const isUngraded = finding.effects.some((effect) => 'grade' in effect && effect.grade === 'ungraded');
  const isAsItWas = isSame(finding.declaration, last.declaration);
  return isUngraded && isAsItWas ? { ...finding, severity: last.severity, effects: last.effects } : finding;
}

export function isWorse(finding: Finding, last: Finding): boolean {
  const [has, had] = [gainsOf(finding), gainsOf(last)];
  // Nobody can edit an access policy, so another grade for the same entry's policy is no news about the cluster.
  const isRegraded = ({ via, grade }: AccessEffect) =>
    POLICY_RULES.has(via) && had.some((old) => old.via === via && old.grade !== grade);
  if (has.some(isRegraded) && isUnchanged(finding, last)) return false;
  // A stored ledger may have an absent rule as `medium`, whomever that let in.
  const isAbsentRule = last.kind === 'rule-missing' || last.kind === 'rule-failed';
  const was = isAbsentRule ? severityOfAbsence(last.effects) : last.severity;
  if (finding.severity !== was) return isAtLeast(finding.severity, was);
  // Once RBAC is read, an ungraded group or username gives way to what it is bound to, which is no news.
  const isNowGraded = had.some((old) => old.grade === 'ungraded' && !has.some(({ via }) => via === old.via));
  if (isNowGraded && holdsNoMore(finding, last)) return false;
  return has.some((gain) => !had.some((old) => givesNoMore(gain, old)));
}

/** Who caused a finding that was open already. One that got worse names whoever made it worse. */
export function authorOf(finding: Finding, last: Finding): Actor | undefined {
  const isNews = isWorse(finding, last);
  if (isNews && factsOfStored(finding.kind)?.inside) return finding.actor;
  return isNews || last.actor?.lastChange ? (finding.actor ?? last.actor) : (last.actor ?? finding.actor);
}

/**
 * For a new finding: when the last scan began, if that would have found it. It then came of a change to the target since.
 * After a day, the logs may no longer reach back that far.
 */
export function lastSeenWithout(
  { lastScan, targets, neverRead }: Ledger,
  { comparison, pinned }: Pick<Compared, 'comparison' | 'pinned'>,
): (finding: Finding) => string | undefined {
  const isComparable =
    lastScan?.desiredState.version === pinned.revision.version &&
    !hasLasted(lastScan.at, DAY, new Date(comparison.startedAt));
  if (!isComparable) return () => undefined;
  const read = targets.filter(
    ({ checkedAt, managed, unknown }) => checkedAt === lastScan.at && managed && unknown === undefined,
  );
  const keys = new Set(read.map(({ target }) => targetKey(target)));
  const inside = lastScan.leftOut?.filter(({ source }) => source === 'aws-auth' || source === 'rbac') ?? [];
  for (const key of [...inside.flatMap((part) => part.targets.map(targetKey)), ...Object.keys(neverRead ?? {})])
    keys.delete(key);
  return (finding) => (!finding.expired && keys.has(targetKey(targetOf(finding))) ? lastScan.at : undefined);
}

/** Whether the live entry or mapping has no group, policy or other value that it did not have. */
function holdsNoMore({ declaration, summary }: Finding, last: Finding): boolean {
  const before = last.declaration;
  if (!declaration || !before) return summary === last.summary;
  return Object.entries(declaration).every(([key, value]) =>
    [value ?? []].flat().every((item) => [before[key]].flat().some((old) => isSame(item, old))),
  );
}

function givesNoMore({ via, grade, namespaces }: AccessEffect, old: AccessEffect): boolean {
  const isWithin = !old.namespaces || Boolean(namespaces?.every((name) => old.namespaces?.includes(name)));
  return old.via === via && isWithin && (grade === 'ungraded' || isGradeAtLeast(old.grade, grade));
}

/** On a cluster only: what a VPN rule gives also changes with the rules around it. */
function gainsOf({ effects }: Finding): AccessEffect[] {
  return effects.filter((effect) => 'via' in effect).filter(({ change }) => change === 'gains');
}
