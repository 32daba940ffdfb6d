import { describe, expect, it } from 'vitest';
import { answerFrom, whoHasAccess } from '../../shared/access/who/who.js';
import { targetKey } from '../../shared/model/target.js';
import { htmlDocument } from '../../shared/report/html/document.js';
import { pageData } from '../../shared/report/html/page-data.js';
import { selectAccess } from '../../shared/report/html/select/access.js';
import { csvOfView } from '../../shared/report/html/select/csv.js';
import { describeAmount } from '../../shared/report/html/select/targets.js';
import { pathsOf } from '../../shared/report/html/select/unpack.js';
import { markOf, readAddress } from '../../shared/report/html/select/view.js';
import { bound, holdingClusters, LEGACY, mapped, opened, REFUSED, stating } from '../ledger/inside.js';
import * as build from '../support/builders.js';
import { iamOf } from '../support/iam.js';
import { declaring, entry, scanned } from './page.js';

const { ENDPOINT, liveCluster, liveEndpoint, liveEntry, liveRule, policy, role, user } = build;
const [SOON, LATER] = ['2026-06-02T00:00:00Z', '2026-07-01T00:00:00Z'];

/** As in `role/ops write: expiring 2026-06-02`. */
const marksOf = (data) => {
  const { clusters, vpn } = selectAccess(data, { tab: 'access' });
  return [
    ...pathsOf(
      data,
      clusters.answers.flatMap(({ ways }) => ways),
    ),
    ...vpn.answers.flatMap(({ ways }) => ways),
  ]
    .map(({ holder, grade, prefix, cover }) =>
      `${data.holders[holder].label} ${grade ?? prefix}: ${markOf({ cover }) ?? 'none'} ${cover?.expires?.slice(0, 10) ?? ''}`.trim(),
    )
    .sort();
};

it('marks each policy of an entry by itself', () => {
  const entries = [
    entry('ops', policy('View'), policy('Edit', 'web'), policy('Admin', 'web')),
    entry('a'),
    entry('b'),
    entry('c'),
  ];
  const desired = declaring({
    clusters: [
      {
        name: 'prod',
        ignore: [{ principalArn: role('c') }],
        accessEntries: [
          { principalArn: role('ops'), accessPolicies: [policy('View'), { ...policy('Edit', 'web'), expires: SOON }] },
          { principalArn: role('a'), accessPolicies: [policy('View')], expires: SOON },
          { principalArn: role('b'), accessPolicies: [policy('View')], expires: SOON },
        ],
      },
      { name: '*', accessEntries: [{ principalArn: role('a'), accessPolicies: [policy('View')], expires: LATER }] },
    ],
  });
  desired.clusters[0].accessEntries[2].lentOn = { type: 'cluster', region: build.REGION, name: 'prod' };
  expect(marksOf(scanned({ clusters: [liveCluster({ entries })] }, desired))).toEqual([
    'role/a read-only: expiring 2026-07-01',
    'role/b read-only: lent 2026-06-02',
    'role/c read-only: ignored',
    'role/ops admin: undeclared',
    'role/ops read-only: none',
    'role/ops write: expiring 2026-06-02',
  ]);
});

const inside = holdingClusters(
  opened({
    entries: [liveEntry(user('intern'), { kubernetesGroups: ['jobs'] })],
    mappings: [mapped(LEGACY, ['system:masters'])],
    bindings: [bound('jobs', 'run', { namespace: 'web' }), bound('auditors', 'view')],
  }),
);
const accessEntries = [{ principalArn: user('intern'), kubernetesGroups: ['jobs'] }];

it.each([
  [{ awsAuth: [], roleBindings: [{ group: 'auditors', clusterRole: 'view' }] }, ['none', 'undeclared', 'undeclared']],
  [{}, ['undeclared', 'undeclared', 'undeclared']],
  [
    {
      awsAuth: [{ principalArn: LEGACY, groups: ['system:masters'], expires: SOON }],
      roleBindings: [{ group: 'jobs', clusterRole: 'run', namespaces: ['web'], expires: LATER }],
    },
    ['undeclared', 'expiring 2026-06-02', 'expiring 2026-07-01'],
  ],
])('marks mappings and bindings against %j', (lists, [auditors, legacy, intern]) => {
  expect(marksOf(scanned(inside, stating({ accessEntries, ...lists })))).toEqual([
    `group auditors read-only: ${auditors}`,
    `role/legacy cluster-admin: ${legacy}`,
    `user/intern write: ${intern}`,
  ]);
});

it('marks VPN rules, and leaves out one that narrower rules hide altogether', () => {
  const rules = [liveRule('10.0.0.0/23', 'a'), liveRule('10.0.0.0/24', 'b'), liveRule('10.0.1.0/24', 'c')];
  const authorizationRules = [{ targetNetworkCidr: '10.0.0.0/24', accessGroupId: 'b', expires: SOON }];
  const desired = declaring({ vpnEndpoints: [{ id: ENDPOINT, authorizationRules }] });
  expect(marksOf(scanned({ endpoints: [liveEndpoint({ rules })] }, desired))).toEqual([
    'b 10.0.0.0/24: expiring 2026-06-02',
    'c 10.0.1.0/24: undeclared',
  ]);
});

it.each([
  [{}, 'No principals'],
  [{ rbac: REFUSED }, 'Not read'],
  [{ awsAuth: undefined, rbac: undefined }, 'Incomplete: no principals in the part that was read'],
  [{ awsAuth: undefined, rbac: undefined, settings: { authenticationMode: 'CONFIG_MAP' } }, 'Not read'],
])('counts nobody in a cluster with %j as "%s"', (cluster, words) => {
  const data = scanned(holdingClusters(opened(cluster)), stating({ accessEntries: [] }));
  expect(describeAmount(0, 'principal', selectAccess(data, { tab: 'access' }).clusters)).toBe(words);
});

it('names the people behind a role that a Kubernetes group selects, as who does', () => {
  const arn = build.ssoRole('Admins', 'a');
  const clusters = [liveCluster({ entries: [liveEntry(arn, { kubernetesGroups: ['dba'] })] })];
  const live = { clusters, people: { roles: [{ arn, users: [{ name: 'ana' }], groupIds: [] }], groups: [] } };
  const { answers } = selectAccess(scanned(live, stating({})), { tab: 'access', who: 'group dba' }).clusters;
  expect(answers).toMatchObject([{ ways: [{ people: [{ name: 'ana' }] }] }]);
  expect(whoHasAccess(build.inventoryOf(live), { principals: ['group dba'] }).access).toMatchObject([
    { people: ['ana'] },
  ]);
});

it('does not call a rule ignored when its endpoint was never compared', () => {
  const rules = [liveRule('10.0.0.0/24', 'a'), liveRule('10.0.1.0/24', 'b')];
  const desired = declaring({
    vpnEndpoints: [{ id: ENDPOINT, authorizationRules: [], ignore: [{ accessGroupId: 'a' }] }],
  });
  expect(marksOf(scanned({ endpoints: [liveEndpoint({ rules, status: 'deleting' })] }, desired))).toEqual([
    'a 10.0.0.0/24: ignored',
    'b 10.0.1.0/24: uncompared',
  ]);
});

it('takes a name with a comma in it for one name', () => {
  const rules = ['Sales, EU', 'Sales', 'EU'].map((group) => liveRule('10.0.0.0/24', group));
  const data = scanned({ endpoints: [liveEndpoint({ rules })] }, stating());
  const found = (who) => selectAccess(data, { tab: 'access', who }).vpn.answers.map(({ holder }) => holder.label);
  expect(found('Sales, EU')).toEqual(['Sales, EU']);
  expect(found('"EU", "Sales"')).toEqual(['EU', 'Sales']);
});

it('never answers "none" about a type of target that the filters rule out', () => {
  const data = scanned({ clusters: [liveCluster()], endpoints: [liveEndpoint()] }, stating());
  const [cluster, endpoint] = data.targets.map(targetKey);
  expect(selectAccess(data, { tab: 'access', target: cluster, address: '10.0.0.1' }).fault).toMatch(/^An address/);
  expect(selectAccess(data, { tab: 'access', target: endpoint, grade: 'write' }).fault).toMatch(/^A namespace/);
  expect(readAddress(`#tab=matrix&target=${endpoint}`, data)).toEqual({ tab: 'matrix' });
  expect(readAddress(`#tab=matrix&target=${cluster}`, data)).toEqual({ tab: 'matrix', target: cluster });
});

it('says in the CSV what a filter dropped that may be what was asked for', () => {
  const entries = [liveEntry(role('ops'), { kubernetesGroups: ['dba'] })];
  const data = scanned(
    { clusters: [liveCluster({ entries })] },
    declaring({ clusters: [{ name: 'other', accessEntries: [] }] }),
  );
  expect(csvOfView(data, { tab: 'access', grade: 'admin' })).toContain('The ungraded access of role/ops may amount');
  expect(csvOfView(data, { tab: 'access', mark: 'undeclared' })).toContain('may be undeclared too');
  expect(csvOfView(data, { tab: 'access' })).not.toMatch(/may amount|undeclared too/);
});

it('drops from an address what no control would show', () => {
  const data = scanned({}, stating());
  expect(readAddress('#tab=access&grade=root&severity=high&who=a%26b', data)).toEqual({ tab: 'access', who: 'a&b' });
  expect(readAddress('#tab=constructor', data)).toEqual({ tab: 'findings' });
});

it('is not complete where IAM could not be listed', () => {
  const clusters = [opened({ identityProviders: { providers: [] }, entries: [entry('ops', policy('View'))] })];
  const desired = declaring({ clusters: [{ name: 'prod', accessEntries: [] }] });
  const refused = { failure: { reason: 'IAM refused.', transient: false } };
  expect(scanned({ clusters }, desired).complete).toBe(true);
  expect(scanned({ clusters, iam: { roles: refused, users: refused } }, desired).complete).toBe(false);
});

describe('what the read lacks', () => {
  const arn = build.ssoRole('Admins', 'a');
  const entries = [liveEntry(arn, { accessPolicies: [policy('View')] }), entry('ops')];
  const clusters = [opened({ identityProviders: { providers: [] }, entries })];
  const desired = declaring({ clusters: [{ name: 'prod', accessEntries: [] }] });
  const banner = (data) => htmlDocument(data, { script: '', style: '' }).match(/<noscript>.*<\/noscript>/s)[0];
  const amountFor = (data, who) => describeAmount(0, 'principal', selectAccess(data, { tab: 'access', who }).clusters);

  it.each([
    [{ clusters }, /1 target, all read/],
    [{ clusters: [liveCluster({ entries })] }, /read in part\. Left out: RBAC, OIDC providers\./],
    [{ clusters, scope: { iam: false } }, /read in part\. Left out: trust policies, IAM policies\./],
    [{ clusters, scope: { people: false } }, /read in part\. Left out: people\./],
    [{ clusters, people: REFUSED }, /read in part/],
  ])('is in the banner (%#)', (live, words) => {
    expect(banner(scanned(live, desired))).toMatch(words);
    expect(banner(pageData({ accounts: [{ inventory: build.inventoryOf(live) }] }))).toMatch(words);
  });

  it('keeps a search for a person from finding nobody, and gives the reason once', () => {
    const data = scanned({ clusters, people: REFUSED, policies: iamOf().policies }, desired);
    expect([amountFor(data, 'ana'), amountFor(data, 'role/none')]).toEqual([
      'Incomplete: no principals in the part that was read',
      'No principals',
    ]);
    expect(JSON.stringify(data).split(REFUSED.failure.reason)).toHaveLength(2);
  });

  it('includes everyone but the names that who was asked about', () => {
    const inventory = build.inventoryOf({ clusters });
    const data = pageData({ accounts: [{ inventory }], answer: answerFrom(inventory, { principals: ['ops'] }) });
    expect(data.holders.map(({ label }) => label)).toEqual(['role/ops']);
    expect(amountFor(data, 'Admins')).toBe('Not read');
    expect(csvOfView(data, { tab: 'access' })).toContain('This page holds only the access of ops.');
  });
});
