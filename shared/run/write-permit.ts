import type { Applying } from '../apply/applying.js';
import { storeUndoRecord } from '../apply/undo-records.js';
import { describeError } from '../model/errors.js';
import type { Lock } from '../store/lock.js';
import { type RunContext, storeOf } from './context.js';
import type { Proposal } from './proposal.js';

export interface WritePermit extends Pick<Applying, 'mustStop' | 'recordUndo'> {
  /** Why the run stopped writing, if it did. */
  stopped(): string | undefined;
  hasWritten(): boolean;
}

/** What a run must keep in order to write: the lock, the desired state that it planned for, and its undo records. */
export function writePermit(context: RunContext, lock: Lock, proposal: Proposal, requestedBy?: string): WritePermit {
  const { aws, desired, runId, signal } = context;
  const { revision } = proposal.scan.pinned;
  const findings = new Map(proposal.comparison.findings.map((finding) => [finding.id, finding]));
  let stopped: string | undefined;
  let written = false;

  async function reasonToStop(): Promise<string | undefined> {
    const [held, version] = await Promise.all([lock.isHeld(), desired.currentVersion()]);
    if (signal?.aborted) return 'The run was interrupted.';
    if (!held) return 'The run lost its lock to another.';
    return version === revision.version ? undefined : 'The desired state changed during the run.';
  }

  return {
    stopped: () => stopped,
    hasWritten: () => written,

    async mustStop() {
      if (stopped) return stopped;
      const reason = await reasonToStop().catch(
        (error) => `The run could not check its lock and the desired state: ${describeError(error)}`,
      );
      stopped ??= reason;
      return stopped;
    },

    async recordUndo(actions) {
      try {
        const { account, arn } = await aws.identity();
        await storeUndoRecord(storeOf(context), {
          schemaVersion: 1,
          runId,
          at: new Date().toISOString(),
          account,
          writtenBy: arn,
          requestedBy,
          desiredState: revision,
          actions,
          findings: [...new Set(actions.flatMap(({ findingIds }) => findingIds))].flatMap(
            (id) => findings.get(id) ?? [],
          ),
        });
        written ||= !stopped;
      } catch (error) {
        stopped ??= `The undo record could not be stored: ${describeError(error)}`;
      }
      return stopped;
    },
  };
}
