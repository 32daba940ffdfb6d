import { parsePrincipal } from '../account/principals.js';
import { SECRET_ACCESS_KEY } from '../environment.js';
import { AwsError, type Context, operation, type Service } from '../service.js';
import { awsQuery } from '../wire/query.js';

interface AssumeRoleInput {
  RoleArn: string;
  RoleSessionName?: string;
  ExternalId?: string;
  DurationSeconds?: string;
}

const HOUR_SECONDS = 3600;

const invalid = (message: string) => new AwsError('ValidationError', message);

/** `trusted` is an account's ID or a principal's ARN. A session's ARN names its role without the path. */
function admits(trusted: string, caller: string): boolean {
  const role = parsePrincipal(trusted);
  const sessionOfRole = role?.kind === 'role' && caller.includes(`:${role.account}:assumed-role/${role.name}/`);
  return sessionOfRole || trusted === caller || trusted === caller.split(':')[4];
}

function assumeRole(input: AssumeRoleInput, { account, organization, options, accessKeyId }: Context) {
  const { RoleArn, RoleSessionName = '', ExternalId } = input;
  const seconds = Number(input.DurationSeconds ?? HOUR_SECONDS);
  if (!/^[\w+=,.@-]{2,64}$/.test(RoleSessionName)) throw invalid('The role session name does not have the right form.');
  if (!(seconds >= 900 && seconds <= 12 * HOUR_SECONDS)) throw invalid('DurationSeconds must be from 900 to 43200.');

  const caller = account.callerArn(accessKeyId);
  const role = parsePrincipal(RoleArn);
  const owner = organization.accounts.get(role?.account ?? '') ?? organization.management;
  const terms = owner.assumableRoles.get(RoleArn);
  // A missing role, a closed account and a role that does not trust the caller all get the same answer.
  if (
    !role ||
    !terms ||
    !['ACTIVE', 'PENDING_CLOSURE'].includes(owner.state) ||
    terms.trusts?.every((trusted) => !admits(trusted, caller)) ||
    (terms.externalId !== undefined && terms.externalId !== ExternalId)
  ) {
    const refusal = `User: ${caller} is not authorized to perform: sts:AssumeRole on resource: ${RoleArn}`;
    throw new AwsError('AccessDenied', refusal, 403);
  }
  if (seconds > HOUR_SECONDS && caller.includes(':assumed-role/')) {
    throw invalid('The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining.');
  }
  if (seconds > (terms.maxSessionSeconds ?? HOUR_SECONDS)) {
    throw invalid('The requested DurationSeconds exceeds the MaxSessionDuration set for this role.');
  }

  const AccessKeyId = `assumed-${account.callers.size}`;
  const Arn = `arn:${role.partition}:sts::${role.account}:assumed-role/${role.name}/${RoleSessionName}`;
  const Expiration = new Date(Date.now() + Math.min(seconds * 1000, options.sessionMs));
  account.callers.set(AccessKeyId, Arn);
  organization.expiries.set(AccessKeyId, Expiration.getTime());
  return {
    Credentials: { AccessKeyId, SecretAccessKey: SECRET_ACCESS_KEY, SessionToken: 'sandbox', Expiration },
    AssumedRoleUser: { Arn, AssumedRoleId: `AROASANDBOXSANDBOX000:${RoleSessionName}` },
  };
}

export const sts: Service = {
  protocol: awsQuery(),
  errors: {
    denied: { code: 'AccessDenied', status: 403 },
    throttled: { code: 'Throttling', status: 400 },
    internal: { code: 'InternalFailure', status: 500 },
    regionDisabled: { code: 'InvalidClientTokenId', status: 403 },
    expired: { code: 'ExpiredToken', status: 403 },
  },
  operations: {
    AssumeRole: operation<AssumeRoleInput>({ resources: ({ RoleArn }) => [RoleArn], run: assumeRole }),
    GetCallerIdentity: operation({
      run: (_, { account, accessKeyId }) => ({
        Account: account.id,
        Arn: account.callerArn(accessKeyId),
        UserId: `AROASANDBOXSANDBOX000:${accessKeyId}`,
      }),
    }),
  },
};
