import { ExecutionAlreadyExists, SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { connected } from '../shared/aws/connection.js';
import { sortedSet } from '../shared/model/collections.js';
import { shortHash } from '../shared/model/hash.js';
import { jsonIn } from '../shared/model/text.js';
import { parseChange } from '../shared/sources/trail/change.js';
import { s3Store } from '../shared/store/s3.js';
import { lambdaHandler, logger, QUEUE_EVENT, variable } from './support/handler.js';
import { scopeOfChanges, storeChanges } from './support/snapshots.js';

/** Starts one run, narrowed to what a batch of CloudTrail events names. If that fails, SQS offers the batch again. */
export const handler = lambdaHandler(QUEUE_EVENT, async ({ Records: messages }) => {
  // A message that is no event will not become one by being retried.
  const changes = messages
    .flatMap(({ body }) => parseChange(Object(jsonIn(body)).detail) ?? [])
    .filter(({ roleArn }) => roleArn !== variable('REMEDIATE_ROLE_ARN'));
  logger.info('Received events', { events: messages.length, changes: changes.length });
  if (changes.length === 0) return;

  // The same events give the same name, which Step Functions starts only once.
  const name = `events-${shortHash(sortedSet(changes.map(({ actor }) => actor.eventId)), 32)}`;
  await connected({}, async (aws) => {
    const changesKey = await storeChanges(s3Store(aws, variable('STATE_BUCKET')), name, changes);
    const input = JSON.stringify({ scope: scopeOfChanges(changes), changesKey });
    const start = new StartExecutionCommand({ stateMachineArn: variable('STATE_MACHINE_ARN'), name, input });
    await aws.client(SFNClient).send(start);
  }).catch((error) => {
    if (!(error instanceof ExecutionAlreadyExists)) throw error;
  });
});
