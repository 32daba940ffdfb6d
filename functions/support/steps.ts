// What passes between the state machine (infra/workflow.ts) and its functions.
import * as z from 'zod';
import { EXHAUSTION_ERRORS, RUN_FUNCTIONS, type RunFunction } from '../../shared/model/names.js';
import { jsonIn } from '../../shared/model/text.js';

const names = z.array(z.string()).optional();

const SCOPE = z.strictObject({
  regions: names,
  clusters: names,
  endpoints: names,
  targets: z
    .array(
      z.strictObject({
        type: z.enum(['cluster', 'vpn-endpoint']),
        region: z.string(),
        name: z.string(),
        principalArns: names,
      }),
    )
    .optional(),
});

const RUN = z.object({
  runId: z.string(),
  /** Of the desired state. */
  version: z.string(),
  /** Where the events function stored the changes that started this run. */
  changesKey: z.string().optional(),
});
export type Run = z.infer<typeof RUN>;

const SHARD = z.object({ region: z.string() });

/** As a Catch writes it. */
const CAUGHT = z.object({ Error: z.string(), Cause: z.string().optional() });
export type Caught = z.infer<typeof CAUGHT>;

function step<Name extends string, State extends z.ZodType>(name: Name, state: State) {
  return z.object({ step: z.literal(name), execution: z.string(), state });
}

export const LIST_STEP = z.discriminatedUnion('step', [
  step('start', z.object({ scope: SCOPE.default({}), changesKey: z.string().optional() })),
  step('shard', z.object({ runId: z.string(), shard: SHARD })),
  step('merge', RUN.extend({ results: z.array(z.object({ shard: SHARD, error: CAUGHT.optional() })) })),
]);

export const COMPARE_STEP = step('compare', RUN);

export const REMEDIATE_STEP = z.discriminatedUnion('step', [
  // It comes before the run has an ID, and takes nothing from the execution's input.
  step(
    'end-grants',
    z.unknown().transform(() => ({ runId: undefined })),
  ),
  step('enforce', z.object({ runId: z.string() })),
  // A run that failed at its first step has no ID yet.
  step(
    'notify',
    z.object({
      runId: z.string().optional(),
      error: CAUGHT.optional(),
      failedFunction: z.enum(RUN_FUNCTIONS).optional(),
    }),
  ),
]);

/** Undefined for any other error. More memory also cures a timeout, since Lambda gives processor time with it. */
export function describeExhaustion({ Error: name }: Caught, failed?: RunFunction): string | undefined {
  if (!failed || !EXHAUSTION_ERRORS.includes(name)) return undefined;
  return `Lambda stopped the ${failed} function (${name}), most likely because it ran out of memory or time. Deploy the stack with a higher ${failed}MemorySize.`;
}

/** A function's own error reaches a Catch as JSON with a stack trace. Lambda's and Step Functions' come as text. */
export function describeCaught({ Error: name, Cause: cause = '' }: Caught): string {
  const message: string = Object(jsonIn(cause)).errorMessage ?? cause;
  return name === 'UserError' || name === 'Error' ? message : `${name}: ${message}`;
}
