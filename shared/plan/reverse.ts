import type { GroupNames } from '../access/vpn-reach.js';
import { diffEntry } from '../compare/diff-entry.js';
import { diffRules } from '../compare/diff-rules.js';
import { groupBy } from '../model/collections.js';
import type { ClusterDiff, Comparison, EndpointDiff, EntryDiff, Warning } from '../model/comparison.js';
import { type Entry, findPolicy } from '../model/entry.js';
import { asRequested, isWritten } from '../model/entry-writes.js';
import { FINDING_KINDS, type Finding } from '../model/finding.js';
import { deathOf, type Iam } from '../model/iam.js';
import { type Action, type EntryAction, type RuleAction, wasWritten } from '../model/plan.js';
import { isPresent, type Rule, ruleSubject } from '../model/rule.js';
import { worstFirst } from '../model/severity.js';
import { subjectKeyOf, type Target, targetKey, targetOf } from '../model/target.js';
/** A run's writes, each with its subject's prior state, and the findings that they were to repair. */
export interface Attempt {
  actions: Action[];
  findings: Finding[];
}

/**
 * Turns a comparison with the desired state into one with the state before some writes, for `plan` to work on.
 * Only a write whose result is still in place is reversed: what failed, or what someone has changed since, is left.
 */
export function reverse(now: Comparison, attempts: Attempt[], iam: Iam, groupNames: GroupNames): Comparison {
  const repaired = attempts.flatMap((attempt) => attempt.findings);
  const attempted = attempts.flatMap((attempt) => attempt.actions);
  // The entry of a role that is gone cannot be made again, and that of a re-created one would give another role its access.
  const dead = new Map(
    [
      ...repaired.filter(({ kind }) => FINDING_KINDS[kind].needs.includes('iam')),
      ...attempted.filter(
        (action) =>
          action.operation === 'DeleteAccessEntry' && action.before && deathOf(action.before, iam, now.startedAt),
      ),
    ].map((item) => [subjectKeyOf(item), item]),
  );
  const actions = attempted.filter((action) => !dead.has(subjectKeyOf(action)));
  const newestFirst = groupBy(actions.toReversed(), (action) => targetKey(targetOf(action)));

  const clusters = now.clusters.map((cluster) => {
    const own = newestFirst.get(targetKey(cluster.live))?.filter((action) => action.targetType === 'cluster');
    return reverseCluster(cluster, own ?? [], iam);
  });
  const endpoints = now.endpoints.map((endpoint) => {
    const own = newestFirst.get(targetKey(endpoint.live))?.filter((action) => action.targetType === 'vpn-endpoint');
    return reverseEndpoint(endpoint, own ?? [], groupNames);
  });

  const owners = new Map(repaired.map((finding) => [subjectKeyOf(finding), finding.managedBy]));
  const findings = [...clusters.flatMap(({ entries }) => entries), ...endpoints.flatMap(({ rules }) => rules)]
    .flatMap((diff) => diff.findings)
    .map((finding) => ({
      ...finding,
      managedBy: owners.get(subjectKeyOf(finding)),
      summary: UNDONE,
      declaration: undefined,
    }));

  const writable = new Set([...clusters, ...endpoints].map(({ live }) => targetKey(live)));
  const differing = new Set(findings.map((finding) => targetKey(targetOf(finding))));
  const restate = (target: Target): Target =>
    writable.has(targetKey(target))
      ? { ...target, status: differing.has(targetKey(target)) ? 'drifted' : 'in-sync', reason: undefined }
      : target;
  const unwritable = [...newestFirst].flatMap(([key, [action]]) => (action && !writable.has(key) ? action : []));

  return {
    ...now,
    targets: now.targets.map(restate),
    findings: findings.sort(worstFirst),
    warnings: [
      ...[...dead.values()].map((item) =>
        warn(item, `${item.subject} is gone or was re-created, so its old entry is not brought back.`),
      ),
      ...unwritable.map((action) =>
        warn(action, 'It is gone, unreadable or no longer managed, so nothing is undone there.'),
      ),
    ],
    clusters,
    endpoints,
  };
}

/** A write that is still `ready` has no stored outcome. */
function mayHaveBeenWritten(action: Action): boolean {
  return action.status === 'ready' || wasWritten(action);
}

const UNDONE = 'Differs from how it was before that run.';

function warn(item: Finding | Action, message: string): Warning {
  return { message, target: targetOf(item) };
}

function reverseCluster(cluster: ClusterDiff, newestFirst: EntryAction[], iam: Iam): ClusterDiff {
  const diffs = new Map<string, EntryDiff>(
    cluster.entries.map((diff) => [diff.principalArn, { ...diff, findings: [] }]),
  );
  for (const [principalArn, actions] of groupBy(newestFirst, ({ subject }) => subject)) {
    const { live, dead = false } = diffs.get(principalArn) ?? {};
    const earlier = actions.reduce<Entry | undefined>((entry, action) => beforeAction(entry, action, actions), live);
    const wanted = earlier && asRequested(earlier);
    const findings = diffEntry(cluster.live, live, wanted);
    const confirmed = typeof iam.find(principalArn) === 'object';
    if (findings.length > 0)
      diffs.set(principalArn, { principalArn, standing: 'declared', live, wanted, dead, confirmed, findings });
  }
  return { ...cluster, entries: [...diffs.values()] };
}

function beforeAction(entry: Entry | undefined, action: EntryAction, all: EntryAction[]): Entry | undefined {
  if (!mayHaveBeenWritten(action) || !isWritten(entry, action)) return entry;
  if (action.operation === 'CreateAccessEntry') {
    // A policy that someone else has added since keeps the entry.
    const isOwn = (arn: string) => all.some((other) => 'policyArn' in other && other.policyArn === arn);
    return entry?.accessPolicies.every(({ policyArn }) => isOwn(policyArn)) ? undefined : entry;
  }
  const { before } = action;
  if (action.operation === 'DeleteAccessEntry') return before;
  if (!entry || !before) return entry;
  if (action.operation === 'UpdateAccessEntry') {
    return { ...entry, username: before.username, kubernetesGroups: before.kubernetesGroups };
  }
  if ('policyArn' in action) {
    const others = entry.accessPolicies.filter(({ policyArn }) => policyArn !== action.policyArn);
    return { ...entry, accessPolicies: others.concat(findPolicy(before, action.policyArn) ?? []) };
  }
  const written = action.operation === 'UntagResource' ? action.tagKeys : Object.keys(action.tags);
  const kept = Object.entries(entry.tags ?? {}).filter(([key]) => !written.includes(key));
  const restored = Object.entries(before.tags).filter(([key]) => written.includes(key));
  return { ...entry, tags: Object.fromEntries([...kept, ...restored]) };
}

function reverseEndpoint(endpoint: EndpointDiff, newestFirst: RuleAction[], groupNames: GroupNames): EndpointDiff {
  const { live } = endpoint;
  const wanted = new Map<string, Rule>(live.rules.filter(isPresent).map((rule) => [ruleSubject(rule), rule]));
  for (const { operation, subject, before } of newestFirst.filter(mayHaveBeenWritten)) {
    if (operation === 'AuthorizeClientVpnIngress') wanted.delete(subject);
    else if (before && isPresent(before) && !wanted.has(subject)) wanted.set(subject, { description: '', ...before });
  }
  const touched = new Set(newestFirst.map(({ subject }) => subject));
  const rules = diffRules(live, [...wanted.values()], groupNames);
  return { ...endpoint, rules: rules.map((diff) => (touched.has(diff.subject) ? diff : { ...diff, findings: [] })) };
}
