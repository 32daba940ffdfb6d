import type { Aws } from '../aws/connection.js';
import type { Action, ActionStatus, Outcome } from '../model/plan.js';
import { isReady } from '../plan/actions.js';

/** What the code that writes to AWS needs from the run. */
export interface Applying {
  aws: Aws;
  /** Multiplies every pause between calls. */
  pace: number;
  /** When to stop waiting for VPN rules, in epoch milliseconds. */
  waitUntil: number;
  /** When the last write must be over. */
  writeUntil: number;
  signal?: AbortSignal;
  /** Says why the run may write no more, if that is so. The answer never changes back. */
  mustStop(): Promise<string | undefined>;
  /** Stores the undo record of actions about to be written. If it cannot, it says why, and the run must stop. */
  recordUndo(actions: Action[]): Promise<string | undefined>;
  reportProgress(waitingFor?: string): void;
}

export const OUT_OF_TIME = 'The run was out of time. The next one carries on.';

export function end(action: Outcome, status: ActionStatus, reason?: string): void {
  action.status = status;
  action.reason = reason;
}

/** Ends an action whose result is in place before its call. */
export function endAlreadyDone(action: Outcome): void {
  end(action, 'done');
  action.unsent = true;
}

/** Ends whichever of the actions have not been started. */
export function endRest(actions: readonly Outcome[], status: ActionStatus, reason: string): void {
  for (const action of actions.filter(isReady)) {
    end(action, status, reason);
    if (status === 'pending') action.unsent = true;
  }
}
