import type { Cluster } from '../../account/account.js';
import { AwsError, type Context } from '../../service.js';
import { pager } from '../../wire/paging.js';

export interface InCluster {
  clusterName: string;
}

export interface Paged {
  maxResults?: number;
  nextToken?: string;
}

export const notFound = (message: string) => new AwsError('ResourceNotFoundException', message, 404);

export function requireCluster({ clusterName }: InCluster, { account, region }: Context): Cluster {
  const cluster = account.findCluster(clusterName, region);
  if (!cluster) throw notFound(`No cluster found for name: ${clusterName}.`);
  return cluster;
}

export function clusterResource({ clusterName }: InCluster, { account, region }: Context): [string] {
  return [account.arn('eks', region, `cluster/${clusterName}`)];
}

const page = pager({ max: 100, sizeError: 'InvalidParameterException', tokenError: 'InvalidParameterException' });

/** One page of `all`, as the answer's `field`. */
export function listing<T>(
  field: string,
  all: Iterable<T>,
  keyOf: (item: T) => string,
  input: Paged,
  { options }: Context,
) {
  const { items, nextToken } = page(all, keyOf, { size: input.maxResults, token: input.nextToken, options });
  return { [field]: items, nextToken: nextToken ?? null };
}
