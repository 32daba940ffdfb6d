import { randomUUID } from 'node:crypto';
import { parsePrincipal } from './principals.js';
import type { EntrySeed, PolicySeed, Tags } from './seed.js';

export interface Association {
  policyArn: string;
  accessScope: { type: 'cluster' | 'namespace'; namespaces: string[] };
  associatedAt: Date;
  modifiedAt: Date;
}

export interface Entry {
  arn: string;
  principalArn: string;
  type: string;
  username: string;
  kubernetesGroups: string[];
  tags: Tags;
  createdAt: Date;
  modifiedAt: Date;
  policies: Map<string, Association>;
  clientRequestToken?: string;
  /** How many more Associate calls will not find this entry yet. */
  associateMisses?: number;
}

const HOST_NODE = 'system:node:{{EC2PrivateDNSName}}';
const SESSION_NODE = 'system:node:{{SessionName}}';

/** AWS documents the groups of EC2_LINUX only. The others are those that aws-auth needs for the same nodes. */
export const NODE_TYPES = new Map([
  ['EC2_LINUX', { username: HOST_NODE, kubernetesGroups: ['system:nodes'] }],
  ['EC2_WINDOWS', { username: HOST_NODE, kubernetesGroups: ['eks:kube-proxy-windows', 'system:nodes'] }],
  [
    'FARGATE_LINUX',
    { username: SESSION_NODE, kubernetesGroups: ['system:bootstrappers', 'system:node-proxier', 'system:nodes'] },
  ],
  ['HYBRID_LINUX', { username: SESSION_NODE, kubernetesGroups: ['system:bootstrappers', 'system:nodes'] }],
  ['HYPERPOD_LINUX', { username: SESSION_NODE, kubernetesGroups: ['system:nodes'] }],
  ['EC2', { username: SESSION_NODE, kubernetesGroups: ['system:nodes'] }],
]);

/** The username and groups given, with EKS's defaults in place of those left out. */
export function kubernetesIdentity({ principalArn, type = 'STANDARD', username, kubernetesGroups }: EntrySeed) {
  const node = NODE_TYPES.get(type);
  return {
    username: username || node?.username || generatedUsername(principalArn),
    kubernetesGroups: [...(kubernetesGroups ?? node?.kubernetesGroups ?? [])],
  };
}

function generatedUsername(principalArn: string): string {
  const principal = parsePrincipal(principalArn);
  if (principal?.kind !== 'role') return principalArn;
  return `arn:${principal.partition}:sts::${principal.account}:assumed-role/${principal.name}/{{SessionName}}`;
}

export function entryArn(clusterArn: string, principalArn: string, id: string = randomUUID()): string {
  const { kind = 'root', name = 'root' } = parsePrincipal(principalArn) ?? {};
  return `${clusterArn.replace(':cluster/', ':access-entry/')}/${kind}/${principalArn.split(':')[4]}/${name}/${id}`;
}

export function accessPolicyArn(partition: string, nameOrArn: string): string {
  return nameOrArn.startsWith('arn:') ? nameOrArn : `arn:${partition}:eks::aws:cluster-access-policy/${nameOrArn}`;
}

/** An entry holds one association for each policy, so associating again replaces the scope. */
export function associate(entry: Entry, { policyArn, accessScope }: PolicySeed, at: Date): Association {
  const association = {
    policyArn,
    accessScope: { type: accessScope?.type ?? 'cluster', namespaces: [...(accessScope?.namespaces ?? [])] },
    associatedAt: entry.policies.get(policyArn)?.associatedAt ?? at,
    modifiedAt: at,
  };
  entry.policies.set(policyArn, association);
  return association;
}

export function buildEntry(clusterArn: string, seed: EntrySeed, defaultCreatedAt: Date): Entry {
  const createdAt = new Date(seed.createdAt ?? defaultCreatedAt);
  const entry: Entry = {
    arn: entryArn(clusterArn, seed.principalArn),
    principalArn: seed.principalArn,
    type: seed.type ?? 'STANDARD',
    ...kubernetesIdentity(seed),
    tags: { ...seed.tags },
    createdAt,
    modifiedAt: createdAt,
    policies: new Map(),
  };
  const partition = clusterArn.split(':')[1] as string;
  for (const { policyArn, accessScope } of seed.accessPolicies ?? []) {
    associate(entry, { policyArn: accessPolicyArn(partition, policyArn), accessScope }, createdAt);
  }
  return entry;
}
