import * as z from 'zod';
import { slackMessage } from '../shared/alerts/slack/render.js';
import { postToSlack, readWebhookUrl } from '../shared/alerts/slack/webhook.js';
import { connect } from '../shared/aws/connection.js';
import { variable } from './support/environment.js';
import { lambdaHandler } from './support/handler.js';

const QUEUE_EVENT = z.object({ Records: z.array(z.object({ body: z.string() })) });

/** Posts each message from the topic's queue. Throwing leaves it there, to come again and at last be dead-lettered. */
export const handler = lambdaHandler(QUEUE_EVENT, async ({ Records }, context) => {
  const deadline = Date.now() + context.getRemainingTimeInMillis();
  const aws = await connect();
  // Read each time, so that a replaced webhook is used at once.
  const url = await readWebhookUrl(aws, variable('SLACK_WEBHOOK_SECRET')).finally(() => aws.close());
  for (const { body } of Records) await postToSlack(url, slackMessage(body), deadline);
});
