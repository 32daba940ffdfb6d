import { parsePrincipal } from '../account/principals.js';
import { SECRET_ACCESS_KEY } from '../environment.js';
import { AwsError, operation, type Service } from '../service.js';
import { awsQuery } from '../wire/query.js';

export const sts: Service = {
  protocol: awsQuery(),
  errors: {
    denied: { code: 'AccessDenied', status: 403 },
    throttled: { code: 'Throttling', status: 400 },
    internal: { code: 'InternalFailure', status: 500 },
    regionDisabled: { code: 'InvalidClientTokenId', status: 403 },
  },
  operations: {
    AssumeRole: operation<{ RoleArn: string; RoleSessionName: string }>({
      resources: ({ RoleArn }) => [RoleArn],
      run({ RoleArn, RoleSessionName = '' }, { account, accessKeyId }) {
        if (!/^[\w+=,.@-]{2,64}$/.test(RoleSessionName)) {
          throw new AwsError('ValidationError', 'The role session name does not have the right form.');
        }
        const role = parsePrincipal(RoleArn);
        // A missing role and one that does not trust the caller get the same answer.
        if (!role || !account.assumableRoles.has(RoleArn)) {
          const refusal = `User: ${account.callerArn(accessKeyId)} is not authorized to perform: sts:AssumeRole on resource: ${RoleArn}`;
          throw new AwsError('AccessDenied', refusal, 403);
        }
        const AccessKeyId = `assumed-${account.callers.size}`;
        const Arn = `arn:${role.partition}:sts::${role.account}:assumed-role/${role.name}/${RoleSessionName}`;
        account.callers.set(AccessKeyId, Arn);
        const Expiration = new Date(Date.now() + 3_600_000);
        return {
          Credentials: { AccessKeyId, SecretAccessKey: SECRET_ACCESS_KEY, SessionToken: 'sandbox', Expiration },
          AssumedRoleUser: { Arn, AssumedRoleId: `AROASANDBOXSANDBOX000:${RoleSessionName}` },
        };
      },
    }),
    GetCallerIdentity: operation({
      run: (_, { account, accessKeyId }) => ({
        Account: account.id,
        Arn: account.callerArn(accessKeyId),
        UserId: `AROASANDBOXSANDBOX000:${accessKeyId}`,
      }),
    }),
  },
};
