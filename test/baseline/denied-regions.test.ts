import { expect, it } from 'vitest';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { DENIED, inventoryOf, liveCluster, REGION, THROTTLED } from '../support/builders.js';
import { baselineOf } from './support.js';

const REGIONS = ['ap-south-1', REGION, 'us-east-1'];
const PROXY = { reason: 'Forbidden: the proxy answered 403', transient: false };

const failing = (region, eks, ec2 = eks) => [
  { region, type: 'cluster', failure: eks },
  { region, type: 'vpn-endpoint', failure: ec2 },
];

function regionsWritten(unlisted, { asked = 'all', clusters = [liveCluster()] } = {}) {
  const { text } = baselineOf(inventoryOf({ regions: REGIONS, clusters, unlisted }), asked);
  return parseDesiredState([{ name: 'access.yaml', text }]).regions;
}

it('drops a denied region and keeps a throttled one', () => {
  const unlisted = [...failing('ap-south-1', DENIED), ...failing('us-east-1', THROTTLED)];
  expect(regionsWritten(unlisted)).toEqual([REGION, 'us-east-1']);
});

it('lists the allowed regions of an account that has no targets yet', () => {
  expect(regionsWritten(failing('ap-south-1', DENIED), { clusters: [] })).toEqual([REGION, 'us-east-1']);
});

it.each([
  ['is throttled', failing('us-east-1', THROTTLED)],
  ['is refused by something other than AWS', failing('us-east-1', PROXY)],
  ['is denied for one service and throttled for the other', failing('us-east-1', DENIED, THROTTLED)],
  ['is denied for one service only', failing('us-east-1', DENIED).slice(1)],
])('keeps all regions when one %s', (_, unlisted) => {
  expect(regionsWritten(unlisted)).toBe('all');
});

it('keeps a denied region that was asked for by name', () => {
  expect(regionsWritten(failing('us-east-1', DENIED), { asked: REGIONS })).toEqual(REGIONS);
});

it('writes nothing when every region is denied', () => {
  const unlisted = REGIONS.flatMap((region) => failing(region, DENIED));
  expect(() => regionsWritten(unlisted, { clusters: [] })).toThrow('No cluster or VPN endpoint could be read');
});
