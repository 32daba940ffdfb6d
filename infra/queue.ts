import { Duration } from 'aws-cdk-lib';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource, type SqsEventSourceProps } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';

const PRIVATE = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };

export interface WorkQueue {
  queue: Queue;
  deadLetters: Queue;
}

/** A queue that feeds a function, and keeps for two weeks what the function has failed at again and again. */
export function workQueue(scope: Construct, consumer: LambdaFunction, batching: SqsEventSourceProps): WorkQueue {
  const deadLetters = new Queue(scope, 'DeadLetters', { ...PRIVATE, retentionPeriod: Duration.days(14) });
  const queue = new Queue(scope, 'Queue', {
    ...PRIVATE,
    // Lambda's advice, which leaves time to retry a throttled batch.
    visibilityTimeout: Duration.seconds(6 * (consumer.timeout?.toSeconds() ?? 3)),
    deadLetterQueue: { queue: deadLetters, maxReceiveCount: 5 },
  });
  // Two is the least that Lambda accepts.
  consumer.addEventSource(new SqsEventSource(queue, { ...batching, maxConcurrency: 2 }));
  return { queue, deadLetters };
}
