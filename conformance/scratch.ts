// The place where a run works, and the reasons to refuse one.
import { randomBytes } from 'node:crypto';
import { EC2, paginateDescribeClientVpnAuthorizationRules } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { IAM } from '@aws-sdk/client-iam';
import { STS } from '@aws-sdk/client-sts';
import type { MiddlewareStack } from '@smithy/types';
import { type Clock, pagesOf } from './expect.js';
import { type Fence, fenced, PREFIX } from './fence.js';

export interface Place {
  cluster: string;
  endpoint?: string;
  region?: string;
  profile?: string;
}

export interface Scratch extends Fence, Clock {
  eks: EKS;
  ec2: EC2;
  iam: IAM;
  account: string;
  partition: string;
  caller: string;
  region: string;
  profile?: string;
  /** One that nothing has had, for a role, a group or a namespace. */
  newName(): string;
}

const TIMEOUTS = { connectionTimeout: 10_000, requestTimeout: 30_000, throwOnRequestTimeout: true };

/** Only reads. Throws if the place will not do. */
export async function openScratch({ cluster, endpoint, region, profile }: Place, clock: Clock): Promise<Scratch> {
  const name = `${PREFIX}-${randomBytes(5).toString('hex')}`;
  const config = { region, profile, requestHandler: TIMEOUTS };
  const sts = new STS(config);
  const home = await sts.config.region().catch(() => {
    throw new Error("No region is set. Give the cluster's with --region.");
  });
  const { Account: account = '', Arn: caller = '' } = await sts.getCallerIdentity().catch((error: Error) => {
    throw new Error(`Could not sign in to AWS. Check your credentials, or give --profile. (${error.message || error})`);
  });
  let names = 0;
  const scratch: Scratch = {
    ...clock,
    name,
    cluster,
    endpoint,
    made: new Map(),
    unremovable: new Map(),
    eks: new EKS(config),
    ec2: new EC2(config),
    iam: new IAM(config),
    account,
    partition: caller.split(':')[1] ?? 'aws',
    caller,
    region: home,
    profile,
    newName: () => `${name}-n${++names}`,
  };
  for (const { middlewareStack } of [scratch.eks, scratch.ec2, scratch.iam]) {
    (middlewareStack as MiddlewareStack<object, object>).add(fenced(scratch), { step: 'initialize' });
  }
  await checkCluster(scratch);
  if (endpoint) await checkEndpoint(scratch, endpoint);
  return scratch;
}

async function checkCluster({ eks, cluster: name, account, region }: Scratch): Promise<void> {
  const { cluster } = await eks.describeCluster({ name }).catch((error: Error) => {
    throw new Error(`Could not read ${name} in ${account}, ${region}. Check its name and --region. (${error.message})`);
  });
  if (cluster?.status !== 'ACTIVE') throw new Error(`${name} is ${cluster?.status}. Try again when it is ACTIVE.`);
  if (cluster.accessConfig?.authenticationMode === 'CONFIG_MAP') {
    throw new Error(`${name} is in CONFIG_MAP mode, which has no access entries. Choose another cluster.`);
  }
}

/** A change to any rule can reset an endpoint's connections, and a new rule can take addresses from a wider one. */
async function checkEndpoint(scratch: Scratch, id: string): Promise<void> {
  const described = await scratch.ec2.describeClientVpnEndpoints({ ClientVpnEndpointIds: [id] });
  const endpoint = described.ClientVpnEndpoints?.find(({ ClientVpnEndpointId }) => ClientVpnEndpointId === id);
  const advice = 'Give a new endpoint with no target network and no rules, or leave out --endpoint.';
  const status = endpoint?.Status?.Code ?? 'not listed';
  // In this state it accepts no connections.
  if (status !== 'pending-associate') throw new Error(`${id} is ${status}, so it may be in use. ${advice}`);
  if ((await rulePages(scratch)).flat().length > 0) throw new Error(`${id} has rules, so it may be in use. ${advice}`);
  if (endpoint?.AuthenticationOptions?.every(({ Type }) => Type === 'certificate-authentication')) {
    throw new Error(`${id} knows only certificates, which have no groups. Give one with SAML or a directory.`);
  }
}

export function rulePages({ ec2, endpoint }: Scratch, pageSize = 1000, ClientVpnEndpointId = endpoint) {
  const pages = paginateDescribeClientVpnAuthorizationRules({ client: ec2, pageSize }, { ClientVpnEndpointId });
  return pagesOf(pages, (page) => page.AuthorizationRules);
}

/** A role's ARN has the run's name as its path too. */
export function roleArn({ partition, account, name }: Scratch, roleName: string): string {
  return `arn:${partition}:iam::${account}:role/${name}/${roleName}`;
}
