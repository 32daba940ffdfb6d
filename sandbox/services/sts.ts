import { operation, type Service } from '../service.js';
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
    GetCallerIdentity: operation({
      run: (_, { account, accessKeyId }) => ({
        Account: account.id,
        Arn: account.callerArn(accessKeyId),
        UserId: `AROASANDBOXSANDBOX000:${accessKeyId}`,
      }),
    }),
  },
};
