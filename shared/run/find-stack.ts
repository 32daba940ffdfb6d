// Looks for the account's stack, in every region. Load it with `import()`.
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { SSMClient } from '@aws-sdk/client-ssm';
import type { Published } from '../adopt/migration/check.js';
import { atHome } from '../aws/at-home.js';
import type { Aws } from '../aws/connection.js';
import { parameterSource, readValue } from '../desired/parameter.js';
import { describeError, errorCode } from '../model/errors.js';
import { DEFAULT_FUNCTION, DEFAULT_PARAMETER, type FunctionVariable } from '../model/names.js';
import { SEVERITIES } from '../model/severity.js';
import { listOf } from '../model/text.js';
import { enabledRegions } from '../sources/read-inventory.js';
import { type RunContext, sourcesOfStack } from './context.js';

export interface Stack {
  region: string;
  bucket: string;
  parameter: string;
  /** Left out before 0.3.0. */
  version?: string;
  /** The roles that sign in to clusters. Left out before 0.2.0. */
  readerRoles?: string[];
  /** It may write to every target. False if its role is narrowed, or if it does not say. */
  writesEverywhere: boolean;
  /** What a run that records in its store must share with it. */
  settings: Pick<RunContext, 'canEnforce' | 'minimumSeverity' | 'sources'>;
}

/** With neither `stack` nor `doubt`, there is certainly none. */
export interface Search {
  stack?: Stack;
  /** Why it cannot be told. */
  doubt?: string;
  /** With a doubt: `--deployed` would find no function either. */
  isUnaskable?: true;
  /** With a doubt: where something of a stack was seen. */
  trace?: { region: string; parameter?: string };
}

const LOOK_MS = 20_000;

/** A region that the organization forbids holds no working stack. */
const FORBIDDEN_REGION = /explicit deny in a service control policy/;

/** Never throws. `parameter` is one to look for beside the default. */
export async function findStack(aws: Aws, limitMs = LOOK_MS, parameter = DEFAULT_PARAMETER): Promise<Search> {
  const signal = AbortSignal.timeout(limitMs);
  const lookIn = (region: string) => look(aws, region, [...new Set([DEFAULT_PARAMETER, parameter])], signal);
  const home = await lookIn(aws.homeRegion);
  if (home.stack) return home;

  const others = await enabledRegions(aws, signal).then(
    (regions) => Promise.all(regions.filter((region) => region !== aws.homeRegion).map(lookIn)),
    (error): Search[] => [{ doubt: `The regions could not be listed: ${describeFailure(error, signal)}` }],
  );
  const stacks = others.flatMap(({ stack }) => stack ?? []);
  if (stacks.length > 1) {
    const regions = listOf(stacks.map(({ region }) => region));
    return { doubt: `There are stacks in ${regions}. Choose one with --home-region.`, isUnaskable: true };
  }
  if (stacks[0]) return { stack: stacks[0] };
  const doubts = [home, ...others.filter(({ doubt }) => !FORBIDDEN_REGION.test(doubt ?? ''))];
  return doubts.find(({ trace }) => trace) ?? doubts.find(({ doubt }) => doubt) ?? {};
}

async function look(aws: Aws, region: string, parameters: string[], abortSignal: AbortSignal): Promise<Search> {
  const command = new GetFunctionConfigurationCommand({ FunctionName: DEFAULT_FUNCTION });
  const ssm = aws.client(SSMClient, region);
  const [lambda, ...values] = await Promise.allSettled([
    aws.client(LambdaClient, region).send(command, { abortSignal }),
    ...parameters.map((name) => readValue(ssm, name, undefined, abortSignal)),
  ]);
  if (lambda.status === 'fulfilled') {
    const { Variables = {}, Error: failure } = lambda.value.Environment ?? {};
    const stack = stackOf(region, Variables);
    const why = failure?.Message ?? 'it names no bucket';
    return stack ? { stack } : { doubt: `The settings of ${DEFAULT_FUNCTION} in ${region}: ${why}`, trace: { region } };
  }

  const parameter = parameters.find((_, index) => values[index]?.status === 'fulfilled' && values[index].value);
  const trace = parameter === undefined ? undefined : { region, parameter };
  const failed = [lambda, ...values].find(
    (result) => result.status === 'rejected' && errorCode(result.reason) !== 'ResourceNotFoundException',
  );
  if (failed?.status === 'rejected')
    return { doubt: `In ${region}: ${describeFailure(failed.reason, abortSignal)}`, trace };
  if (!trace) return {};
  return {
    doubt: `${parameter} is published in ${region}, but there is no function ${DEFAULT_FUNCTION}. If the stack's has another name, give it with --function.`,
    isUnaskable: true,
    trace,
  };
}

/** Every release, and the plain template, sets these variables. */
function stackOf(region: string, variables: Partial<Record<FunctionVariable, string>>): Stack | undefined {
  const { STATE_BUCKET: bucket, DESIRED_STATE_PARAMETER: parameter } = variables;
  if (!bucket || !parameter) return undefined;
  const settings = {
    canEnforce: variables.ALLOW_REMEDIATION === 'true',
    minimumSeverity: SEVERITIES.find((severity) => severity === variables.MINIMUM_SEVERITY),
    sources: sourcesOfStack(variables),
  };
  const writesEverywhere = variables.FIRST_REMEDIABLE_CLUSTER === '*' && variables.FIRST_REMEDIABLE_ENDPOINT === '*';
  const { STACK_VERSION: version, READER_ROLE_ARNS: roles } = variables;
  return { region, bucket, parameter, version, readerRoles: roles?.split(','), writesEverywhere, settings };
}

function describeFailure(error: unknown, signal: AbortSignal): string {
  return signal.aborted && /Abort|Timeout/.test(errorCode(error)) ? 'No answer came in time.' : describeError(error);
}

/** Never throws. `parameter` is where the state is published, if the user has said. */
export async function readPublishedState(aws: Aws, parameter?: string, limitMs?: number): Promise<Published> {
  const { stack, doubt } =
    parameter === undefined ? await findStack(aws, limitMs) : { stack: { parameter, region: aws.homeRegion } };
  if (doubt) {
    const cause = doubt.replace(/ If the stack's has another name.*/, '').replace(/\.?$/, '.');
    return {
      doubt: `It is not known whether a stack would delete the entries. ${cause} If there is one, name its desired state with --parameter.`,
    };
  }
  if (!stack) return {};
  return parameterSource(atHome(aws, stack.region), stack.parameter)
    .read()
    .then(
      ({ state }) => ({ state }),
      (error) => ({ doubt: `The stack's desired state could not be read. ${describeError(error)}` }),
    );
}
