import { type AlertChannel, sendDigest } from '../alerts/send.js';
import { drainOutbox } from '../ledger/outbox.js';
import { recordFailure } from '../ledger/record.js';
import type { Alert } from '../model/alert.js';
import { describeError } from '../model/errors.js';
import { shortHash } from '../model/hash.js';
import { type RunContext, storeOf } from './context.js';

/** Sends the alerts that are waiting as one digest, with the run's own `failure` if it had one. Returns how many. */
export async function notify(context: RunContext, channel: AlertChannel, failure?: string): Promise<number> {
  const { aws, runId } = context;
  const store = storeOf(context);
  const now = new Date();
  const send = (alerts: Alert[]) => sendDigest(aws, store, channel, { alerts, runId });

  try {
    if (failure !== undefined) await recordFailure(store, { reason: failure, runId, now });
  } catch (error) {
    // The store may be the very thing that failed, and then the outbox cannot carry the alert.
    const message = `${failure} The stored state could not be used: ${describeError(error)}`;
    await send([
      { id: shortHash(runId, 16), event: 'run-failed', severity: 'high', at: now.toISOString(), runId, message },
    ]);
    return 1;
  }
  return drainOutbox(store, { owner: runId, now }, send);
}
