import { type Principal, type PrincipalKind, principalId, principalKey } from '../account/principals.js';
import { AwsError, type Context, type Operation, operation, type Service } from '../service.js';
import { pager } from '../wire/paging.js';
import { awsQuery } from '../wire/query.js';

interface Paged {
  MaxItems?: number;
  Marker?: string;
}

const LABELS = { role: 'Role', user: 'User' };
const page = pager({ max: 1000, usual: 100, sizeError: 'ValidationError', tokenError: 'ValidationError' });

function describe(principal: Principal) {
  const label = LABELS[principal.kind];
  return {
    Path: principal.path,
    [`${label}Name`]: principal.name,
    [`${label}Id`]: principalId(principal),
    Arn: principal.arn,
    // IAM keeps whole seconds, unlike EKS.
    CreateDate: principal.createdAt.toISOString().replace(/\.\d+/, ''),
    ...(principal.kind === 'role' && { AssumeRolePolicyDocument: encodeURIComponent(trustPolicyOf(principal)) }),
  };
}

function trustPolicyOf({ partition, account, trustPolicy }: Principal): string {
  if (typeof trustPolicy === 'string') return trustPolicy;
  const ownAccount = {
    Effect: 'Allow',
    Principal: { AWS: `arn:${partition}:iam::${account}:root` },
    Action: 'sts:AssumeRole',
  };
  return JSON.stringify(trustPolicy ?? { Version: '2012-10-17', Statement: [ownAccount] });
}

function list(kind: PrincipalKind): Operation {
  return operation<Paged & { PathPrefix?: string }>({
    run({ PathPrefix = '/', MaxItems, Marker }, { account, options }) {
      const matching = [...account.principals.values()].filter(
        (one) => one.kind === kind && one.path.startsWith(PathPrefix),
      );
      const { items, nextToken } = page(matching, principalKey, { size: MaxItems, token: Marker, options });
      return {
        [`${LABELS[kind]}s`]: { member: items.map(describe) },
        IsTruncated: Boolean(nextToken),
        Marker: nextToken,
      };
    },
  });
}

function get(kind: PrincipalKind): Operation {
  const label = LABELS[kind];
  const nameIn = (input: Record<string, string>) => input[`${label}Name`] ?? '';
  const find = (name: string, { account }: Context) => account.principals.get(principalKey({ kind, name }));
  return operation<Record<string, string>>({
    resources: (input, context) => [
      find(nameIn(input), context)?.arn ?? context.account.arn('iam', '', `${kind}/${nameIn(input)}`),
    ],
    run(input, context) {
      const name = nameIn(input);
      if (!/^[\w+=,.@-]+$/.test(name))
        throw new AwsError('ValidationError', `The specified value for ${kind}Name is invalid.`);
      const principal = find(name, context);
      if (!principal) throw new AwsError('NoSuchEntity', `The ${kind} with name ${name} cannot be found.`, 404);
      return { [label]: describe(principal) };
    },
  });
}

export const iam: Service = {
  protocol: awsQuery({ MaxItems: 'number' }),
  errors: {
    denied: { code: 'AccessDenied', status: 403 },
    throttled: { code: 'Throttling', status: 400 },
    internal: { code: 'ServiceFailure', status: 500 },
    expired: { code: 'ExpiredToken', status: 403 },
  },
  operations: {
    ListRoles: list('role'),
    ListUsers: list('user'),
    GetRole: get('role'),
    GetUser: get('user'),
    UpdateAssumeRolePolicy: operation<{ RoleName: string; PolicyDocument: string }>({
      write: true,
      run({ RoleName: name, PolicyDocument }, { account }) {
        const role = account.principals.get(principalKey({ kind: 'role', name }));
        if (!role) throw new AwsError('NoSuchEntity', `The role with name ${name} cannot be found.`, 404);
        role.trustPolicy = PolicyDocument;
        return {};
      },
    }),
    ListAccountAliases: operation({
      run: (_, { account }) => ({ AccountAliases: { member: account.alias }, IsTruncated: false }),
    }),
  },
};
