import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { IAM } from '@aws-sdk/client-iam';
import { S3 } from '@aws-sdk/client-s3';
import { SNS } from '@aws-sdk/client-sns';
import { SSM } from '@aws-sdk/client-ssm';
import { STS } from '@aws-sdk/client-sts';
import { describe, expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';

const OPS = 'arn:aws:iam::111122223333:role/ops';
const ops = { clusterName: 'prod', principalArn: OPS };
const once = { maxAttempts: 1 };

const sandbox = useSandbox({ clusters: [{ name: 'prod', entries: [{ principalArn: OPS }] }] });
const entries = () => sandbox.account.cluster('prod').entries;

describe('faults', () => {
  const callers = [
    ['eks', () => new EKS(once).listClusters(), 'AccessDeniedException', 'TooManyRequestsException'],
    ['ec2', () => new EC2(once).describeRegions(), 'UnauthorizedOperation', 'RequestLimitExceeded'],
    ['iam', () => new IAM(once).listRoles(), 'AccessDenied', 'Throttling'],
    ['sts', () => new STS(once).getCallerIdentity(), 'AccessDenied', 'Throttling'],
    ['ssm', () => new SSM(once).getParameter({ Name: 'a' }), 'AccessDeniedException', 'ThrottlingException'],
    ['s3', () => new S3(once).listObjectsV2({ Bucket: 'state' }), 'AccessDenied', 'SlowDown'],
    ['sns', () => new SNS(once).publish({ Message: 'a' }), 'AuthorizationErrorException', 'Throttling'],
  ] as const;

  it.each(callers)("use %s's own error names", async (service, call, denied, throttled) => {
    for (const error of ['denied', 'throttled', 'internal'] as const) sandbox.fail({ service, error, times: 1 });
    await expect(call()).rejects.toMatchObject({ name: denied });
    await expect(call()).rejects.toMatchObject({ name: throttled });
    await expect(call()).rejects.toMatchObject({ $metadata: { httpStatusCode: 500 } });
  });

  it('hit only the calls selected, until removed', async () => {
    const eks = new EKS();
    const remove = sandbox.fail({
      operation: 'DescribeCluster',
      when: ({ input }) => input.name === 'prod',
      error: { code: 'Odd', status: 418 },
    });
    sandbox.fail({ region: 'us-east-1', error: 'denied' });
    await eks.listClusters();
    for (const name of ['prod', 'other', 'prod']) await eks.describeCluster({ name }).catch(() => {});
    remove();
    await eks.describeCluster({ name: 'prod' });
    expect(sandbox.calls.map((call) => call.status)).toEqual([200, 418, 404, 418, 200]);
  });

  it('can lose the answer to a write that happened, which the SDK then repeats', async () => {
    sandbox.fail({ error: 'disconnect', afterEffect: true, times: 1 });
    await expect(new EKS().deleteAccessEntry(ops)).rejects.toMatchObject({ name: 'ResourceNotFoundException' });
    expect(entries().size).toBe(0);
  });

  it('can leave a call unanswered and without effect', async () => {
    sandbox.fail({ error: 'hang' });
    const abort = new AbortController();
    sandbox.onCall((_, phase) => phase === 'after' && setTimeout(() => abort.abort(), 30));
    await expect(new EKS().deleteAccessEntry(ops, { abortSignal: abort.signal })).rejects.toMatchObject({
      name: 'AbortError',
    });
    expect(entries().size).toBe(1);
  });
});

it('limits the rate in each region apart', async () => {
  sandbox.options.rateLimits = [{ service: 'eks', perSecond: 0.001, burst: 2 }];
  for (const region of ['eu-west-1', 'eu-west-1', 'eu-west-1', 'us-east-1']) {
    await new EKS({ ...once, region }).listClusters().catch(() => {});
  }
  expect(sandbox.calls.map((call) => call.status)).toEqual([200, 200, 429, 200]);
});

it('runs hooks on either side of the effect', async () => {
  const seen = [];
  const remove = sandbox.onCall(async (call, phase) => seen.push([phase, call.status, entries().size]));
  await new EKS().deleteAccessEntry(ops);
  remove();
  await new EKS().listClusters();
  expect(seen).toEqual([
    ['before', undefined, 1],
    ['after', 200, 0],
  ]);
});

describe('the record of calls', () => {
  it('says who needed which permission on what', async () => {
    const { arn } = entries().get(OPS);
    const eks = new EKS({ credentials: { accessKeyId: 'remediator', secretAccessKey: 'sandbox' } });
    await eks.deleteAccessEntry(ops);
    await eks.createAccessEntry({ ...ops, type: 'EC2_LINUX' });
    await new S3().listObjectsV2({ Bucket: 'state' });
    expect(sandbox.calls).toMatchObject([
      { accessKeyId: 'remediator', iamAction: 'eks:DeleteAccessEntry', resources: [arn], input: ops, write: true },
      {
        resources: ['arn:aws:eks:eu-west-1:111122223333:cluster/prod'],
        alsoNeeds: [{ iamAction: 'iam:PassRole', resources: [OPS] }],
      },
      { accessKeyId: 'sandbox', iamAction: 's3:ListBucket', resources: ['arn:aws:s3:::state'], write: false },
    ]);
  });

  it('can be cut down to counts', async () => {
    sandbox.options.recordCalls = false;
    await new EKS().listClusters();
    expect([sandbox.calls, sandbox.counts]).toEqual([[], new Map([['ListClusters', 1]])]);
  });
});

it('forgets changes, faults and calls on a reset', async () => {
  await new EKS().deleteAccessEntry(ops);
  sandbox.fail({ error: 'denied' });
  sandbox.reset();
  expect((await new EKS().listAccessEntries(ops)).accessEntries).toEqual([OPS]);
  expect(sandbox.calls).toHaveLength(1);
});

it('says what it does not simulate', async () => {
  await expect(new EC2().describeVpcs()).rejects.toThrow('does not simulate ec2 DescribeVpcs');
  expect((await fetch(sandbox.url)).status).toBe(403);
});
