import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { compare } from '../../shared/compare/compare.js';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { bind, can, clusterWith, EVERYTHING, mapping } from '../access/support.js';
import { ACCOUNT, DENIED, iamOf, inventoryOf, liveEntry, NOW, role, ssoRole, user } from '../support/builders.js';
import { baselineOf } from './support.js';

const MASTERS = ['system:masters'];
const CONFIG_MAP = { authenticationMode: 'CONFIG_MAP' };
const SSO = ssoRole('Dev', 'a1');
const ISSUER = 'https://id.example.com';
const DEFAULTS = [bind('Group system:masters', 'cluster-admin'), bind('User eks:addon-manager', 'cluster-admin')];
const NODES = mapping(role('nodes'), ['system:bootstrappers', 'system:nodes'], 'system:node:{{EC2PrivateDNSName}}');
const NODE_GROUP = { arn: role('nodes'), usedBy: 'nodegroup', name: 'general', settled: true };
const IAM = iamOf([...['ci', 'team/ops', 'a-deploy', 'b-deploy', 'nodes'].map(role), SSO, user('team/ann')]);
const pathless = (arn) => arn.replace(/:role\/.*\//, ':role/');

const accountWith = (clusters) => inventoryOf({ clusters, iam: IAM });

function init(...clusters) {
  const inventory = accountWith(clusters);
  const baseline = baselineOf(inventory, 'all');
  const desired = parseDesiredState([{ name: 'access.yaml', text: baseline.text }]);
  return { ...baseline, scan: compare(desired, inventory, NOW), blocks: parse(baseline.text).clusters };
}

it('writes what clusters share once, and none of the defaults', () => {
  const cluster = (name, ...more) =>
    clusterWith({
      name,
      settings: CONFIG_MAP,
      awsRoles: [NODE_GROUP],
      mappings: [NODES, mapping(pathless(SSO), ['dev']), mapping(role(`${name}-deploy`), [], 'deploy')],
      bindings: [...DEFAULTS, bind('Group dev', 'edit', 'web'), bind('Group dev', 'edit', 'api'), ...more],
    });
  const { blocks, scan, clusters, unread } = init(
    cluster('a', bind('ServiceAccount web/app', 'edit', 'web')),
    cluster('b', bind('Group dev', 'view')),
  );
  expect(blocks).toEqual([
    {
      name: ['a', 'b'],
      region: 'eu-west-1',
      awsAuth: [
        { principalArn: 'arn:aws:iam::${account}:role/${cluster}-deploy', username: 'deploy' },
        { permissionSet: 'Dev', groups: ['dev'] },
      ],
      roleBindings: [{ group: 'dev', clusterRole: 'edit', namespaces: ['api', 'web'], maxGrade: 'write' }],
    },
    { name: 'b', region: 'eu-west-1', roleBindings: [{ group: 'dev', clusterRole: 'view', maxGrade: 'read-only' }] },
  ]);
  expect([scan.findings, clusters, unread]).toEqual([[], 2, 0]);
});

const WIDENED = {
  roles: [{ name: 'system:basic-user', rules: [can('list', 'secrets')] }],
  bindings: [bind('Group system:authenticated', 'system:basic-user')],
};

it.each([
  ['role/ci in aws-auth on prod: Cluster admin', { mappings: [mapping(role('ci'), MASTERS)] }],
  ['hides this mapping', { mappings: [mapping(role('ops'), MASTERS)], entries: [liveEntry(role('team/ops'))] }],
  ['someone changed its mapping', { mappings: [{ ...NODES, groups: MASTERS }], awsRoles: [NODE_GROUP] }],
  ['whoever creates it gets', { mappings: [mapping(role('gone'))] }],
  ['Every role and user', { mappings: [mapping('012345678901')] }],
  [
    'role/ci on prod: Cluster admin',
    {
      entries: [liveEntry(role('ci'), { kubernetesGroups: ['viewers'] })],
      bindings: [bind('Group viewers', 'cluster-admin')],
    },
  ],
  ['argo/app with ClusterRole cluster-admin', { bindings: [bind('ServiceAccount argo/app', 'cluster-admin')] }],
  ['Can become cluster admin: it can run pods', { bindings: [bind('Group dev', 'edit', 'kube-system')] }],
  ['with no credentials', { bindings: [bind('User system:anonymous', 'view')] }],
  ['everyone who signs in', { bindings: [bind('Group system:authenticated', 'view')] }],
  ['The role does not exist', { bindings: [bind('Group dev', 'later')] }],
  ['widened this role', WIDENED],
  [`${ISSUER} on prod: An OIDC provider`, { providers: [{ name: 'id', issuerUrl: ISSUER }] }],
])('declares, and puts on the review list: %s', (reason, fields) => {
  const { review, text, scan } = init(clusterWith(fields));
  expect(review).toContainEqual(expect.stringContaining(reason));
  expect(text).toContain('# REVIEW: ');
  expect(scan.findings).toEqual([]);
});

it.each([
  ['mapping-dead', { mappings: [{ ...mapping(role('team/ops'), MASTERS), dead: 'It has a path.' }] }],
  ['mapping-dead', { awsAuth: { mappings: [], faults: [{ key: 'mapRoles', reason: 'It is not YAML.' }] } }],
  ['binding-unexpected', { bindings: [bind('Group *', 'view')] }],
  ['mapping-unexpected', { mappings: [mapping(role('ci'), ['${cluster}-admins'])] }],
])('leaves out, with a note, what a scan then reports as %s', (kind, fields) => {
  const { review, blocks, scan } = init(clusterWith(fields));
  expect(blocks).toEqual([{ name: 'prod', region: 'eu-west-1', accessEntries: [] }]);
  expect(review).toEqual([expect.stringContaining('Left out')]);
  expect(scan.findings).toMatchObject([{ kind }]);
});

it('lets a scan see a missing role appear with more than read-only access', () => {
  const bindings = [bind('Group dev', 'later')];
  const desired = parseDesiredState([{ name: 'access.yaml', text: init(clusterWith({ bindings })).text }]);
  const later = clusterWith({ bindings, roles: [{ name: 'later', rules: [EVERYTHING] }] });
  expect(compare(desired, accountWith([later]), NOW).findings).toMatchObject([{ kind: 'role-widened' }]);
});

it.each([
  ['awsAuth', 'aws-auth', ['roleBindings', 'identityProviders']],
  ['rbac', 'RBAC', ['awsAuth', 'identityProviders']],
  ['identityProviders', 'OIDC providers', ['awsAuth', 'roleBindings']],
])('writes all that it read where %s was not, and turns nothing off', (section, name, kept) => {
  const { blocks, notRead, unread, text, scan } = init(
    clusterWith({
      entries: [liveEntry(role('ci'))],
      mappings: [mapping(role('ops'), MASTERS)],
      bindings: [bind('Group dev', 'view')],
      providers: [{ name: 'id', issuerUrl: ISSUER }],
      [section]: { failure: DENIED },
    }),
  );
  expect(blocks.map(Object.keys)).toEqual([['name', 'region', 'accessEntries', ...kept]]);
  expect([unread, notRead]).toEqual([1, [`${name} on prod: Not read. ${DENIED.reason}`]]);
  expect(text).not.toContain('kubernetes:');
  expect(scan).toMatchObject({ findings: [], targets: [{ status: 'unknown' }] });
});

it('manages a cluster without entries by one empty list, unless its aws-auth was not read', () => {
  const cluster = (fields) => clusterWith({ settings: CONFIG_MAP, ...fields });
  expect(init(cluster()).blocks).toEqual([{ name: 'prod', region: 'eu-west-1', awsAuth: [] }]);
  expect(init(cluster({ awsAuth: { failure: DENIED } }))).toMatchObject({ blocks: undefined, unread: 1 });
});

const anyName = fc.oneof(
  fc.constantFrom(
    'dev',
    'Dev',
    'system:masters',
    'system:authenticated',
    'system:anonymous',
    'eks:x',
    'a:{{SessionName}}',
  ),
  fc.constantFrom('007', 'no', ' padded ', 'a, b: [c]', '#\n- x', '!x', '\uFFFD', 'x'.repeat(3000)),
);
const anyMapping = fc.oneof(
  fc.constantFrom(NODES, mapping(ACCOUNT), mapping('012345678901')),
  fc
    .tuple(
      fc.constantFrom(
        ...['ci', 'OPS', 'a-deploy', 'b-deploy', 'gone', 'nodes'].map(role),
        ...[pathless(SSO), user('team/ann'), `arn:aws:iam::${ACCOUNT}:root`, 'arn:aws:iam::444455556666:role/x'],
      ),
      fc.array(anyName, { maxLength: 3 }),
      fc.oneof(fc.constant(''), anyName),
    )
    .map((fields) => mapping(...fields)),
);
const anyBinding = fc.oneof(
  { weight: 1, arbitrary: fc.constantFrom(...DEFAULTS, ...WIDENED.bindings) },
  {
    weight: 5,
    arbitrary: fc
      .tuple(
        fc.oneof(
          anyName.map((name) => `Group ${name}`),
          anyName.map((name) => `User ${name}`),
          fc.constant('ServiceAccount web/app'),
        ),
        fc.constantFrom('view', 'edit', 'cluster-admin', 'varies', 'later'),
        fc.constantFrom(undefined, 'web', '007', 'kube-system'),
        fc.boolean(),
      )
      .map(([subject, name, namespace, isRole]) => ({
        ...bind(subject, name, namespace),
        ...(namespace && isRole && { roleRef: { kind: 'Role', name } }),
      })),
  },
);
const anyRules = fc.subarray([can('get', 'pods'), can('get', 'secrets'), can('create', 'pods'), EVERYTHING]);
const anyCluster = fc
  .record({
    name: fc.constantFrom('a', 'b', 'c'),
    region: fc.constantFrom('eu-west-1', 'us-east-1'),
    mode: fc.constantFrom('API', 'API_AND_CONFIG_MAP', 'CONFIG_MAP'),
    entries: fc.subarray([liveEntry(role('team/ops'), { kubernetesGroups: ['dev'] }), liveEntry(SSO)]),
    mappings: fc.uniqueArray(anyMapping, { selector: ({ principal }) => principal }),
    bindings: fc.array(anyBinding),
    roles: fc.tuple(anyRules, anyRules, anyRules).map(([first, second, third]) => [
      { name: 'varies', rules: first },
      { name: 'varies', namespace: 'web', rules: second },
      { name: 'system:basic-user', rules: third },
    ]),
    providers: fc.subarray([{ name: 'id', issuerUrl: ISSUER, groupsClaim: 'groups' }], { maxLength: 1 }),
  })
  .map(({ mode, entries, ...fields }) =>
    clusterWith({
      ...fields,
      settings: { authenticationMode: mode },
      entries: mode === 'CONFIG_MAP' ? [] : entries,
      ...(mode === 'API' ? { awsAuth: undefined } : mode === 'CONFIG_MAP' && { awsRoles: [NODE_GROUP] }),
    }),
  );

it('scans clean but for what it says it left out, in the same bytes whatever order it read in', () => {
  const fleets = fc.uniqueArray(anyCluster, {
    selector: ({ region, name }) => region + name,
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.property(fleets, (clusters) => {
    const { scan, text, review } = init(...clusters);
    const isLeftOut = ({ subject }) => review.some((line) => line.startsWith(subject) && line.includes('Left out'));
    expect(scan.findings.filter((finding) => !isLeftOut(finding))).toEqual([]);
    expect(scan.targets.filter(({ status }) => status !== 'in-sync' && status !== 'drifted')).toEqual([]);
    const reversed = clusters.toReversed().map(({ awsAuth, rbac, ...cluster }) => ({
      ...cluster,
      awsAuth: awsAuth && { ...awsAuth, mappings: awsAuth.mappings.toReversed() },
      rbac: { ...rbac, bindings: rbac.bindings.toReversed() },
    }));
    expect(baselineOf(accountWith(reversed), 'all').text).toBe(text);
  });
  fc.assert(property, { numRuns: 60, endOnFailure: true });
});
