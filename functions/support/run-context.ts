import type { Context } from 'aws-lambda';
import * as z from 'zod';
import { connect } from '../../shared/aws/connection.js';
import { parameterSource } from '../../shared/desired/parameter.js';
import type { FunctionVariable } from '../../shared/model/names.js';
import { SEVERITIES } from '../../shared/model/severity.js';
import { suggest } from '../../shared/model/suggestion.js';
import { newRunId, type RunContext } from '../../shared/run/context.js';
import { s3Store } from '../../shared/store/s3.js';
import type { Store } from '../../shared/store/store.js';
import { optionalVariable, variable } from './environment.js';
import { logger } from './telemetry.js';

/** Kept in hand for the calls in flight, and for storing what was done. */
const MARGIN_MS = 60_000;

export type StackContext = RunContext & { store: Store };

/** The stack can only turn a source off. Otherwise the desired state decides. */
const offIf = (name: FunctionVariable) => (optionalVariable(name) === 'false' ? false : undefined);

/** Runs `work` with what the stack's variables describe, as part of the run `runId` or else of a new one. */
export async function withRunContext<T>(
  lambda: Context,
  givenRunId: string | undefined,
  work: (context: StackContext) => Promise<T>,
): Promise<T> {
  const runId = givenRunId ?? newRunId(new Date());
  logger.appendKeys({ runId });
  const aws = await connect({ maxRate: z.coerce.number().optional().parse(optionalVariable('MAX_RATE')) });
  try {
    return await work({
      aws,
      runId,
      // Only the remediate function answers people, so the name is its own.
      suggest: (words) => suggest(words, { ...aws, functionName: lambda.functionName }),
      desired: parameterSource(aws, variable('DESIRED_STATE_PARAMETER')),
      store: s3Store(aws, variable('STATE_BUCKET')),
      deadline: Date.now() + lambda.getRemainingTimeInMillis() - MARGIN_MS,
      minimumSeverity: z.enum(SEVERITIES).optional().parse(optionalVariable('MINIMUM_SEVERITY')),
      sources: { kubernetes: offIf('READ_KUBERNETES'), iam: offIf('READ_IAM'), people: offIf('READ_PEOPLE') },
      canEnforce: variable('ALLOW_REMEDIATION') === 'true',
    });
  } finally {
    aws.close();
  }
}
