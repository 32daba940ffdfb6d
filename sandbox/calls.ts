import type { RateLimit } from './options.js';
import { AwsError, type Input, type Permission, type Reply, type Service } from './service.js';

export interface Call extends Permission {
  service: string;
  operation: string;
  /** The ID of the account that the call was made in. */
  account: string;
  region: string;
  /** Under the names that the SDK's commands use. */
  input: Input;
  accessKeyId: string;
  /** What IAM asks for besides `iamAction`, such as `iam:PassRole`. */
  alsoNeeds: Permission[];
  write: boolean;
  /** Absent while the call is unanswered, and after a `hang` or a `disconnect`. */
  status?: number;
  errorCode?: string;
}

export type Hook = (call: Call, phase: 'before' | 'after') => unknown;

/** Fails the calls that meet every condition given. */
export interface Fault {
  service?: string;
  operation?: string;
  account?: string;
  region?: string;
  when?(call: Call): boolean;
  /** By default, until the fault is removed. Each retry of the SDK counts. */
  times?: number;
  /** By default `internal`. */
  error?:
    | 'denied'
    | 'throttled'
    | 'internal'
    | 'hang'
    | 'disconnect'
    | { code: string; status?: number; message?: string };
  /** The call takes effect, and only its answer is lost. */
  afterEffect?: boolean;
  /** In place of an error, answers as a proxy might. `real` performs the call and gives AWS's own reply. */
  reply?(real: () => Promise<Reply>): ProxyReply | Promise<ProxyReply>;
}

/** Sent as it is, without AWS's request ID. The parts of an iterable body go out as they come. */
export interface ProxyReply {
  status: number;
  headers?: Record<string, string>;
  body: string | Buffer | AsyncIterable<string>;
}

function selects(filter: Pick<Fault, 'service' | 'operation' | 'account' | 'region'>, call: Call): boolean {
  return (['service', 'operation', 'account', 'region'] as const).every(
    (field) => !filter[field] || filter[field] === call[field],
  );
}

/** The first fault that applies to the call, which uses up one of its times. */
export function takeFault(faults: Set<Fault>, call: Call): Fault | undefined {
  for (const fault of faults) {
    if (fault.times === 0 || !selects(fault, call) || (fault.when && !fault.when(call))) continue;
    if (fault.times) fault.times -= 1;
    return fault;
  }
  return undefined;
}

export function namedError({ code, status }: { code: string; status?: number }, message: string): AwsError {
  return new AwsError(code, message, status);
}

export function faultError(
  error: Exclude<Fault['error'], 'hang' | 'disconnect'> = 'internal',
  call: Call,
  { errors }: Service,
): AwsError {
  if (typeof error === 'object') return namedError(error, error.message ?? error.code);
  const messages = {
    denied: `User: ${call.accessKeyId} is not authorized to perform: ${call.iamAction} on resource: ${call.resources[0]}`,
    throttled: 'Rate exceeded',
    internal: 'An internal error has occurred',
  };
  return namedError(errors[error], messages[error]);
}

/** Token buckets, one for each limit, account and region. Says whether a call may go ahead. */
export function createRateLimiter(): (limits: RateLimit[], call: Call) => boolean {
  const buckets = new Map<string, { tokens: number; at: number }>();

  function takeToken(
    { service, operation, perSecond, burst = perSecond }: RateLimit,
    { account, region }: Call,
  ): boolean {
    const key = `${service} ${operation} ${account} ${region}`;
    const now = performance.now();
    const { tokens, at } = buckets.get(key) ?? { tokens: burst, at: now };
    const available = Math.min(burst, tokens + ((now - at) / 1000) * perSecond);
    if (available >= 1) buckets.set(key, { tokens: available - 1, at: now });
    return available >= 1;
  }

  return (limits, call) => limits.every((limit) => !selects(limit, call) || takeToken(limit, call));
}
