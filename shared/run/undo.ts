import { isDeepStrictEqual } from 'node:util';
import { readUndoRecords, type UndoRecord } from '../apply/undo-records.js';
import { Archive, dayOf } from '../history/archive.js';
import { addSnoozes, UNDO_SNOOZE_MS } from '../ledger/controls.js';
import { describeGrantee } from '../ledger/grants/items.js';
import { isLive } from '../ledger/grants/seen.js';
import { lentBy } from '../ledger/grants/take-back.js';
import { readLedger } from '../ledger/ledger.js';
import { recentRepairs } from '../ledger/recent-repairs.js';
import { groupBy } from '../model/collections.js';
import type { Comparison } from '../model/comparison.js';
import { policyName } from '../model/entry.js';
import { UserError } from '../model/errors.js';
import type { Grant } from '../model/grant.js';
import { indexIam } from '../model/iam.js';
import type { Action } from '../model/plan.js';
import { ruleSubject } from '../model/rule.js';
import { subjectKeyOf, targetKey, targetOf } from '../model/target.js';
import { printable } from '../model/text.js';
import { DAY, later } from '../model/time.js';
import { isReady } from '../plan/actions.js';
import { reverse } from '../plan/reverse.js';
import { describeRepair } from '../report/wording.js';
import type { Store } from '../store/store.js';
import { type RunContext, storeOf } from './context.js';
import { type Proposal, planOptions, propose, scanInTime } from './proposal.js';
import { targetsOf } from './repair-scope.js';
import type { RequestTo } from './requests.js';

export async function proposeUndo(context: RunContext, request: RequestTo<'plan-undo' | 'undo'>): Promise<Proposal> {
  const { runId, allow, requestedBy } = request;
  const store = storeOf(context);
  const records = await readUndoRecords(store, runId);
  if (records.length === 0) throw await noSuchRun(store, runId);
  const { account } = await context.aws.identity();
  const foreign = records.find((record) => record.account !== account);
  if (foreign) {
    throw new UserError(
      `Run ${runId} changed account ${foreign.account}, but these credentials are for ${account}. Choose another profile.`,
    );
  }

  const targets = targetsOf(records.flatMap(({ actions }) => actions));
  const result = await scanInTime(context, { targets });
  const options = await planOptions(context, result.pinned, allow);
  // The snoozes of an undo that was cut short must not hold the rest of it.
  const memory = { ...options.memory, snoozes: options.memory.snoozes.filter(({ undoOf }) => !undoOf) };
  const iam = indexIam(result.inventory);
  const viewOf = (now: Comparison, attempts = records) => reverse(now, attempts, iam, options.groupNames);
  const certain = groupBy(viewOf(result.comparison, await withKnownOutcomes(store, records)).findings, ({ id }) => id);
  const unconfirmed = viewOf(result.comparison)
    .findings.filter((finding) => !isDeepStrictEqual(certain.get(finding.id), [finding]))
    .map(({ id }) => id);
  const proposal = propose(
    result,
    { ...options, memory, mayHideUnread: true, unconfirmed: new Set(unconfirmed) },
    viewOf,
  );
  // A repair can make what a grant lends, as after a killed `grant`. It is still the grant's to end.
  const ready = proposal.plan.actions.filter(isReady);
  const lent = result.pinned.grants?.find(
    (grant) => isLive(grant, options.now) && ready.some((action) => takesFrom(grant, action)),
  );
  if (lent) {
    throw new UserError(
      `Nothing was undone: it would take away what is lent to ${describeGrantee(lent)} on ${lent.target.name}. Revoke that grant or let it end, then undo again.`,
    );
  }

  function snoozeRestored(): Promise<void> {
    const restored = new Set(ready.map(subjectKeyOf));
    const until = later(new Date(), UNDO_SNOOZE_MS);
    const snoozes = records
      .flatMap(({ findings }) => findings.filter((finding) => restored.has(subjectKeyOf(finding))))
      .map(({ id, severity }) => ({
        finding: id,
        severity,
        until,
        reason: `undo of ${runId}`,
        requestedBy,
        undoOf: runId,
      }));
    return addSnoozes(store, snoozes, new Date());
  }
  return { ...proposal, about: 'undo', undoOf: runId, snoozeRestored };
}

function takesFrom(grant: Grant, action: Action): boolean {
  if (targetKey(targetOf(action)) !== targetKey(grant.target)) return false;
  const { entries = [], rules = [] } = lentBy(grant);
  if (action.operation === 'RevokeClientVpnIngress') return rules.map(ruleSubject).includes(action.subject);
  if (action.subject !== grant.subject) return false;
  if (action.operation !== 'DisassociateAccessPolicy') return action.operation === 'DeleteAccessEntry';
  const name = policyName(action.policyArn);
  return entries.some(({ accessPolicies }) => accessPolicies.some(({ policyArn }) => policyName(policyArn) === name));
}

async function noSuchRun(store: Store, runId: string): Promise<UserError> {
  const recent = await recentRepairs(store, new Date()).catch(() => []);
  const lines = recent.map((repair) => printable(`  ${repair.runId}  ${describeRepair(repair)}`));
  return new UserError(
    [
      `${store.location} has no record of a run ${runId} that changed anything. Check the ID, and use the same --state or --deployed as the repair did.`,
      ...(lines.length > 0 ? ['Its recent repairs are:', ...lines] : []),
    ].join('\n'),
  );
}

/**
 * Keeps, of one run's writes, those that are known to have been made or to have failed.
 * A write is `ready` in its record if the run died before it stored the outcome. 0.1.0 also left it so if it
 * succeeded. Both store the outcomes before the ledger and the history, so either of those tells the two apart.
 */
async function withKnownOutcomes(store: Store, records: UndoRecord[]): Promise<UndoRecord[]> {
  const open = records.filter(({ actions }) => actions.some(({ status }) => status === 'ready'));
  const days = new Set(open.flatMap(({ at }) => [dayOf(later(at, -DAY)), dayOf(at)]));
  // Evidence that cannot be read confirms nothing, and the write is held.
  const [ledger, reads] = await Promise.all([
    open.length > 0 ? readLedger(store).catch(() => undefined) : undefined,
    new Archive(store).readsOn([...days]).catch(() => []),
  ]);

  return records.map((record) => {
    const { runId, at, requestedBy } = record;
    // The read that a repair planned from is logged once its writes are over. A scheduled run also logs its full
    // scan, and a retry of it logs later reads, under the same ID: neither says that this attempt finished.
    const finished = reads.some(
      (read) => read.runId === runId && read.startedAt <= at && (requestedBy !== undefined || read.view.scope.targets),
    );
    const wasRepaired = ({ findingIds }: Action) =>
      ledger?.repairs.some((repair) => repair.runId === runId && findingIds.includes(repair.findingId));
    const actions = record.actions.filter(
      (action) => !action.unconfirmed && (action.status !== 'ready' || finished || wasRepaired(action)),
    );
    return { ...record, actions };
  });
}
