import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { runCli, workspace } from '../support/cli.js';
import { PLAIN_TEMPLATES, plainStack, readTemplate } from '../support/plain-template.js';
import { resolveTemplate, synthesize } from '../support/template.js';
import { CENTRAL_TOPIC, PLAIN_SETTINGS, TOPIC_KEY } from './variants.js';

/** Without what may differ: where the code is, subscriptions' IDs, and spellings that CloudFormation reads alike. */
function comparable(template) {
  const resources = resolveTemplate(template).resources.map(({ Code, ...resource }) =>
    resource.type === 'AWS::SNS::Subscription'
      ? { ...resource, id: resource.Protocol, name: '', Region: '' }
      : resource,
  );
  return JSON.parse(JSON.stringify(Object.fromEntries(resources.map((one) => [one.id, one]))), (_, value) => {
    if (Array.isArray(value) && value.length === 1) return value[0];
    return typeof value === 'number' ? String(value) : value;
  });
}

function expectSameStack(context) {
  // The app takes no empty list, but leaving out one of its two lists of targets means the same.
  const stated = Object.fromEntries(Object.entries(context).filter(([, value]) => value !== ''));
  const expected = synthesize({ minimumSeverity: 'low', ...stated }).stacks[0].template;
  expect(comparable(plainStack(context))).toEqual(comparable(expected));
}

describe('the plain template', () => {
  const EVERYTHING = { ...PLAIN_SETTINGS, topic: CENTRAL_TOPIC, topicKey: TOPIC_KEY };

  it.each([
    ['as it comes', {}],
    ['with every parameter', EVERYTHING],
    ['without people', { people: 'false', schedule: '1d' }],
  ])("is the construct's stack %s", (_, context) => expectSameStack(context));

  it("is the construct's stack with any choice of parameters", { timeout: 120_000 }, () => {
    const { slackWebhookKey, remediableClusters, remediableEndpoints, nodeRoleArns, ...independent } = EVERYTHING;
    const flags = (names) => fc.record(Object.fromEntries(names.map((name) => [name, fc.boolean()])));
    fc.assert(
      fc.property(flags(Object.keys(EVERYTHING)), (chosen) => {
        const context = Object.fromEntries(Object.entries(independent).filter(([name]) => chosen[name]));
        if (chosen.slackWebhookSecret && chosen.slackWebhookKey) Object.assign(context, { slackWebhookKey });
        if (chosen.allowRemediation) {
          context.remediableClusters = chosen.remediableClusters ? remediableClusters : '';
          context.remediableEndpoints =
            chosen.remediableEndpoints || !chosen.remediableClusters ? remediableEndpoints : '';
          if (chosen.nodeRoleArns) Object.assign(context, { nodeRoleArns });
        }
        expectSameStack(context);
      }),
      { numRuns: 12, endOnFailure: true },
    );
  });

  it.each([
    [{ allowRemediation: 'yes' }, 'AllowRemediation cannot be'],
    [{ allowRemediation: true, remediableClusters: '*-prod' }, 'RemediableClusters cannot be'],
    [{ emails: 'a@example.com,b@example.com' }, 'Email cannot be'],
    [{ desiredStateParameter: 'access' }, 'DesiredStateParameter cannot be'],
    [{ slackWebhookSecret: 'https://hooks.example.com/T0' }, 'SlackWebhookSecretArn cannot be'],
    [{ slackWebhookKey: TOPIC_KEY }, 'does nothing without SlackWebhookSecretArn'],
    [{ people: false, peopleRoleArn: PLAIN_SETTINGS.people }, 'does nothing without People'],
  ])('refuses %j', (context, message) => expect(() => plainStack(context)).toThrow(message));
});

it.each(Object.values(PLAIN_TEMPLATES))('%s has nothing that StackSets refuse, and needs no bootstrap', (path) => {
  const text = readFileSync(path, 'utf8');
  expect(text).not.toMatch(
    /Transform|AWS::CloudFormation::|Custom::|AWS::CDK::|BootstrapVersion|cdk-hnb659fds|Token\[/,
  );
  expect(Buffer.byteLength(text)).toBeLessThan(1_000_000);
});

it.each(Object.values(PLAIN_TEMPLATES))('documents each parameter of %s', (path) => {
  const page = readFileSync('docs/deploying.md', 'utf8');
  expect(Object.keys(readTemplate(path).Parameters).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});

describe('template --out', () => {
  it('writes both templates and the zip files that they name, each under its hash, and can be repeated', async () => {
    const cwd = workspace();
    for (const _ of [1, 2]) expect(await runCli(['template', '--out', 'a/b'], { cwd })).toMatchObject({ code: 0 });

    const read = (name) => readFileSync(join(cwd, 'a/b', name));
    const zips = [...new Set(String(read('access-drift.template.json')).match(/\w+-\w+\.zip/g))];
    expect(zips).toHaveLength(5);
    expect(readdirSync(join(cwd, 'a/b')).sort()).toEqual(
      [...zips, 'access-drift.template.json', 'reader-role.template.json'].sort(),
    );
    for (const zip of zips) expect(zip).toContain(createHash('sha256').update(read(zip)).digest('hex').slice(0, 16));
  });

  it('says so when it is given a file, and leaves the file alone', async () => {
    const cwd = workspace({ taken: 'mine' });
    const { code, stderr } = await runCli(['template', '--out', 'taken'], { cwd });
    expect([code, readFileSync(join(cwd, 'taken'), 'utf8')]).toEqual([1, 'mine']);
    expect(stderr).toContain('Give --out a directory');
  });
});
