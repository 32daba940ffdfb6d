import { type PolicyHolder, textOf } from '../account/iam-policies.js';
import { type Principal, type PrincipalKind, principalId, principalKey } from '../account/principals.js';
import { AwsError, type Context, type Operation, operation, type Service } from '../service.js';
import { pager } from '../wire/paging.js';
import { awsQuery } from '../wire/query.js';
import { describePolicy, describeVersion, documentIn, editable, encoded, policyOperations } from './iam-policies.js';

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
    ...(principal.kind === 'role' && { AssumeRolePolicyDocument: encoded(trustPolicyOf(principal)) }),
  };
}

function trustPolicyOf(role: Principal): string {
  return textOf(role.trustPolicy ?? { Version: '2012-10-17', Statement: [{ Effect: 'Allow', ...usualTrustOf(role) }] });
}

/** AWS writes the trust policies of its own roles, and lets nobody edit them. */
function usualTrustOf({ partition, account, path }: Principal): object {
  const prefix = `arn:${partition}:iam::${account}`;
  if (path.startsWith('/aws-reserved/sso.amazonaws.com/')) {
    return {
      Principal: { Federated: `${prefix}:saml-provider/AWSSSO_0123456789abcdef_DO_NOT_DELETE` },
      Action: ['sts:AssumeRoleWithSAML', 'sts:TagSession'],
      Condition: { StringEquals: { 'SAML:aud': 'https://signin.aws.amazon.com/saml' } },
    };
  }
  const Service = /^\/aws-service-role\/([^/]+)/.exec(path)?.[1];
  return { Principal: Service ? { Service } : { AWS: `${prefix}:root` }, Action: 'sts:AssumeRole' };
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

/** Identity Center puts a permission set's policies on its role. */
function policiesOn(principal: Principal, { account, organization }: Context): PolicyHolder {
  const name = /^AWSReservedSSO_(.+)_[0-9a-f]{16}$/.exec(principal.name)?.[1];
  const directory = name ? (account.directory ?? organization.management.directory) : undefined;
  const set = [...(directory?.permissionSets.values() ?? [])].find((one) => one.name === name);
  if (!set) return principal;
  const { inline, attached } = account.iam.holderOf(set);
  return {
    inline: new Map([...principal.inline, ...inline]),
    attached: new Set([...principal.attached, ...attached]),
  };
}

function describeHolder(label: string, { inline, attached }: PolicyHolder) {
  return {
    [`${label}PolicyList`]: {
      member: [...inline].map(([PolicyName, text]) => ({ PolicyName, PolicyDocument: encoded(text) })),
    },
    AttachedManagedPolicies: {
      member: [...attached].map((arn) => ({ PolicyName: arn.split('/').at(-1), PolicyArn: arn })),
    },
  };
}

function describeInFull(principal: Principal, context: Context) {
  const { kind, groups, boundary, tags } = principal;
  return {
    ...describe(principal),
    ...describeHolder(LABELS[kind], policiesOn(principal, context)),
    ...(kind === 'user' && { GroupList: { member: [...groups] } }),
    PermissionsBoundary: boundary && { PermissionsBoundaryType: 'Policy', PermissionsBoundaryArn: boundary },
    Tags: { member: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })) },
  };
}

/** The list of the reply that holds each kind that `Filter` may name. */
const DETAIL_LISTS: Record<string, string> = {
  User: 'UserDetailList',
  Group: 'GroupDetailList',
  Role: 'RoleDetailList',
  LocalManagedPolicy: 'Policies',
  AWSManagedPolicy: 'Policies',
};

function detailsOf(context: Context) {
  const { principals, iam } = context.account;
  const holders = [...[...principals.values()].map((one) => policiesOn(one, context)), ...iam.groups.values()];
  const attached = new Set(holders.flatMap((holder) => [...holder.attached]));
  return [
    ...[...principals.values()].map((one) => ({
      kind: LABELS[one.kind],
      arn: one.arn,
      show: () => describeInFull(one, context),
    })),
    ...[...iam.groups.values()].map((group) => ({
      kind: 'Group',
      arn: group.arn,
      show: () => ({ Path: '/', GroupName: group.name, Arn: group.arn, ...describeHolder('Group', group) }),
    })),
    // AWS does not say whether one of its own policies is listed when it is only a boundary. Here it is not.
    ...[...iam.managed.values()]
      .filter(({ isAws, arn }) => !isAws || attached.has(arn))
      .map((policy) => ({
        kind: policy.isAws ? 'AWSManagedPolicy' : 'LocalManagedPolicy',
        arn: policy.arn,
        show: () => ({
          ...describePolicy(policy),
          PolicyVersionList: { member: [...policy.versions.keys()].reverse().map((id) => describeVersion(policy, id)) },
        }),
      })),
  ];
}

const authorizationDetails = operation<Paged & { Filter?: string[] }>({
  run({ Filter, MaxItems, Marker }, context) {
    const kinds = Object.keys(DETAIL_LISTS);
    const asked = Filter?.length ? Filter : kinds;
    if (asked.some((kind) => !kinds.includes(kind)))
      throw new AwsError('ValidationError', `Each member of Filter must be one of ${kinds.join(', ')}.`);
    const { items, nextToken } = page(
      detailsOf(context).filter(({ kind }) => asked.includes(kind)),
      ({ kind, arn }) => `${kinds.indexOf(kind)} ${arn}`,
      { size: MaxItems, token: Marker, options: context.options },
    );
    const lists = Object.values(DETAIL_LISTS).map((name) => [
      name,
      { member: items.filter(({ kind }) => DETAIL_LISTS[kind] === name).map(({ show }) => show()) },
    ]);
    return { ...Object.fromEntries(lists), IsTruncated: Boolean(nextToken), Marker: nextToken };
  },
});

interface NewRole {
  RoleName?: string;
  Path?: string;
  AssumeRolePolicyDocument?: string;
  Tags?: { Key: string; Value: string }[];
}

const newRoleArn = ({ Path = '/', RoleName }: NewRole, { account }: Context) =>
  account.arn('iam', '', `role${Path}${RoleName}`);

const createRole = operation<NewRole>({
  write: true,
  resources: (input, context) => [newRoleArn(input, context)],
  alsoNeeds: (input, context) =>
    input.Tags ? [{ iamAction: 'iam:TagRole', resources: [newRoleArn(input, context)] }] : [],
  run(input, context) {
    const { RoleName: name = '', Path = '/', Tags = [] } = input;
    const { account } = context;
    if (!/^[\w+=,.@-]{1,64}$/.test(name) || !/^\/([!-~]{1,510}\/)?$/.test(Path))
      throw new AwsError('ValidationError', 'The specified value for roleName or path is invalid.');
    const trustPolicy = documentIn(input.AssumeRolePolicyDocument);
    if (account.principals.has(principalKey({ kind: 'role', name })))
      throw new AwsError('EntityAlreadyExists', `Role with name ${name} already exists.`, 409);
    const arn = newRoleArn(input, context);
    account.addPrincipal({ arn, trustPolicy, tags: Object.fromEntries(Tags.map(({ Key, Value }) => [Key, Value])) });
    return { Role: describe(account.principal(arn)) };
  },
});

/** Its access entries stay. */
const deleteRole = operation<Record<string, string>>({
  write: true,
  resources: get('role').resources,
  run(input, context) {
    const { arn, inline, attached } = editable('Role', input, context);
    if (inline.size + attached.size > 0)
      throw new AwsError('DeleteConflict', 'Cannot delete entity, must remove its policies first.', 409);
    context.account.removePrincipal(arn);
    return {};
  },
});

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
    CreateRole: createRole,
    DeleteRole: deleteRole,
    GetAccountAuthorizationDetails: authorizationDetails,
    ...policyOperations,
    UpdateAssumeRolePolicy: operation<Record<string, string>>({
      write: true,
      run(input, context) {
        editable('Role', input, context).trustPolicy = documentIn(input.PolicyDocument);
        return {};
      },
    }),
    ListAccountAliases: operation({
      run: (_, { account }) => ({ AccountAliases: { member: account.alias }, IsTruncated: false }),
    }),
  },
};
