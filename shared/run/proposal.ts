import { peopleNamer } from '../compare/name-people.js';
import { readMemory, readStatus } from '../ledger/read.js';
import type { Comparison } from '../model/comparison.js';
import type { PinnedState } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import type { Guard } from '../model/guard.js';
import { principalKey } from '../model/iam.js';
import { type Inventory, type Principal, wasRead } from '../model/inventory.js';
import { NO_MEMORY, type Snooze } from '../model/memory.js';
import type { Action, Plan } from '../model/plan.js';
import type { Refusal, Report } from '../model/report.js';
import type { Scope } from '../model/target.js';
import type { PlanOptions } from '../plan/options.js';
import { plan } from '../plan/plan.js';
import { selectFindings } from '../plan/select.js';
import { remainingShards } from '../sources/shards.js';
import type { RunContext } from './context.js';
import { findDeploying } from './earlier-versions.js';
import { scanTargets, targetsOf, widenForGuards } from './repair-scope.js';
import type { RequestTo } from './requests.js';
import { examine, readDesired, reportOf, type Scan, takeInventory } from './scan.js';
import { checkStoreAccount } from './store-account.js';

/** A plan, with the scan and the options that it was made from. */
export interface Proposal {
  scan: Scan;
  /** The scan's comparison, as the request narrows or reverses it. */
  viewOf(comparison: Comparison): Comparison;
  about?: Report['about'];
  /** The run that it reverses. */
  undoOf?: string;
  comparison: Comparison;
  options: PlanOptions;
  plan: Plan;
  refusal?: Refusal;
  /** Under the lock, once the plan is sure to be applied. */
  begin?(): Promise<void>;
  /** Before the first write of an undo. It keeps enforcement from redoing the repair at once. */
  snoozeRestored?(): Promise<void>;
}

const TOO_LARGE: Refusal = {
  code: 'scope-too-large',
  message:
    'There is too much to read in the time that the function has. Narrow the run by region, cluster or endpoint.',
};

export async function proposeRepair(context: RunContext, request: RequestTo<'plan' | 'remediate'>): Promise<Proposal> {
  const { findings } = request;
  // A plan is for people to read. The repair that follows it is the same without their names.
  const names = request.action === 'plan' ? {} : { withoutNames: true };
  const leniency = request.action === 'plan' && request.mayMatchNothing && { mayMatchNothing: true };
  const scope = { ...(await scopeOf(context, request)), ...names, ...leniency };
  const result = await scanInTime(context, scope, { checksAssertions: !findings });
  const isPreview = request.action === 'plan' && request.unattended;
  const options = isPreview
    ? await unattendedOptions(context, result, request.allow)
    : await planOptions(context, result.pinned, request.allow);
  const proposal = propose(result, options, (comparison) => {
    const selected = findings ? selectFindings(comparison, findings) : comparison;
    return isPreview ? asEnforced(selected) : selected;
  });
  // The schedule's scan is spread over many functions, so a part of it would not show what the schedule does.
  if (isPreview && remainingShards(result.inventory).length > 0) proposal.refusal = TOO_LARGE;

  const absent = findings?.find((id) => !proposal.comparison.findings.some((finding) => finding.id === id));
  if (absent && !proposal.refusal && !leniency) {
    const unread = result.comparison.targets.some(({ status }) => status === 'unknown');
    const cause = unread
      ? 'It may be on a target that could not be read'
      : 'It may have been repaired or declared already';
    throw new UserError(`There is no finding ${absent}. ${cause}; scan shows the current ones.`);
  }
  return { ...proposal, about: findings && 'findings' };
}

function asEnforced({ clusters, endpoints, ...comparison }: Comparison): Comparison {
  const message =
    'This is what the schedule would do now if every managed target were on enforce. The plan is not for approval.';
  return {
    ...comparison,
    warnings: [{ message }, ...comparison.warnings],
    clusters: clusters.map((cluster) => ({ ...cluster, mode: 'enforce' })),
    endpoints: endpoints.map((endpoint) => ({ ...endpoint, mode: 'enforce' })),
  };
}

export function propose(scan: Scan, given: PlanOptions, viewOf: Proposal['viewOf']): Proposal {
  const options = { ...given, caller: scan.inventory.caller, instanceRoles: instanceRolesIn(scan.inventory) };
  const comparison = viewOf(scan.comparison);
  // An unattended run repairs what it did read, and leaves the rest to the next.
  const refusal = !options.unattended && remainingShards(scan.inventory).length > 0 ? TOO_LARGE : undefined;
  return { scan, viewOf, comparison, options, plan: plan(comparison, options), refusal };
}

/** What `remediate` would do about each finding. How many are repaired at once is the reader's choice. */
export function previewRepairs(scan: Scan, snoozes: Snooze[]): Action[] {
  const { limits, groupNames } = scan.pinned.state;
  const options = { limits, groupNames, memory: { ...NO_MEMORY, snoozes }, now: new Date(), unattended: false };
  return propose(scan, { ...options, allow: ['mass-removal'] }, (comparison) => comparison).plan.actions;
}

function instanceRolesIn({ iam }: Inventory): Set<string> {
  const roles = wasRead(iam?.roles) ? iam.roles.principals : [];
  const trustsEc2 = ({ trust }: Principal) =>
    trust &&
    'statements' in trust &&
    trust.statements.some(
      ({ effect, principals }) => effect === 'Allow' && principals?.some(({ id }) => id === 'ec2.amazonaws.com'),
    );
  return new Set(roles.filter(trustsEc2).map(({ arn }) => principalKey(arn)));
}

/** Reads for a third of the time at most, which leaves as much for writing and as much for reading back. */
export async function scanInTime(
  context: RunContext,
  scope: Scope,
  { unattended = false, checksAssertions = false } = {},
): Promise<Scan> {
  const inTime = { ...context, deadline: context.deadline && Date.now() + (context.deadline - Date.now()) / 3 };
  await checkStoreAccount(context);
  const pinned = await readDesired(context);
  if (!scope.targets) {
    const asked = checksAssertions && pinned.state.assertions ? { ...scope, withoutNames: undefined } : scope;
    return examine(inTime, pinned, await takeInventory(inTime, pinned, asked));
  }
  const { targets, outline } = await widenForGuards(inTime, pinned, scope.targets, unattended);
  return scanTargets(inTime, pinned, targets, outline);
}

export async function planOptions(
  { store }: RunContext,
  { state, grantsDamage }: PinnedState,
  allow: Guard[],
): Promise<PlanOptions> {
  if (grantsDamage) throw new UserError(grantsDamage);
  const now = new Date();
  const memory = store ? await readMemory(store, now) : NO_MEMORY;
  return { limits: state.limits, groupNames: state.groupNames, memory, now, allow, unattended: false };
}

export async function unattendedOptions(context: RunContext, scan: Scan, allow: Guard[]): Promise<PlanOptions> {
  const options = await planOptions(context, scan.pinned, allow);
  return { ...options, unattended: true, deploying: await findDeploying(context.desired, scan, options.now) };
}

export function reportOfProposal({
  scan: { pinned, inventory },
  about,
  comparison,
  options,
  plan,
  refusal,
}: Proposal): Report & { plan: Plan } {
  const actions = plan.actions.map(peopleNamer(inventory));
  return { ...reportOf({ pinned, comparison }, options.memory.snoozes), about, plan: { ...plan, actions }, refusal };
}

/** Where the store knows the findings asked for, only their subjects need reading. */
async function scopeOf({ store }: RunContext, request: RequestTo<'plan' | 'remediate'>): Promise<Scope> {
  const { regions, clusters, endpoints, findings: ids } = request;
  const wantsNames = request.action === 'plan' && request.people;
  if (!ids || !store || wantsNames || regions || clusters || endpoints) return { regions, clusters, endpoints };
  const { findings } = await readStatus(store, new Date());
  const known = findings.filter(({ id, repairable }) => repairable && ids.includes(id));
  return known.length === new Set(ids).size ? { targets: targetsOf(known) } : {};
}
