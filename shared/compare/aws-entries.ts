// The entries that AWS makes for itself, and those that its services work through.
import { groupBy, sortedSet } from '../model/collections.js';
import type { AccessEffect } from '../model/effect.js';
import { customUsername, type Entry, type LiveEntry, policyName, STANDARD } from '../model/entry.js';
import { FINDING_KINDS, type Finding } from '../model/finding.js';
import { principalKey } from '../model/iam.js';
import type { AwsRole, LiveCluster, ReadFailure } from '../model/inventory.js';
import { parsePrincipalArn } from '../model/principal.js';
import { listOf } from '../model/text.js';
import { withNote } from './findings.js';
import { mergePolicies } from './merge-entry.js';

type FailedLookup = LiveCluster['failedLookups'][number];

export const PART_NAMES: Record<AwsRole['usedBy'], string> = {
  nodegroup: 'node group',
  'fargate-profile': 'Fargate profile',
  'auto-mode': 'Auto Mode',
  cluster: 'cluster',
  capability: 'capability',
};

const CLUSTER_ROLE_POLICY = /^AmazonEKS(Compute|BlockStorage|Networking|LoadBalancing)(Cluster)?Policy$/;
const CAPABILITY_POLICY = /^AmazonEKS(ACK|KRO|ArgoCD)/;

/** Only AWS can put an entry in such a group. */
const RESERVED_GROUP = /^(system|eks|aws|amazon|iam):/;

/** The entry of a role that AWS uses, as it should be: what is declared, if anything, and what AWS gives it. */
export function withAwsAccess(live: LiveEntry, uses: AwsRole[], declared: Entry | undefined, partition: string): Entry {
  const given = live.accessPolicies.filter((policy) => uses.some((use) => awsGives(use, policyName(policy.policyArn))));
  const groups = live.type === STANDARD ? live.kubernetesGroups.filter((group) => RESERVED_GROUP.test(group)) : [];
  // AWS does not document the usernames of its STANDARD entries. It makes no such entry for nodes.
  const isAwsUsername = uses.some(({ usedBy }) => usedBy === 'cluster' || usedBy === 'capability');
  return {
    principalArn: live.principalArn,
    type: live.type,
    ...declared,
    ...(live.type === STANDARD && isAwsUsername && { username: declared?.username ?? live.username }),
    kubernetesGroups: sortedSet([...groups, ...(declared?.kubernetesGroups ?? [])]),
    accessPolicies: mergePolicies([...given, ...(declared?.accessPolicies ?? [])], partition),
  };
}

/** The failed lookup, if any, that might have shown this entry to be AWS's own. */
export function lookupHiding(entry: LiveEntry, failedLookups: FailedLookup[]): FailedLookup | undefined {
  return failedLookups.find(({ lookup }) => {
    if (lookup === 'nodegroup') return entry.type === 'EC2_LINUX' || entry.type === 'EC2_WINDOWS';
    if (lookup === 'fargate-profile') return entry.type === 'FARGATE_LINUX';
    return entry.accessPolicies.some((policy) => CAPABILITY_POLICY.test(policyName(policy.policyArn)));
  });
}

export function doubtFrom({ lookup, failure }: FailedLookup, principal: string): ReadFailure {
  return { ...failure, reason: `Could not tell whether a ${PART_NAMES[lookup]} uses ${principal}: ${failure.reason}` };
}

export const isOfNodes = ({ usedBy }: AwsRole) => usedBy === 'nodegroup' || usedBy === 'fargate-profile';

/** The roles of running node groups and Fargate profiles, other than `admitted`, and what their nodes lose. */
export function nodesWithout({ awsRoles }: LiveCluster, admitted: string[]) {
  if (awsRoles.length === 0) return [];
  const known = new Set(admitted.map(principalKey));
  const uses = awsRoles.filter((use) => use.settled && isOfNodes(use) && !known.has(principalKey(use.arn)));
  return [...groupBy(uses, (use) => use.arn)].map(([principalArn, same]) => {
    const parts = listOf(same.map(({ usedBy, name }) => `${PART_NAMES[usedBy]} ${name}`));
    const effects: AccessEffect[] = [{ change: 'loses', principalArn, grade: 'node', via: parts }];
    const isFargate = same.every(({ usedBy }) => usedBy === 'fargate-profile');
    return { principalArn, parts, effects, isFargate, isWindows: same.some((use) => use.isWindows) };
  });
}

function awsGives({ usedBy, capabilityType }: AwsRole, policy: string): boolean {
  if (usedBy === 'auto-mode') return policy === 'AmazonEKSAutoNodePolicy';
  if (usedBy === 'cluster') return CLUSTER_ROLE_POLICY.test(policy);
  // A capability's policies are named after its type: ARGOCD gets AmazonEKSArgoCDPolicy and AmazonEKSArgoCDClusterPolicy.
  return Boolean(capabilityType) && policy.toUpperCase().startsWith(`AMAZONEKS${capabilityType}`);
}

// Some AWS services get in through an ordinary role of the customer's. Nothing proves that such an entry is theirs, since
// anyone can associate their policies, so it is reported at its full severity. Only its removal is left to a person.
const SERVICE_POLICIES = {
  'AWS Backup': /^AWSBackupFullAccessPolicyFor(Backup|Restore)$/,
  'SageMaker HyperPod': /^AmazonSagemakerHyperpod\w+Policy$/,
  'AWS DevOps Agent or a CloudWatch investigation': /^AmazonAIOpsAssistantPolicy$/,
  'ARC Region switch': /^AmazonARCRegionSwitchScalingPolicy$/,
};

/** Marks the finding if its repair would take from an entry that has a service's policies and nothing else. */
export function withService(finding: Finding, live: LiveEntry | undefined, account: string): Finding {
  if (!live || finding.expired || FINDING_KINDS[finding.kind].drift !== 'extra') return finding;
  const service = serviceOf(live, account);
  if (!service) return finding;
  const note = `${service} works through such entries, but anyone can make one: if the role is the service's, declare it.`;
  return { ...withNote(finding, note), service };
}

function serviceOf(live: LiveEntry, account: string): string | undefined {
  const principal = parsePrincipalArn(live.principalArn);
  if (principal?.kind !== 'role' || principal.account !== account) return undefined;
  if (live.kubernetesGroups.length > 0 || customUsername(live) !== undefined) return undefined;
  const names = live.accessPolicies.map(({ policyArn }) => policyName(policyArn));
  if (names.length === 0) return undefined;
  return Object.entries(SERVICE_POLICIES).find(([, own]) => names.every((name) => own.test(name)))?.[0];
}
