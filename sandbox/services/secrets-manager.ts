import { randomUUID } from 'node:crypto';
import type { Account } from '../account/account.js';
import { AwsError, type Context, operation, type Service } from '../service.js';
import { awsJson } from '../wire/json.js';

interface Secret {
  ARN: string;
  Name: string;
  SecretString?: string;
  VersionId: string;
}

/** AWS ends a secret's ARN with six random characters. */
const SUFFIX = '-a1B2c3';

const secretsByAccount = new WeakMap<Account, Map<string, Secret>>();

function secretsOf({ account }: Context): Map<string, Secret> {
  const secrets = secretsByAccount.get(account) ?? new Map();
  secretsByAccount.set(account, secrets);
  return secrets;
}

/** A secret is named by its name, its ARN, or its ARN without the suffix. */
function arnOf(id: string, { account, region }: Context): string {
  const arn = id.startsWith('arn:')
    ? id
    : `arn:${account.partition}:secretsmanager:${region}:${account.id}:secret:${id}`;
  return arn.endsWith(SUFFIX) ? arn : arn + SUFFIX;
}

export const secretsManager: Service = {
  protocol: awsJson('1.1'),
  errors: {
    denied: { code: 'AccessDeniedException', status: 400 },
    throttled: { code: 'ThrottlingException', status: 400 },
    internal: { code: 'InternalServiceError', status: 500 },
    regionDisabled: { code: 'UnrecognizedClientException', status: 400 },
  },
  operations: {
    CreateSecret: operation<{ Name: string; SecretString?: string }>({
      write: true,
      resources: ({ Name }, context) => [arnOf(Name, context)],
      run({ Name, SecretString }, context) {
        const created = { ARN: arnOf(Name, context), Name, VersionId: randomUUID() };
        if (secretsOf(context).has(created.ARN)) {
          throw new AwsError('ResourceExistsException', `The secret ${Name} already exists.`);
        }
        secretsOf(context).set(created.ARN, { ...created, SecretString });
        return created;
      },
    }),
    GetSecretValue: operation<{ SecretId: string }>({
      resources: ({ SecretId }, context) => [arnOf(SecretId, context)],
      run({ SecretId }, context) {
        const secret = secretsOf(context).get(arnOf(SecretId, context));
        if (secret?.ARN.split(':')[3] !== context.region) {
          throw new AwsError('ResourceNotFoundException', "Secrets Manager can't find the specified secret.");
        }
        return { ...secret, VersionStages: ['AWSCURRENT'] };
      },
    }),
  },
};
