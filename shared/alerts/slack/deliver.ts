import { describeError } from '../../model/errors.js';
import { ownerIn, slackMessage } from './render.js';
import { postToSlack, type Webhooks } from './webhook.js';

/** Every team's messages share one queue, so a webhook that hangs must be given up on quickly. */
const TEAM_LIMITS = { totalMs: 5_000, tryMs: 3_000 };

/**
 * Posts a message from the topic to its owner's channel. If that fails it goes to the default channel, which is told why.
 * Throws unless one of them took it.
 */
export async function deliver(webhooks: Webhooks, body: string, deadline: number): Promise<void> {
  const owner = ownerIn(body);
  let note: string | undefined;
  try {
    const url = owner && webhooks.of(owner);
    if (url) return await postToSlack(url, slackMessage(body), Date.now() + TEAM_LIMITS.totalMs, TEAM_LIMITS.tryMs);
  } catch (error) {
    note = `This did not reach the channel of ${owner}, so please pass it on. ${describeError(error)}`;
  }
  await postToSlack(webhooks.fallback(note), slackMessage(body, note), deadline);
}
