import { App, Stack } from 'aws-cdk-lib';
import { describe, expect, it } from 'vitest';
import { readContext } from '../../infra/context.js';
import { AccessDrift, AccessDriftForwarder } from '../../infra/index.js';
import { addStacks } from '../../infra/stacks.js';
import { REGION } from '../support/template.js';

describe('context values', () => {
  it.each([
    [{ allowRemediation: true, remediableCluster: 'staging' }, /Unrecognized key: "remediableCluster"/],
    [{ allowRemediation: 'maybe' }, /true or false/],
    [{ remediableClusters: 'staging' }, /does nothing without allowRemediation/],
    [{ allowRemediation: true, remediableClusters: '*-prod' }, /at its end/],
    [{ allowRemediation: true, remediableEndpoints: 'office' }, /endpoint IDs/],
    [{ schedule: '15' }, /with its unit|such as 15m/],
    [{ schedule: '10s' }, /a minute or more|such as 15m/],
    [{ schedule: 'cron(0 6 * * ? *)' }, /give scanOverdueAfter/],
    [{ schedule: 'cron(0 6 * * *)', scanOverdueAfter: '2d' }, /such as 15m/],
    [{ allowRemediation: true, remediableClusters: '' }, /one or more items/],
    [{ schedule: '1d', scanOverdueAfter: '2h' }, /more than the gap between scans/],
    [{ historyRetention: '400m' }, /a day or more/],
    [{ logRetention: '31d' }, /CloudWatch Logs offers/],
    [{ listMemorySize: '128' }, /listMemorySize is 128.*from 256 to 10240/],
    [{ compareMemorySize: '2GB' }, /without its unit/],
    [{ remediateMemorySize: 1024.5 }, /a whole number/],
    [{ maxRate: '0' }, /above 0/],
    [{ emails: 'security' }, /email addresses/],
    [{ desiredStateParameter: 'platform/access' }, /a parameter name/],
    [{ topic: 'arn:aws:sns:us-east-1:444455556666:alerts' }, /Give one in eu-west-1/],
    [{ forwardRegions: 'all' }, /such as us-east-1/],
  ])('refuses %j', (context, message) => {
    expect(() => addStacks(new App({ context }), REGION)).toThrow(message);
  });

  it('refuses a webhook URL without repeating it', () => {
    expect(() => readContext({ slackWebhookSecret: 'https://hooks.example.com/T0/secret' })).toThrow(
      expect.objectContaining({ message: expect.stringMatching(/^(?!.*T0).*not the URL/s) }),
    );
  });

  it('reads text from the command line and JSON from cdk.json alike', () => {
    const typed = { allowRemediation: false, emails: ['a@example.com', 'b@example.com'], maxRate: 20 };
    expect(readContext({ allowRemediation: 'False', emails: 'a@example.com, b@example.com', maxRate: '20' })).toEqual(
      typed,
    );
    expect(readContext({ ...typed, 'aws:cdk:enable-path-metadata': true, 'acknowledged-issue-numbers': [1] })).toEqual(
      typed,
    );
  });
});

it("does not take the text 'false' for permission to write", () => {
  expect(() => new AccessDrift(new Stack(), 'Drift', { allowRemediation: 'false' })).toThrow(/takes a boolean/);
});

it.each(['kubernetes', 'iam', 'people'])("does not leave %s on for the text 'false'", (source) => {
  expect(() => new AccessDrift(new Stack(), 'Drift', { [source]: 'false' })).toThrow(/takes a boolean/);
});

it('says why there is no dashboard to read', () => {
  const detector = new AccessDrift(new Stack(), 'Drift');
  expect(() => detector.dashboard).toThrow(/Give it dashboard: true/);
});

it('refuses a forwarder in the home region', () => {
  const stack = new Stack(new App(), 'Home', { env: { region: REGION } });
  expect(() => new AccessDriftForwarder(stack, 'Forwarder', { homeRegion: REGION })).toThrow(/needs no forwarder/);
});
