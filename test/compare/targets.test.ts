import { describe, expect, it } from 'vitest';
import { compare } from '../../shared/compare/compare.js';
import {
  clusterBlock,
  DENIED,
  declaredEntry,
  desiredState,
  ENDPOINT,
  inventoryOf,
  liveCluster,
  liveEndpoint,
  liveEntry,
  NOW,
  policy,
  REGION,
  role,
  THROTTLED,
} from '../support/builders.js';
import { compareOne, found, PAST, statuses } from './support.js';

const DEV = role('dev');
const run = (blocks, clusters, inventory = {}, desired = {}) =>
  compare(
    desiredState({
      clusters: blocks.map((block, index) => clusterBlock({ origin: `access.yaml:${index + 1}`, ...block })),
      ...desired,
    }),
    inventoryOf({ clusters: clusters.map(liveCluster), ...inventory }),
    NOW,
  );

describe('matching', () => {
  it.each([
    [{ names: ['pro*'] }, 'in-sync'],
    [{ names: ['!lab'] }, 'in-sync'],
    [{ names: ['*', '!prod'] }, 'unmanaged'],
    [{ names: ['Prod'] }, 'unmanaged'],
    [{ regions: ['us-east-1'] }, 'unmanaged'],
    [{ regions: [REGION], matchTags: { team: 'pay' } }, 'in-sync'],
    [{ matchTags: { team: 'pay', tier: '1' } }, 'unmanaged'],
    [{ accessEntries: undefined }, 'unmanaged'],
  ])('a block with %j leaves the cluster %s', (block, status) => {
    expect(statuses(run([{ accessEntries: [], ...block }], [{ tags: { team: 'pay' } }]))).toEqual([status]);
  });

  it('reports unmanaged targets at the stated severity, and never offers them for writing', () => {
    const comparison = run(
      [],
      [{ entries: [liveEntry(DEV)] }],
      { endpoints: [liveEndpoint()] },
      { unmanaged: 'medium' },
    );
    expect(found(comparison)).toEqual(['medium target-unmanaged prod', `medium target-unmanaged ${ENDPOINT}`]);
    expect(comparison).toMatchObject({ clusters: [], endpoints: [] });
  });
});

describe('merging', () => {
  const declaring = (fields) => ({ accessEntries: [declaredEntry(DEV, fields)] });
  const prod = { entries: [liveEntry(DEV)] };

  it('unites groups, policies, namespaces and lifted guards, after dropping what has expired', () => {
    const blocks = [
      {
        ...declaring({ kubernetesGroups: ['b'], accessPolicies: [policy('Edit', 'web'), policy('View', 'web')] }),
        allow: ['replace'],
      },
      {
        ...declaring({ kubernetesGroups: ['a'], accessPolicies: [policy('Edit', 'api'), policy('View')] }),
        allow: ['grace'],
      },
      declaring({ type: 'EC2', accessPolicies: [policy('Edit')], expires: PAST }),
    ];
    const wanted = { kubernetesGroups: ['a', 'b'], accessPolicies: [policy('Edit', 'api', 'web'), policy('View')] };
    expect(run(blocks, [prod]).clusters).toMatchObject([{ allow: ['replace', 'grace'], entries: [{ wanted }] }]);
  });

  it.each([
    [['enforce', 'notify'], 'enforce', 'notify'],
    [['enforce', undefined], 'notify', 'enforce'],
    [[undefined], 'enforce', 'enforce'],
  ])('turns the modes %j under %s into %s', (modes, mode, expected) => {
    const blocks = modes.map((stated) => ({ mode: stated, accessEntries: [] }));
    expect(run(blocks, [{}], {}, { mode }).targets[0].mode).toBe(expected);
  });

  it.each([
    ['type', declaring({}), declaring({ type: 'EC2' })],
    ['username', declaring({ username: 'a' }), declaring({ username: 'b' })],
    ['tag team', declaring({ tags: { team: 'a' } }), declaring({ tags: { team: 'b' } })],
    [
      'endpointPublicAccess',
      { settings: { endpointPublicAccess: true } },
      { settings: { endpointPublicAccess: false } },
    ],
  ])('names both blocks that disagree on %s', (what, first, second) => {
    const comparison = run([first, second], [prod]);
    expect(comparison).toMatchObject({ targets: [{ status: 'unknown' }], clusters: [] });
    expect(comparison.targets[0].reason).toMatch(new RegExp(`access.yaml:1 .*${what}.* access.yaml:2 `));
  });
});

describe('cluster settings', () => {
  const open = { authenticationMode: 'API', endpointPublicAccess: true, publicAccessCidrs: ['203.0.113.0/24'] };

  it.each([
    [{ endpointPublicAccess: false }, ['high']],
    [{ publicAccessCidrs: ['203.0.113.0/25'] }, ['high']],
    [{ publicAccessCidrs: ['203.0.113.0/24', '198.51.100.0/24'] }, ['medium']],
    [{ publicAccessCidrs: ['203.0.113.0/25', '203.0.113.128/25'] }, ['medium']],
    [{ authenticationMode: 'API_AND_CONFIG_MAP' }, ['medium']],
    [open, []],
  ])('declared as %j give %j', (settings, severities) => {
    const { findings } = compareOne([], [], { cluster: { settings: open }, block: { settings } });
    expect(findings).toMatchObject(
      severities.map((severity) => ({ kind: 'cluster-setting', severity, repairable: false })),
    );
  });

  it.each([
    [undefined, 'unmanaged'],
    [[], 'not-covered'],
  ])('are compared where accessEntries is %j and the cluster is %s', (accessEntries, status) => {
    const comparison = run(
      [{ accessEntries, settings: { authenticationMode: 'API' } }],
      [{ settings: { authenticationMode: 'CONFIG_MAP' } }],
    );
    expect(statuses(comparison)).toEqual([status]);
    expect(found(comparison)).toContain('medium cluster-setting prod');
  });
});

it('names the list that would manage a CONFIG_MAP cluster, which takes no entries', () => {
  const clusters = [liveCluster({ settings: { authenticationMode: 'CONFIG_MAP' } })];
  expect(run([], [], { clusters }).findings).toMatchObject([
    { kind: 'target-unmanaged', summary: expect.stringContaining('No block gives it awsAuth,') },
  ]);
});

describe('what could not be read', () => {
  it.each([
    [{ status: 'CREATING' }, 'pending'],
    [{ status: 'DELETING', failure: DENIED }, 'pending'],
    [{ failure: THROTTLED }, 'unknown'],
    [{ failure: DENIED, status: undefined, tags: undefined }, 'unknown'],
  ])('proves nothing absent on a cluster with %j', (cluster, status) => {
    const comparison = compareOne([], [declaredEntry(DEV)], { cluster, block: { matchTags: {} } });
    expect(comparison).toMatchObject({ targets: [{ status }], findings: [], clusters: [] });
  });

  it('makes an endpoint unknown', () => {
    const comparison = run([], [], { endpoints: [liveEndpoint({ failure: THROTTLED })] });
    expect(comparison).toMatchObject({ targets: [{ status: 'unknown', transient: true }], findings: [] });
  });

  it('makes one unknown target of a region, lasting if any cause is', () => {
    const unlisted = [
      { region: REGION, type: 'vpn-endpoint', failure: THROTTLED },
      { region: REGION, type: 'cluster', failure: DENIED },
    ];
    const reason = expect.stringMatching(/clusters: AccessDenied.*\. Could not list its VPN endpoints: TooMany/);
    expect(run([], [], { unlisted }).targets).toEqual([
      { type: 'region', region: REGION, name: REGION, status: 'unknown', transient: false, reason },
    ]);
  });
});

describe('a block that matches nothing', () => {
  it('is medium for an exact name and info for a glob', () => {
    expect(found(run([{ names: ['lab-*'] }, { names: ['prd'] }, { names: ['prd'] }], []))).toEqual([
      'medium target-missing prd',
      'info target-missing lab-*',
    ]);
  });

  it.each([
    ['a region could not be listed', { unlisted: [{ region: REGION, type: 'cluster', failure: DENIED }] }],
    ['a region was left out', { scope: { regions: ['us-east-1'] }, regions: ['us-east-1'] }],
    ['clusters were filtered', { scope: { clusters: ['other'] } }],
    ['only endpoints were read', { scope: { endpoints: ['*'] } }],
    ['events named the targets', { scope: { targets: [] } }],
    ["a cluster's tags are unreadable", { clusters: [liveCluster({ tags: undefined, failure: DENIED })] }],
  ])('is not reported when %s', (_, inventory) => {
    expect(found(run([{ matchTags: { team: 'pay' } }], [], inventory))).toEqual([]);
  });

  it('is a warning when only one of its names is absent', () => {
    const comparison = run([{ names: ['prod', 'prd-2'], accessEntries: [] }], [{}]);
    expect(comparison).toMatchObject({ findings: [], warnings: [{ message: expect.stringContaining('prd-2') }] });
  });
});
