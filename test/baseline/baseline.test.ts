import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { compare } from '../../shared/compare/compare.js';
import { declareEntry } from '../../shared/compare/declaration.js';
import { parseDesiredState } from '../../shared/desired/parse.js';
import {
  ACCOUNT,
  DENIED,
  iamOf,
  inventoryOf,
  liveCluster,
  liveEndpoint,
  liveEntry,
  liveRule,
  NOW,
  policy,
  role,
  ssoRole,
  user,
} from '../support/builders.js';
import { baselineOf } from './support.js';

const ADMIN = { accessPolicies: [policy('ClusterAdmin')] };
const VIEW = { accessPolicies: [policy('View')] };
const NODE = { type: 'EC2_LINUX', username: 'system:node:{{EC2PrivateDNSName}}', kubernetesGroups: ['system:nodes'] };
const REGIONS = ['eu-west-1', 'us-east-1'];
const own = (name) => `arn:aws:iam::\${account}:role/${name}`;
const nodegroup = (arn) => ({ arn, usedBy: 'nodegroup', name: 'general', settled: true });

/** IAM has every principal of the account, but for those named `gone` and `stale`. */
function accountWith(clusters, endpoints = [], fields = {}) {
  const arns = [...new Set(clusters.flatMap(({ entries }) => entries.map(({ principalArn }) => principalArn)))];
  const principals = arns
    .filter((arn) => arn.includes(ACCOUNT) && !/gone|:root|_dead/.test(arn))
    .map((arn) => (arn.includes('stale') ? { arn, createdAt: NOW.toISOString() } : arn));
  return inventoryOf({ regions: REGIONS, clusters, endpoints, iam: iamOf(principals), ...fields });
}

function init(inventory) {
  const baseline = baselineOf(inventory, 'all');
  const scan = compare(parseDesiredState([{ name: 'access.yaml', text: baseline.text }]), inventory, NOW);
  return { ...baseline, scan, document: parse(baseline.text) };
}

it('writes a shared grant once, with variables and permission sets, and without what AWS made', () => {
  const cluster = (name, ...extra) =>
    liveCluster({
      name,
      awsRoles: [nodegroup(role('nodes'))],
      entries: [
        liveEntry(ssoRole('Dev', 'a1'), VIEW),
        liveEntry(role(`${name}-karpenter`), NODE),
        liveEntry(role('nodes'), NODE),
        liveEntry(role('aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS'), { username: 'eks:managed' }),
        ...extra,
      ],
    });
  const { document, review, scan } = init(
    accountWith([cluster('a', liveEntry(role('a-only'))), cluster('b'), liveCluster({ name: 'empty' })]),
  );
  expect(document).toEqual({
    version: 1,
    account: ACCOUNT,
    regions: 'all',
    clusters: [
      {
        name: ['a', 'b'],
        region: 'eu-west-1',
        accessEntries: [
          { principalArn: own('${cluster}-karpenter'), type: 'EC2_LINUX' },
          {
            permissionSet: 'Dev',
            accessPolicies: [{ policyArn: 'AmazonEKSViewPolicy', accessScope: { type: 'cluster' } }],
          },
        ],
      },
      { name: 'a', region: 'eu-west-1', accessEntries: [{ principalArn: own('a-only') }] },
      { name: 'empty', region: 'eu-west-1', accessEntries: [] },
    ],
  });
  expect([review, scan.findings]).toEqual([[], []]);
});

it.each([
  [liveEntry(`arn:aws:iam::${ACCOUNT}:root`), 'root user'],
  [liveEntry(user('intern')), 'An IAM user'],
  [liveEntry('arn:aws:iam::444455556666:role/vendor'), 'In another account, 444455556666'],
  [liveEntry(role('ops'), ADMIN), 'Cluster admin'],
  [liveEntry(role('gone')), 'IAM no longer has it'],
  [liveEntry(role('stale')), 'Re-created after its entry'],
  [
    liveEntry(role('odd'), { accessPolicies: [policy('View', 'Not_A_Namespace')] }),
    'Ignored, since it cannot be declared',
  ],
])('puts entry %# on the review list and in a comment', (entry, reason) => {
  const { review, text, scan } = init(accountWith([liveCluster({ entries: [entry] })]));
  expect(review).toEqual([expect.stringContaining(reason)]);
  expect(review[0]).toContain(entry.principalArn);
  expect(text).toMatch(new RegExp(`# REVIEW: .*${reason}`));
  expect(scan.findings.filter(({ kind }) => kind === 'entry-unexpected')).toEqual([]);
});

it('puts broad rules on the review list, and declares no failed or revoking one', () => {
  const rules = [
    liveRule('0.0.0.0/0', 'staff'),
    liveRule('10.1.0.0/16'),
    liveRule('10.2.0.0/16', 'a', { status: 'failed' }),
    liveRule('10.3.0.0/16', 'a', { status: 'revoking' }),
  ];
  const { review, document } = init(accountWith([], [liveEndpoint({ rules })]));
  expect(review).toEqual(
    ['every address', 'every VPN user', 'has failed'].map((text) => expect.stringContaining(text)),
  );
  expect(document.vpnEndpoints[0].authorizationRules).toEqual([
    { targetNetworkCidr: '0.0.0.0/0', accessGroupId: 'staff' },
    { targetNetworkCidr: '10.1.0.0/16', authorizeAllGroups: true },
  ]);
});

it('manages nothing that it could not read, not even a namesake of what it could', () => {
  const entries = [liveEntry(role('ops'))];
  const clusters = [
    liveCluster({ name: 'a', entries }),
    liveCluster({ name: 'b', region: 'us-east-1', entries }),
    liveCluster({ name: 'b', entries, failure: DENIED }),
    liveCluster({ name: 'legacy', settings: { authenticationMode: 'CONFIG_MAP' } }),
    liveCluster({ name: 'new', status: 'CREATING' }),
  ];
  const unlisted = [{ region: 'ap-south-1', type: 'cluster', failure: DENIED }];
  const { scan, review, unread } = init(accountWith(clusters, [liveEndpoint({ failure: DENIED })], { unlisted }));
  const managed = scan.targets.filter(({ mode }) => mode).map(({ region, name }) => `${region} ${name}`);
  expect(managed).toEqual(['eu-west-1 a', 'us-east-1 b']);
  expect(review.filter((line) => line.includes('Left out'))).toHaveLength(5);
  expect(unread).toBe(3);
});

it('refuses when it could read nothing', () => {
  expect(() => init(accountWith([liveCluster({ failure: DENIED })]))).toThrow(/could be read.*AccessDenied/s);
});

it('finds no drift, but is incomplete, when IAM and node groups cannot be read', () => {
  const entries = [liveEntry(ssoRole('Dev', 'a1')), liveEntry(role('nodes'), NODE)];
  const cluster = liveCluster({ entries, failedLookups: [{ lookup: 'nodegroup', failure: DENIED }] });
  const { scan, notRead, unread } = init(
    accountWith([cluster], [], { iam: { roles: { failure: DENIED }, users: { principals: [] } } }),
  );
  expect([scan.findings, unread]).toEqual([[], 1]);
  expect(notRead).toEqual([expect.stringContaining('node groups'), expect.stringContaining("IAM's roles")]);
});

it('writes a 40-cluster, 600-entry fleet in under a third of a flat list', () => {
  const clusters = Array.from({ length: 40 }, (_, n) => {
    const name = `${['prod', 'staging'][n % 2]}-team${n}`;
    const everywhere = ['ops', 'ci', 'audit', 'backup', 'argo', 'cost', 'security'].map((it) =>
      liveEntry(role(it), VIEW),
    );
    const inStage = ['dev', 'qa', 'support'].map((it) => liveEntry(role(it), n % 2 ? ADMIN : VIEW));
    const named = ['deploy', 'runner', 'flux'].map((it) => liveEntry(role(`${name}-${it}`), VIEW));
    const alone = ['x', 'y'].map((it) =>
      liveEntry(role(`app-${it}${n}`), { accessPolicies: [policy('Edit', `ns${n}`)] }),
    );
    return liveCluster({
      name,
      region: REGIONS[Math.floor(n / 20)],
      entries: [...everywhere, ...inStage, ...named, ...alone],
    });
  });
  expect(clusters.flatMap(({ entries }) => entries)).toHaveLength(600);
  const flat = clusters.map(({ name, entries }) => ({ name, accessEntries: entries.map(declareEntry) }));
  const { text, scan } = init(accountWith(clusters));
  expect(scan.findings).toEqual([]);
  expect(text.length).toBeLessThan(stringify({ clusters: flat }, { aliasDuplicateObjects: false }).length / 3);
});

const anyText = fc.oneof(
  fc.string({ unit: 'binary', minLength: 1 }),
  fc.constantFrom('*', '007', 'no', 'null', '#\n- x', '\uFFFD'),
);
const anyAccess = fc.oneof(
  fc.constantFrom(ADMIN, VIEW, NODE, { type: 'EC2', accessPolicies: [policy('AutoNode'), policy('View')] }),
  fc.record(
    {
      username: fc.constantFrom('deployer', 'x:{{SessionName}}', 'true', 'eks:x'),
      kubernetesGroups: fc.subarray([' padded ', '007', 'a: b', 'dev']),
      accessPolicies: fc.subarray([policy('Edit', '1e3', 'dev-*'), policy('KRO'), policy('Viev')]),
    },
    { requiredKeys: [] },
  ),
);
const anyCluster = fc.constantFrom('a', 'a-b', 'role', '007').chain((name) => {
  const arns = [
    ...['a', `${name}-nodes`, `team/${name}/ci`, 'gone', 'stale', 'aws-service-role/x/AWSServiceRoleForX'].map(role),
    ...[ssoRole('Dev', 'a1'), ssoRole('Dev', 'dead'), ssoRole('Two', 'a1'), ssoRole('Two', 'b2'), user('u')],
    ...[`arn:aws:iam::${ACCOUNT}:root`, ssoRole('Dev', 'a1').replace(ACCOUNT, '444455556666')],
  ].map((arn) => arn.replace(/\/ci$/, `/ci-${name}`));
  const entries = fc.uniqueArray(fc.tuple(fc.constantFrom(...arns), anyAccess), { selector: ([arn]) => arn });
  const uses = fc.subarray([
    nodegroup(role(`${name}-nodes`)),
    { arn: role('a'), usedBy: 'capability', name: 'kro', capabilityType: 'KRO', settled: true },
  ]);
  return fc
    .tuple(fc.constantFrom(...REGIONS), entries, uses)
    .map(([region, all, awsRoles]) =>
      liveCluster({ name, region, awsRoles, entries: all.map(([arn, access]) => liveEntry(arn, access)) }),
    );
});
const anyRule = fc
  .tuple(fc.constantFrom('0.0.0.0/0', '10.0.0.0/16', '2001:db8::/32'), fc.option(anyText, { nil: undefined }), anyText)
  .map(([cidr, group, description]) => liveRule(cidr, group, { description }));
const anyEndpoint = fc
  .tuple(fc.nat(2), fc.uniqueArray(anyRule, { selector: (rule) => `${rule.targetNetworkCidr} ${rule.accessGroupId}` }))
  .map(([n, rules]) => liveEndpoint({ name: `cvpn-endpoint-0${n}`, rules }));
const distinct = (target) =>
  fc.uniqueArray(target, { selector: ({ region, name }) => `${region} ${name}`, maxLength: 6 });

it('scans clean but for dead principals and missing node entries, in the same bytes whatever order it read in', () => {
  const property = fc.property(distinct(anyCluster), distinct(anyEndpoint), (clusters, endpoints) => {
    const { scan, text } = init(accountWith(clusters, endpoints));
    const expected = ['entry-orphaned', 'entry-stale', 'node-entry-missing'];
    expect(scan.findings.filter(({ kind }) => !expected.includes(kind))).toEqual([]);
    expect(scan.targets.filter(({ status }) => status !== 'in-sync' && status !== 'drifted')).toEqual([]);
    const reversed = accountWith(
      clusters.toReversed().map((cluster) => ({ ...cluster, entries: cluster.entries.toReversed() })),
      endpoints.toReversed().map((endpoint) => ({ ...endpoint, rules: endpoint.rules.toReversed() })),
    );
    expect(baselineOf(reversed, 'all').text).toBe(text);
  });
  fc.assert(property, { numRuns: 60 });
});
