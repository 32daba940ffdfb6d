import { randomUUID } from 'node:crypto';
import { StateMachine } from 'aws-local-stepfunctions';
import { afterEach, beforeAll, beforeEach, expect } from 'vitest';
import { sandboxVariables } from '../../sandbox/environment.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { connect } from '../../shared/aws/connection.js';
import { publish } from '../../shared/desired/publish.js';
import { invokeFunction } from './lambda.js';
import { bundleOf, REGION, resolveTemplate, synthesize } from './template.js';

const FUNCTIONS = ['list', 'compare', 'remediate', 'events', 'slack'];
const MAX_STATE_BYTES = 256 * 1024;
const MAX_REPLY_BYTES = 6 * 1024 * 1024;

// The definitions that this process has validated. The validator compiles its schema each time, which takes longer than a run.
globalThis.validDefinitions ??= new Set();
const valid: Set<string> = globalThis.validDefinitions;

// The interpreter needs this, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const resolvers = {};
  return Object.assign(resolvers, {
    promise: new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject })),
  });
};

/**
 * The app, synthesized from these context values and run against the sandbox: the template's own state machine,
 * bundles and variables, also for `--deployed`. A call that a function's role does not allow is denied, and fails the test.
 * With `deployPlain` as `build`, the stack is the plain template's.
 */
export function useStack(sandbox: Sandbox, context = {}, build = synthesize) {
  let directory: string;

  const stack = {
    /** See `resolveTemplate`. */
    template: undefined,
    /** Added to every function's environment, for the rest of the test. */
    variables: {},
    /** By function, in place of the template's, for the rest of the test. */
    timeoutsMs: {},
    /** `{ name, event }`, oldest first. */
    invocations: [],
    /** Every function's JSON log lines, metrics included. */
    logs: [],
    /** A test that expects a denial empties this. */
    denied: [],

    /** Resolves with the function's reply, or rejects with its error. */
    async invoke(name: string, event: unknown) {
      const { payload, failure } = await invokeRaw(name, event);
      if (failure) throw Object.assign(new Error(failure.errorMessage), { name: failure.errorType });
      return JSON.parse(payload);
    },

    /**
     * Runs the state machine, by default as the schedule does. Resolves with its output; rejects if it fails.
     * `before` holds what happens just ahead of a step, by the step's name. No call is open then, so none can time out.
     * Each is given the function's name and the event, and fails the step by throwing.
     */
    async run(input = JSON.parse(stack.template.one('Events::Rule', 'Schedule').Targets[0].Input), before = {}) {
      const { DefinitionString } = stack.template.one('StepFunctions::StateMachine');
      const definition = JSON.parse(DefinitionString);
      const machine = new StateMachine(definition, { validationOptions: { noValidate: valid.has(DefinitionString) } });
      valid.add(DefinitionString);
      const tasks = tasksOf(definition);
      const overrides = {
        taskResourceLocalHandlers: Object.fromEntries(
          tasks.map(([name, task]) => [name, (event) => runTask(task, event, before)]),
        ),
        retryIntervalOverrides: Object.fromEntries(tasks.map(([name]) => [name, 0])),
      };
      return machine.run(input, { overrides, context: { Execution: { Name: randomUUID() } } }).result;
    },

    /** Publishes a desired state where the stack looks for it. */
    async publish(text: string) {
      const parameter = stack.template.one('Lambda::Function', 'list').Environment.Variables.DESIRED_STATE_PARAMETER;
      const aws = await connect();
      await publish(aws, { parameter, files: [{ name: 'access.yaml', text }] }).finally(() => aws.close());
    },

    /** What the main topic has been sent, oldest first. */
    digests() {
      const { TOPIC_ARN } = stack.template.one('Lambda::Function', 'remediate').Environment.Variables;
      const sent = sandbox.account.messages.filter(({ topicArn }) => topicArn === TOPIC_ARN);
      return sent.map(({ message }) => JSON.parse(message));
    },
  };

  async function invokeRaw(name: string, event: unknown) {
    stack.invocations.push({ name, event });
    const lambda = stack.template.one('Lambda::Function', name);
    // The access key tells the sandbox which function is calling.
    const env = { ...sandboxVariables(sandbox.url, REGION), AWS_ACCESS_KEY_ID: name, ...lambda.Environment.Variables };
    const reply = await invokeFunction({
      codeKey: lambda.Code.S3Key,
      bundle: bundleOf(directory, lambda),
      env: { ...env, ...stack.variables },
      context: { functionName: lambda.name, invokedFunctionArn: lambda.arn },
      event,
      timeoutMs: stack.timeoutsMs[name] ?? lambda.Timeout * 1000,
      log: (line) => stack.logs.push(line),
    });
    expect(Buffer.byteLength(reply.payload ?? '')).toBeLessThan(MAX_REPLY_BYTES);
    return reply;
  }

  async function runTask({ Resource }, event, before) {
    const { id } = stack.template.all('Lambda::Function').find(({ arn }) => arn === Resource);
    const called = [...FUNCTIONS, 'overflow'].find((candidate) => id.toLowerCase().includes(candidate));
    await before[event.step]?.(called, event);
    // The overflow function has the list function's code, role and variables.
    const name = called === 'overflow' ? 'list' : called;
    const { payload, failure } = await invokeRaw(name, event);
    if (failure) throw Object.assign(new Error(JSON.stringify(failure)), { name: failure.errorType });
    // The interpreter has no limit of its own.
    expect(Buffer.byteLength(payload)).toBeLessThan(MAX_STATE_BYTES);
    return JSON.parse(payload);
  }

  function isDenied({ accessKeyId: name, iamAction, resources, alsoNeeds }) {
    if (!FUNCTIONS.includes(name) || !iamAction || iamAction === 'sts:GetCallerIdentity') return false;
    const lacking = [{ iamAction, resources }, ...alsoNeeds].flatMap(({ iamAction: action, resources: arns }) =>
      arns.filter((arn) => !stack.template.allows(name, action, arn)).map((arn) => `${name}: ${action} on ${arn}`),
    );
    stack.denied.push(...lacking);
    return lacking.length > 0;
  }

  beforeAll(() => {
    const synthesized = build(context);
    const { id: account, partition } = sandbox.account;
    directory = synthesized.directory;
    stack.template = resolveTemplate(synthesized.stacks[0].template, { account, partition });
  });

  beforeEach(() => {
    Object.assign(stack, { variables: {}, timeoutsMs: {}, invocations: [], logs: [], denied: [] });
    sandbox.fail({ when: isDenied, error: 'denied' });
    const { name, Environment } = stack.template.one('Lambda::Function', 'remediate');
    sandbox.account.functionVariables.set(`${REGION}/${name}`, { ...Environment.Variables });
    sandbox.account.functions.set(`${REGION}/${name}`, (event) => stack.invoke('remediate', event));
    for (const caller of ['list', 'remediate']) {
      const role = stack.template.one('IAM::Role', caller).name;
      sandbox.account.callers.set(caller, sandbox.account.arn('sts', '', `assumed-role/${role}/${caller}`));
    }
  });

  afterEach(() => {
    expect(stack.denied).toEqual([]);
    // A test that resets the sandbox removes the fault above, but not this check.
    expect(sandbox.calls.filter((call) => !call.errorCode && isDenied(call))).toEqual([]);
  });

  return stack;
}

function tasksOf({ States }) {
  return Object.entries(States).flatMap(([name, state]) => {
    if (state.Type === 'Map') return tasksOf(state.ItemProcessor);
    return state.Type === 'Task' ? [[name, state]] : [];
  });
}
