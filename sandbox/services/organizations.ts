import type { Account } from '../account/account.js';
import { AwsError, type Context, operation, type Service } from '../service.js';
import { awsJson } from '../wire/json.js';
import { pager } from '../wire/paging.js';

const JOINED = new Date('2020-03-02T09:00:00Z');
/** Begins a token that follows an empty page. */
const RESUME = 'resume.';

const pageOf = pager({ max: 20, sizeError: 'InvalidInputException', tokenError: 'InvalidInputException' });

function organizationOf({ organization, account }: Context) {
  if (organization.inUse && account.inOrganization) return organization;
  throw new AwsError('AWSOrganizationsNotInUseException', 'Your account is not a member of an organization.');
}

export const organizations: Service = {
  protocol: awsJson('1.1'),
  errors: {
    denied: { code: 'AccessDeniedException', status: 400 },
    throttled: { code: 'TooManyRequestsException', status: 400 },
    internal: { code: 'ServiceException', status: 500 },
  },
  operations: {
    DescribeOrganization: operation({
      run(_, context) {
        const { id, management } = organizationOf(context);
        const Arn = management.arn('organizations', '', `organization/${id}`);
        return { Organization: { Id: id, Arn, FeatureSet: 'ALL', MasterAccountId: management.id } };
      },
    }),
    ListAccounts: operation<{ MaxResults?: number; NextToken?: string }>({
      run({ MaxResults: size, NextToken = '' }, context) {
        const { id, management, delegatedAdministrator, accounts } = organizationOf(context);
        const { account, options } = context;
        if (account !== management && account.id !== delegatedAdministrator) {
          throw new AwsError('AccessDeniedException', "You don't have permissions to access this resource.");
        }
        const resumed = NextToken.startsWith(RESUME);
        const token = resumed ? NextToken.slice(RESUME.length) : NextToken;
        const members = [...accounts.values()].filter((member) => member.inOrganization);
        const { items, nextToken } = pageOf(members, (member) => member.id, { size, token, options });
        if (options.emptyAccountPages && !resumed) return { Accounts: [], NextToken: RESUME + token };

        // `Status` is retired, so only `State` says whether an account is open.
        const show = (member: Account) => ({
          Id: member.id,
          Arn: management.arn('organizations', '', `account/${id}/${member.id}`),
          Name: member.alias ?? `account-${member.id}`,
          Email: `aws+${member.id}@example.com`,
          State: member.state,
          JoinedMethod: member === management ? 'INVITED' : 'CREATED',
          JoinedTimestamp: JOINED,
        });
        return { Accounts: items.map(show), NextToken: nextToken };
      },
    }),
  },
};
