// The end of a grant needs its record and the API that made it. All else is used if it can be read, and never waited on.
import pMap from 'p-map';
import { type RuleWriter, ruleWriter } from '../apply/rule-calls.js';
import { matches } from '../compare/blocks.js';
import { authorOfWrites } from '../history/authors.js';
import { recordHistory } from '../history/record.js';
import { announce } from '../ledger/grants/announce.js';
import { declaredFor, withGrants } from '../ledger/grants/desired.js';
import { findingsOfEnd } from '../ledger/grants/findings.js';
import { describeGrantee } from '../ledger/grants/items.js';
import { amendGrant, readGrants } from '../ledger/grants/records.js';
import {
  type Removal,
  type Remover,
  readTags,
  removeFromCluster,
  removeFromEndpoint,
} from '../ledger/grants/remove.js';
import { lentByOthers } from '../ledger/grants/seen.js';
import { holderKey, isLeft, keeperOf, type Seen } from '../ledger/grants/take-back.js';
import { recordRepairs } from '../ledger/record.js';
import { checkStatedAccount, inAccount } from '../model/account.js';
import { groupBy, remember } from '../model/collections.js';
import type { PinnedState } from '../model/desired.js';
import { describeError, UserError } from '../model/errors.js';
import { awaitsRemoval, type Grant, granteeOf, type Holdings, hasEnded } from '../model/grant.js';
import { shortHash } from '../model/hash.js';
import { isKnownAs } from '../model/known-as.js';
import type { Action } from '../model/plan.js';
import type { Report, Status } from '../model/report.js';
import { isInScope } from '../model/scope.js';
import { subjectKeyOf } from '../model/target.js';
import { listOf } from '../model/text.js';
import { acquireLock } from '../store/lock.js';
import { ignoreUnusable, requireSameAccount } from '../store/store.js';
import { type RunContext, storeOf } from './context.js';
import { callerOf } from './grant.js';
import { type RepairRequest, UNATTENDED_WAIT_MS } from './repair.js';
import { scanTargets, targetsOf } from './repair-scope.js';
import { placeOf, type RequestTo } from './requests.js';
import { emptyReport, readDesired } from './scan.js';

const HOLDERS_AT_ONCE = 8;
/** For the read that brings the ledger and the history up to date, once the access is gone. */
const RECORDING_MS = 20_000;

/** Removes what ended grants have left, whatever the `mode`. Undefined if there are none. */
export async function endGrants(context: RunContext): Promise<Report | undefined> {
  const { open } = await openGrants(context);
  if (!open.some((grant) => awaitsRemoval(grant, new Date()))) return undefined;
  return remove(context, () => true, { wait: UNATTENDED_WAIT_MS * (context.pace ?? 1) });
}

/** Ends the grants first, so that the next run removes them if this one cannot. */
export async function revoke(context: RunContext, request: RequestTo<'revoke'>): Promise<Report> {
  const { name } = request;
  const store = storeOf(context);
  const isThere = ({ target }: Grant) => isInScope(target, placeOf(request));
  if (name === undefined) return remove(context, isThere, request);

  const open = await storedGrants(context);
  const named = open.filter((grant) => isThere(grant) && isKnownAs(granteeOf(grant), [name]));
  if (named.length === 0) {
    const others = listOf(open.map(nameGrant), 10);
    throw new UserError(
      `${store.location} has no such grant to ${name}. ${others ? `It has: ${others}.` : 'It has none at all.'}`,
    );
  }
  const now = new Date();
  const ending = { endedAt: now.toISOString(), revokedBy: await callerOf(context, request.requestedBy) };
  for (const grant of named) if (!hasEnded(grant, now)) await amendGrant(store, grant, ending);
  return remove(context, ({ id }) => named.some((grant) => grant.id === id), request);
}

/** A grant ends when the published state drops it, which its record does not say until a run has seen that. */
export async function withTrueEnds(context: RunContext, status: Status): Promise<Status> {
  // Only beside a stack is it certain which desired state the store's grants rest on.
  if (!status.grants || context.canEnforce === undefined) return status;
  const { open, unread } = await openGrants(context);
  const grants = status.grants.map((grant) => open.find(({ id }) => id === grant.id) ?? grant);
  return { ...status, grants, ...doubtAbout(context, grants, unread) };
}

/** A file that merely lies in the working directory may be another's, and must not end a grant early. */
function restsOn({ desiredAt }: RunContext, { grantedFrom }: Grant): boolean {
  return !desiredAt?.isAssumed || grantedFrom === desiredAt.location;
}

function doubtAbout(context: RunContext, grants: Grant[], unread: string | undefined): Pick<Status, 'endsUnknown'> {
  const live = grants.filter((grant) => restsOn(context, grant) && !hasEnded(grant, new Date()));
  if (!unread || live.length === 0) return {};
  const names = listOf(live.map(nameGrant), 3);
  return { endsUnknown: `It is not known whether the desired state still lends to ${names}. ${unread}` };
}

const nameGrant = (grant: Grant) => `${describeGrantee(grant)} on ${grant.target.name}`;

/** Another account's grants must not read as none. */
async function storedGrants(context: RunContext): Promise<Grant[]> {
  const store = storeOf(context);
  const open = (await readGrants(store)).filter(({ removedAt }) => !removedAt);
  if (open.length === 0) return open;
  const { account } = await context.aws.identity();
  const own = open.filter((grant) => grant.account === account);
  if (own.length === 0) requireSameAccount(store, open[0]?.account, account);
  return own;
}

/** Each with the end that the desired state allows it, if that can be read. */
async function openGrants(context: RunContext): Promise<{ open: Grant[]; pinned?: PinnedState; unread?: string }> {
  const open = await storedGrants(context);
  if (open.length === 0) return { open };
  try {
    const [{ state, revision }, { account }] = await Promise.all([context.desired.read(), context.aws.identity()]);
    checkStatedAccount(state, account);
    const own = open.filter((grant) => restsOn(context, grant));
    const pinned = withGrants({ state: inAccount(state, account), revision }, own, new Date());
    return { open: open.map((grant) => pinned.grants?.find(({ id }) => id === grant.id) ?? grant), pinned };
  } catch (error) {
    return { open, unread: describeError(error) };
  }
}

async function remove(context: RunContext, isChosen: (grant: Grant) => boolean, asked: RepairRequest): Promise<Report> {
  const { aws, runId, signal, pace = 1, deadline = Infinity } = context;
  const report: Report = { ...emptyReport((await aws.identity()).account), about: 'revoke' };
  const warn = (message: string) => void report.warnings.push({ message });
  // Nobody else can hold a damaged lock.
  const lock = await acquireLock(storeOf(context), runId).catch(ignoreUnusable);
  if (lock && 'busy' in lock) return { ...report, refusal: { code: 'lock-busy', message: lock.busy } };
  const unlock = async () => lock?.release().catch(() => undefined);

  let began: PinnedState | undefined;
  let ended: { grants: Grant[]; actions: Action[] }[];
  try {
    const { open, pinned, unread } = await openGrants(context);
    const now = new Date();
    const due = open.filter((grant) => isChosen(grant) && awaitsRemoval(grant, now));
    if (unread) warn(`The desired state could not be read, so the grants' own records decided. ${unread}`);
    Object.assign(report, doubtAbout(context, open.filter(isChosen), unread));
    const foreign = open.filter(
      (grant) => pinned && isChosen(grant) && !restsOn(context, grant) && !due.includes(grant),
    );
    for (const grant of foreign) {
      const why = `was not made from ${context.desiredAt?.location}, so only its own time ends it`;
      warn(`The grant to ${nameGrant(grant)} ${why}. Name its desired state with --desired.`);
    }
    if (due.length > 0) context.onWriting?.({ runId, unlock });
    began = pinned;

    const remover = { aws, pace, signal, waitUntil: Math.min(Date.now() + asked.wait, deadline) };
    const writers = new Map<string, RuleWriter>();
    const writerIn = (region: string) => remember(writers, region, () => ruleWriter(remover, region));
    // A VPN rule can take minutes, and no cluster should wait for it.
    const holders = [...groupBy(due, holderKey).values()].sort(
      ([a], [b]) => Number(b?.target.type === 'cluster') - Number(a?.target.type === 'cluster'),
    ) as Removal['grants'][];
    ended = await pMap(
      holders,
      async (grants) => {
        const lent = lentByOthers(grants[0], open, now);
        const removal = { grants, given: [...lent, ...(await declaredNow(context, grants, pinned))], actions: [] };
        const seen = await takeBack(remover, removal, writerIn).catch(describeError);
        const settled = await pMap(grants, (grant) => settle(context, grant, removal, seen, lent, warn), {
          concurrency: 1,
        });
        return { grants: settled, actions: removal.actions };
      },
      { concurrency: HOLDERS_AT_ONCE },
    );
  } finally {
    await unlock();
  }

  const actions = ended.flatMap((one) => one.actions).map((action, index) => ({ ...action, step: index + 1 }));
  const read = await record(context, actions, asked).catch((error) =>
    warn(
      `The ledger and the history were not brought up to date, and the next scan will do so: ${describeError(error)}`,
    ),
  );
  const found = read && began && findingsOfEnd(began, read.inventory, actions);
  const idsOf = (action: Action) =>
    found?.findings.filter((finding) => subjectKeyOf(finding) === subjectKeyOf(action)).map(({ id }) => id) ?? [];
  const explained = actions.map((action) => ({ ...action, findingIds: idsOf(action) }));
  const plan = { id: shortHash([report.account, explained], 16), actions: explained, notes: [] };
  return { ...report, desiredState: began?.revision, ...found, plan, grants: ended.flatMap(({ grants }) => grants) };
}

function takeBack(remover: Remover, removal: Removal, writerIn: (region: string) => RuleWriter): Promise<Seen> {
  const { type, region } = removal.grants[0].target;
  return type === 'cluster'
    ? removeFromCluster(remover, removal)
    : removeFromEndpoint(remover, removal, writerIn(region));
}

/** Where the desired state cannot say, what it gave when a repair last relied on it. */
async function declaredNow(context: RunContext, grants: Removal['grants'], pinned?: PinnedState): Promise<Holdings[]> {
  const recorded = grants.flatMap(({ declared }) => declared ?? []);
  if (!pinned) return recorded;
  const [grant] = grants;
  const { state } = pinned;
  const blocks = grant.target.type === 'cluster' ? state.clusters : state.vpnEndpoints;
  const needsTags = blocks.some((block) => block.matchTags && matches(block, grant.target));
  const tags = needsTags ? await readTags(context.aws, grant.target).catch(() => undefined) : {};
  return [declaredFor(grant, state, tags, new Date()), ...(tags && restsOn(context, grant) ? [] : recorded)];
}

/** Closes the grant's record if a read showed its access gone. Otherwise the record stays, and the next run tries again. */
async function settle(
  context: RunContext,
  grant: Grant,
  { grants, given, actions }: Removal,
  seen: Seen | string,
  lent: Holdings[],
  warn: (message: string) => void,
): Promise<Grant> {
  const store = storeOf(context);
  const { endedAt } = grant;
  const tell = (event: 'grant-ended' | 'grant-overdue', fields: Partial<Grant>) =>
    announce(store, event, { ...grant, ...fields }, context.runId).catch(ignoreUnusable);
  try {
    if (typeof seen === 'string' || isLeft(seen, grants, given)) {
      const failed = actions.find(({ status }) => status === 'failed');
      const notRemoved = typeof seen === 'string' ? seen : failed && `${failed.operation}: ${failed.reason}`;
      if (notRemoved && !grant.notRemoved) await tell('grant-overdue', { notRemoved });
      return await amendGrant(store, grant, { endedAt, ...(notRemoved && { notRemoved }) });
    }
    const keptBy = keeperOf(seen, grants, lent, given);
    const removed = { endedAt, removedAt: new Date().toISOString(), notRemoved: undefined, keptBy };
    const isRenewed = keptBy === 'grant' && actions.length === 0;
    if (!isRenewed) await tell('grant-ended', removed);
    return await amendGrant(store, grant, removed);
  } catch (error) {
    warn(`The end of grant ${grant.id} could not be recorded, and the next run will do so: ${describeError(error)}`);
    return grant;
  }
}

/** Closes the findings about what was removed, and says in the history who removed it. */
async function record(context: RunContext, actions: Action[], { requestedBy }: RepairRequest) {
  if (actions.length === 0 || context.signal?.aborted) return undefined;
  const { aws, runId, minimumSeverity, canEnforce } = context;
  const store = storeOf(context);
  const deadline = Math.min(context.deadline ?? Infinity, Date.now() + RECORDING_MS);
  const pinned = await readDesired(context);
  const { inventory, comparison } = await scanTargets({ ...context, deadline }, pinned, targetsOf(actions));
  const run = { pinned, runId, now: new Date() };
  const repairs = { before: comparison, after: comparison, plan: { id: '', actions: [], notes: [] } };
  await recordRepairs(store, { ...run, ...repairs, unattended: false, minimumSeverity, canEnforce });
  const actorOf = authorOfWrites(actions, (await aws.identity()).arn, requestedBy, run.now);
  await recordHistory(store, { ...run, inventory, actorOf });
  return { inventory };
}
