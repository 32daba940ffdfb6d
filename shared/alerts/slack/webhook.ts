import { setTimeout as sleep } from 'node:timers/promises';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import pRetry from 'p-retry';
import * as z from 'zod';
import type { Aws } from '../../aws/connection.js';
import { describeError, errorCode, UserError } from '../../model/errors.js';
import { jsonIn } from '../../model/text.js';
import { ownerIn, type SlackMessage, slackMessage } from './render.js';

// The URL is a credential. No error here quotes it, or keeps as its cause an error that might.

const TIMEOUT_MS = 10_000;
const DEFAULT_KEY = 'default';
const WEBHOOK_URL = z.union([
  z.url({ protocol: /^https$/ }),
  z.url({ protocol: /^http$/, hostname: /^(127\.0\.0\.1|localhost)$/ }),
]);

class PassingFailure extends Error {
  constructor(
    message: string,
    readonly waitMs = 0,
  ) {
    super(message);
  }
}

type Webhooks = Awaited<ReturnType<typeof readWebhooks>>;

/**
 * The secret holds one URL: alone or, as the console's key/value form stores it, in a JSON object. Or it holds several,
 * under `default` and the owners' names.
 */
export async function readWebhooks(aws: Aws, secretId: string) {
  if (/^https?:/i.test(secretId)) throw new UserError('Name the secret that holds the Slack webhook, not its URL.');
  const client = aws.client(SecretsManagerClient, secretId.split(':')[3]);
  const { SecretString = '' } = await client.send(new GetSecretValueCommand({ SecretId: secretId }));
  const secret = SecretString.trim();
  const entries = Object.entries(jsonIn(secret) ?? { [DEFAULT_KEY]: secret });
  const byKey = new Map(entries.map(([key, value]) => [key.trim().toLowerCase(), WEBHOOK_URL.safeParse(value).data]));
  const urls = [...byKey.values()].filter(Boolean);
  const fallback = byKey.has(DEFAULT_KEY) || urls.length > 1 ? byKey.get(DEFAULT_KEY) : urls[0];
  return {
    /** Undefined if the owner has no channel of its own. Throws if its key holds no URL. */
    of(owner: string) {
      const key = owner.toLowerCase();
      const url = byKey.get(key);
      if (!url && byKey.has(key)) throw new UserError(`Its key in the secret ${secretId} holds no https URL.`);
      return url === fallback ? undefined : url;
    },
    /** For everything else. Throws if there is none, with `why` it was needed. */
    fallback(why?: string) {
      if (fallback) return fallback;
      const advice = `The secret ${secretId} must hold one https URL, or several with one under the key ${DEFAULT_KEY}. Store the Slack incoming webhook's URL in it.`;
      throw new UserError(why ? `${why} ${advice}` : advice);
    },
  };
}

/** Tries up to three times before `deadline` (epoch ms). Throws unless Slack accepted the message. */
export function postToSlack(url: string, message: SlackMessage, deadline: number, tryMs = TIMEOUT_MS): Promise<void> {
  return pRetry(() => post(url, message, tryMs), {
    retries: 2,
    minTimeout: 250,
    async shouldRetry({ error }) {
      if (!(error instanceof PassingFailure) || Date.now() + error.waitMs + tryMs > deadline) return false;
      await sleep(error.waitMs);
      return true;
    },
  });
}

async function post(url: string, message: SlackMessage, timeoutMs: number): Promise<void> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(message),
    // Following a redirect could turn the post into a GET, whose 200 would look like delivery.
    redirect: 'manual',
    signal: AbortSignal.timeout(timeoutMs),
  }).catch((error) => {
    throw new PassingFailure(`Slack could not be reached (${error.cause?.code ?? errorCode(error)}).`);
  });
  const body = await response.text().catch(() => '');
  if (response.ok && /^\s*</.test(body)) {
    throw new PassingFailure(`Slack answered ${response.status} with an HTML page, perhaps from a proxy.`);
  }
  if (response.ok) return;

  // Slack's own refusals are one word, such as `no_service`. A proxy's page might quote the URL.
  const answer = `Slack answered ${response.status}${/^[a-z_]{1,60}$/.test(body) ? ` (${body})` : ''}.`;
  if (response.status === 429)
    throw new PassingFailure(answer, (Number(response.headers.get('retry-after')) || 1) * 1000);
  if (response.status >= 500) throw new PassingFailure(answer);
  throw new UserError(
    `${answer} Check the webhook in the secret, and redrive the Slack dead-letter queue if it holds any messages.`,
  );
}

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
