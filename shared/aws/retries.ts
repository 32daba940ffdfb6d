import type { RetryErrorType, RetryStrategyV2, RetryToken } from '@smithy/types';

const ATTEMPTS: Record<RetryErrorType, number> = { THROTTLING: 10, TRANSIENT: 3, SERVER_ERROR: 1, CLIENT_ERROR: 1 };
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 1_500;

interface Token extends RetryToken {
  failures: RetryErrorType[];
}

function tokenAfter(failures: RetryErrorType[]): Token {
  return {
    failures,
    getRetryCount: () => failures.length,
    getRetryDelay: () => Math.random() * Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** (failures.length - 1)),
  };
}

/**
 * Patient with throttling and quick to give up on a dead endpoint. The SDK's own strategies have one count for both,
 * and a budget for the whole client that a throttled scan uses up.
 */
export const retryStrategy: RetryStrategyV2 = {
  acquireInitialRetryToken: async () => tokenAfter([]),
  async refreshRetryTokenForRetry(token: Token, { error, errorType }) {
    const failures = [...token.failures, errorType];
    if (failures.filter((type) => type === errorType).length >= ATTEMPTS[errorType]) throw error;
    return tokenAfter(failures);
  },
  recordSuccess() {},
};

export const MAX_ATTEMPTS = ATTEMPTS.THROTTLING + ATTEMPTS.TRANSIENT - 1;
