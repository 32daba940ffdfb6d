// How a check ends, and which of AWS's errors say nothing about an assumption.
import { isThrottlingError, isTransientError } from '@smithy/core/retry';
import type { SdkError } from '@smithy/types';

export type Outcome =
  | { verdict: 'holds' }
  | { verdict: 'differs'; what: string; expected: unknown; observed: unknown }
  | { verdict: 'not checked'; reason: string; leftOut?: boolean };

export class Difference extends Error {
  constructor(
    readonly what: string,
    readonly expected: unknown,
    readonly observed: unknown,
  ) {
    super(`${what}: expected ${JSON.stringify(expected)}, observed ${JSON.stringify(observed)}`);
  }
}

const DENIED = /^(AccessDenied|UnauthorizedOperation)/;
const BUSY = /^(IncorrectState|ConcurrentMutationLimitExceeded)$/;
/** Credentials, quotas, and a call that the service does not have. */
const BESIDE_THE_POINT =
  /Expired|AuthFailure|UnrecognizedClient|InvalidClientTokenId|Signature|LimitExceeded|InvalidAction|Unsupported|Unknown/;

export class CallError extends Error {
  readonly code: string;
  /** The service refused the only attempt, so the call changed nothing. */
  readonly refused: boolean;
  readonly denied: boolean;
  readonly busy: boolean;
  /** The refusal is about the request itself, and so is evidence of how the service behaves. */
  readonly telling: boolean;

  constructor(
    readonly operation: string,
    cause: SdkError,
  ) {
    const { httpStatusCode = 0, attempts = 1 } = cause.$metadata ?? {};
    const isFromAws = '$fault' in cause;
    const words =
      httpStatusCode && !isFromAws
        ? `The reply, with HTTP status ${httpStatusCode}, was not what AWS sends.`
        : `${cause.name}: ${cause.message}`;
    super(`${operation}: ${words}`, { cause });
    this.code = cause.name;
    // After a retry, "already exists" may be the echo of an attempt whose answer was lost.
    this.refused = httpStatusCode >= 400 && httpStatusCode < 500 && attempts === 1;
    this.denied = DENIED.test(this.code);
    this.busy = BUSY.test(this.code);
    const passing = this.busy || isThrottlingError(cause) || isTransientError(cause);
    this.telling = this.refused && isFromAws && !this.denied && !passing && !BESIDE_THE_POINT.test(this.code);
  }
}

export const hasCode = (error: unknown, code: string): error is CallError =>
  error instanceof CallError && error.code === code;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export function outcomeOf(error: unknown): Outcome {
  if (error instanceof Difference) {
    const { what, expected, observed } = error;
    return { verdict: 'differs', what, expected, observed };
  }
  if (error instanceof CallError && error.telling) {
    return { verdict: 'differs', what: error.operation, expected: 'success', observed: error.message };
  }
  return { verdict: 'not checked', reason: messageOf(error) };
}
