import { setTimeout as sleep } from 'node:timers/promises';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import pRetry from 'p-retry';
import * as z from 'zod';
import type { Aws } from '../../aws/connection.js';
import { errorCode, UserError } from '../../model/errors.js';
import type { SlackMessage } from './render.js';

// The URL is a credential. No error here quotes it, or keeps as its cause an error that might.

const TIMEOUT_MS = 10_000;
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

/** The secret holds the URL alone or, as the console's key/value form stores it, as the one URL in a JSON object. */
export async function readWebhookUrl(aws: Aws, secretId: string): Promise<string> {
  if (/^https?:/i.test(secretId)) throw new UserError('Name the secret that holds the Slack webhook, not its URL.');
  const client = aws.client(SecretsManagerClient, secretId.split(':')[3]);
  const { SecretString = '' } = await client.send(new GetSecretValueCommand({ SecretId: secretId }));
  const [url, ...others] = valuesOf(SecretString.trim()).flatMap((value) => WEBHOOK_URL.safeParse(value).data ?? []);
  if (url && others.length === 0) return url;
  throw new UserError(`The secret ${secretId} must hold one https URL. Store the Slack incoming webhook's URL in it.`);
}

function valuesOf(secret: string): unknown[] {
  try {
    return Object.values(JSON.parse(secret));
  } catch {
    return [secret];
  }
}

/** Tries up to three times before `deadline` (epoch ms). Throws unless Slack accepted the message. */
export function postToSlack(url: string, message: SlackMessage, deadline: number): Promise<void> {
  return pRetry(() => post(url, message), {
    retries: 2,
    minTimeout: 250,
    async shouldRetry({ error }) {
      if (!(error instanceof PassingFailure) || Date.now() + error.waitMs + TIMEOUT_MS > deadline) return false;
      await sleep(error.waitMs);
      return true;
    },
  });
}

async function post(url: string, message: SlackMessage): Promise<void> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(message),
    // Following a redirect could turn the post into a GET, whose 200 would look like delivery.
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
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
  throw new UserError(`${answer} Check the webhook in the secret, then redrive the Slack dead-letter queue.`);
}
