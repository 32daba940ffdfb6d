import { LISTED_POLICIES } from '../../account/access-policies.js';
import type { Cluster } from '../../account/account.js';
import {
  accessPolicyArn,
  associate,
  buildEntry,
  type Entry,
  entryArn,
  kubernetesIdentity,
} from '../../account/entries.js';
import type { EntrySeed, PolicySeed } from '../../account/seed.js';
import { AwsError, type Context, operation } from '../../service.js';
import { clusterResource, type InCluster, listing, notFound, type Paged, requireCluster } from './lookup.js';
import {
  checkIdentity,
  checkPolicyArn,
  checkPrincipal,
  checkScope,
  invalid,
  refuseServiceLinked,
  tagProblem,
} from './refusals.js';

const ENTRY_QUOTA = 3000;
const NO_ENTRY =
  "The specified principalArn could not be found. You can view your available access entries with 'list-access-entries'.";
const NO_POLICY = 'The specified policyArn could not be found.';
const STANDARD_ONLY = 'This operation can only be performed on Access Entries with a type of "STANDARD".';

type OfEntry = InCluster & { principalArn: string };
type EntryInput = InCluster & EntrySeed & { clientRequestToken?: string };

function entriesOf(input: InCluster, context: Context): Cluster['entries'] {
  const { authenticationMode, status, entries } = requireCluster(input, context);
  if (authenticationMode === 'CONFIG_MAP') {
    throw new AwsError(
      'InvalidRequestException',
      "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.",
    );
  }
  // AWS does not document this case; the code is the one that its model gives for a wrong state.
  if (status !== 'ACTIVE' && status !== 'UPDATING')
    throw new AwsError('InvalidRequestException', `The cluster is in the ${status} state.`);
  return entries;
}

function requireEntry(input: OfEntry, context: Context): Entry {
  const entry = entriesOf(input, context).get(input.principalArn);
  if (!entry) throw notFound(NO_ENTRY);
  return entry;
}

function entryResource(input: OfEntry, context: Context): string[] {
  const entry = context.account.findCluster(input.clusterName, context.region)?.entries.get(input.principalArn);
  return [entry?.arn ?? entryArn(clusterResource(input, context)[0], input.principalArn, '*')];
}

function describeEntry({ clusterName }: InCluster, entry: Entry) {
  const { arn, principalArn, type, username, kubernetesGroups, tags, createdAt, modifiedAt } = entry;
  return {
    accessEntry: {
      clusterName,
      accessEntryArn: arn,
      principalArn,
      type,
      username,
      kubernetesGroups,
      tags,
      createdAt,
      modifiedAt,
    },
  };
}

function createEntry(input: EntryInput, context: Context): Entry {
  const { principalArn, type, username, kubernetesGroups, tags, clientRequestToken } = input;
  const entries = entriesOf(input, context);
  const existing = entries.get(principalArn);
  if (clientRequestToken && existing?.clientRequestToken === clientRequestToken) return existing;

  checkPrincipal(input, context.account);
  checkIdentity(input);
  const problem = tagProblem(tags ?? {});
  if (problem) throw invalid(problem);
  if (existing)
    throw new AwsError(
      'ResourceInUseException',
      'The specified access entry resource is already in use on this cluster.',
      409,
    );
  if (entries.size >= ENTRY_QUOTA)
    throw new AwsError('ResourceLimitExceededException', `A cluster can have at most ${ENTRY_QUOTA} access entries.`);

  const seed = {
    principalArn,
    type,
    username,
    tags,
    kubernetesGroups: kubernetesGroups?.length ? kubernetesGroups : undefined,
  };
  const entry = {
    ...buildEntry(clusterResource(input, context)[0], seed, new Date()),
    clientRequestToken,
    associateMisses: context.options.associateNotFoundCount,
  };
  entries.set(principalArn, entry);
  return entry;
}

export const entryOperations = {
  ListAccessEntries: operation<InCluster & Paged & { associatedPolicyArn?: string }>({
    resources: clusterResource,
    run(input, context) {
      const { associatedPolicyArn } = input;
      const principalArns = [...entriesOf(input, context).values()]
        .filter(({ policies }) => !associatedPolicyArn || policies.has(associatedPolicyArn))
        .map((entry) => entry.principalArn);
      return listing('accessEntries', principalArns, String, input, context);
    },
  }),

  DescribeAccessEntry: operation<OfEntry>({
    resources: entryResource,
    run: (input, context) => describeEntry(input, requireEntry(input, context)),
  }),

  CreateAccessEntry: operation<EntryInput>({
    write: true,
    resources: clusterResource,
    alsoNeeds: ({ type, principalArn, tags }) => [
      ...(type === 'EC2_LINUX' || type === 'EC2_WINDOWS'
        ? [{ iamAction: 'iam:PassRole', resources: [principalArn] }]
        : []),
      // AWS does not say on which ARN. Asking for all of them keeps callers from counting on an answer.
      ...(tags ? [{ iamAction: 'eks:TagResource', resources: ['*'] }] : []),
    ],
    run: (input, context) => describeEntry(input, createEntry(input, context)),
  }),

  UpdateAccessEntry: operation<EntryInput>({
    write: true,
    resources: entryResource,
    run(input, context) {
      const entry = requireEntry(input, context);
      refuseServiceLinked(entry.principalArn);
      if (entry.type !== 'STANDARD') throw invalid(STANDARD_ONLY);
      checkIdentity(input);
      // An update replaces: a field left out returns to its default.
      Object.assign(entry, kubernetesIdentity(input), { modifiedAt: new Date() });
      return describeEntry(input, entry);
    },
  }),

  DeleteAccessEntry: operation<OfEntry>({
    write: true,
    resources: entryResource,
    run(input, context) {
      refuseServiceLinked(requireEntry(input, context).principalArn);
      entriesOf(input, context).delete(input.principalArn);
      return {};
    },
  }),

  ListAssociatedAccessPolicies: operation<OfEntry & Paged>({
    resources: entryResource,
    run(input, context) {
      const { principalArn, policies } = requireEntry(input, context);
      const page = listing('associatedAccessPolicies', policies.values(), (policy) => policy.policyArn, input, context);
      return { clusterName: input.clusterName, principalArn, ...page };
    },
  }),

  AssociateAccessPolicy: operation<OfEntry & PolicySeed>({
    write: true,
    resources: entryResource,
    run(input, context) {
      const { clusterName, principalArn, policyArn, accessScope } = input;
      checkPolicyArn(policyArn);
      checkScope(accessScope);
      const entry = requireEntry(input, context);
      if (entry.associateMisses) {
        entry.associateMisses -= 1;
        throw notFound(NO_ENTRY);
      }
      // Auto Mode's nodes are the exception: they need AmazonEKSAutoNodePolicy.
      if (entry.type !== 'STANDARD' && entry.type !== 'EC2') throw invalid(STANDARD_ONLY);
      if (!context.account.policyArns.has(policyArn)) throw notFound(NO_POLICY);
      return { clusterName, principalArn, associatedAccessPolicy: associate(entry, input, new Date()) };
    },
  }),

  DisassociateAccessPolicy: operation<OfEntry & { policyArn: string }>({
    write: true,
    resources: entryResource,
    run(input, context) {
      checkPolicyArn(input.policyArn);
      // AWS does not document the answer for a policy that is not associated, so callers get the harder one.
      if (!requireEntry(input, context).policies.delete(input.policyArn)) throw notFound(NO_POLICY);
      return {};
    },
  }),

  ListAccessPolicies: operation<Paged>({
    run(input, context) {
      const policies = LISTED_POLICIES.map((name) => ({ name, arn: accessPolicyArn(context.account.partition, name) }));
      return listing('accessPolicies', policies, (policy) => policy.name, input, context);
    },
  }),
};
