import type { Alert } from '../model/alert.js';
import { groupBy, sortedSet, without } from '../model/collections.js';
import type { Finding } from '../model/finding.js';
import { endsByItself, mutesAlerts } from '../model/guard.js';
import { type Action, type Plan, wasWritten } from '../model/plan.js';
import { subjectKeyOf, targetKey, targetOf } from '../model/target.js';
import type { Ledger, Observation, OpenFinding, Run } from './ledger.js';
import { enqueue, observe } from './observe.js';
import { findingAlert } from './open-findings.js';

type Stalls = (finding: Finding, own: Action[] | undefined) => string | undefined;

export interface Repairs extends Omit<Observation, 'comparison'> {
  before: Observation['comparison'];
  /** With its outcomes. */
  plan: Plan;
  after: Observation['comparison'];
  unattended: boolean;
  /** Set if the run is an undo. */
  undo?: { of: string; requestedBy?: string; writtenBy: string };
}

/** Records what a remediation found, what it changed, and what it could not. */
export function observeRepairs(ledger: Ledger, given: Repairs): Ledger {
  const { before, plan, after, unattended, undo, ...run } = given;
  const actions = actionsByFinding(plan);
  const findingsWhere = (test: (own: Action[]) => boolean) =>
    [...actions].filter(([, own]) => test(own)).map(([id]) => id);
  const written = new Set(findingsWhere((own) => own.some(wasWritten)));
  const finished = findingsWhere((own) => own.every((action) => action.status === 'done' || wasWritten(action)));
  // A write that is not visible yet does not count towards `flapping`.
  const stillOpen = after.findings.map(({ id }) => id);
  const repaired = without(finished, stillOpen).filter((id) => written.has(id));

  const opened = observe(ledger, { ...run, comparison: before });
  const closed = observe(opened, { ...run, comparison: { ...after, findings: creditUndo(given) }, written });
  const repairs = [
    ...closed.repairs.filter(({ runId, findingId }) => runId !== run.runId || !written.has(findingId)),
    ...repaired.map((findingId) => ({ findingId, runId: run.runId, at: run.now.toISOString() })),
  ];
  // Only unattended runs alert about blocks, since a person who asks for a repair sees its outcome.
  return unattended ? noteBlocks({ ...closed, repairs }, actions, stallsOf(before, plan), run) : { ...closed, repairs };
}

/** What an undo brings back is announced at once, minutes before CloudTrail could say who made it. */
function creditUndo({ before, plan, after, undo, now }: Repairs): Finding[] {
  if (!undo) return after.findings;
  const lastCalls = new Map(plan.actions.filter(wasWritten).map((action) => [subjectKeyOf(action), action.operation]));
  const earlier = new Map(before.findings.map(({ id, summary }) => [id, summary]));
  const { requestedBy, writtenBy: arn } = undo;
  const author = { name: requestedBy ?? arn, arn, time: now.toISOString(), tool: `access-drift undo ${undo.of}` };
  return after.findings.map((finding) => {
    const eventName = lastCalls.get(subjectKeyOf(finding));
    const isItsDoing = eventName && earlier.get(finding.id) !== finding.summary;
    return isItsDoing ? { ...finding, actor: { ...author, eventName, eventId: '' } } : finding;
  });
}

function actionsByFinding({ actions }: Plan): Map<string, Action[]> {
  const pairs = actions.flatMap((action) => action.findingIds.map((id) => ({ id, action })));
  return new Map([...groupBy(pairs, ({ id }) => id)].map(([id, own]) => [id, own.map(({ action }) => action)]));
}

/** Says why a finding's repair did not start, where no guard, failure or settling rule on its target explains it. */
function stallsOf({ targets }: Repairs['before'], plan: Plan): Stalls {
  const unread = new Map(targets.map((target) => [targetKey(target), target.status === 'unknown' && target.reason]));
  const explained = new Set(
    plan.actions.flatMap((action) => (['skipped', 'done'].includes(action.status) ? [] : targetKey(targetOf(action)))),
  );
  return (finding, own) => {
    const key = targetKey(targetOf(finding));
    if (!own) return (finding.repairable && unread.get(key)) || undefined;
    return explained.has(key) ? undefined : own.find(({ status }) => status === 'skipped')?.reason;
  };
}

function noteBlocks(ledger: Ledger, actions: Map<string, Action[]>, stallOf: Stalls, run: Run): Ledger {
  const alerts: Alert[] = [];
  const open = ledger.open.map((known): OpenFinding => {
    const own = actions.get(known.finding.id);
    const stall = stallOf(known.finding, own);
    if (!own && !stall) return known;
    const blocked: OpenFinding['blocked'] = stall
      ? { state: 'blocked', reason: stall, guards: [] }
      : blockOf(own ?? []);
    const isMuted = own?.some(({ guards }) => guards.some(mutesAlerts));
    // One stall may be temporary, as when a new desired state is published. The second in a row is announced.
    if (!blocked || !known.announced || isMuted || (stall && !known.blocked)) return { ...known, blocked };

    const causes = blocked.guards.length > 0 ? blocked.guards : ['failed'];
    const { announcedBlocks = [] } = known;
    if (without(causes, announcedBlocks).length > 0) alerts.push(findingAlert('repair-blocked', known, blocked, run));
    return { ...known, blocked, announcedBlocks: sortedSet([...announcedBlocks, ...causes]) };
  });
  return enqueue({ ...ledger, open }, alerts);
}

function blockOf(actions: Action[]): OpenFinding['blocked'] {
  const failed = actions.find(({ status }) => status === 'failed');
  if (failed) return { state: 'blocked', reason: `${failed.operation} failed: ${failed.reason}`, guards: [] };
  const holds = actions.flatMap((action) => action.holds).filter(({ guard }) => !endsByItself(guard));
  if (holds.length === 0) return undefined;
  const reason = [...new Set(holds.map((hold) => hold.reason))].join(' ');
  return { state: 'blocked', reason, guards: sortedSet(holds.map(({ guard }) => guard)) };
}
