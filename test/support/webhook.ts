import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { onTestFinished } from 'vitest';

export const WEBHOOK_SECRET = 'access-drift/slack';

/** A local Slack for the rest of the test, with its URL in the secret. Returns the bodies that it is sent. */
export async function serveWebhook(): Promise<string[]> {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push(await text(request));
    response.end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const SecretString = `http://127.0.0.1:${server.address().port}/hook`;
  await new SecretsManagerClient().send(new CreateSecretCommand({ Name: WEBHOOK_SECRET, SecretString }));
  return posts;
}
