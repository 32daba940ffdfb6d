import { Duration, Stack } from 'aws-cdk-lib';
import { Rule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { STORE_PREFIXES } from '../shared/model/names.js';
import { accessEvents } from './access-events.js';
import { acknowledge } from './acknowledge.js';
import { BundledFunction } from './bundled-function.js';
import { allow, useStore } from './permissions.js';
import { workQueue } from './queue.js';

interface EventChecksProps {
  bucket: IBucket;
  stateMachine: IStateMachine;
  remediateRole: IRole;
  logRetention?: RetentionDays;
}

/** Starts a narrowed run for each batch of CloudTrail events. */
export class EventChecks extends Construct {
  readonly deadLetters: IQueue;

  constructor(scope: Construct, id: string, { bucket, stateMachine, remediateRole, logRetention }: EventChecksProps) {
    super(scope, id);
    const handler = new BundledFunction(this, 'Handler', {
      bundle: 'events',
      description: 'access-drift: checks what CloudTrail says has changed',
      timeout: Duration.seconds(30),
      memorySize: 512,
      variables: {
        STATE_BUCKET: bucket.bucketName,
        STATE_MACHINE_ARN: stateMachine.stateMachineArn,
        REMEDIATE_ROLE_ARN: remediateRole.roleArn,
      },
      permissions: [
        ...useStore(bucket, { writes: [STORE_PREFIXES.snapshots] }),
        ...allow(['states:StartExecution'], [stateMachine.stateMachineArn]),
      ],
      logRetention,
    });
    acknowledge(handler.role, 'IAM5', 'The wildcard is for the keys under snapshots/.');

    // The names of this many principals fit in an execution's input, however long they are.
    const batching = { batchSize: 250, maxBatchingWindow: Duration.seconds(20) };
    const { queue, deadLetters } = workQueue(this, handler.function, batching);
    this.deadLetters = deadLetters;

    // `anything-but` matches only a field that is there, and root, users and services have no session issuer.
    const arn = [{ 'anything-but': [remediateRole.roleArn] }, { exists: false }];
    new Rule(this, 'Rule', {
      description: 'access-drift: changes of access, other than its own repairs',
      eventPattern: accessEvents(Stack.of(this).account, {
        userIdentity: { sessionContext: { sessionIssuer: { arn } } },
      }),
      targets: [new SqsQueue(queue)],
    });
  }
}
