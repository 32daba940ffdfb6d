// The shapes are those of Terraform 1.15 with version 6 of the AWS provider.
import { describe, expect, it } from 'vitest';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { publisherOf } from '../../shared/desired/publish.js';
import { diffStates } from '../../shared/run/diff.js';
import { containing, role, run } from './support.js';

const ENTRY = 'aws_eks_access_entry';
const POLICY = 'aws_eks_access_policy_association';
const RULE = 'aws_ec2_client_vpn_authorization_rule';
const GENERATED = 'arn:aws:sts::111122223333:assumed-role/web/{{SessionName}}';
const FROM_VARIABLE = { references: ['each.value.groups', 'each.value'] };
const IN_SHOP = [{ type: 'namespace', namespaces: ['shop'] }];
const EVERYWHERE = [{ type: 'cluster', namespaces: [] }];
const WEB = { cluster_name: 'live', region: 'eu-west-1', principal_arn: role('web') };
const EDIT = { ...WEB, policy_arn: 'AmazonEKSEditPolicy' };

/** Each resource is in a module, under a key that looks like a part of an address. */
function plan(resources, rest = {}) {
  const module = 'module.eks["a].b"]';
  const all = resources.map(({ type = ENTRY, name = 'web', ...resource }) => ({
    head: { address: `${module}.${type}.${name}[0]`, mode: 'managed', type, name },
    ...resource,
  }));
  const values = (pick) => ({
    root_module: {
      child_modules: [{ address: module, resources: all.filter(pick).map((it) => ({ ...it.head, values: pick(it) })) }],
    },
  });
  const configured = all.map(({ head: { type, name }, expressions }) => ({
    address: `${type}.${name}`,
    provider_config_key: 'aws',
    expressions,
  }));
  return {
    format_version: '1.2',
    planned_values: values(({ planned }) => planned),
    prior_state: { values: values(({ live }) => live) },
    resource_drift: all
      .filter(({ was }) => was)
      .map((it) => ({
        ...it.head,
        change: { actions: [it.live ? 'update' : 'delete'], before: it.was, after: it.live },
      })),
    resource_changes: all
      .filter(({ planned, actions }) => planned || actions)
      .map(({ head, live = null, planned, unknown = {}, actions = [live ? 'update' : 'create'] }) => ({
        ...head,
        change: { actions, before: live, after: planned, after_unknown: unknown },
      })),
    configuration: {
      provider_config: { aws: { expressions: { region: { constant_value: 'eu-north-1' } } } },
      root_module: { module_calls: { eks: { module: { resources: configured } } } },
    },
    ...rest,
  };
}

describe('what was set by hand', () => {
  const byHand = { ...WEB, kubernetes_groups: ['root'], user_name: 'boss' };
  const kept = { live: byHand, planned: byHand };

  it.each([
    ['does not set it', {}, undefined, {}],
    ['sets it to null', { kubernetes_groups: { constant_value: null } }, undefined, {}],
    ['ignores changes', { kubernetes_groups: { constant_value: ['dev'] } }, undefined, { kubernetesGroups: ['dev'] }],
    [
      'has an expression, and the plan shows the drift',
      { kubernetes_groups: FROM_VARIABLE, user_name: FROM_VARIABLE },
      { ...WEB, kubernetes_groups: [], user_name: GENERATED },
      {},
    ],
  ])('is not imported where the configuration %s', (_, expressions, was, expected) => {
    const { declared, review, leftOut } = run('terraform', plan([{ ...kept, was, expressions }]));
    expect(declared).toEqual([{ principalArn: role('web'), ...expected }]);
    expect(review).toEqual(containing('kubernetes_groups is not imported', 'user_name is not imported'));
    expect(leftOut).toBe(0);
  });

  it('is listed where an expression hides it and the state has taken it in', () => {
    const { declared, review } = run(
      'terraform',
      plan([{ ...kept, expressions: { kubernetes_groups: FROM_VARIABLE } }]),
    );
    expect(declared).toEqual([{ principalArn: role('web'), kubernetesGroups: ['root'] }]);
    expect(review.at(-1)).toContain(`set by hand: ${role('web')} (kubernetes_groups)`);
  });

  it('is imported once the configuration says the same', () => {
    const expressions = { kubernetes_groups: { constant_value: ['root'] }, user_name: { constant_value: 'boss' } };
    const { declared, review } = run('terraform', plan([{ ...kept, was: WEB, expressions }]));
    expect([declared, review]).toEqual([
      [{ principalArn: role('web'), username: 'boss', kubernetesGroups: ['root'] }],
      [],
    ]);
  });

  it('gives way to what the plan will set', () => {
    const planned = { ...WEB, kubernetes_groups: ['new'] };
    const resource = { was: WEB, live: byHand, planned, expressions: { kubernetes_groups: FROM_VARIABLE } };
    const { declared, review } = run('terraform', plan([resource]));
    expect([declared, review]).toEqual([[{ principalArn: role('web'), kubernetesGroups: ['new'] }], []]);
  });

  it.each([
    ['the drift', { was: { ...EDIT, access_scope: IN_SHOP } }],
    [
      'the configuration',
      {
        expressions: {
          access_scope: [{ type: { constant_value: 'namespace' }, namespaces: { constant_value: ['shop'] } }],
        },
      },
    ],
  ])("is taken off a policy's scope, as %s shows it", (_, evidence) => {
    const live = { ...EDIT, access_scope: EVERYWHERE };
    const { declared } = run('terraform', plan([{ planned: WEB }, { type: POLICY, live, planned: live, ...evidence }]));
    expect(declared[0].accessPolicies).toEqual([{ policyArn: 'AmazonEKSEditPolicy', accessScope: IN_SHOP[0] }]);
  });

  it("is taken off a rule's description in a refresh-only plan", () => {
    const rule = {
      client_vpn_endpoint_id: 'cvpn-endpoint-0a',
      target_network_cidr: '10.1.0.0/16',
      access_group_id: 'g',
    };
    const resource = { type: RULE, was: { ...rule, description: 'ours' }, live: { ...rule, description: 'theirs' } };
    expect(run('terraform', plan([resource])).document.vpnEndpoints[0].authorizationRules[0].description).toBe('ours');
  });

  it("is taken off an awscc entry's policies", () => {
    const live = {
      ...WEB,
      access_policies: [{ policy_arn: 'AmazonEKSAdminPolicy', access_scope: { type: 'cluster' } }],
    };
    const resource = { type: 'awscc_eks_access_entry', live, planned: live, expressions: {} };
    expect(run('terraform', plan([resource])).declared).toEqual([{ principalArn: role('web') }]);
  });
});

describe('a plan of some resources', () => {
  const other = (name) => ({ name, live: { ...WEB, principal_arn: role(name) } });

  it.each([{ complete: false }, {}])('with %j is filled from its prior state, less what it deletes', (rest) => {
    const resources = [{ planned: WEB }, other('api'), { ...other('old'), actions: ['delete'] }];
    const { declared, review, leftOut } = run('terraform', plan(resources, rest));
    expect(declared).toEqual([{ principalArn: role('api') }, { principalArn: role('web') }]);
    expect([review, leftOut]).toEqual([containing('prior state'), 0]);
  });

  it('lists what it cannot fill, what it defers and what it forgets', () => {
    expect(run('terraform', plan([{ planned: WEB }], { complete: false, prior_state: undefined })).leftOut).toBe(1);
    const deferred_changes = [{ resource_change: { type: ENTRY, address: `${ENTRY}.later` } }];
    const { review } = run(
      'terraform',
      plan([{ planned: WEB }, { ...other('old'), actions: ['forget'] }], { deferred_changes }),
    );
    expect(review).toEqual(containing(`Left out ${ENTRY}.later`, 'old[0]: Not imported: Terraform forgets'));
  });

  it('keeps, when it only refreshes, an entry that was deleted by hand', () => {
    const { declared, review } = run('terraform', plan([{ was: WEB }, other('api')], { resource_changes: undefined }));
    expect(review).toEqual([]);
    expect(declared).toEqual([{ principalArn: role('api') }, { principalArn: role('web') }]);
  });

  it('is refused if it failed', () => {
    expect(() => run('terraform', plan([{ planned: WEB }], { errored: true }))).toThrow('a plan that failed');
  });
});

describe('what is known only after apply', () => {
  it.each([
    [ENTRY, { principal_arn: true }, 'principal'],
    ['awscc_eks_access_entry', { principal_arn: true }, 'principal'],
    [ENTRY, { cluster_name: true }, 'cluster_name'],
    [POLICY, { principal_arn: true }, 'principal'],
    [POLICY, { access_scope: [{ namespaces: [false, true] }] }, 'access_scope.namespaces'],
    [RULE, { access_group_id: true }, 'access_group_id'],
    ['kubernetes_role_binding_v1', { metadata: [{ namespace: true }] }, 'metadata.namespace'],
    ['kubectl_manifest', { yaml_body: true }, 'content'],
  ])('in %s, as %j, is listed by address', (type, unknown, what) => {
    const { declared, review, leftOut } = run(
      'terraform',
      plan([{ planned: WEB }, { type, name: 'new', planned: {}, unknown }]),
    );
    expect(declared).toEqual([{ principalArn: role('web') }]);
    expect(review).toEqual(containing(`its ${what} is known only after apply`));
    expect([review[0].includes(`${type}.new[0]`), leftOut]).toEqual([true, 1]);
  });

  it('is no loss where the provider only fills in a default', () => {
    const withGroups = (kubernetes_groups) =>
      run(
        'terraform',
        plan([
          { planned: WEB, unknown: { kubernetes_groups: true, user_name: true }, expressions: { kubernetes_groups } },
        ]),
      );
    expect(withGroups(FROM_VARIABLE).review).toEqual([]);
    expect(withGroups({ references: ['random_pet.team.id'] }).leftOut).toBe(1);
  });

  it("takes --cluster for one new cluster and not for two, and the provider's region", () => {
    const entry = { planned: { principal_arn: role('web') }, unknown: { cluster_name: true } };
    const cluster = (name) => ({ type: 'aws_eks_cluster', name, planned: {} });
    const options = { cluster: 'live', partial: true };
    expect(run('terraform', plan([entry, cluster('a')]), options).document.clusters).toMatchObject([
      { name: 'live', region: 'eu-north-1' },
    ]);
    expect(run('terraform', plan([entry, cluster('a'), cluster('b')]), options)).toMatchObject({
      entries: 0,
      leftOut: 1,
    });
  });
});

describe('the diff of a plan whose access is not named yet', () => {
  const ADMIN = { policy_arn: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy' };
  const LIVE = { cluster_name: 'live' };
  const VPN = { client_vpn_endpoint_id: 'cvpn-endpoint-0a', target_network_cidr: '10.1.0.0/16' };
  const AWS_AUTH = { metadata: [{ name: 'aws-auth', namespace: 'kube-system' }] };
  const TEMPLATE = { template_body: 'Type: AWS::EKS::AccessEntry' };
  const from = (source) => ({ references: [`${source}.id`, source] });
  const ofVendor = { unknown: { principal_arn: true }, expressions: { principal_arn: from('aws_iam_role.vendor') } };
  const settings = {
    name: 'rest.yaml',
    text: `{ version: 1, regions: all, clusters: [{ name: live, accessEntries: [],
      roleBindings: [{ group: root, clusterRole: cluster-admin }] }] }`,
  };
  const filesOf = (input, options = {}) => [
    settings,
    { name: 'terraform.yaml', text: run('terraform', input, { partial: true, ...options }).text },
  ];
  const standing = { name: 'standing', live: WEB, planned: WEB, actions: ['no-op'] };
  const changesOf = (...resources) =>
    diffStates(filesOf(plan([standing])), filesOf(plan([standing, ...resources]))).changes;
  const vendor = [
    { planned: LIVE, ...ofVendor },
    {
      type: POLICY,
      planned: { ...LIVE, ...ADMIN, access_scope: EVERYWHERE },
      unknown: { principal_arn: true },
      expressions: { principal_arn: from(`${ENTRY}.web`) },
    },
  ];

  it('is one critical change for a new admin role, which names the role and the cluster', () => {
    expect(changesOf(...vendor)).toMatchObject([
      {
        severity: 'critical',
        summary: expect.stringMatching(/^module\.eks\.aws_iam_role\.vendor gets .* On cluster live\.$/),
        effects: [{ change: 'gains', grade: 'cluster-admin' }],
        file: 'terraform.yaml',
      },
    ]);
  });

  it("follows a module's for_each and variable to the role", () => {
    const input = plan([{ planned: LIVE, ...ofVendor, expressions: { principal_arn: from('each.value') } }]);
    const call = input.configuration.root_module.module_calls.eks;
    call.module.resources[0].for_each_expression = { references: ['var.roles'] };
    call.expressions = { roles: from('aws_iam_role.partner') };
    expect(run('terraform', input).document.unnamed).toMatchObject([{ holder: 'aws_iam_role.partner' }]);
  });

  const policy = (planned, unknown, expressions = {}) => ({ type: POLICY, planned, unknown, expressions });
  const binding = (type, name, rest = {}) => ({
    type,
    planned: { role_ref: [{ kind: 'ClusterRole', name }], subject: [{ kind: 'User' }] },
    unknown: { subject: [{ name: true }] },
    ...rest,
  });
  it.each([
    ['an entry that gives nothing yet', 'medium', { planned: LIVE, ...ofVendor }],
    ['an entry in a group of admins', 'critical', { planned: { ...LIVE, kubernetes_groups: ['root'] }, ...ofVendor }],
    ['an entry in another group', 'high', { planned: { ...LIVE, kubernetes_groups: ['dev'] }, ...ofVendor }],
    ["a node's entry", 'high', { planned: { ...LIVE, type: 'EC2_LINUX' }, ...ofVendor }],
    [
      'the groups of an entry that exists',
      'high',
      {
        live: WEB,
        planned: WEB,
        unknown: { kubernetes_groups: true },
        expressions: { kubernetes_groups: FROM_VARIABLE },
      },
    ],
    [
      'a viewer',
      'medium',
      policy({ ...LIVE, policy_arn: 'AmazonEKSViewPolicy', access_scope: IN_SHOP }, { principal_arn: true }),
    ],
    [
      'a cluster',
      'critical',
      policy({ principal_arn: role('web'), ...ADMIN, access_scope: EVERYWHERE }, { cluster_name: true }),
    ],
    ['a policy', 'critical', policy({ ...WEB, access_scope: EVERYWHERE }, { policy_arn: true })],
    [
      'a namespace',
      'high',
      policy({ ...EDIT, access_scope: [{ type: 'namespace' }] }, { access_scope: [{ namespaces: true }] }),
    ],
    [
      "a namespace in an awscc entry's policy",
      'high',
      {
        type: 'awscc_eks_access_entry',
        planned: {
          ...WEB,
          access_policies: [{ ...EDIT, access_scope: { type: 'namespace', namespaces: ['a', null] } }],
        },
        unknown: { access_policies: [{ access_scope: { namespaces: [false, true] } }] },
      },
    ],
    ['a VPN group', 'high', { type: RULE, planned: VPN, unknown: { access_group_id: true } }],
    [
      'an endpoint for all groups',
      'critical',
      {
        type: RULE,
        planned: { target_network_cidr: '10.1.0.0/16', authorize_all_groups: true },
        unknown: { client_vpn_endpoint_id: true },
      },
    ],
    [
      "aws-auth's text",
      'critical',
      { type: 'kubernetes_config_map_v1_data', planned: AWS_AUTH, unknown: { data: { mapRoles: true } } },
    ],
    [
      "aws-auth's text in a manifest",
      'critical',
      {
        type: 'kubernetes_manifest',
        planned: { manifest: { kind: 'ConfigMap', metadata: AWS_AUTH.metadata[0], data: {} } },
        unknown: { manifest: { data: { mapRoles: true } } },
      },
    ],
    ["an admin binding's subject", 'critical', binding('kubernetes_cluster_role_binding_v1', 'cluster-admin')],
    ["a viewer binding's subject", 'medium', binding('kubernetes_role_binding_v1', 'view')],
    [
      "a role's verbs",
      'high',
      { type: 'kubernetes_cluster_role_v1', planned: {}, unknown: { rule: [{ verbs: [true] }] } },
    ],
    ['a manifest', 'high', { type: 'kubectl_manifest', planned: {}, unknown: { yaml_body: true } }],
    [
      'an issuer',
      'high',
      { type: 'aws_eks_identity_provider_config', planned: LIVE, unknown: { oidc: [{ issuer_url: true }] } },
    ],
    ['a template that is not read', 'high', { type: 'aws_cloudformation_stack', planned: TEMPLATE }],
    ['a template', 'high', { type: 'aws_cloudformation_stack', planned: {}, unknown: { template_body: true } }],
    ['a principal that validate refuses', 'medium', { planned: { ...WEB, principal_arn: role('${TEAM}') } }],
    [
      "a new cluster's creator",
      'critical',
      {
        type: 'aws_eks_cluster',
        planned: { name: 'next', access_config: [{ bootstrap_cluster_creator_admin_permissions: true }] },
      },
    ],
  ])('grades %s as %s, by its address', (_, severity, resource) => {
    const address = `${resource.type ?? ENTRY}.new[0]`;
    const changes = changesOf({ ...resource, name: 'new' }).filter(({ summary }) => summary.includes(address));
    expect(changes.map((change) => change.severity)).toEqual([severity]);
  });

  it('grades a change that the plan defers', () => {
    const change = { actions: ['create'], after: { ...WEB, ...ADMIN, access_scope: EVERYWHERE } };
    const deferred_changes = [{ resource_change: { type: POLICY, address: `${POLICY}.later`, change } }];
    const { changes } = diffStates(filesOf(plan([])), filesOf(plan([], { deferred_changes })));
    expect(changes).toMatchObject([{ severity: 'critical' }]);
  });

  it('grades a binding and an aws-auth that are known, but not their cluster', () => {
    const subject = [{ kind: 'Group', name: 'guests' }];
    const planned = { role_ref: [{ kind: 'ClusterRole', name: 'cluster-admin' }], subject };
    const mapRoles = `[{ rolearn: "${role('guest')}", groups: [system:masters] }]`;
    const input = plan([
      { type: 'kubernetes_cluster_role_binding_v1', planned },
      { type: 'kubernetes_config_map_v1_data', planned: { ...AWS_AUTH, data: { mapRoles } } },
    ]);
    const { changes } = diffStates(filesOf(plan([])), filesOf(input));
    expect(changes).toMatchObject(Array(2).fill({ kind: 'unnamed', severity: 'critical' }));
  });

  it('is empty where the plan does not touch what is left out', () => {
    const stack = { type: 'aws_cloudformation_stack', live: TEMPLATE, planned: TEMPLATE, actions: ['no-op'] };
    expect(changesOf(stack)).toEqual([]);
  });

  it.each([
    ['helm_release', { chart: 'argo-cd', values: ['password: hunter2'] }, {}, 'medium'],
    ['aws_cloudformation_stack', { template_url: 'https://example.com/a.yaml' }, { template_body: true }, 'high'],
    ['aws_cloudformation_stack_set', {}, { template_url: true }, 'high'],
  ])('shows a %s that it cannot see into, which stops no other command', (type, planned, unknown, severity) => {
    const resource = { type, planned, unknown };
    expect(changesOf(resource)).toMatchObject([{ severity, summary: expect.stringContaining('may get access') }]);
    expect(changesOf({ type, planned, live: planned, actions: ['no-op'] })).toEqual([]);
    const files = filesOf(plan([standing, resource]));
    expect(files[1].text).not.toContain('hunter2');
    expect(parseDesiredState(files).clusters).toHaveLength(2);
    expect(diffStates(files, filesOf(plan([standing]))).changes).toEqual([]);
  });

  it('is all that reads the file, until --named-only drops that access', () => {
    const files = filesOf(plan(vendor));
    const refused = /terraform\.yaml:\d+: .*aws_eks_access_entry\.web\[0\] gives access that is not named yet/;
    expect(() => parseDesiredState(files)).toThrow(refused);
    expect(() => publisherOf({ parameter: '/access', files })).toThrow(refused);
    expect(parseDesiredState(filesOf(plan(vendor), { namedOnly: true })).clusters).toHaveLength(1);
  });
});

describe("a wrapper's text", () => {
  const json = JSON.stringify(plan([{ planned: WEB }], { prior_state: { format_version: '1.0' } }));

  it.each(['09:15:02.114 STDOUT terraform: ', '[live/eks] ', '\u001b[0;90m09:15:02.114\u001b[0m STDOUT [eks] tofu: '])(
    'is passed over where %j starts the line',
    (prefix) => expect(run('terraform', `${prefix}${json}\r\n`).declared).toEqual([{ principalArn: role('web') }]),
  );

  it.each([
    [`[a] ${json}\n[b] ${json}\n`, 'several units'],
    [`09:15:01.000 ERROR  unit b failed\n09:15:02.114 STDOUT terraform: ${json}`, 'With Terragrunt'],
    ['09:15 STDOUT terraform: {\n09:15 STDOUT terraform:   "terraform_version": "1.9.0"', 'With Terragrunt'],
  ])('is refused where there is more of it', (text, message) => {
    expect(() => run('terraform', text)).toThrow(message);
  });
});
