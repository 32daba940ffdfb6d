// Who holds which policies, from GetAccountAuthorizationDetails.
import {
  type AttachedPolicy,
  type EntityType,
  GetPolicyCommand,
  GetPolicyVersionCommand,
  IAMClient,
  type ManagedPolicyDetail,
  type PolicyDetail,
  paginateGetAccountAuthorizationDetails,
  type RoleDetail,
  type UserDetail,
} from '@aws-sdk/client-iam';
import pMap from 'p-map';
import { patience } from '../../aws/connection.js';
import { sortedSet, uniqueBy } from '../../model/collections.js';
import type { SectionRead } from '../../model/inventory.js';
import type { AccountPolicies, Policy, PolicyHolder } from '../../model/policy.js';
import { accountOf } from '../../model/principal.js';
import { askingOnce, type Reading } from '../reading.js';
import { required, undefinedIfNotFound } from '../replies.js';
import { createShelf, isEmpty, reduceEncoded, type Shelf } from './policy-shelf.js';

/** A page carries every version of each of its policies, and IAM takes seconds to make one. */
const PAGE = { size: 250, timeoutMs: 60_000 };

/**
 * AWS's own policies are left out, since each would come with all its versions: ReadOnlyAccess alone has over a hundred.
 * Those that are in use are fetched one by one.
 */
const FILTER: EntityType[] = ['User', 'Group', 'Role', 'LocalManagedPolicy'];
const FETCHED_AT_ONCE = 5;

/** A role, a user or a group, before its managed policies are known. */
interface Listed {
  arn: string;
  /** Places on the shelf. */
  inline: number[];
  attached: string[];
  tags?: Record<string, string>;
  groupNames?: string[];
  boundaryArn?: string;
}

export async function readPolicies(reading: Reading, account: string): Promise<SectionRead<AccountPolicies>> {
  const readAt = new Date().toISOString();
  const shelf = createShelf();
  const { principals, groups, managed } = await listDetails(reading, shelf);
  const inUse = [...principals, ...groups].flatMap(({ attached, boundaryArn }) => attached.concat(boundaryArn ?? []));
  // That also covers a boundary which the list left out, and a policy that was made between two pages.
  const unlisted = sortedSet(inUse).filter((arn) => !managed.has(arn));
  const fetched = await pMap(unlisted, (arn) => fetchPolicy(reading, arn), { concurrency: FETCHED_AT_ONCE });
  for (const policy of fetched) if (policy) managed.set(policy.arn, policy);

  function placesOf({ inline, attached }: Listed): number[] {
    const policies = attached.flatMap((arn) => managed.get(arn) ?? []);
    // One of the account's own matters even if it is empty, since it can be given a new version.
    return [...inline, ...policies.filter((one) => !isAwsManaged(one.arn) || !isEmpty(one)).map(shelf.place)];
  }

  const groupArns = new Map(groups.map(({ arn }) => [nameIn(arn), arn]));
  function holderOf(listed: Listed): PolicyHolder {
    const { arn, tags, groupNames, boundaryArn } = listed;
    const boundary = boundaryArn && (managed.get(boundaryArn) ?? deleted(boundaryArn));
    return {
      arn,
      ...(tags && { tags }),
      policies: placesOf(listed),
      ...(groupNames && { groups: groupNames.flatMap((name) => groupArns.get(name) ?? []) }),
      ...(boundary && { boundary: shelf.place(boundary) }),
    };
  }

  const held = {
    holders: principals.map(holderOf),
    groups: groups.map((group) => ({ arn: group.arn, policies: placesOf(group) })),
  };
  // One that nobody holds can still be attached.
  for (const policy of managed.values()) if (!isEmpty(policy)) shelf.place(policy);
  // Its SDK client is loaded only by a run that gets this far.
  const { readOrganization } = await import('./organization.js');
  return readOrganization(reading, account, shelf).then(
    (above) => ({ readAt, policies: shelf.policies, ...held, ...above }),
    (error) => {
      const failure = reading.failureOf(error);
      return {
        failure: failure.outOfTime ? failure : { ...failure, reason: `In AWS Organizations: ${failure.reason}` },
      };
    },
  );
}

type Managed = Policy & { arn: string };

const nameIn = (arn: string) => arn.slice(arn.lastIndexOf('/') + 1);
const isAwsManaged = (arn: string) => accountOf(arn) === 'aws';
const deleted = (arn: string): Managed => ({ name: nameIn(arn), arn, unreadable: 'it was deleted while it was read' });

/** A string that is cut from a reply keeps the whole reply in memory. A copy does not. */
const copyOf = structuredClone;

async function listDetails({ aws, abortSignal }: Reading, shelf: Shelf) {
  const paging = { client: aws.client(IAMClient, aws.homeRegion, patience(PAGE.timeoutMs)), pageSize: PAGE.size };
  const principals: Listed[] = [];
  const groups: Listed[] = [];
  const managed = new Map<string, Managed>();

  function inlinePlace(detail: PolicyDetail): number[] {
    const document = shelf.parse(required(detail, 'PolicyDocument'));
    return isEmpty(document) ? [] : [shelf.place({ name: copyOf(required(detail, 'PolicyName')), ...document })];
  }

  const listed = (one: { Arn?: string; AttachedManagedPolicies?: AttachedPolicy[] }, inline: PolicyDetail[] = []) => ({
    arn: required(one, 'Arn'),
    inline: inline.flatMap(inlinePlace),
    attached: (one.AttachedManagedPolicies ?? []).map((policy) => required(policy, 'PolicyArn')),
  });

  function principal(one: RoleDetail & UserDetail): Listed {
    const { Tags = [], GroupList = [], PermissionsBoundary } = one;
    return {
      ...listed(one, one.RolePolicyList ?? one.UserPolicyList),
      ...(Tags.length > 0 && { tags: Object.fromEntries(Tags.map(({ Key = '', Value = '' }) => [Key, Value])) }),
      ...(GroupList.length > 0 && { groupNames: GroupList }),
      boundaryArn: PermissionsBoundary?.PermissionsBoundaryArn,
    };
  }

  for await (const page of paginateGetAccountAuthorizationDetails(paging, { Filter: FILTER }, { abortSignal })) {
    const { RoleDetailList = [], UserDetailList = [], GroupDetailList = [], Policies = [] } = page;
    // Every list may be left out, so only this tells an empty account from a reply that is not the answer.
    required(page, 'IsTruncated');
    const found = copyOf({
      principals: [...RoleDetailList, ...UserDetailList].map(principal),
      groups: GroupDetailList.map((group) => listed(group, group.GroupPolicyList)),
    });
    shelf.count(found);
    principals.push(...found.principals);
    groups.push(...found.groups);
    for (const policy of Policies.flatMap((detail) => managedOf(detail, shelf))) managed.set(policy.arn, policy);
  }
  return { principals, groups, managed };
}

/** Nothing, if its default version is not in the reply. */
function managedOf(detail: ManagedPolicyDetail, { parse }: Shelf): Managed[] {
  const arn = copyOf(required(detail, 'Arn'));
  const versions = detail.PolicyVersionList ?? [];
  const current = versions.find(({ IsDefaultVersion }) => IsDefaultVersion)?.Document;
  if (!current) return [];
  const document = parse(current);
  const others = versions.flatMap(({ Document }) => (Document ? parse(Document) : []));
  const [, ...otherVersions] = uniqueBy([document, ...others], (one) => JSON.stringify({ ...one, dropped: undefined }));
  return [{ name: nameIn(arn), arn, ...document, ...(otherVersions.length > 0 && { otherVersions }) }];
}

/** Undefined if it is gone. AWS's own are the same in every account, so a run fetches each once. */
function fetchPolicy(reading: Reading, PolicyArn: string): Promise<Managed | undefined> {
  const { aws, abortSignal } = reading;
  const client = aws.client(IAMClient);
  async function fetch(): Promise<Managed> {
    const policy = required(await client.send(new GetPolicyCommand({ PolicyArn }), { abortSignal }), 'Policy');
    const command = new GetPolicyVersionCommand({ PolicyArn, VersionId: required(policy, 'DefaultVersionId') });
    const version = required(await client.send(command, { abortSignal }), 'PolicyVersion');
    return { name: nameIn(PolicyArn), arn: PolicyArn, ...reduceEncoded(required(version, 'Document')) };
  }
  let isOwnAnswer = false;
  const shared = askingOnce(reading)(PolicyArn, () => {
    isOwnAnswer = true;
    return fetch();
  });
  // What another account was refused, this one may be allowed.
  return shared.catch((error) => (isOwnAnswer ? Promise.reject(error) : fetch())).catch(undefinedIfNotFound);
}
