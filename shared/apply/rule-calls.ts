import { randomUUID } from 'node:crypto';
import { AuthorizeClientVpnIngressCommand, EC2Client, RevokeClientVpnIngressCommand } from '@aws-sdk/client-ec2';
import pRetry from 'p-retry';
import pThrottle from 'p-throttle';
import { describeError, errorCode } from '../model/errors.js';
import type { RuleAction } from '../model/plan.js';
import type { Applying } from './applying.js';

/** Retries while the endpoint is busy, until `retryUntil` but for a few seconds at least. */
export type RuleWriter = (action: RuleAction, retryUntil?: number) => Promise<void>;

/** EC2 allows each of the two calls a burst of 5, then 2 a second, for each region. This stays just inside that. */
const RATE = { limit: 4, interval: 2000 };
const LEAST_RETRIES = 4;

export const MS_PER_RULE = RATE.interval / RATE.limit;

/** One for each region, since its endpoints share EC2's limit. */
export function ruleWriter({ aws, pace }: Pick<Applying, 'aws' | 'pace'>, region: string): RuleWriter {
  const ec2 = aws.client(EC2Client, region);
  const throttle = () => pThrottle({ limit: RATE.limit, interval: RATE.interval * pace, strict: true });

  const authorize = throttle()(({ target, rule }: RuleAction) =>
    ec2.send(
      new AuthorizeClientVpnIngressCommand({
        ClientVpnEndpointId: target,
        TargetNetworkCidr: rule.targetNetworkCidr,
        AccessGroupId: rule.accessGroupId,
        AuthorizeAllGroups: rule.accessGroupId === undefined || undefined,
        Description: rule.description || undefined,
        // With a token that was used before, EC2 would not make a revoked rule again.
        ClientToken: randomUUID(),
      }),
    ),
  );
  const revoke = throttle()(({ target, rule, before }: RuleAction) =>
    ec2.send(
      new RevokeClientVpnIngressCommand({
        ClientVpnEndpointId: target,
        TargetNetworkCidr: before?.destinationCidr ?? rule.targetNetworkCidr,
        AccessGroupId: rule.accessGroupId,
        RevokeAllGroups: rule.accessGroupId === undefined || undefined,
      }),
    ),
  );

  return async (action, retryUntil = 0) => {
    const send = action.operation === 'AuthorizeClientVpnIngress' ? authorize : revoke;
    await pRetry(() => send(action), {
      retries: Infinity,
      minTimeout: 250 * pace,
      maxTimeout: 5000 * pace,
      shouldRetry: ({ error, attemptNumber }) =>
        isBusy(error) && (attemptNumber <= LEAST_RETRIES || Date.now() < retryUntil),
    });
  };
}

/** The SDK does not retry these two. */
export function isBusy(error: unknown): boolean {
  return ['IncorrectState', 'ConcurrentMutationLimitExceeded'].includes(errorCode(error));
}

export function describeRuleError(error: unknown): string {
  return errorCode(error) === 'ClientVpnAuthorizationRuleLimitExceeded'
    ? `The endpoint's rule quota leaves no room. Ask AWS to raise it, or revoke a rule, then run again. (${describeError(error)})`
    : describeError(error);
}
