import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { ADMINS, callsTo, desiredState, directoryCalls, MEMBER, READER, SEED } from '../people/support.js';
import { runCli } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { resolveTemplate, synthesize } from '../support/template.js';
import { admin, newsIn, principalsOn, role } from './account.js';

const ENFORCE = { mode: 'enforce', limits: { grace: '0s' } };
const actionsOf = (template, name = 'list') =>
  template
    .statementsOf(template.one('Lambda::Function', name).Role)
    .flatMap(({ Action }) => Action)
    .filter((action) => /^(sso|identitystore|sts|kms):/.test(action));

it('has no permission for people once they are off, and never for any role', () => {
  const template = resolveTemplate(synthesize({ people: false }).stacks[0].template);
  expect([...actionsOf(template), ...actionsOf(template, 'remediate')]).toEqual([]);
  expect(() => synthesize({ people: 'arn:aws:iam::999988887777:role/*' })).toThrow('the ARN of one role');
});

describe('by default', () => {
  const sandbox = useSandbox(SEED);
  const stack = useStack(sandbox, { allowRemediation: 'true', emails: 'security@example.com' });
  const steps = () => stack.invocations.filter(({ name }) => name === 'list').map(({ event }) => event.step);

  it('has the permissions that are documented', () => {
    const [, policy] = /# Identity Center\n.*?```json\n(.*?)```/s.exec(readFileSync('docs/deploying.md', 'utf8'));
    const [reads, decrypt] = JSON.parse(policy).Statement;
    expect(actionsOf(stack.template)).toEqual([...reads.Action, decrypt.Action]);
    expect(stack.template.statementsOf(stack.template.one('IAM::Role', 'list').arn)).toContainEqual(decrypt);
  });

  it('names people in the alert, keeps nothing else of them, and does not repeat it when someone leaves', async () => {
    await stack.publish(desiredState(true));
    await stack.run();
    sandbox.account.directory.leave('Platform', 'ben');
    await stack.run();

    expect(
      stack
        .digests()
        .flatMap(newsIn)
        .filter((news) => news.endsWith('prod')),
    ).toHaveLength(1);
    expect(sandbox.account.messages.map(({ message }) => message).join()).toContain('ben (group Platform)');
    const kept = [...sandbox.account.objects.values()].map(({ body }) => body.toString());
    expect(JSON.stringify([kept, sandbox.account.messages, stack.logs])).not.toContain('PRIVATE');
  });

  it('announces a joiner, and answers about them with --deployed', async () => {
    await stack.publish(desiredState(true));
    await stack.run();
    sandbox.account.directory.join('Platform', 'gus');
    await stack.run();
    expect(stack.digests().at(-1).notices).toMatchObject([{ event: 'person-gained' }]);

    const question = ['--principal', 'gus', '--grade', 'cluster-admin', '--format', 'json'];
    const { stdout } = await runCli(['history', '--deployed', ...question]);
    expect(JSON.parse(stdout).periods).toMatchObject([{ subject: ADMINS, people: [{ name: 'gus', began: {} }] }]);
  });

  it('takes a store that cannot be found for unknown, and announces nobody when it is back', async () => {
    await stack.publish(desiredState(true));
    await stack.run();
    const restore = sandbox.fail({ service: 'identitystore', error: { code: 'ResourceNotFoundException' } });
    await stack.run();
    restore();
    await stack.run();

    expect(stack.digests().flatMap(newsIn)).not.toContain('person-gained');
    const { stdout } = await runCli(['history', '--deployed', '--principal', 'cy', '--format', 'json']);
    const [{ people }] = JSON.parse(stdout).periods;
    expect(people).toMatchObject([{ name: 'cy' }]);
    expect(people[0]).not.toHaveProperty('ended');
  });

  it('reads the directory once in a run that repairs', async () => {
    await stack.publish(desiredState(true, ENFORCE));
    await stack.run();
    expect(principalsOn(sandbox, 'prod')).not.toContain(ADMINS);
    expect(callsTo(sandbox, 'ListInstances')).toHaveLength(1);
  });

  it('reads it once, after the last shard', async () => {
    await stack.publish(desiredState(true));
    stack.timeoutsMs.list = 30_000;
    await stack.run({}, { merge: () => delete stack.timeoutsMs.list });
    expect(steps()).toEqual(['start', 'shard', 'merge']);
    expect(callsTo(sandbox, 'ListInstances')).toHaveLength(1);
    expect(JSON.stringify(stack.digests())).toContain('"name":"ben"');
  });

  it('gives it an invocation of its own if the first runs out of time', async () => {
    await stack.publish(desiredState(true));
    stack.timeoutsMs.list = 63_000;
    const answerAgain = sandbox.fail({ service: 'sso', error: 'hang' });
    await stack.run({}, { merge: () => [answerAgain(), delete stack.timeoutsMs.list] });
    expect(steps().at(-1)).toBe('merge');
    expect(JSON.stringify(stack.digests())).toContain('"name":"ben"');
  });

  it('does not read it for an event about an ordinary role', async () => {
    await stack.publish(desiredState(true));
    sandbox.account.putEntry('prod', admin(role('intern')));
    const target = { type: 'cluster', region: 'eu-west-1', name: 'prod', principalArns: [role('intern')] };
    await stack.run({ scope: { targets: [target] } });
    expect(JSON.stringify(stack.digests())).toContain('role/intern');
    expect(directoryCalls(sandbox)).toEqual([]);
  });

  it('says once that it is unreadable, repairs meanwhile, and says when it is back', async () => {
    await stack.publish(desiredState(true, ENFORCE));
    const allow = sandbox.fail({ operation: 'ListInstances', error: 'denied' });
    await stack.run();
    expect(principalsOn(sandbox, 'prod')).not.toContain(ADMINS);
    await stack.invoke('remediate', { action: 'remediate' });
    await stack.run();
    allow();
    await stack.run();
    expect(
      stack
        .digests()
        .flatMap(newsIn)
        .filter((news) => news.includes('Identity Center')),
    ).toEqual(['target-unknown IAM Identity Center', 'target-recovered IAM Identity Center']);
  });
});

describe('with a role', () => {
  const sandbox = useSandbox(MEMBER);
  const stack = useStack(sandbox, { people: READER });

  it('may only assume it', async () => {
    await stack.publish(desiredState({ roleArn: READER }));
    await stack.run();
    expect(JSON.stringify(stack.digests())).toContain('"name":"cy"');
    expect(actionsOf(stack.template)).toEqual(['sts:AssumeRole']);
    expect(stack.template.allows('list', 'sts:AssumeRole', role('ops'))).toBe(false);
  });
});
