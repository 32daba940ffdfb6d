import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { Aws } from '../shared/aws/connection.js';
import { describeError, errorCode, UserError } from '../shared/model/errors.js';
import { shellCommand } from '../shared/model/shell.js';
import { flag, suggest } from '../shared/model/suggestion.js';

/** A function can run for 15 minutes, and sends nothing until it is done. */
const LONGEST_SILENCE_MS = 16 * 60_000;

// A retry after a lost answer would run the repair a second time.
const ONE_PATIENT_ATTEMPT = {
  maxAttempts: 1,
  requestHandler: { connectionTimeout: 10_000, socketTimeout: LONGEST_SILENCE_MS, requestTimeout: LONGEST_SILENCE_MS },
};

/** How every release refuses a field or an action that came after it. */
const UNKNOWN_TO_STACK = /^(Unrecognized keys?: |action: must be one of )/m;

/** Calls the stack's remediate function once, and gives its reply. */
export async function invoke(aws: Aws, functionName: string, payload: object): Promise<unknown> {
  const region = /^arn:[^:]+:lambda:([^:]+):/.exec(functionName)?.[1] ?? aws.homeRegion;
  const { FunctionError, Payload } = await aws
    .client(LambdaClient, region, ONE_PATIENT_ATTEMPT)
    .send(new InvokeCommand({ FunctionName: functionName, Payload: JSON.stringify(payload) }))
    .catch((error) => {
      throw explain(error, aws, functionName, region);
    });
  const reply = JSON.parse(Payload?.transformToString() || 'null', withWayIn(aws));
  if (FunctionError) {
    const reason = reply?.errorMessage ?? FunctionError;
    if (reply?.errorType !== 'UserError')
      throw new UserError(`${functionName} failed: ${reason}\nIts log has the details.`);
    const advice = `\nThe stack of ${functionName} is older than this CLI. Upgrade that stack, then try again.`;
    throw new UserError(UNKNOWN_TO_STACK.test(reason) ? reason + advice : reason);
  }
  if (reply?.schemaVersion !== 1) {
    throw new UserError(
      `${functionName} gave a reply that this version cannot read. Check --function, and that the stack and the CLI are the same version.`,
    );
  }
  return reply;
}

/** The stack cannot know which role and profile led to it, and the commands that it suggests need them. */
function withWayIn({ role, profile }: Aws) {
  const wayIn = shellCommand([...flag('--role', role), ...flag('--profile', profile)]);
  if (!wayIn) return undefined;
  const pins = / --account \d{12}(?= --home-region )/g;
  return (_: string, value: unknown) =>
    typeof value === 'string' ? value.replace(pins, (all) => `${all} ${wayIn}`) : value;
}

function explain(error: NodeJS.ErrnoException, aws: Aws, functionName: string, region: string): Error {
  if (errorCode(error) === 'ResourceNotFoundException') {
    return new UserError(
      `There is no function ${functionName} in ${region}. Deploy the stack, or say where it is with --home-region or --function.`,
    );
  }
  if (
    ['TimeoutError', 'ServiceException', 'UnexpectedReply'].includes(errorCode(error)) ||
    error.code === 'ECONNRESET'
  ) {
    return new UserError(
      `No answer came from ${functionName} (${describeError(error)}). It may have run, or still be running, so the request was not sent again. Check with: ${suggest(['status'], { ...aws, functionName })}`,
    );
  }
  return error;
}
