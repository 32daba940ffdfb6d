import { EC2Client, paginateDescribeClientVpnEndpoints } from '@aws-sdk/client-ec2';
import type { LiveEndpoint } from '../model/inventory.js';
import type { TargetRef } from '../model/target.js';
import { byText } from '../model/text.js';
import { OUT_OF_TIME, type Reading } from './reading.js';
import { allPages, ifOffered, isNotFound, required } from './replies.js';
import { readRules } from './rules.js';

/** A region's endpoints, or the one with this ID, described but without their rules. */
export async function listEndpoints(
  { aws, abortSignal }: Reading,
  region: string,
  id?: string,
): Promise<LiveEndpoint[]> {
  const pages = paginateDescribeClientVpnEndpoints(
    { client: aws.client(EC2Client, region) },
    id ? { ClientVpnEndpointIds: [id] } : {},
    { abortSignal },
  );
  const described = await allPages(ifOffered(pages), (page) => page.ClientVpnEndpoints ?? []);
  return described
    .filter((endpoint) => endpoint.Status?.Code !== 'deleted')
    .map((endpoint) => ({
      ...unreadEndpoint({ type: 'vpn-endpoint', region, name: required(endpoint, 'ClientVpnEndpointId') }),
      status: required(required(endpoint, 'Status'), 'Code'),
      tags: Object.fromEntries((endpoint.Tags ?? []).map((tag) => [required(tag, 'Key'), tag.Value ?? ''])),
    }))
    .sort((a, b) => byText(a.name, b.name));
}

export function unreadEndpoint({ region, name }: TargetRef): LiveEndpoint {
  return { type: 'vpn-endpoint', region, name, readAt: new Date().toISOString(), failure: OUT_OF_TIME, rules: [] };
}

/** Undefined if it is gone. */
export async function readEndpoint(reading: Reading, known: LiveEndpoint): Promise<LiveEndpoint | undefined> {
  let described: LiveEndpoint | undefined = known;
  try {
    if (!known.status) [described] = await listEndpoints(reading, known.region, known.name);
    if (!described) return undefined;
    const { failure: _, ...endpoint } = described;
    return { ...endpoint, readAt: known.readAt, rules: await readRules(reading.aws, known, reading.abortSignal) };
  } catch (error) {
    return isNotFound(error) ? undefined : { ...known, ...described, failure: reading.failureOf(error) };
  }
}
