import { coverageOf } from '../compare/coverage.js';
import { mergePolicies } from '../compare/merge-entry.js';
import { announce } from '../grants/announce.js';
import { isStillEligible } from '../grants/desired.js';
import { describeGrantee, isLeftBy, isSameAccess } from '../grants/items.js';
import { amendGrant, readGrants } from '../grants/records.js';
import { groupBy, sortedSet } from '../model/collections.js';
import type { ClusterDiff, Comparison, EndpointDiff } from '../model/comparison.js';
import type { PinnedState } from '../model/desired.js';
import { type Entry, STANDARD } from '../model/entry.js';
import { UserError } from '../model/errors.js';
import { awaitsRemoval, type Grant, granteeOf, hasEnded, isRule } from '../model/grant.js';
import type { Guard } from '../model/guard.js';
import { isKnownAs } from '../model/known-as.js';
import { tookEffect } from '../model/plan.js';
import type { Report } from '../model/report.js';
import { isInScope } from '../model/scope.js';
import { describeTarget, refOf, type ScopedTarget, targetKey } from '../model/target.js';
import { listOf } from '../model/text.js';
import { selectFindings } from '../plan/select.js';
import { type RunContext, storeOf } from './context.js';
import { callerOf } from './grant.js';
import { type Proposal, planOptions, propose, scanInTime } from './proposal.js';
import { readDesired } from './read-desired.js';
import { repair, UNATTENDED_WAIT_MS } from './repair.js';
import type { RequestTo } from './requests.js';

/** Any of these would let whoever holds a grant, or can write the controls, keep it past its end. */
const LIFTED: Guard[] = [
  'snoozed',
  'paused',
  'grace',
  'flapping',
  'mass-removal',
  'affects-others',
  'managed-elsewhere',
  'service-access',
  // The end of a loan only puts back what was there.
  'revives-mapping',
];

/** Removes what ended grants have left, whatever the `mode`. Undefined if there are none. */
export async function endGrants(context: RunContext): Promise<Report | undefined> {
  if ((await readGrants(storeOf(context))).every(({ removedAt }) => removedAt)) return undefined;
  const due = await dueGrants(context);
  return due.length > 0
    ? remove(context, due, { allow: [], wait: UNATTENDED_WAIT_MS * (context.pace ?? 1) })
    : undefined;
}

/** Ends the grants first, so that the next run removes them if this one cannot. */
export async function revoke(context: RunContext, request: RequestTo<'revoke'>): Promise<Report> {
  const { name, region, cluster, endpoint } = request;
  const store = storeOf(context);
  const [regions, clusters, endpoints] = [region, cluster, endpoint].map((one) => (one === undefined ? one : [one]));
  const isThere = ({ target }: Grant) => isInScope(target, { regions, clusters, endpoints });
  if (name === undefined) return remove(context, (await dueGrants(context)).filter(isThere), request);

  const open = (await readGrants(store)).filter(({ removedAt }) => !removedAt);
  const named = open.filter((grant) => isThere(grant) && isKnownAs(granteeOf(grant), [name]));
  if (named.length === 0) {
    const others = listOf(
      open.map((grant) => `${describeGrantee(grant)} on ${grant.target.name}`),
      10,
    );
    throw new UserError(
      `${store.location} has no such grant to ${name}. ${others ? `It has: ${others}.` : 'It has none at all.'}`,
    );
  }
  const now = new Date();
  const ending = { endedAt: now.toISOString(), revokedBy: await callerOf(context, request.requestedBy) };
  for (const grant of named) if (!hasEnded(grant, now)) await amendGrant(store, grant, ending);
  return remove(context, named, request);
}

async function dueGrants(context: RunContext): Promise<Grant[]> {
  const { grants = [], grantsDamage } = await readDesired(context);
  if (grantsDamage) throw new UserError(grantsDamage);
  return grants.filter((grant) => awaitsRemoval(grant, new Date()));
}

async function remove(
  context: RunContext,
  chosen: Grant[],
  request: { allow: Guard[]; wait: number; requestedBy?: string },
): Promise<Report> {
  const isChosen = ({ id }: Grant) => chosen.some((grant) => grant.id === id);
  const settled: Grant[] = [];
  const report = await repair(context, request, async () => {
    const result = await scanInTime(context, { targets: targetsOfGrants(chosen) });
    const options = await planOptions(context, result.pinned, [...request.allow, ...LIFTED]);
    const due = (result.pinned.grants ?? []).filter((grant) => isChosen(grant) && awaitsRemoval(grant, options.now));
    const proposal = propose(result, options, (comparison) => leftBy(due, comparison, result.pinned, options.now));
    async function finish(outcome: Proposal, after: Comparison | undefined) {
      for (const grant of due) settled.push(await settle(context, grant, outcome, after));
    }
    return { ...proposal, about: 'revoke', finish };
  });
  return { ...report, grants: settled };
}

function targetsOfGrants(grants: Grant[]): ScopedTarget[] {
  return [...groupBy(grants, ({ target }) => targetKey(target)).values()].flatMap((own) =>
    own.slice(0, 1).map(({ target }) => ({
      ...refOf(target),
      ...(target.type === 'cluster' && { principalArns: sortedSet(own.map(({ subject }) => subject)) }),
    })),
  );
}

function leftBy(due: Grant[], all: Comparison, { state }: PinnedState, now: Date): Comparison {
  const left = all.findings.filter((finding) => due.some((grant) => isLeftBy(grant, finding, now)));
  const comparison = selectFindings(
    all,
    left.map(({ id }) => id),
  );
  // Access that can be granted again locks nobody out by ending, even where nobody is an admin for good.
  const unlocked = <Diff extends ClusterDiff | EndpointDiff>(diff: Diff): Diff =>
    due
      .filter((grant) => targetKey(grant.target) === targetKey(diff.live))
      .every(
        (grant) => isStillEligible(grant, state, now) && !('entries' in diff && takesUnlentAdmin(grant, diff, all)),
      )
      ? { ...diff, allow: [...diff.allow, 'lock-out'] }
      : diff;
  return { ...comparison, clusters: comparison.clusters.map(unlocked), endpoints: comparison.endpoints.map(unlocked) };
}

/** A lent entry goes whole, and may hold cluster admin that granting it again would not bring back. */
function takesUnlentAdmin(
  { subject, items }: Grant,
  { entries, access }: ClusterDiff,
  { partition }: Comparison,
): boolean {
  const isAdmin = (entry?: Entry) =>
    entry !== undefined && access.withEntry(subject, entry).some(({ grade }) => grade === 'cluster-admin');
  const { live, wanted } = entries.find(({ principalArn }) => principalArn === subject) ?? {};
  const lent = items.flatMap((item) =>
    isRule(item)
      ? []
      : {
          ...item,
          principalArn: subject,
          type: STANDARD,
          accessPolicies: mergePolicies(item.accessPolicies, partition),
        },
  );
  return isAdmin(live) && ![wanted, ...lent].some(isAdmin);
}

/** Closes the grant's record if its access is gone. Otherwise the record stays, and the next run tries again. */
async function settle(
  context: RunContext,
  grant: Grant,
  outcome: Proposal,
  after: Comparison | undefined,
): Promise<Grant> {
  const store = storeOf(context);
  const now = new Date();
  const { endedAt } = grant;
  const obstacle = whyNotRemoved(grant, outcome, after);
  if (obstacle === SETTLING) return grant;
  if (obstacle) {
    if (!grant.notRemoved) await announce(store, 'grant-overdue', { ...grant, notRemoved: obstacle }, context.runId);
    return amendGrant(store, grant, { endedAt, notRemoved: obstacle });
  }
  const isRenewed = outcome.scan.pinned.grants?.some(
    (other) =>
      !other.removedAt &&
      !hasEnded(other, now) &&
      other.subject === grant.subject &&
      targetKey(other.target) === targetKey(grant.target) &&
      grant.items.every((item) => other.items.some((kept) => isSameAccess(item, kept))),
  );
  const removed = { endedAt, removedAt: now.toISOString(), notRemoved: undefined };
  if (!isRenewed) await announce(store, 'grant-ended', { ...grant, ...removed }, context.runId);
  return amendGrant(store, grant, removed);
}

const SETTLING = 'settling';

function whyNotRemoved(
  grant: Grant,
  { scan, plan, options }: Proposal,
  after: Comparison | undefined,
): string | undefined {
  const { comparison } = scan;
  const isOwn = (place: Grant['target']) => targetKey(place) === targetKey(grant.target);
  if (![...comparison.clusters, ...comparison.endpoints].some(({ live }) => isOwn(live))) {
    const target = comparison.targets.find(isOwn);
    if (target)
      return `The ${describeTarget(target)} is ${target.status}. ${target.reason ?? 'No block lists its access.'}`;
    const { regions } = scan.pinned.state;
    // A target that no longer exists took its access with it.
    return regions === 'all' || regions.includes(grant.target.region)
      ? undefined
      : `The desired state no longer has the region ${grant.target.region}.`;
  }
  const left = comparison.findings.filter((finding) => isLeftBy(grant, finding, options.now));
  const stuck = left.find(({ repairable }) => !repairable);
  if (stuck) return stuck.summary;
  const undone = plan.actions.find(
    (action) => !tookEffect(action) && left.some(({ id }) => action.findingIds.includes(id)),
  );
  if (undone) return undone.holds.map(({ reason }) => reason).join(' ') || `${undone.operation}: ${undone.reason}`;
  const isCovered = after && coverageOf(after);
  const isGone =
    left.every((finding) => isCovered?.(finding)) &&
    !after?.findings.some((finding) => isLeftBy(grant, finding, options.now));
  return isGone ? undefined : SETTLING;
}
