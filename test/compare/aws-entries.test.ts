import { describe, expect, it } from 'vitest';
import { DENIED, declaredEntry, iamOf, liveEntry, policy, role } from '../support/builders.js';
import { compareOne, found, statuses } from './support.js';

const USED = role('used');
const use = (usedBy, fields = {}) => ({ arn: USED, usedBy, name: 'main', settled: true, ...fields });
const usedAs = (...awsRoles) => ({ cluster: { awsRoles } });
const failing = (lookup) => ({ cluster: { failedLookups: [{ lookup, failure: DENIED }] } });
const argo = use('capability', { capabilityType: 'ARGOCD' });
const argoPolicies = [policy('ArgoCDCluster'), policy('ArgoCD', 'argocd')];

describe('an entry that AWS uses', () => {
  it.each([
    [use('nodegroup'), { type: 'EC2_LINUX' }],
    [use('nodegroup', { arn: role('with/path/USED') }), { type: 'EC2_WINDOWS' }],
    [use('fargate-profile'), { type: 'FARGATE_LINUX' }],
    [use('auto-mode'), { type: 'EC2', accessPolicies: [policy('AutoNode')] }],
    [use('cluster'), { username: 'eks:auto', accessPolicies: [policy('Compute'), policy('NetworkingCluster')] }],
    [argo, { accessPolicies: argoPolicies }],
  ])('is not drift for %j', (used, fields) => {
    const comparison = compareOne([liveEntry(USED, fields)], [], usedAs(used));
    expect(comparison.clusters[0].entries).toMatchObject([{ standing: 'aws', wanted: fields, findings: [] }]);
  });

  it('has additions reported, and keeps what AWS gives it', () => {
    const live = liveEntry(USED, {
      kubernetesGroups: ['x'],
      accessPolicies: [...argoPolicies, policy('ClusterAdmin')],
    });
    const comparison = compareOne([live], [], usedAs(argo));
    expect(found(comparison)).toEqual(['critical policy-unexpected role/used', 'high entry-groups role/used']);
    expect(comparison.clusters[0].entries[0].wanted).toMatchObject({
      kubernetesGroups: [],
      accessPolicies: argoPolicies,
    });
  });

  it('needs only its additions declared', () => {
    const live = liveEntry(USED, { accessPolicies: [...argoPolicies, policy('Edit')] });
    const declared = declaredEntry(USED, { accessPolicies: [policy('Edit')] });
    expect(found(compareOne([live], [declared], usedAs(argo)))).toEqual([]);
  });

  it('is left alone by a pattern for another type', () => {
    const pattern = declaredEntry(role('*'), { accessPolicies: [policy('View')] });
    expect(found(compareOne([liveEntry(USED, { type: 'EC2_LINUX' })], [pattern], usedAs(use('nodegroup'))))).toEqual(
      [],
    );
  });

  it.each([
    ['entry-type', {}, USED],
    ['entry-stale', { type: 'EC2_LINUX' }, { arn: USED, createdAt: '2026-03-09T00:00:00Z' }],
  ])('is never replaced for %s', (kind, fields, principal) => {
    const setting = { ...usedAs(use('nodegroup')), inventory: { iam: iamOf([principal]) } };
    const { findings } = compareOne([liveEntry(USED, fields)], [declaredEntry(USED, { type: 'EC2_LINUX' })], setting);
    expect(findings).toMatchObject([{ kind, repairable: false }]);
  });

  it('is kept even if its role is gone', () => {
    const setting = { ...usedAs(use('nodegroup')), inventory: { iam: iamOf([]) } };
    expect(found(compareOne([liveEntry(USED, { type: 'EC2_LINUX' })], [], setting))).toEqual([]);
  });
});

describe('a service-linked role', () => {
  const BATCH = role('aws-service-role/batch.amazonaws.com/AWSServiceRoleForBatch');
  const live = liveEntry(BATCH, { username: 'aws-batch', accessPolicies: [policy('AWSBatchNamespacePolicy', 'jobs')] });

  it.each([[[]], [[declaredEntry(role('*'))]], [[declaredEntry(BATCH)]]])(
    'is wanted as it is, given %j',
    (declared) => {
      expect(compareOne([live], declared).clusters[0].entries).toMatchObject([{ wanted: live, findings: [] }]);
    },
  );

  it('is never created', () => {
    const { findings } = compareOne([], [declaredEntry(BATCH)], { inventory: { iam: iamOf([BATCH]) } });
    expect(findings).toMatchObject([{ kind: 'entry-missing', repairable: false }]);
  });
});

describe('node-entry-missing', () => {
  it('is one reported finding for a role, however many parts use it', () => {
    const { findings } = compareOne([], [], usedAs(use('nodegroup'), use('fargate-profile', { name: 'pods' })));
    expect(findings).toMatchObject([{ kind: 'node-entry-missing', severity: 'high', repairable: false }]);
    expect(findings[0].summary).toContain('node group main, Fargate profile pods');
  });

  it.each([
    ['a node group that is being created', { awsRoles: [use('nodegroup', { settled: false })] }],
    ['a capability', { awsRoles: [argo] }],
    [
      'nodes that aws-auth may let in',
      { awsRoles: [use('nodegroup')], settings: { authenticationMode: 'API_AND_CONFIG_MAP' } },
    ],
  ])('is not raised for %s', (_, cluster) => {
    expect(found(compareOne([], [], { cluster }))).toEqual([]);
  });

  it('gives way to entry-missing when the entry is declared', () => {
    const setting = { ...usedAs(use('nodegroup')), inventory: { iam: iamOf([USED]) } };
    expect(found(compareOne([], [declaredEntry(USED, { type: 'EC2_LINUX' })], setting))).toEqual([
      'high entry-missing role/used',
    ]);
  });
});

describe('a failed lookup', () => {
  it.each([
    ['nodegroup', { type: 'EC2_LINUX' }, 'unknown'],
    ['fargate-profile', { type: 'FARGATE_LINUX' }, 'unknown'],
    ['capability', { accessPolicies: argoPolicies }, 'unknown'],
    ['capability', { accessPolicies: [policy('ClusterAdmin')] }, 'drifted'],
  ])('of a %s leaves a cluster with the undeclared %j %s', (lookup, fields, status) => {
    const comparison = compareOne([liveEntry(USED, fields)], [], failing(lookup));
    expect(statuses(comparison)).toEqual([status]);
    expect(comparison.findings).toHaveLength(status === 'unknown' ? 0 : 1);
  });

  it('leaves the cluster unknown, since a node entry may be missing, and its other entries repairable', () => {
    const comparison = compareOne([liveEntry(USED, { type: 'FARGATE_LINUX' })], [], failing('nodegroup'));
    expect(comparison).toMatchObject({
      targets: [{ status: 'unknown', reason: expect.stringContaining('node groups could not be read') }],
      findings: [{ kind: 'entry-unexpected', repairable: true }],
      warnings: [],
    });
  });
});
