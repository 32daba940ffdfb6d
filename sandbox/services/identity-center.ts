// IAM Identity Center's two services: sso-admin, which signs as `sso`, and the identity store.
import type { Directory, User } from '../account/directory.js';
import { AwsError, type Context, operation, type Service } from '../service.js';
import { awsJson } from '../wire/json.js';
import { pager } from '../wire/paging.js';

interface Paged {
  MaxResults?: number;
  NextToken?: string;
}
type InInstance = Paged & { InstanceArn: string };
type InStore = Paged & { IdentityStoreId: string };

const ERRORS = {
  denied: { code: 'AccessDeniedException', status: 400 },
  throttled: { code: 'ThrottlingException', status: 400 },
  internal: { code: 'InternalServerException', status: 500 },
};
const RESOURCE_ID = /^([0-9a-f]{10}-|)[A-Fa-f0-9]{8}(-[A-Fa-f0-9]{4}){3}-[A-Fa-f0-9]{12}$/;
/** An account's own instance has a store, which is empty here, and cannot have permission sets. */
const ACCOUNT_INSTANCE = { id: 'ssoins-1111a1b2c3d4e5f6', store: 'd-1111a1b2c3' };

const pageOf = pager({ max: 100, sizeError: 'ValidationException', tokenError: 'ValidationException' });

function page<T>(field: string, all: Iterable<T>, keyOf: (item: T) => string, input: Paged, { options }: Context) {
  const { items, nextToken } = pageOf(all, keyOf, { size: input.MaxResults, token: input.NextToken, options });
  return (show: (item: T) => unknown) => ({ [field]: items.map(show), NextToken: nextToken });
}

/** The identity store says which type of resource it lacks, and sso-admin does not. */
function found<T>(value: T | undefined, what: string, fields?: { ResourceType: string }): T {
  if (value === undefined) throw new AwsError('ResourceNotFoundException', `${what} not found.`, 400, fields);
  return value;
}

/** Each service has its own words for the `Reason`. */
const KEY_FAULTS = {
  denied: { code: 'AccessDeniedException', sso: 'KMS_AccessDeniedException', store: 'KMS_ACCESS_DENIED' },
  disabled: { code: 'ValidationException', sso: 'KMS_DisabledException', store: 'KMS_DISABLED' },
  deleted: { code: 'ResourceNotFoundException', sso: 'KMS_NotFoundException', store: 'KMS_KEY_NOT_FOUND' },
};

function decrypted(directory: Directory, service: 'sso' | 'store'): Directory {
  if (!directory.keyFault) return directory;
  const { code, [service]: Reason } = KEY_FAULTS[directory.keyFault];
  throw new AwsError(code, 'The request could not be completed.', 400, { Reason });
}

/** Every member sees the organization's instance. */
function directoryOf({ account, organization }: Context): Directory | undefined {
  return account.directory ?? (account.inOrganization ? organization.management.directory : undefined);
}

function here(context: Context): Directory | undefined {
  const directory = directoryOf(context);
  return directory && [directory.region, ...directory.additionalRegions].includes(context.region)
    ? directory
    : undefined;
}

const callerAccount = ({ account, accessKeyId }: Context) => account.callerArn(accessKeyId).split(':')[4];

/** As ListInstances shows them. */
function instancesHere(context: Context) {
  const { account, region } = context;
  const directory = here(context);
  const hasOwn = directoryOf(context)?.accountInstanceRegion === region && callerAccount(context) === account.id;
  const own = {
    InstanceArn: `arn:${account.partition}:sso:::instance/${ACCOUNT_INSTANCE.id}`,
    IdentityStoreId: ACCOUNT_INSTANCE.store,
    OwnerAccountId: account.id,
    PrimaryRegion: region,
  };
  const shared = directory && {
    InstanceArn: directory.instanceArn,
    IdentityStoreId: directory.identityStoreId,
    OwnerAccountId: directory.ownerAccount,
    PrimaryRegion: directory.region,
  };
  return [...(hasOwn ? [own] : []), ...(shared ? [shared] : [])];
}

/** Whatever IAM allows, only the management account and the delegated administrator may read permission sets. */
function administered({ InstanceArn }: InInstance, context: Context): Directory {
  const directory = here(context);
  const isShared = directory?.instanceArn === InstanceArn;
  if (isShared ? directory.region !== context.region : InstanceArn.endsWith(ACCOUNT_INSTANCE.id)) {
    throw new AwsError('ValidationException', 'The operation is not supported for this Identity Center instance');
  }
  const admins = [directory?.ownerAccount, directory?.delegatedAdministrator];
  if (isShared && admins.includes(callerAccount(context))) return decrypted(directory, 'sso');
  const caller = context.account.callerArn(context.accessKeyId);
  throw new AwsError('AccessDeniedException', `User: ${caller} is not authorized to access this resource`);
}

function storeOf({ IdentityStoreId }: InStore, context: Context): Pick<Directory, 'users' | 'groups'> {
  const directory = here(context);
  if (directory?.identityStoreId === IdentityStoreId) return decrypted(directory, 'store');
  const isOwn =
    directoryOf(context)?.accountInstanceRegion === context.region && IdentityStoreId === ACCOUNT_INSTANCE.store;
  const empty = { users: new Map(), groups: new Map() };
  return found(isOwn ? empty : undefined, 'IdentityStore', { ResourceType: 'IDENTITY_STORE' });
}

function byId<T>(all: Map<string, T>, id: string, what: 'USER' | 'GROUP'): T {
  if (!RESOURCE_ID.test(id)) throw new AwsError('ValidationException', `The ${what} ID does not have the right form.`);
  return found(all.get(id), what, { ResourceType: what });
}

export const ssoAdmin: Service = {
  protocol: awsJson('1.1'),
  errors: ERRORS,
  operations: {
    ListInstances: operation<Paged>({
      run(input, context) {
        const show = page('Instances', instancesHere(context), ({ InstanceArn }) => InstanceArn, input, context);
        return show((instance) => ({ ...instance, Status: 'ACTIVE' }));
      },
    }),
    ListPermissionSetsProvisionedToAccount: operation<InInstance & { AccountId: string }>({
      resources: ({ InstanceArn, AccountId }, { account }) => [
        InstanceArn,
        `arn:${account.partition}:sso:::account/${AccountId}`,
      ],
      run(input, context) {
        const sets = [...administered(input, context).permissionSets.values()];
        const arns = sets.filter(({ accounts }) => accounts.includes(input.AccountId)).map(({ arn }) => arn);
        return arns.length > 0 ? page('PermissionSets', arns, String, input, context)(String) : {};
      },
    }),
    DescribePermissionSet: operation<InInstance & { PermissionSetArn: string }>({
      resources: ({ InstanceArn, PermissionSetArn }) => [InstanceArn, PermissionSetArn],
      run(input, context) {
        const set = found(administered(input, context).permissionSets.get(input.PermissionSetArn), 'PermissionSet');
        return { PermissionSet: { Name: set.name, PermissionSetArn: set.arn, SessionDuration: 'PT1H' } };
      },
    }),
    ListAccountAssignments: operation<InInstance & { AccountId: string; PermissionSetArn: string }>({
      resources: ({ InstanceArn, PermissionSetArn, AccountId }, { account }) => [
        InstanceArn,
        PermissionSetArn,
        `arn:${account.partition}:sso:::account/${AccountId}`,
      ],
      run(input, context) {
        const { AccountId, PermissionSetArn } = input;
        const set = found(administered(input, context).permissionSets.get(PermissionSetArn), 'PermissionSet');
        const assignments = set.accounts.includes(AccountId) ? [...set.assignments] : [];
        const show = page('AccountAssignments', assignments, String, input, context);
        return show(([PrincipalId, PrincipalType]) => ({ AccountId, PermissionSetArn, PrincipalType, PrincipalId }));
      },
    }),
  },
};

/** Every attribute but the user name holds the word PRIVATE, so that a test can look for a leak. */
function showUser({ id, name, disabled }: User, IdentityStoreId: string) {
  return {
    IdentityStoreId,
    UserId: id,
    UserName: name,
    UserStatus: disabled ? 'DISABLED' : 'ENABLED',
    DisplayName: 'PRIVATE display name',
    Name: { GivenName: 'PRIVATE given name', FamilyName: 'PRIVATE family name' },
    Title: 'PRIVATE title',
    Birthdate: 'PRIVATE birth date',
    Emails: [{ Value: 'PRIVATE@example.net', Primary: true }],
    PhoneNumbers: [{ Value: '+1 202 555 0143 PRIVATE', Type: 'mobile' }],
    Addresses: [{ StreetAddress: '12 PRIVATE Street', Locality: 'PRIVATE town' }],
    ExternalIds: [{ Issuer: 'https://scim.example.com', Id: 'PRIVATE external ID' }],
  };
}

export const identityStore: Service = {
  protocol: awsJson('1.1'),
  errors: ERRORS,
  operations: {
    DescribeUser: operation<InStore & { UserId: string }>({
      run: (input, context) =>
        showUser(byId(storeOf(input, context).users, input.UserId, 'USER'), input.IdentityStoreId),
    }),
    ListUsers: operation<InStore>({
      run(input, context) {
        const { users } = storeOf(input, context);
        if (here(context)?.usesActiveDirectory) throw new AwsError('ValidationException', 'Filter is required');
        const show = page('Users', users.values(), ({ id }) => id, input, context);
        return show((user) => showUser(user, input.IdentityStoreId));
      },
    }),
    DescribeGroup: operation<InStore & { GroupId: string }>({
      run(input, context) {
        const { id, name } = byId(storeOf(input, context).groups, input.GroupId, 'GROUP');
        const { IdentityStoreId } = input;
        return { IdentityStoreId, GroupId: id, DisplayName: name, Description: 'PRIVATE description' };
      },
    }),
    ListGroupMemberships: operation<InStore & { GroupId: string }>({
      run(input, context) {
        const { IdentityStoreId, GroupId } = input;
        const { members } = byId(storeOf(input, context).groups, GroupId, 'GROUP');
        const show = page('GroupMemberships', members, String, input, context);
        return show((UserId) => ({ IdentityStoreId, GroupId, MemberId: { UserId } }));
      },
    }),
  },
};
