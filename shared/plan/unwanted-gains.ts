// The ways in which a change to an entry gives access that the entry does not show.

import { isAwsAuthUnread } from '../access/admins.js';
import { type AccessPath, isFullAdmin } from '../model/access.js';
import type { ClusterDiff } from '../model/comparison.js';
import { GRADE_WORDS, GRADES } from '../model/effect.js';
import type { Hold } from '../model/plan.js';
import { conditionOf, describeSteps, isBy } from '../model/steps.js';
import { count, listOf } from '../model/text.js';
import { type Change, moreThan } from './holdings.js';
import type { PlanOptions } from './options.js';
import { hasRbacFailed } from './unread.js';

/** The objections of the guards to what one unit gives by a mapping or a binding. */
export function unwantedGains(
  changes: readonly Change[],
  { live, access, isDrift }: ClusterDiff,
  { unattended }: PlanOptions,
): Hold[] {
  const [first, last] = [changes[0], changes.at(-1)];
  if (!first || !last) return [];
  const isDeletion = first.action.operation === 'DeleteAccessEntry';
  // A dead entry gave nothing.
  const had = isDeletion && !first.before.entry ? [] : first.before.paths;
  const entered = last.after.entry ? last.after.paths : [];
  const undeclared = new Set(entered.filter((path) => isBy(path, 'entry') && isDrift(path)));
  const declared = entered.filter((path) => !undeclared.has(path));

  const holds: Hold[] = [];
  const revived = isDeletion ? moreThan(access, first.after.paths, [...had, ...declared]) : [];
  const when = last.after.entry ? 'Until the entry is made again' : 'Once the entry is gone';
  if (revived.length > 0) {
    const reason = `${when}, the aws-auth mapping under it gives more than the entry did: ${describe(revived)}. Remove or narrow the mapping first.`;
    holds.push({ guard: 'revives-mapping', reason });
  } else if (isDeletion && isAwsAuthUnread(live) && ![...had, ...declared].some(isFullAdmin)) {
    const cure = live.awsAuth ? 'Run this where aws-auth can be read' : 'Run this with --kubernetes';
    const reason = `${when}, an aws-auth mapping under it may give more than the entry did, and aws-auth was not read. ${cure}, or check that it does not map this principal.`;
    holds.push({ guard: 'revives-mapping', reason });
  }
  const joined = moreThan(access, [...undeclared], [...had, ...declared]);
  if (joined.length > 0) {
    const reason = `Through RBAC that is not as declared, it would give ${describe(joined)}. Repair or declare the binding first.`;
    holds.push({ guard: 'undeclared-binding', reason });
  }
  // A person who approves the plan sees that this access is ungraded.
  const ungraded = unattended && hasRbacFailed(live) ? entered.filter(({ grade }) => grade === 'ungraded') : [];
  const unknown = moreThan(access, ungraded, had);
  if (unknown.length > 0) {
    const reason = `It gives ${describe(unknown)}, which may be cluster admin, since RBAC could not be read. A person can run remediate.`;
    holds.push({ guard: 'grants-admin', reason });
  }
  return holds;
}

/** The strongest in full. */
function describe(paths: AccessPath[]): string {
  const strongest = paths.reduce((a, b) => (GRADES.indexOf(b.grade) < GRADES.indexOf(a.grade) ? b : a));
  const { grade, namespaces, steps } = strongest;
  const { condition } = conditionOf(strongest);
  return [
    GRADE_WORDS[grade],
    namespaces && ` in ${listOf(namespaces)}`,
    ` (${describeSteps(steps.slice(1))})`,
    condition && ` if ${condition}`,
    paths.length > 1 && `, and access by ${count(paths.length - 1, 'more path')}`,
  ]
    .filter(Boolean)
    .join('');
}
