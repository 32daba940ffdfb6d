import { beforeEach, expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { resolveTemplate, synthesize } from '../support/template.js';
import { admin, desiredState, newsIn, role, SEED } from './account.js';

const sandbox = useSandbox(SEED);
const stack = useStack(sandbox, { allowRemediation: true, compareMemorySize: '3008' });

beforeEach(async () => {
  await stack.publish(desiredState());
  sandbox.account.putEntry('prod', admin(role('intern')));
});

/** Inside the minute that a function keeps in hand, so that reading takes shards and a merge. */
function readInShards() {
  stack.timeoutsMs.list = 30_000;
}

it('has a copy of the list function with the memory of release 0.1.0, and an alarm that names the prop', () => {
  const [list, overflow, compare] = ['list', 'overflow', 'compare'].map((name) =>
    stack.template.one('Lambda::Function', name),
  );
  const { Code, Role, Environment, Timeout } = list;
  expect(overflow).toMatchObject({ Code, Role, Environment, Timeout, MemorySize: 1769 });
  expect([list.MemorySize, compare.MemorySize]).toEqual([512, 3008]);
  expect(stack.template.one('CloudWatch::Alarm', 'ListTooSmall')).toMatchObject({
    MetricName: 'Invocations',
    Dimensions: [{ Name: 'FunctionName', Value: overflow.name }],
    AlarmDescription: expect.stringContaining('listMemorySize'),
    AlarmActions: [stack.template.one('SNS::Topic').arn],
  });
});

it('does not hand over a failure that more memory would not cure', async () => {
  sandbox.account.parameters.clear();
  const called = [];
  await expect(stack.run({}, { start: (name) => called.push(name) })).rejects.toThrow();
  expect(called).toEqual(['list']);
  expect(stack.digests()[0].alerts[0].message).not.toContain('MemorySize');
});

const CAUSES = {
  'Runtime.OutOfMemory': 'RequestId: 1 Error: Runtime exited with error: signal: killed',
  'Runtime.ExitError': 'RequestId: 1 Error: Runtime exited with error: signal: aborted',
  'Sandbox.Timedout': 'RequestId: 1 Error: Task timed out after 600.00 seconds',
  'Lambda.Unknown': 'The cause could not be determined because Lambda did not return an error type.',
};

function stop(errorType: string) {
  throw Object.assign(new Error(JSON.stringify({ errorType, errorMessage: CAUSES[errorType] })), { name: errorType });
}

it.each([
  ['start', 'Runtime.OutOfMemory'],
  ['shard', 'Runtime.ExitError'],
  ['merge', 'Sandbox.Timedout'],
])('hands the step %s to the larger function at once after %s', async (step, error) => {
  if (step !== 'start') readInShards();
  const called = [];
  await stack.run({}, { [step]: (name) => called.push(name) && name === 'list' && stop(error) });

  expect(called.filter((name) => name === 'overflow')).toHaveLength(called.length / 2);
  expect(called).toContain('overflow');
  expect(stack.digests().flatMap(newsIn)).toContain('opened prod');
});

it.each([
  ['start', 'Lambda.Unknown', 'listMemorySize'],
  ['merge', 'Runtime.ExitError', 'listMemorySize'],
  ['compare', 'Runtime.OutOfMemory', 'compareMemorySize'],
  ['enforce', 'Sandbox.Timedout', 'remediateMemorySize'],
])('when the step %s keeps ending in %s, sends an alert that names %s', async (step, error, prop) => {
  if (step === 'merge') readInShards();
  await expect(stack.run({}, { [step]: () => stop(error) })).rejects.toThrow();

  const failures = stack.digests().flatMap(({ alerts }) => alerts.filter(({ event }) => event === 'run-failed'));
  expect(failures).toMatchObject([{ message: expect.stringContaining(`a higher ${prop}.`) }]);
});

it('names the prop for a region that keeps running out, and reports on the others', async () => {
  readInShards();
  await stack.run({}, { shard: (_, { state }) => state.shard.region === 'us-east-1' && stop('Runtime.OutOfMemory') });

  const alerts = stack.digests().flatMap(({ alerts }) => alerts);
  const aboutMemory = alerts.filter((alert) => JSON.stringify(alert).includes('a higher listMemorySize.'));
  expect(aboutMemory[0]).toMatchObject({ target: { region: 'us-east-1' } });
  expect(newsIn({ alerts })).toContain('opened prod');
});

it('fails a run that cannot even alert, which raises an alarm that names the prop', async () => {
  await expect(stack.run({}, { notify: () => stop('Runtime.OutOfMemory') })).rejects.toThrow();
  expect(stack.template.one('CloudWatch::Alarm', 'RunsFailing').AlarmDescription).toContain('remediateMemorySize');
});

it('never hands a step to a smaller function', () => {
  const template = resolveTemplate(synthesize({ listMemorySize: '3008' }).stacks[0].template);
  expect(template.one('Lambda::Function', 'overflow').MemorySize).toBe(3008);
});
