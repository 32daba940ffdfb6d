import { isDeepStrictEqual } from 'node:util';
import type { ClusterDiff } from '../model/comparison.js';
import type { LiveEntry } from '../model/entry.js';
import { isWritten } from '../model/entry-writes.js';
import { describeError, errorCode } from '../model/errors.js';
import type { EntryAction, Outcome } from '../model/plan.js';
import { byStep, isReady, skip, unitsOf, unmetDependency } from '../plan/actions.js';
import { wholeEntryWrites } from '../plan/entry-actions.js';
import type { PlanOptions } from '../plan/options.js';
import { type Applying, end, endAlreadyDone, endRest, OUT_OF_TIME } from './applying.js';
import { type EntryRef, readEntryUntil, tagNewEntry, writeEntry } from './entry-calls.js';
import { rechecker } from './recheck.js';

/** One principal, as this run last saw it. */
interface Subject extends EntryRef {
  entry: LiveEntry | undefined;
  /** Its entry was dead when the plan was made. */
  dead: boolean;
  written: boolean;
  /** This run made the entry that it has now. */
  created: boolean;
}

const CHANGED = 'The entry has changed since the plan was made. Plan again.';

/** Applies a cluster's ready actions in order, and records their outcomes. */
export async function applyCluster(
  applying: Applying,
  cluster: ClusterDiff,
  actions: Outcome<EntryAction>[],
  options: PlanOptions,
): Promise<void> {
  const steps = byStep(actions);
  const recheck = rechecker(applying, cluster, options);
  const subjects = new Map(
    cluster.entries.map(({ principalArn, live, dead }): [string, Subject] => [
      principalArn,
      { cluster: cluster.live, principalArn, entry: live, dead, written: false, created: false },
    ]),
  );

  /** Reads the subject again, and says whether the unit, which starts with `first`, must not be written. */
  async function obstacle(first: EntryAction, unit: EntryAction[], subject: Subject): Promise<string | undefined> {
    const expected = subject.entry;
    const isExpected = (entry?: LiveEntry) => isDeepStrictEqual(entry, expected);
    const entry = await readEntryUntil(applying, subject, (read) => !subject.written || isExpected(read));
    if (!isExpected(entry) && !isWritten(entry, first)) return CHANGED;
    subject.entry = entry;

    const unwritten = isWritten(entry, first) ? unit.slice(1) : unit;
    return (await applying.mustStop()) ?? recheck(subject, unwritten);
  }

  for (const unit of unitsOf(actions)) {
    const [first] = unit;
    const subject = subjects.get(first.subject);
    if (!subject || !isReady(first)) continue;
    if (Date.now() > applying.writeUntil) return endRest(actions, 'pending', OUT_OF_TIME);

    try {
      const reason = unmetDependency(first, steps, 'done') ?? (await obstacle(first, unit, subject));
      if (reason) endRest(unit, 'skipped', reason);
      else await applyUnit(applying, unit, subject, steps);
    } catch (error) {
      endRest(unit, 'failed', `Could not read before writing: ${describeError(error)}`);
    }
    applying.reportProgress();
  }
}

/** Once begun, a unit is finished even if the run is told to stop: half of one can leave its principal with nothing. */
async function applyUnit(
  applying: Applying,
  unit: EntryAction[],
  subject: Subject,
  steps: ReadonlyMap<number, EntryAction>,
): Promise<void> {
  const before = subject.entry;
  if (!unit.every((action) => isWritten(before, action))) {
    const unrecorded = await applying.recordUndo(unit.map((action) => ({ ...action, before })));
    if (unrecorded) return endRest(unit, 'skipped', unrecorded);
  }

  for (const action of unit) {
    // A write that could not be read back has most likely been made, so the unit goes on.
    const dependsOn = action.dependsOn.filter(
      (step) => !unit.some((own) => own.step === step && own.status === 'pending'),
    );
    const unmet = unmetDependency({ ...action, dependsOn }, steps, 'done');
    if (unmet) skip(action, unmet);
    else await applyAction(applying, action, subject);

    const leftHalfMade = action.replaces ? !subject.entry && !subject.dead : subject.created;
    if (action.status === 'failed' && leftHalfMade) return rollBack(applying, unit, subject, before, action);
  }
}

async function applyAction(applying: Applying, action: EntryAction, subject: Subject): Promise<void> {
  const isDone = (entry?: LiveEntry) => isWritten(entry, action);
  if (isDone(subject.entry)) return endAlreadyDone(action);

  subject.written = true;
  let entryArn: string | undefined;
  let failure: { error: unknown } | undefined;
  try {
    entryArn = await writeEntry(applying, subject, subject.entry?.accessEntryArn, action);
  } catch (error) {
    failure = { error };
  }
  try {
    // An error may only mean "already exists", "already gone" or a lost answer, so the entry is read to decide the outcome.
    subject.entry = await readEntryUntil(applying, subject, (entry) => failure !== undefined || isDone(entry));
    if (isDone(subject.entry)) end(action, 'done');
    else if (failure) return end(action, 'failed', describeError(failure.error));
    else end(action, 'pending', 'EKS accepted it, but does not show it yet.');
  } catch (error) {
    const answer = failure
      ? 'It is not known whether it took effect'
      : 'EKS accepted it, but it could not be read back';
    end(action, 'pending', `${answer}: ${describeError(failure?.error ?? error)}`);
  }

  if (action.operation === 'DeleteAccessEntry') subject.entry = undefined;
  if (action.operation !== 'CreateAccessEntry' || errorCode(failure?.error) === 'ResourceInUseException') return;
  subject.created = true;
  const untagged = await tagNewEntry(applying, subject, entryArn ?? subject.entry?.accessEntryArn, action);
  if (untagged) end(action, action.status, action.reason ? `${action.reason} ${untagged}` : untagged);
}

/** Removes a new entry that did not get its policies, or brings back one whose replacement could not be made. */
async function rollBack(
  applying: Applying,
  unit: EntryAction[],
  subject: Subject,
  before: LiveEntry | undefined,
  failed: Outcome,
): Promise<void> {
  endRest(unit, 'skipped', `Step ${failed.step} failed.`);
  try {
    for (const write of wholeEntryWrites(subject.entry, before)) {
      const entryArn = await writeEntry(applying, subject, undefined, write);
      const untagged =
        write.operation === 'CreateAccessEntry' && (await tagNewEntry(applying, subject, entryArn, write));
      if (untagged) failed.reason += ` ${untagged}`;
    }
  } catch (error) {
    failed.reason += ` Putting the entry back as it was failed too: ${describeError(error)}`;
    return;
  }
  for (const action of unit) {
    if (action.status === 'done') end(action, 'skipped', `It was taken back, because step ${failed.step} failed.`);
  }
}
