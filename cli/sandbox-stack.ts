// The stack's own handlers, run in this process against the sandbox. Each is loaded when it is first called.
import { randomUUID } from 'node:crypto';
import type { Context } from 'aws-lambda';
import manifest from '../package.json' with { type: 'json' };
import { STACK_ROLE } from '../sandbox/demo-account.js';
import { isolateEnvironment } from '../sandbox/environment.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { describeError } from '../shared/model/errors.js';
import { DEFAULT_FUNCTION, DEFAULT_PARAMETER, type FunctionVariable } from '../shared/model/names.js';
import { MINUTE } from '../shared/model/time.js';

const HANDLERS = {
  list: () => import('../functions/list.js'),
  compare: () => import('../functions/compare.js'),
  remediate: () => import('../functions/remediate.js'),
};

export const SANDBOX_BUCKET = 'access-drift-state';

interface StackOptions {
  /** Published as the first version. */
  desiredState: string;
  onEmail(text: string): void;
}

/** Deploys as with `allowRemediation`. It points this whole process at the sandbox, since handlers read `process.env`. */
export function deployStack(sandbox: Sandbox, { desiredState, onEmail }: StackOptions): void {
  const { account } = sandbox;
  isolateEnvironment(process.env, sandbox.url);
  const region = process.env.AWS_REGION as string;
  const role = STACK_ROLE;
  const emailTopicArn = account.arn('sns', region, 'access-drift-email');
  const variables: Partial<Record<FunctionVariable, string>> = {
    STATE_BUCKET: SANDBOX_BUCKET,
    DESIRED_STATE_PARAMETER: DEFAULT_PARAMETER,
    ALLOW_REMEDIATION: 'true',
    FIRST_REMEDIABLE_CLUSTER: '*',
    FIRST_REMEDIABLE_ENDPOINT: '*',
    TOPIC_ARN: account.arn('sns', region, 'access-drift'),
    EMAIL_TOPIC_ARN: emailTopicArn,
    STACK_VERSION: manifest.version,
    READER_ROLE_ARNS: account.arn('iam', '', `role/${role}`),
  };
  Object.assign(process.env, variables, {
    AWS_ACCESS_KEY_ID: role,
    POWERTOOLS_LOG_LEVEL: 'SILENT',
    POWERTOOLS_METRICS_DISABLED: 'true',
    no_proxy: '127.0.0.1',
  });

  account.callers.set(role, account.arn('sts', '', `assumed-role/${role}/${DEFAULT_FUNCTION}`));
  account.functions.set(`${region}/${DEFAULT_FUNCTION}`, (event) => invoke('remediate', event));
  account.functionVariables.set(`${region}/${DEFAULT_FUNCTION}`, variables);
  account.parametersIn(region).set(DEFAULT_PARAMETER, {
    name: DEFAULT_PARAMETER,
    value: desiredState,
    version: 1,
    type: 'String',
    tier: 'Standard',
    modifiedAt: new Date(),
    earlierVersions: [],
  });
  sandbox.onCall(({ operation }, phase) => {
    if (operation !== 'Publish' || phase !== 'after') return;
    for (const { topicArn, message } of account.messages.splice(0)) if (topicArn === emailTopicArn) onEmail(message);
  });
}

/** The steps of the state machine in infra/workflow.ts, for an account that is small enough to read at once. */
export async function runScheduledScan(): Promise<void> {
  const execution = randomUUID();
  let state: { next?: string; error?: object } = {};
  const step = (name: keyof typeof HANDLERS, step: string) => invoke(name, { step, execution, state });
  try {
    state = await step('list', 'start');
    state = await step('compare', 'compare');
    if (state.next === 'enforce') await step('remediate', 'enforce');
  } catch (error) {
    state.error = { Error: 'Error', Cause: describeError(error) };
  }
  await step('remediate', 'notify');
}

async function invoke(name: keyof typeof HANDLERS, event: unknown): Promise<object> {
  const { handler } = await HANDLERS[name]();
  const deadline = Date.now() + 15 * MINUTE;
  const context = { functionName: `access-drift-${name}`, getRemainingTimeInMillis: () => deadline - Date.now() };
  return handler(event, context as Context);
}
