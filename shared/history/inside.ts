// What aws-auth and RBAC give is a section of a cluster's record, with states, documents and gaps of its own.
// So a read that did not reach it says nothing about it, whatever that read found among the entries.

import { BY_ENTRY, clusterAccess, honoursAwsAuth } from '../access/paths.js';
import type { AccessPath } from '../model/access.js';
import { groupBy } from '../model/collections.js';
import type { Iam } from '../model/iam.js';
import { type LiveCluster, wasRead } from '../model/inventory.js';
import { refOf, type TargetRef, targetKey } from '../model/target.js';
import { byText } from '../model/text.js';
import { latest } from '../model/time.js';
import type { Span, Way } from './answer.js';
import type { DatedPeriod } from './periods.js';
import type { Content, Read, Unread, View } from './stored-formats.js';

export const INSIDE = 'kubernetes';

const NOT_ASKED: Unread = { cause: 'not-covered', reason: 'The scans did not ask for them.' };

/** Undefined if the read did not ask for all of it. */
export function observeInside(cluster: LiveCluster, iam: Iam, partition: string): Content | Unread | undefined {
  const { awsAuth, rbac, principalArns } = cluster;
  // An entry hides a mapping and leads to bindings, so a read of a few entries cannot tell what the others give.
  if (principalArns || !rbac || (honoursAwsAuth(cluster) && !awsAuth)) return undefined;
  // IAM decides which entries work and how a mapped role is spelt, so without it the same access would look changed.
  const [failure] = [awsAuth, rbac, ...Object.values(iam.failures).map((failure) => ({ failure }))].flatMap(
    (section) => (section && 'failure' in section ? section.failure : []),
  );
  const reason = failure?.reason ?? (wasRead(awsAuth) ? awsAuth.unread : undefined);
  if (reason !== undefined) return { cause: 'unreadable', reason };

  // Providers are not asked for on every such read, and would change how a path is worded.
  const paths = clusterAccess({ ...cluster, identityProviders: undefined }, iam, partition)
    .paths()
    .filter(isKept);
  const grants = [...groupBy(paths, ({ principal }) => principal)].map(([principalArn, own]) => ({
    principalArn,
    paths: own
      .map(({ grade, via, namespaces, escalation, condition }) => ({ grade, via, namespaces, escalation, condition }))
      .sort((a, b) => byText(a.via.join(), b.via.join())),
  }));
  return { grants: grants.sort((a, b) => byText(a.principalArn, b.principalArn)) };
}

/** An entry's own record has its policies and its type. Service accounts come and go with every deployment. */
function isKept({ principal, grade, via }: AccessPath): boolean {
  if (principal.startsWith('serviceaccount ')) return grade === 'cluster-admin';
  return !(via[0] === BY_ENTRY && via.length === 2);
}

export function awaitsRbac({ grade, via }: Way): boolean {
  return grade === 'ungraded' && /^(group|username) /.test(via);
}

/** Leaves an entry's groups and username to the inside's periods, if any read of the inside (`readAt`) saw that entry. */
export function withoutGraded(period: DatedPeriod, readAt: string[], { until }: Span): DatedPeriod {
  const { first, last } = period.reads;
  const end = latest(first, last && last < until ? last : until);
  if (!period.access.some(awaitsRbac) || !readAt.some((time) => time >= first && time <= end)) return period;
  return { ...period, access: period.access.filter((way) => !awaitsRbac(way)), gradedInside: true };
}

/** The keys of the clusters whose inside any of these reads asked for. */
export function askedInside(reads: Read[]): Set<string> {
  const targets = [...new Set(reads.map(({ view }) => view))].flatMap((view) => view.targets);
  return new Set(targets.filter(({ inside }) => inside).map(targetKey));
}

const views = new WeakMap<View, View>();

/** The same reads, saying of each cluster's inside what they said of its entries. */
export function readsOfInside(reads: Read[]): Read[] {
  return reads.map((read) => {
    const view = views.get(read.view) ?? viewOfInside(read.view);
    views.set(read.view, view);
    return { ...read, view };
  });
}

function viewOfInside(view: View): View {
  // A check of named targets, as follows an event, leaves no gap by skipping the inside.
  const skipped = new Set(view.scope.targets && view.targets.filter(({ inside }) => !inside).map(targetKey));
  const isKept = (target: TargetRef) => !skipped.has(targetKey(target));
  return {
    ...view,
    scope: { ...view.scope, targets: view.scope.targets?.filter(isKept) },
    targets: view.targets.filter(isKept).map((target) => {
      const failed = 'cause' in target &&
        target.cause === 'unreadable' && { cause: target.cause, reason: target.reason };
      return { ...refOf(target), ...(target.inside ?? (failed || NOT_ASKED)) };
    }),
  };
}
