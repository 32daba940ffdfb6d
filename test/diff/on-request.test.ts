import { expect, it } from 'vitest';
import { changesOf, file, policy } from './support.js';

const entry = (name, accessPolicies, more = {}) => ({
  principalArn: `arn:aws:iam::111122223333:role/${name}`,
  accessPolicies,
  ...more,
});
const cluster = (...accessEntries) => ({ clusters: [{ name: 'prod', accessEntries }] });
const endpoint = (...authorizationRules) => ({ vpnEndpoints: [{ id: 'cvpn-endpoint-*', authorizationRules }] });
const OPS = entry('ops', [policy('ClusterAdmin')]);
const oncall = (onRequest, more = {}) => entry('oncall', [policy('ClusterAdmin')], { onRequest, ...more });
const dev = (...lent) => entry('dev', [...lent.map((one) => ({ ...one, onRequest: '1h' })), policy('View')]);
const DBA = { targetNetworkCidr: '10.9.0.0/16', accessGroupId: 'dba', onRequest: '1h' };

it.each([
  ['new eligibility', cluster(OPS), cluster(oncall('1h'), OPS), ['on-request critical']],
  ['a longer time', cluster(OPS, oncall('1h')), cluster(OPS, oncall('4h')), ['on-request critical']],
  ['a shorter time', cluster(OPS, oncall('4h')), cluster(OPS, oncall('1h')), ['on-request low']],
  ['the same time, spelt otherwise', cluster(OPS, oncall('60m')), cluster(oncall('1h'), OPS), []],
  [
    'a dropped expiry',
    cluster(OPS, oncall('1h', { expires: '2030-01-01' })),
    cluster(OPS, oncall('1h')),
    ['on-request critical'],
  ],
  ['the end of eligibility', cluster(OPS, oncall('1h')), cluster(OPS), ['on-request low']],
  [
    'standing access put on request',
    cluster(OPS, oncall()),
    cluster(OPS, oncall('1h')),
    ['entry low', 'on-request low'],
  ],
  [
    'access on request made standing',
    cluster(OPS, oncall('1h')),
    cluster(OPS, oncall()),
    ['entry critical', 'on-request low'],
  ],
  [
    'the only admin put on request',
    cluster(oncall()),
    cluster(oncall('1h')),
    ['entry low', 'no-admin high', 'on-request low'],
  ],
  [
    'a policy',
    cluster(dev(policy('ClusterAdmin'))),
    cluster(dev(policy('ClusterAdmin'), policy('Edit', 'web'))),
    ['on-request high'],
  ],
  ['a rule', endpoint(), endpoint(DBA), ['on-request high']],
])('grades %s', (_, before, after, expected) => {
  expect(
    changesOf(before, after)
      .map(({ kind, severity }) => `${kind} ${severity}`)
      .sort(),
  ).toEqual(expected);
});

it('says what can be granted, and points at each item as it was written', () => {
  const after = cluster(oncall('4h'), OPS, dev(policy('Edit', 'web')));
  const lines = file(after).text.split('\n');
  const changes = changesOf(cluster(OPS, entry('dev', [])), after);
  expect(changes[0].summary).toMatch(
    /role\/oncall can now be granted AmazonEKSClusterAdminPolicy on the whole cluster, an entry for up to 4h/,
  );
  expect(changes.map(({ line }) => lines[line - 1].split(/[ /]/).at(-1))).toEqual([
    'oncall',
    'AmazonEKSEditPolicy',
    'AmazonEKSViewPolicy',
  ]);
});
