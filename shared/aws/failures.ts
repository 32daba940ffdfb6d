import { isServerError, isThrottlingError, isTransientError } from '@smithy/core/retry';
import type { SdkError } from '@smithy/types';
import { describeError } from '../model/errors.js';
import type { ReadFailure } from '../model/inventory.js';

const ADVICE: [codes: RegExp, advice: string][] = [
  [
    /^(Credentials|Token)ProviderError$/,
    'No usable AWS credentials were found. Sign in (for instance with `aws sso login`), or choose a profile with --profile.',
  ],
  [/^(ExpiredToken(Exception)?|RequestExpired)$/, 'Your AWS credentials have expired. Sign in again, then retry.'],
  [
    /^(InvalidClientTokenId|UnrecognizedClientException|AuthFailure|InvalidAccessKeyId|SignatureDoesNotMatch|InvalidSignatureException)$/,
    'AWS did not accept your credentials. Check that they are current, and that the region is enabled for the account.',
  ],
  [
    /^(AccessDenied(Exception)?|UnauthorizedOperation|AuthorizationError(Exception)?)$/,
    'AWS denied the call. Grant the permission that it names, or choose another identity with --profile.',
  ],
  [
    /^(TimeoutError|ECONNREFUSED|ECONNRESET|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|EADDRNOTAVAIL)$/,
    "AWS could not be reached. Check the network, the region's spelling, HTTPS_PROXY and AWS_ENDPOINT_URL.",
  ],
  [/^UnexpectedReply$/, 'The reply was not what AWS sends. Check HTTPS_PROXY, NO_PROXY and AWS_ENDPOINT_URL.'],
  [
    /SELF_SIGNED_CERT|^UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF_SIGNATURE)/,
    "The server's certificate is not trusted. If a proxy inspects TLS, name its CA's PEM file in AWS_CA_BUNDLE.",
  ],
];

export function readFailure(error: unknown): ReadFailure {
  const transient =
    error instanceof Error && [isThrottlingError, isTransientError, isServerError].some((is) => is(error as SdkError));
  return { reason: describeError(error), transient };
}

/** What to do next, and then AWS's own words. Undefined for an error that is not about reaching or using AWS. */
export function explainAwsError(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const { name, code = '' } = error as NodeJS.ErrnoException;
  if (/^MultiFactorAuthentication failed/.test(error.message))
    return `AWS refused the MFA code. Try the next one. (${describeError(error)})`;
  const advice = isThrottlingError(error as SdkError)
    ? 'AWS kept throttling the call. Try again in a minute.'
    : ADVICE.find(([codes]) => codes.test(name) || codes.test(code))?.[1];
  return advice && `${advice} (${describeError(error)})`;
}
