// The table of sources. Coverage, "what this cannot see", the stack's policies and the reader role all come from it.
import type { Inventory, LiveCluster, LiveEndpoint, ReadFailure } from './inventory.js';
import { DIRECTORY, directoryFailures } from './people.js';
import type { Scope, Sources, TargetRef } from './target.js';
import { listOf } from './text.js';

/** One thing that a source did not show. */
export interface Lack {
  /** Left out: it was turned off, or no read can show it. */
  failure?: ReadFailure;
  /** It is not turned off, but this run had no use for it. */
  isSkipped?: true;
}

/** What a question needs, beyond the ways into its targets. */
export interface Needs {
  /** It asks about names, which a trust policy may lead to a role. */
  names: boolean;
  /** A name may be a person's or their group's, or people were required. */
  people: boolean;
  /** It depends on who may assume a role, or let themselves in. */
  policies?: boolean;
}

export interface SourceFacts {
  /** Completes "Left out: ..." and "Could not read ...". */
  name: string;
  /** The key of the desired state, the flag and the prop that turn it off. Left out: there is none. */
  switch?: keyof Sources;
  /** It is read even so, and the switch only excuses a refusal. */
  isReadAnyway?: true;
  /** IAM actions, by the resource of their service that they are narrowed to. `*`: IAM cannot narrow them. */
  permissions?: Record<string, string[]>;
  /** What to do about a refusal. Left out: grant those permissions. */
  cure?: string;
  /** What it would have shown on these targets, had it not been left out. */
  hides?(targets: string): string;
  /** Whether failing to read it leaves a scan without a verdict. Left out: always. */
  failsScan?(scope: Scope): boolean;
  /** Whether an answer of `who` could be different with it. Left out: always. */
  changesAnswer?(lack: Lack, needs: Needs): boolean;
  /** These find its gaps. A target that could not be read at all is not asked about. */
  onCluster?(cluster: LiveCluster, inventory: Inventory): Lack[];
  onEndpoint?(endpoint: LiveEndpoint, inventory: Inventory): Lack[];
  onAccount?(inventory: Inventory): (Lack & { target: TargetRef })[];
}

/** They take no IAM permission: each cluster decides who reads them. */
const IN_KUBERNETES = {
  switch: 'kubernetes',
  cure: 'Have an admin of the cluster apply what reader-access prints.',
} as const;

const IN_IAM = {
  switch: 'iam',
  changesAnswer: ({ failure }: Lack, { names }: Needs) => failure !== undefined || names,
} as const;

const READ_POLICIES = ['iam:GetAccountAuthorizationDetails', 'iam:GetPolicy', 'iam:GetPolicyVersion'];
const LOOKED_UP = { nodegroup: 'node groups', 'fargate-profile': 'Fargate profiles' };
const IAM_NOT_READ: ReadFailure = { reason: 'IAM was not read.', transient: true };
const ROLES_UNLISTED = "IAM's roles and their trust policies could not be listed";

// Reports and ledgers hold these keys, so they never change.
const TABLE = {
  // A failure of either of these two stands for every source, so coverage.ts looks for them first.
  listing: {
    name: 'the list of targets',
    permissions: { '*': ['eks:ListClusters', 'ec2:DescribeClientVpnEndpoints', 'ec2:DescribeRegions'] },
  },
  grants: {
    name: 'access entries and VPN rules',
    permissions: {
      'cluster/*': ['eks:DescribeCluster', 'eks:ListAccessEntries'],
      'access-entry/*': ['eks:DescribeAccessEntry', 'eks:ListAssociatedAccessPolicies'],
      'client-vpn-endpoint/*': ['ec2:DescribeClientVpnAuthorizationRules'],
    },
  },
  'aws-auth': {
    ...IN_KUBERNETES,
    name: 'aws-auth',
    hides: (clusters) => `Whoever aws-auth lets into ${clusters}`,
    onCluster: ({ settings, awsAuth }) => (settings.authenticationMode === 'API' ? [] : lackOf(awsAuth)),
  },
  rbac: {
    ...IN_KUBERNETES,
    name: 'RBAC',
    hides: (clusters) => `What RBAC gives to groups and usernames on ${clusters}, which may be cluster admin`,
    onCluster: ({ rbac }) => lackOf(rbac),
  },
  'identity-providers': {
    name: 'OIDC providers',
    switch: 'kubernetes',
    permissions: {
      'cluster/*': ['eks:ListIdentityProviderConfigs'],
      'identityproviderconfig/*': ['eks:DescribeIdentityProviderConfig'],
    },
    hides: (clusters) => `Whether anyone signs in to ${clusters} through an OIDC provider`,
    onCluster: ({ identityProviders }) => lackOf(identityProviders),
  },
  // Any name may be the creator's.
  creator: {
    name: "the cluster's creator, an admin whom CONFIG_MAP mode hides",
    hides: (clusters) =>
      `The creator of ${clusters}, an admin whom no API shows in CONFIG_MAP mode. In API_AND_CONFIG_MAP mode they get an entry`,
    onCluster: ({ settings }) => (settings.authenticationMode === 'CONFIG_MAP' ? [{}] : []),
  },
  'vpn-policy': {
    name: 'VPN authorization policies',
    // AWS does not say whether this one can be narrowed to endpoints.
    permissions: { '*': ['ec2:GetClientVpnEndpointAuthorizationPolicy'] },
    onEndpoint: ({ authorizationPolicy }) =>
      failureIn(authorizationPolicy, 'Its authorization policy could not be read'),
  },
  nodes: {
    name: 'node groups and Fargate profiles',
    permissions: {
      'cluster/*': ['eks:ListNodegroups', 'eks:ListFargateProfiles', 'eks:ListCapabilities'],
      'nodegroup/*': ['eks:DescribeNodegroup'],
      'fargateprofile/*': ['eks:DescribeFargateProfile'],
      'capability/*': ['eks:DescribeCapability'],
    },
    // They only tell whose a role is. What it may do is in its entry or its mapping.
    changesAnswer: () => false,
    // A capability matters only to an entry that looks like one's, and comparing that entry says so.
    onCluster: ({ failedLookups }) =>
      failedLookups.flatMap((one) =>
        one.lookup === 'capability' ? [] : failureIn(one, `Its ${LOOKED_UP[one.lookup]} could not be read`),
      ),
  },
  iam: {
    ...IN_IAM,
    name: "IAM's roles and users",
    // The guards need them.
    isReadAnyway: true,
    permissions: { '*': ['iam:ListRoles', 'iam:ListUsers'] },
    hides: () => 'Whether every role and user shown still exists',
    onCluster(_, { scope, iam }) {
      const failed = [...unlistedRoles(iam), ...failureIn(iam?.users, "IAM's users could not be listed")];
      return failed.slice(0, 1).map((lack) => (scope.iam === false ? {} : lack));
    },
  },
  // They come with the list of roles.
  trust: {
    ...IN_IAM,
    name: 'trust policies',
    hides: () => 'Whom each role trusts',
    onCluster: (_, { scope, iam }) => (scope.iam === false ? [{}] : unlistedRoles(iam)),
  },
  policies: {
    name: 'IAM policies',
    switch: 'iam',
    permissions: {
      '*': [
        ...READ_POLICIES,
        // A refusal of these is normal, and only makes answers upper bounds.
        'organizations:DescribeOrganization',
        'organizations:DescribePolicy',
        'organizations:ListParents',
        'organizations:ListPoliciesForTarget',
      ],
    },
    cure: `Allow ${listOf(READ_POLICIES)}. This release's templates do.`,
    hides: () => 'Who may assume each role, and who may give themselves access',
    // They hide no drift. An assertion that depends on them says so itself.
    failsScan: () => false,
    changesAnswer: (_, { policies }) => policies === true,
    onCluster: (_, inventory) => unreadPolicies(inventory),
    onEndpoint: (_, inventory) => unreadPolicies(inventory),
  },
  people: {
    name: 'people',
    switch: 'people',
    // The instance, its permission sets and its groups are not known until a run asks.
    permissions: {
      '*': [
        'identitystore:DescribeGroup',
        'identitystore:DescribeUser',
        'identitystore:ListGroupMemberships',
        'identitystore:ListUsers',
        'sso:DescribePermissionSet',
        'sso:ListAccountAssignments',
        'sso:ListInstances',
        'sso:ListPermissionSetsProvisionedToAccount',
      ],
    },
    cure: 'Grant the read permissions that docs/deploying.md lists.',
    hides: () => 'Who in Identity Center is behind each role and VPN group',
    // The directory hides no drift, so it counts only if the run was told to read it.
    failsScan: ({ people }) => Boolean(people),
    changesAnswer: (_, { people }) => people,
    onAccount: (inventory) =>
      inventory.scope.people === false
        ? [{ target: DIRECTORY }]
        : directoryFailures(inventory).map((failure) => ({ target: DIRECTORY, failure })),
  },
  // Logs are often off, and hide no way in. So they leave no gap, and each answer about use says what it lacks.
  usage: {
    name: 'the logs',
    permissions: { '*': ['logs:DescribeLogGroups'], 'log-group:/aws/eks/*/cluster:*': ['logs:FilterLogEvents'] },
    cure: "Allow logs:DescribeLogGroups, and logs:FilterLogEvents on the log group. For a VPN's, our templates take vpnLogGroup.",
  },
} satisfies Record<string, SourceFacts>;

export type Source = keyof typeof TABLE;
export const SOURCES: Record<Source, SourceFacts> = TABLE;
export const ALL_SOURCES = Object.keys(TABLE) as readonly Source[];

export function isSwitchedOff(source: Source, switches: Partial<Record<keyof Sources, unknown>>): boolean {
  const facts = SOURCES[source];
  return facts.switch !== undefined && !facts.isReadAnyway && switches[facts.switch] === false;
}

export function cureOf(source: Source): string {
  const { name, cure, permissions = {} } = SOURCES[source];
  return cure ?? `Reading ${name} needs ${Object.values(permissions).flat().join(' and ')}.`;
}

/** Whether a failure is a cluster's refusal of the reader. Ledgers hold only the words, so this goes by its cure. */
export function refusesReader(reason: string): boolean {
  return reason.includes('reader-access');
}

/** For a part that the inventory leaves out if it is turned off. */
function lackOf(part: object | undefined): Lack[] {
  return part ? failureIn(part) : [{}];
}

/** `what` goes before the reason. */
function failureIn(part: object | undefined, what?: string): Lack[] {
  const failure = (part as Lack | undefined)?.failure;
  return failure ? [{ failure: what ? { ...failure, reason: `${what}: ${failure.reason}` } : failure }] : [];
}

function unlistedRoles(iam: Inventory['iam']): Lack[] {
  return failureIn(iam?.roles ?? { failure: IAM_NOT_READ }, ROLES_UNLISTED);
}

/** Those of the accounts from which a chain of roles may lead here count too. */
function unreadPolicies({ scope, clusters, iam, policies, trustedAccounts = [] }: Inventory): Lack[] {
  if (scope.iam === false) return [{}];
  if (!policies) return [{ isSkipped: true }];
  return [
    ...failureIn(policies, 'IAM policies could not be read'),
    // On a cluster, that is a gap in the trust policies.
    ...(clusters.length > 0 ? [] : unlistedRoles(iam)),
    ...trustedAccounts.flatMap((other) => {
      const what = `IAM could not be read in account ${other.account}, which roles here trust`;
      return [...failureIn(other.policies, what), ...failureIn(other.iam?.roles, what)];
    }),
  ].slice(0, 1);
}
