import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { containing, entryArn, role, run } from './support.js';

const resource = (type, attributes, rest = {}, instance = {}) => ({
  mode: 'managed',
  type,
  name: 'it',
  instances: [{ attributes, ...instance }],
  ...rest,
});
const SRE = { cluster_name: 'live', principal_arn: role('sre'), access_entry_arn: entryArn() };
const state = (...resources) => ({ version: 4, resources: [resource('aws_eks_access_entry', SRE), ...resources] });
const shown = (...resources) => ({
  format_version: '1.0',
  values: {
    root_module: {
      child_modules: [
        {
          resources: state(...resources).resources.map(({ instances, ...it }) => ({
            ...it,
            values: instances[0].attributes,
          })),
        },
      ],
    },
  },
});
const inPulumi = (type, outputs, rest = {}) => ({
  urn: `urn:pulumi:s::p::${type}::it`,
  type,
  custom: true,
  outputs,
  ...rest,
});
const stack = (...resources) => ({
  deployment: {
    resources: [
      inPulumi('aws:eks/accessEntry:AccessEntry', {
        clusterName: 'live',
        principalArn: role('sre'),
        accessEntryArn: entryArn(),
      }),
      ...resources,
    ],
  },
});
const secret = (value) => ({ '4dabf18193072939515e22adb298388d': 'x', plaintext: JSON.stringify(value) });
const INSIDE = { cluster: 'live' };

describe("an entry of a provider that is made from CloudFormation's types", () => {
  const scope = { type: 'namespace', namespaces: ['shop'] };
  const awscc = resource('awscc_eks_access_entry', {
    ...SRE,
    principal_arn: role('bot'),
    username: 'bot',
    kubernetes_groups: ['bots'],
    access_policies: [{ policy_arn: 'AmazonEKSViewPolicy', access_scope: scope }],
  });
  const native = inPulumi('aws-native:eks:AccessEntry', {
    clusterName: 'live',
    accessEntryArn: entryArn(),
    principalArn: role('bot'),
    username: 'bot',
    kubernetesGroups: [secret('bots')],
    accessPolicies: [{ policyArn: 'AmazonEKSViewPolicy', accessScope: secret(scope) }],
  });

  it.each([
    ['terraform', state(awscc)],
    ['terraform', shown(awscc)],
    ['pulumi', stack(native)],
  ])('is carried whole from %s', (format, input) => {
    expect(run(format, input).declared[0]).toEqual({
      principalArn: role('bot'),
      username: 'bot',
      kubernetesGroups: ['bots'],
      accessPolicies: [{ policyArn: 'AmazonEKSViewPolicy', accessScope: scope }],
    });
  });
});

it('carries a tainted entry, lists a deposed one, and passes over a data source', () => {
  const entry = (name, ...rest) => resource('aws_eks_access_entry', { ...SRE, principal_arn: role(name) }, ...rest);
  const input = state(
    entry('tainted', {}, { status: 'tainted' }),
    entry('old', {}, { deposed: '01', index_key: 'k' }),
    entry('seen', { mode: 'data' }),
  );
  const { declared, review, leftOut } = run('terraform', input);
  expect(declared).toEqual([{ principalArn: role('sre') }, { principalArn: role('tainted') }]);
  expect([review, leftOut]).toEqual([containing('aws_eks_access_entry.it["k"]: Its deposed copy'), 0]);
});

it("gives no account another's entry that has no ARN", () => {
  const entry = (name, provider, account?) =>
    resource(
      'aws_eks_access_entry',
      { ...SRE, principal_arn: role(name), access_entry_arn: account && entryArn(account) },
      { provider },
    );
  const input = state(entry('theirs', 'b', '999988887777'), entry('also-theirs', 'b'), entry('whose', 'c'));
  const { declared, review } = run('terraform', input, { account: '111122223333', region: 'eu-west-1' });
  expect([declared, review]).toEqual([[{ principalArn: role('sre') }], containing('whose on live: Left out')]);
});

it.each([
  ['terraform', 'aws_cloudformation_stack', { template_body: 'Type: AWS::EKS::AccessEntry # SECRET' }],
  ['terraform', 'aws_cloudcontrolapi_resource', { type_name: 'AWS::EKS::AccessEntry' }],
  ['terraform', 'awscc_ec2_client_vpn_authorization_rule', {}],
  ['terraform', 'aws_eks_identity_provider_config', {}],
  ['terraform', 'kubernetes_cluster_role_binding_v2', {}],
  ['terraform', 'kubectl_manifest', { yaml_body: 'kind: AccessEntry\nnote: SECRET' }],
  ['pulumi', 'kubernetes:eks.services.k8s.aws/v1alpha1:AccessEntry', {}],
  ['pulumi', 'aws-native:eks:IdentityProviderConfig', {}],
])('lists by type what %s has in %s', (format, type, values) => {
  const input = format === 'pulumi' ? stack(inPulumi(type, values)) : state(resource(type, values));
  const { review, leftOut, text } = run(format, input);
  expect([review, leftOut]).toEqual([containing(type), 1]);
  expect(text).not.toContain('SECRET');
});

it('says nothing of resources that grant no access', () => {
  const others = [
    resource('aws_cloudformation_stack', { template_body: 'Type: AWS::S3::Bucket' }),
    resource('kubectl_manifest', { yaml_body: 'kind: Secret' }),
    resource('kubernetes_config_map', { metadata: [{ name: 'aws-auth', namespace: 'default' }] }),
  ];
  expect(run('terraform', state(...others)).review).toEqual([]);
});

describe('a role binding', () => {
  const metadata = { name: 'b', namespace: 'shop' };
  const roleRef = { kind: 'ClusterRole', name: 'edit' };
  const subjects = [
    { kind: 'Group', name: 'dev', namespace: 'default' },
    { kind: 'ServiceAccount', name: 'bot', namespace: 'ci' },
  ];
  const manifest = { kind: 'RoleBinding', metadata, roleRef, subjects };
  const typed = { metadata: [metadata], role_ref: [roleRef], subject: subjects };

  it.each([
    ['terraform', state(resource('kubernetes_role_binding', typed))],
    ['terraform', shown(resource('kubernetes_role_binding_v1', typed))],
    ['terraform', state(resource('kubernetes_manifest', { manifest: { value: manifest, type: ['object'] } }))],
    ['terraform', shown(resource('kubernetes_manifest', { manifest }))],
    [
      'terraform',
      state(
        resource('kubectl_manifest', {
          yaml_body: stringify({ ...manifest, metadata: {} }),
          override_namespace: 'shop',
        }),
      ),
    ],
    ['pulumi', stack(inPulumi('kubernetes:rbac.authorization.k8s.io/v1:RoleBinding', manifest))],
  ])('from %s is carried, or listed on request (%#)', (format, input) => {
    const without = run(format, input, { kubernetes: false });
    expect(without).toMatchObject({ review: containing('--no-kubernetes'), leftOut: 1, bindings: 0 });
    expect(run(format, input).bindings).toBe(2);
    const { document, review } = run(format, input, INSIDE);
    expect(review).toEqual([]);
    expect(document.clusters[1]).toEqual({
      name: 'live',
      region: 'eu-west-1',
      managedBy: format,
      roleBindings: [
        { group: 'dev', clusterRole: 'edit', namespaces: ['shop'] },
        { serviceAccount: 'ci/bot', clusterRole: 'edit', namespaces: ['shop'] },
      ],
    });
  });

  it('on the whole cluster has no namespaces, and never becomes a pattern', () => {
    const subject = [subjects[0], { kind: 'User', name: '*' }];
    const { document, review } = run(
      'terraform',
      state(resource('kubernetes_cluster_role_binding', { ...typed, subject })),
      INSIDE,
    );
    expect(document.clusters[1].roleBindings).toEqual([{ group: 'dev', clusterRole: 'edit' }]);
    expect(review).toEqual(containing('a * would make it a pattern'));
  });
});

describe('aws-auth in a state', () => {
  const metadata = { name: 'aws-auth', namespace: 'kube-system' };
  const data = { mapRoles: stringify([{ rolearn: role('old'), groups: ['system:masters'] }]) };
  it.each([
    ['terraform', state(resource('kubernetes_config_map_v1_data', { metadata: [metadata], data }))],
    [
      'terraform',
      state(resource('kubernetes_manifest', { manifest: { value: { kind: 'ConfigMap', metadata, data } } })),
    ],
    ['terraform', shown(resource('kubectl_manifest', { yaml_body: stringify({ kind: 'ConfigMap', metadata, data }) }))],
    ['pulumi', stack(inPulumi('kubernetes:core/v1:ConfigMapPatch', { metadata, data: secret(data) }))],
  ])('from %s is carried, or listed on request with whom it names (%#)', (format, input) => {
    expect(run(format, input, { kubernetes: false }).review).toEqual([
      expect.stringMatching(/role\/old\..*import aws-auth/),
    ]);
    expect(run(format, input, INSIDE).document.clusters[1].awsAuth).toEqual([
      { principalArn: role('old'), groups: ['system:masters'] },
    ]);
  });
});

it.each([
  ['terraform', state(resource('helm_release', { values: ['password: hunter2'] }))],
  ['pulumi', stack(inPulumi('kubernetes:helm.sh/v3:Release', { values: { password: 'hunter2' } }))],
])("names %s's Helm releases, unless bindings are left out", (format, input) => {
  const { review, leftOut, text } = run(format, input);
  expect([review, leftOut]).toEqual([containing('Helm releases: The role bindings of '), 0]);
  expect(text).not.toContain('hunter2');
  expect(run(format, input, { kubernetes: false }).review).toEqual([]);
});

it('carries an OIDC provider', () => {
  const provider = { cluster_name: 'live', oidc: [{ issuer_url: 'https://id.example.com' }] };
  const { document } = run('terraform', state(resource('aws_eks_identity_provider_config', provider)));
  expect(document.clusters[1]).toMatchObject({ name: 'live', identityProviders: ['https://id.example.com'] });
});

describe('eksctl', () => {
  const config = (metadata, rest = {}) => ({
    kind: 'ClusterConfig',
    metadata: { name: 'live', region: 'eu-west-1', ...metadata },
    accessConfig: { bootstrapClusterCreatorAdminPermissions: false, accessEntries: [{ principalARN: role('sre') }] },
    ...rest,
  });
  const group = (name, amiFamily?) => ({ name, amiFamily, iam: { instanceRoleARN: role(name) } });

  it('gives the entries that it makes for nodes, and lists those whose role it names itself', () => {
    const { declared, review, leftOut } = run(
      'eksctl',
      config(
        {},
        {
          nodeGroups: [
            group('linux'),
            group('linux'),
            group('win', 'WindowsServer2022CoreContainer'),
            { name: 'plain' },
          ],
          managedNodeGroups: [group('managed')],
          remoteNetworkConfig: { iam: { roleARN: role('edge') } },
          karpenter: { version: '1.2.1' },
        },
      ),
    );
    expect(declared).toEqual([
      { principalArn: role('edge'), type: 'HYBRID_LINUX' },
      { principalArn: role('linux'), type: 'EC2_LINUX' },
      { principalArn: role('sre') },
      { principalArn: role('win'), type: 'EC2_WINDOWS' },
    ]);
    expect([review, leftOut]).toEqual([containing('node group plain on live', 'Karpenter'), 2]);
  });

  it('does not pass over a cluster whose kind is in another letter case', () => {
    const both = [config({}), config({ name: 'test' }, { kind: 'clusterconfig' })].map((one) => stringify(one));
    expect(run('eksctl', both.join('---\n')).document.clusters).toHaveLength(2);
  });

  it.each(['name', 'region'])('is refused if one option would stand for two variables in %s', (key) => {
    const both = (...variables) => variables.map((variable) => stringify(config({ [key]: variable }))).join('---\n');
    const options = { cluster: 'live', region: 'eu-west-1' };
    expect(() => run('eksctl', both('${BLUE}', '${GREEN}'), options)).toThrow('"${BLUE}", "${GREEN}"');
    expect(run('eksctl', both('${BLUE}', '${BLUE}'), options).document.clusters).toHaveLength(1);
  });
});

it.each([
  [
    'terraform',
    `$ terraform show -json\n${JSON.stringify(shown())}`,
    'other text before its JSON, which starts at line 2',
  ],
  ['terraform', `${JSON.stringify(shown())}\n::debug::SECRET`, 'other text after its JSON, at line 2'],
  ['pulumi', `warning: SECRET\n${JSON.stringify(stack(), null, 2)}`, 'other text before'],
  ['terraform', { encrypted_data: 'SECRET', encryption_version: 'v0' }, 'tofu show -json'],
  ['terraform', 'PK\x03\x04SECRET', 'is a saved plan'],
  ['terraform', '{"@level":"info"}\n{"@level":"SECRET"}', 'the log of a command'],
  ['terraform', { format_version: '1.0', valid: true }, 'is not a Terraform state'],
])('names why it cannot read a file as %s (%#)', (format, input, cause) => {
  expect(() => run(format, input, { partial: true })).toThrow(cause);
  expect(() => run(format, input, { partial: true })).not.toThrow('SECRET');
});

it.each([
  ['terraform', { version: 4, resources: [] }],
  ['terraform', { format_version: '1.0' }],
  ['terraform', { access_entries: {} }],
  ['pulumi', { deployment: {} }],
])('gives with --partial an empty file that adds up, for %s %j', (format, input) => {
  const { text, leftOut } = run(format, input, { partial: true });
  const main = { name: 'main', text: 'version: 1\nregions: all' };
  expect([parseDesiredState([main, { name: 'imported', text }]), leftOut]).toEqual([parseDesiredState([main]), 0]);
  expect(() => run(format, input)).toThrow('holds no access entry');
});
