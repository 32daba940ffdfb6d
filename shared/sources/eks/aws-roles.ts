import {
  DescribeCapabilityCommand,
  DescribeFargateProfileCommand,
  DescribeNodegroupCommand,
  EKSClient,
  paginateListCapabilities,
  paginateListFargateProfiles,
  paginateListNodegroups,
} from '@aws-sdk/client-eks';
import pMap from 'p-map';
import type { LiveEntry } from '../../model/entry.js';
import type { AwsRole, LiveCluster, ReadFailure } from '../../model/inventory.js';
import { isServiceLinked, parsePrincipalArn } from '../../model/principal.js';
import type { Reading } from '../reading.js';
import { ifOffered, required, undefinedIfNotFound } from '../replies.js';

type Lookup = LiveCluster['failedLookups'][number]['lookup'];
export type Lookups = Pick<LiveCluster, 'awsRoles' | 'failedLookups'>;

export const LOOKUPS: Lookup[] = ['nodegroup', 'fargate-profile', 'capability'];

/** With the four calls for the cluster and the entry, a check of one principal stays within nine. */
const CALLS_PER_PRINCIPAL = 5;
const DESCRIBES_AT_ONCE = 8;

const NOT_LOOKED_UP: ReadFailure = {
  reason: 'A check of single principals does not read them all; the next full scan will.',
  transient: true,
};

/** In any other status, a part is being created or deleted, or failed to be, and may rightly have no entry. */
const SETTLED = ['ACTIVE', 'UPDATING', 'DEGRADED'];

interface Call {
  client: EKSClient;
  clusterName: string;
  options: { abortSignal: AbortSignal };
}

interface PartKind {
  list(call: Call): AsyncIterable<{ names: string[]; more?: string }>;
  describe(
    call: Call,
    name: string,
  ): Promise<Pick<AwsRole, 'arn' | 'capabilityType' | 'isWindows'> & { status?: string }>;
}

const PARTS: Record<Lookup, PartKind> = {
  nodegroup: {
    async *list({ client, clusterName, options }) {
      for await (const page of paginateListNodegroups({ client }, { clusterName }, options)) {
        yield { names: required(page, 'nodegroups'), more: page.nextToken };
      }
    },
    async describe({ client, clusterName, options }, nodegroupName) {
      const reply = await client.send(new DescribeNodegroupCommand({ clusterName, nodegroupName }), options);
      const nodegroup = required(reply, 'nodegroup');
      const isWindows = nodegroup.amiType?.startsWith('WINDOWS_');
      return { arn: required(nodegroup, 'nodeRole'), status: nodegroup.status, ...(isWindows && { isWindows }) };
    },
  },
  'fargate-profile': {
    async *list({ client, clusterName, options }) {
      for await (const page of paginateListFargateProfiles({ client }, { clusterName }, options)) {
        yield { names: required(page, 'fargateProfileNames'), more: page.nextToken };
      }
    },
    async describe({ client, clusterName, options }, fargateProfileName) {
      const reply = await client.send(new DescribeFargateProfileCommand({ clusterName, fargateProfileName }), options);
      const profile = required(reply, 'fargateProfile');
      return { arn: required(profile, 'podExecutionRoleArn'), status: profile.status };
    },
  },
  capability: {
    async *list({ client, clusterName, options }) {
      for await (const page of ifOffered(paginateListCapabilities({ client }, { clusterName }, options))) {
        const names = required(page, 'capabilities').map((summary) => required(summary, 'capabilityName'));
        yield { names, more: page.nextToken };
      }
    },
    async describe({ client, clusterName, options }, capabilityName) {
      const reply = await client.send(new DescribeCapabilityCommand({ clusterName, capabilityName }), options);
      const capability = required(reply, 'capability');
      return { arn: required(capability, 'roleArn'), status: capability.status, capabilityType: capability.type };
    },
  },
};

/** The roles of every node group, Fargate profile or capability of a cluster. */
export async function lookUpAll(reading: Reading, cluster: LiveCluster, lookups: Lookup[]): Promise<Lookups> {
  return combine(await Promise.all(lookups.map((lookup) => lookUp(reading, cluster, lookup, { calls: Infinity }))));
}

/**
 * For a cluster of which only some principals were read. A few calls go first to the parts that could own their
 * entries. A lookup left incomplete is reported as failed, so that no verdict rests on it.
 */
export async function lookUpBriefly(reading: Reading, cluster: LiveCluster, principalArns: string[]): Promise<Lookups> {
  const roles = principalArns.filter((arn) => parsePrincipalArn(arn)?.kind === 'role' && !isServiceLinked(arn));
  if (roles.length === 0) return combine([]);
  const budget = { calls: CALLS_PER_PRINCIPAL * principalArns.length };
  const results: Lookups[] = [];
  for (const lookup of new Set([...cluster.entries.map(likelyOwner), ...LOOKUPS])) {
    results.push(await lookUp(reading, cluster, lookup, budget));
  }
  return combine(results);
}

function likelyOwner({ type }: LiveEntry): Lookup {
  if (type.startsWith('EC2_')) return 'nodegroup';
  return type === 'FARGATE_LINUX' ? 'fargate-profile' : 'capability';
}

async function lookUp(
  { aws, abortSignal, failureOf }: Reading,
  cluster: LiveCluster,
  lookup: Lookup,
  budget: { calls: number },
): Promise<Lookups> {
  const call = { client: aws.client(EKSClient, cluster.region), clusterName: cluster.name, options: { abortSignal } };
  const awsRoles: AwsRole[] = [];
  const failed = (failure: ReadFailure) => ({ awsRoles, failedLookups: [{ lookup, failure }] });

  async function describe(name: string): Promise<AwsRole[]> {
    const part = await PARTS[lookup].describe(call, name).catch(undefinedIfNotFound);
    if (!part) return [];
    const { status = '', ...role } = part;
    return [{ ...role, usedBy: lookup, name, settled: SETTLED.includes(status) }];
  }

  if (budget.calls === 0) return failed(NOT_LOOKED_UP);
  try {
    for await (const { names, more } of PARTS[lookup].list(call)) {
      const affordable = names.slice(0, budget.calls - 1);
      budget.calls -= 1 + affordable.length;
      awsRoles.push(...(await pMap(affordable, describe, { concurrency: DESCRIBES_AT_ONCE })).flat());
      if (affordable.length < names.length || (more && budget.calls === 0)) return failed(NOT_LOOKED_UP);
    }
    return { awsRoles, failedLookups: [] };
  } catch (error) {
    return failed(failureOf(error));
  }
}

/** The cluster's lookups, with what was `found` in place of those that were `redone`. */
export function withLookups(cluster: Lookups, redone: readonly string[], found: Lookups): Lookups {
  const awsRoles = cluster.awsRoles.filter(({ usedBy }) => !redone.includes(usedBy));
  const failedLookups = cluster.failedLookups.filter(({ lookup }) => !redone.includes(lookup));
  return combine([{ awsRoles, failedLookups }, found]);
}

function combine(results: Lookups[]): Lookups {
  return {
    awsRoles: results.flatMap((result) => result.awsRoles),
    failedLookups: results.flatMap((result) => result.failedLookups),
  };
}
