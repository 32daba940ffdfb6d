// What every function has: its log, its metrics, its variables and the check of its event.

import { Logger } from '@aws-lambda-powertools/logger';
import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import { Metrics } from '@aws-lambda-powertools/metrics';
import middy, { type MiddlewareObj } from '@middy/core';
import type { Context } from 'aws-lambda';
import * as z from 'zod';
import { UserError } from '../../shared/model/errors.js';
import { type FunctionVariable, METRICS_NAMESPACE } from '../../shared/model/names.js';

// Both take their service name from POWERTOOLS_SERVICE_NAME, which the stack sets.
export const logger = new Logger();
export const metrics = new Metrics({ namespace: METRICS_NAMESPACE });

export function optionalVariable(name: FunctionVariable): string | undefined {
  return process.env[name] || undefined;
}

export function variable(name: FunctionVariable): string {
  const value = optionalVariable(name);
  if (value === undefined) throw new Error(`The function has no ${name} variable. Deploy the stack again.`);
  return value;
}

/** A batch of messages from SQS. */
export const QUEUE_EVENT = z.object({ Records: z.array(z.object({ body: z.string() })) });

// Powertools' own middleware warns about each invocation that has no metric, and most have none.
function flushMetrics(): void {
  if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
}

const telemetry: MiddlewareObj = {
  after: flushMetrics,
  onError({ error }) {
    logger.error('The invocation failed', { error });
    flushMetrics();
  },
};

/** A Lambda handler that logs, publishes its metrics, and runs only for an event that fits the schema. */
export function lambdaHandler<Event, Result>(
  schema: z.ZodType<Event>,
  run: (event: Event, context: Context) => Promise<Result>,
): (event: unknown, context: Context) => Promise<Result> {
  // Middy's early timeout would hide Lambda's own, which the workflow goes by, and leave the work to resume in the next call.
  return middy<unknown, Result>({ timeoutEarlyInMillis: 0 })
    .use(injectLambdaContext(logger, { resetKeys: true }))
    .use(telemetry)
    .handler((event, context) => {
      const parsed = schema.safeParse(event);
      if (!parsed.success)
        throw new UserError(`This function cannot use that event:\n${z.prettifyError(parsed.error)}`);
      return run(parsed.data, context);
    });
}
