import { describe, expect, it } from 'vitest';
import { compare } from '../../shared/compare/compare.js';
import { exitCodeOf } from '../../shared/report/exit-code.js';
import { verdictOf } from '../../shared/report/wording.js';
import { reportOf } from '../../shared/run/scan.js';
import {
  clusterBlock,
  declaredEntry,
  desiredState,
  endpointBlock,
  inventoryOf,
  liveCluster,
  liveEndpoint,
  liveEntry,
  NOW,
  policy,
  role,
} from '../support/builders.js';
import { compareOne, found } from './support.js';

describe('a block whose glob is mistyped', () => {
  const clusters = [liveCluster({ name: 'prod-eu' }), liveCluster({ name: 'prod-us' })];
  const typo = clusterBlock({ names: ['prd-*'], accessEntries: [] });
  const scan = (desired, live = {}) =>
    reportOf({
      pinned: { revision: { version: '1' } },
      comparison: compare(desiredState(desired), inventoryOf({ clusters, ...live }), NOW),
    });

  it('is not green when it is the only block, whatever --fail-on says', () => {
    const report = scan({ clusters: [typo] });
    expect(exitCodeOf(report, 'never')).toBe(3);
    expect(report.findings[0]).toMatchObject({ kind: 'target-missing', severity: 'high' });
    expect(report.findings[0].summary).toContain('prod-eu, prod-us went unchecked');
  });

  it('is not green when only the VPN was compared', () => {
    const vpnEndpoints = [endpointBlock({ authorizationRules: [] })];
    expect(exitCodeOf(scan({ clusters: [typo], vpnEndpoints }, { endpoints: [liveEndpoint()] }), 'low')).toBe(2);
  });

  it('is not green when every target is being created or deleted', () => {
    const desired = { clusters: [clusterBlock({ names: ['*'], accessEntries: [] })] };
    const live = { clusters: [liveCluster({ status: 'CREATING' })], endpoints: [liveEndpoint({ status: 'deleting' })] };
    expect(exitCodeOf(scan(desired, live), 'never')).toBe(3);
    expect(verdictOf(scan(desired, live))).toMatch(/^No target could be checked/);
    const beside = { ...live, clusters: [...live.clusters, liveCluster({ name: 'old' })] };
    expect(exitCodeOf(scan(desired, beside), 'low')).toBe(0);
  });

  it('is not green when there is no block at all', () => {
    expect(exitCodeOf(scan({}), 'low')).toBe(3);
  });

  it.each([
    ['another block matches', { clusters: [typo, clusterBlock({ names: ['prod-*'], accessEntries: [] })] }, {}],
    [
      'only settings are stated, and unmanaged targets are accepted',
      { unmanaged: 'info', clusters: [clusterBlock({ names: ['*'], settings: { authenticationMode: 'API' } })] },
      {},
    ],
    ['the account has no cluster yet', { clusters: [typo] }, { clusters: [] }],
  ])('does not cry wolf when %s', (_, desired, live) => {
    expect(exitCodeOf(scan(desired, live), 'low')).toBe(0);
  });
});

describe('the cluster admin policy on namespaces', () => {
  const holding = (...namespaces) => ({ accessPolicies: [policy('ClusterAdmin', ...namespaces)] });

  it.each([
    ['critical', ['*']],
    ['critical', ['kube-system']],
    ['critical', ['kube-*', 'web']],
    ['high', ['kube-public', 'web-*']],
  ])('is %s when undeclared on %j', (severity, namespaces) => {
    const comparison = compareOne([liveEntry(role('dev'), holding(...namespaces))], []);
    expect(found(comparison)).toEqual([`${severity} entry-unexpected role/dev`]);
  });

  it.each([
    ['critical', 'web'],
    ['high', 'kube-system'],
  ])('is %s when widened to * from %s', (severity, declared) => {
    const comparison = compareOne(
      [liveEntry(role('dev'), holding('*'))],
      [declaredEntry(role('dev'), holding(declared))],
    );
    expect(found(comparison)).toEqual([`${severity} policy-scope role/dev`]);
  });
});
