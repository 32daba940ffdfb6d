// Each handler alone, with what it asks of AWS in plain view. test/stack runs them together.
import { setTimeout as sleep } from 'node:timers/promises';
import { EC2Client } from '@aws-sdk/client-ec2';
import { DescribeClusterCommand, EKSClient, ListClustersCommand } from '@aws-sdk/client-eks';
import { GetObjectCommand, NoSuchKey, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { ExecutionAlreadyExists, SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { STSClient } from '@aws-sdk/client-sts';
import { mockClient } from 'aws-sdk-client-mock';
import { afterAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { handler as compare } from '../../functions/compare.js';
import { handler as events } from '../../functions/events.js';
import { handler as list } from '../../functions/list.js';
import { handler as remediate } from '../../functions/remediate.js';
import { handler as slack } from '../../functions/slack.js';
import { logger } from '../../functions/support/handler.js';
import { ACCOUNT, CLUSTER, REGION, role } from '../safety/document.js';
import { onEntry } from '../trail/support.js';

const TOPIC = `arn:aws:sns:${REGION}:${ACCOUNT}:alerts`;
const VARIABLES = {
  STATE_BUCKET: 'state',
  DESIRED_STATE_PARAMETER: '/desired',
  ALLOW_REMEDIATION: 'false',
  TOPIC_ARN: TOPIC,
  ACCOUNT_NAME: 'payments',
  STATE_MACHINE_ARN: 'machine',
  REMEDIATE_ROLE_ARN: role('remediate'),
  SLACK_WEBHOOK_SECRET: 'slack',
};
const LAMBDA = { functionName: 'function', getRemainingTimeInMillis: () => 600_000 };

const CLIENTS = [EC2Client, EKSClient, S3Client, SecretsManagerClient, SFNClient, SNSClient, SSMClient, STSClient];
const mocks = CLIENTS.map((Client) => mockClient(Client));
afterAll(() => {
  for (const mock of mocks) mock.restore();
});
const [ec2, eks, s3, secrets, sfn, sns, ssm, sts] = mocks;
const objects = new Map();
const inputsOf = (mock, Command) => mock.commandCalls(Command).map(({ args }) => args[0].input);

beforeEach(() => {
  for (const level of ['info', 'error']) vi.spyOn(logger, level).mockImplementation(() => {});
  for (const [name, value] of Object.entries(VARIABLES)) vi.stubEnv(name, value);
  for (const mock of mocks) mock.reset();
  objects.clear();
  sts.resolves({ Account: ACCOUNT, Arn: role('function') });
  ssm.resolves({ Parameter: { Value: `{ version: 1, regions: [${REGION}] }`, Version: 7 } });
  s3.resolves({});
  s3.on(PutObjectCommand).callsFake(({ Key, Body }) => objects.set(Key, Body));
  s3.on(GetObjectCommand).callsFake(({ Key }) => {
    if (!objects.has(Key)) throw new NoSuchKey({ message: Key });
    return { ETag: 'tag', Body: { transformToString: () => objects.get(Key) } };
  });
  ec2.resolves({});
  eks.on(ListClustersCommand).resolves({ clusters: [CLUSTER] });
  eks.on(DescribeClusterCommand).rejects(Object.assign(new Error('No.'), { name: 'AccessDeniedException' }));
});

const start = () => list({ step: 'start', execution: 'one', state: {} }, LAMBDA);

describe('list', () => {
  it('pins the version, and leaves what it read, failures included, in the bucket', async () => {
    const state = await start();
    expect(state).toEqual({ runId: expect.any(String), version: '7', shards: [], next: 'compare' });
    expect(JSON.parse(objects.get(`snapshots/${state.runId}/inventory.json`)).clusters).toMatchObject([
      { name: CLUSTER, failure: { reason: expect.stringContaining('AccessDenied') } },
    ]);
  });

  it('names a variable that it lacks', async () => {
    vi.stubEnv('STATE_BUCKET', '');
    await expect(start()).rejects.toThrow('no STATE_BUCKET variable');
  });
});

describe('compare', () => {
  const step = (state) => compare({ step: 'compare', execution: 'one', state }, LAMBDA);

  it('reads the pinned version, and no live access', async () => {
    const state = await list({ step: 'start', execution: 'one', state: { scope: { targets: [] } } }, LAMBDA);
    expect(await step(state)).toMatchObject({ runId: state.runId, findings: 0, next: 'notify' });
    expect(inputsOf(ssm, GetParameterCommand).map(({ Name }) => Name)).toEqual(['/desired', '/desired:7']);
    expect([...eks.calls(), ...ec2.calls()]).toEqual([]);
  });

  it('does not take a missing inventory for an empty account', async () => {
    await expect(step({ runId: 'run', version: '7' })).rejects.toThrow(/inventory.json, which an earlier step stored/);
    expect(objects.size).toBe(0);
  });
});

describe('remediate', () => {
  it('publishes why a run failed, without the stack trace', async () => {
    const error = { Error: 'Error', Cause: JSON.stringify({ errorMessage: 'It broke.', trace: ['at somewhere'] }) };
    await remediate({ step: 'notify', execution: 'one', state: { error } }, LAMBDA);

    const [{ TopicArn, Message }] = inputsOf(sns, PublishCommand);
    expect(TopicArn).toBe(TOPIC);
    expect(JSON.parse(Message).alerts).toMatchObject([{ event: 'run-failed', message: 'It broke.' }]);
    expect(Message).not.toContain('somewhere');
  });

  it("refuses even the state machine's repair step in a stack that may not write", async () => {
    const step = { step: 'enforce', execution: 'one', state: { runId: 'run' } };
    await expect(remediate(step, LAMBDA)).rejects.toThrow('This stack cannot write');
    expect(mocks.flatMap((mock) => mock.calls())).toEqual([]);
  });
});

describe('events', () => {
  const batch = { Records: [{ body: JSON.stringify({ detail: onEntry('CreateAccessEntry', 'intern') }) }] };

  it('stores the changes, and starts a run for the principal that they name', async () => {
    await events(batch, LAMBDA);

    const [{ stateMachineArn, input }] = inputsOf(sfn, StartExecutionCommand);
    const { scope, changesKey } = JSON.parse(input);
    expect(stateMachineArn).toBe('machine');
    expect(scope.targets).toEqual([
      { type: 'cluster', region: REGION, name: CLUSTER, principalArns: [role('intern')] },
    ]);
    expect(JSON.parse(objects.get(changesKey)).changes).toMatchObject([{ actor: { name: 'first' } }]);
  });

  it('takes a run that exists for done, and leaves the batch to the queue after any other failure', async () => {
    sfn.rejectsOnce(new ExecutionAlreadyExists({ message: 'It exists.' })).rejects(new Error('Too many.'));
    await expect(events(batch, LAMBDA)).resolves.toBeUndefined();
    await expect(events(batch, LAMBDA)).rejects.toThrow('Too many.');
  });
});

it('leaves a Slack message to the queue if the secret cannot be read', async () => {
  secrets.rejects(new Error('Not allowed.'));
  await expect(slack({ Records: [{ body: '{}' }] }, LAMBDA)).rejects.toThrow('Not allowed.');
});

it('leaves a timeout to Lambda, whose error the workflow knows', async () => {
  secrets.callsFake(() => sleep(20).then(() => Promise.reject(new Error('Its own error.'))));
  const atTheEnd = { ...LAMBDA, getRemainingTimeInMillis: () => 1 };
  await expect(slack({ Records: [{ body: '{}' }] }, atTheEnd)).rejects.toThrow('Its own error.');
});

it.each(Object.entries({ list, compare, events, slack }))(
  '%s refuses an event of another shape',
  async (_, handler) => {
    await expect(handler({ detail: {} }, LAMBDA)).rejects.toThrow('cannot use that event');
    expect(mocks.flatMap((mock) => mock.calls())).toEqual([]);
  },
);
