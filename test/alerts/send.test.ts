import { expect, it } from 'vitest';
import { sendDigest } from '../../shared/alerts/send.js';
import { connect } from '../../shared/aws/connection.js';
import { drainOutbox } from '../../shared/ledger/outbox.js';
import { s3Store } from '../../shared/store/s3.js';
import { at, queueAlerts } from '../ledger/world.js';
import { liveRule } from '../support/builders.js';
import { useSandbox } from '../support/sandbox.js';
import { crowd, handMadeAdmin, ODD_TEXTS, onVpn } from './samples.js';

const sandbox = useSandbox();
const topicArn = 'arn:aws:sns:us-east-1:444455556666:shared';
const emailTopicArn = 'arn:aws:sns:eu-west-1:111122223333:email';
const CHANNEL = { topicArn, emailTopicArn, accountName: 'payments', functionName: 'access-drift-remediate' };
const on = (topic) => sandbox.account.messages.filter((message) => message.topicArn === topic);

async function setUp(channel) {
  const aws = await connect({ region: 'eu-west-1' });
  const store = s3Store(aws, 'state');
  const send = (alerts) => sendDigest(aws, store, { ...CHANNEL, ...channel }, { alerts, runId: 'run-1' });
  return { store, send };
}

it('sends JSON with attributes to the main topic, wherever it is, and text to the email topic', async () => {
  const alerts = handMadeAdmin();
  await (await setUp()).send(alerts);
  const [{ message, attributes }] = on(topicArn);
  expect(JSON.parse(message)).toMatchObject({ schemaVersion: 1, account: '111122223333', runId: 'run-1', alerts });
  expect(Object.fromEntries(Object.entries(attributes).map(([name, value]) => [name, value.StringValue]))).toEqual({
    source: 'access-drift',
    schemaVersion: '1',
    account: '111122223333',
    severity: 'critical',
    events: '["opened"]',
    kinds: '["entry-unexpected"]',
    regions: '["eu-west-1"]',
    targetTypes: '["cluster"]',
  });
  expect(on(emailTopicArn)).toMatchObject([
    {
      subject: 'access-drift: 1 critical in payments (111122223333)',
      message: expect.stringContaining('Who: intern at'),
    },
  ]);
});

it('fits 5,000 findings within the limits of SNS, worst first, and stores them all', async () => {
  const { store, send } = await setUp({ accountName: `${ODD_TEXTS[1]}${'🙂'.repeat(100)}` });
  await send(crowd(5_000));
  const digest = JSON.parse(on(topicArn)[0].message);
  expect(digest.total).toEqual({ alerts: 5_000, notices: 5_000 });
  expect(digest.alerts[0].severity).toBe('critical');
  expect(digest.alerts.length).toBeGreaterThan(100);
  expect(digest.fullDigest).toBe(`s3://state/reports/digests/${digest.id}.json`);
  expect(JSON.parse((await store.get(`reports/digests/${digest.id}.json`)).body).alerts).toHaveLength(5_000);
  expect(on(emailTopicArn)[0].message).toContain(`Left out: ${5_000 - digest.notices.length} more items`);
  expect(on(emailTopicArn)[0].message).toContain(digest.fullDigest);
});

it('still tells people about an alert that is itself too large for SNS', async () => {
  const failure = { id: 'a', event: 'run-failed', runId: 'run-1', severity: 'high', message: '🙂'.repeat(100_000) };
  await (await setUp()).send([failure]);
  expect(JSON.parse(on(topicArn)[0].message)).toMatchObject({
    alerts: [{ id: 'a', shortened: true }],
    notices: [{ label: 'Run failed' }],
  });
});

it('sends without the store, unless alerts would be lost', async () => {
  sandbox.fail({ service: 's3', error: 'denied' });
  const { send } = await setUp();
  await send(handMadeAdmin());
  expect(JSON.parse(on(topicArn)[0].message)).not.toHaveProperty('fullDigest');
  await expect(send(crowd(500))).rejects.toThrow('not authorized');
  expect(on(topicArn)).toHaveLength(1);
});

it.each([
  [topicArn, emailTopicArn],
  [emailTopicArn, topicArn],
])('loses and repeats nothing while %s refuses', async (broken, working) => {
  const { store, send } = await setUp();
  const drain = () => drainOutbox(store, { owner: 'run', now: at(0) }, send);
  const mend = sandbox.fail({ operation: 'Publish', error: 'denied', when: ({ input }) => input.TopicArn === broken });
  await queueAlerts(store, handMadeAdmin());
  await expect(drain()).rejects.toThrow('not authorized');
  await expect(drain()).rejects.toThrow('not authorized');
  mend();
  await queueAlerts(store, onVpn([liveRule('10.0.0.0/8', 'staff')]));
  expect([await drain(), await drain()]).toEqual([2, 0]);

  const tallies = (topic) => on(topic).map(({ subject }) => /: (.*) in /.exec(subject)[1]);
  expect(tallies(working)).toEqual(['1 critical', '1 high']);
  expect(tallies(broken)).toEqual(['1 critical, 1 high']);
});
