import { groupBy } from '../model/collections.js';
import type { Comparison } from '../model/comparison.js';
import { type Finding, factsOfStored } from '../model/finding.js';
import { matchesGlob } from '../model/glob.js';
import { parsePrincipalArn } from '../model/principal.js';
import { isFullScope, isInScope } from '../model/scope.js';
import type { Source } from '../model/sources.js';
import { type Scope, type TargetRef, targetKey, targetOf } from '../model/target.js';

/**
 * Whether this run looked for the whole target, so that its status in `targets`, or its absence from them,
 * replaces what earlier runs saw.
 */
export function targetCoverageOf(comparison: Comparison): (target: TargetRef) => boolean {
  const wasSought = searchOf(comparison);
  const principalsRead = narrowingsOf(comparison.scope);
  return (target) => wasSought(target) && !principalsRead.has(targetKey(target));
}

/** Whether this run read enough to say that a finding which it did not report is gone. */
export function coverageOf(comparison: Comparison): (finding: Finding) => boolean {
  const wasSought = searchOf(comparison);
  const principalsRead = narrowingsOf(comparison.scope);
  const present = new Set(comparison.targets.map(targetKey));
  const withheld = new Set(comparison.withheld);
  return (finding) => {
    const facts = factsOfStored(finding.kind);
    const target = targetOf(finding);
    const key = targetKey(target);
    // This version cannot look for it, so it is gone only once its target is.
    if (!facts) return wasSought(target) && !present.has(key);
    const { about, needs } = facts;
    if (target.type === 'assertion') {
      const isRead = isInScope(target, comparison.scope) && !comparison.unread[key]?.length;
      return isRead && !withheld.has(finding.id) && sawAlike(finding, comparison.otherAccounts?.[key]);
    }
    if (about === 'block') return coversBlock(finding, comparison);
    if (!wasSought(target) || principalsRead.get(key)?.has(finding.subject) === false) return false;
    // IAM's roles and its users are listed apart.
    const kind = parsePrincipalArn(finding.subject)?.kind ?? 'role';
    const hides = (source: Source) => source !== 'iam' || comparison.unlistedPrincipals?.includes(kind);
    return !comparison.unread[key]?.some((source) => needs.includes(source) && hides(source));
  };
}

/** A stack reads one account, and `scan --account` several. Neither may close what only the other can see. */
function sawAlike({ otherAccounts: then = {} }: Finding, now: Finding['otherAccounts'] = {}): boolean {
  return Object.entries(then).every(([id, how]) => (now[id] ?? now['*'] ?? how) === how);
}

function searchOf({ scope, targets }: Comparison): (target: TargetRef) => boolean {
  const seen = new Set(targets.map(targetKey));
  return (target) => {
    const { type, region } = target;
    if (seen.has(targetKey(target))) return true;
    if (!scope.targets && seen.has(targetKey({ type: 'region', region, name: region }))) return false;
    // A region's record covers both of its listings.
    if (type === 'region' && (scope.clusters?.length || scope.endpoints?.length)) return false;
    return isInScope(target, scope);
  };
}

/** By target key, for the clusters of which only some principals were read. */
function narrowingsOf({ targets = [] }: Scope): Map<string, Set<string>> {
  const narrowed = [...groupBy(targets, targetKey)].filter(([, repeats]) =>
    repeats.every((item) => item.principalArns),
  );
  return new Map(narrowed.map(([key, repeats]) => [key, new Set(repeats.flatMap((item) => item.principalArns ?? []))]));
}

/** A block's finding is also left out when a region, or a target that the block might match, is unreadable. */
function coversBlock(finding: Finding, { scope, targets }: Comparison): boolean {
  const names = finding.target.split(', ');
  const mightMatch = ({ type, name }: TargetRef) =>
    type === 'region' || (type === finding.targetType && matchesGlob(name, names));
  return isFullScope(scope) && !targets.some((target) => target.status === 'unknown' && mightMatch(target));
}
