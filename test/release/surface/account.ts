// An account that has drifted from its desired state in every way that 0.1.0 reports.
import { binding } from '../../../sandbox/kubernetes/manifests.js';

const iam = (name: string) => `arn:aws:iam::111122223333:role/${name}`;
const policy = (name: string, ...namespaces: string[]) => ({
  policyArn: `AmazonEKS${name}Policy`,
  accessScope: namespaces.length > 0 ? { type: 'namespace', namespaces } : { type: 'cluster' },
});
const entry = (name: string, fields = {}) => ({ principalArn: iam(name), ...fields });
const rule = (octet: number, fields = {}) => ({
  targetNetworkCidr: `10.${octet}.0.0/16`,
  accessGroupId: 'staff',
  ...fields,
});

const VPN = 'cvpn-endpoint-0123456789abcdef0';
const OPS = entry('ops', { accessPolicies: [policy('ClusterAdmin')] });
const OLD = { createdAt: '2020-01-01T00:00:00Z' };

export const INTERN = entry('intern', { accessPolicies: [policy('ClusterAdmin')] });

export const SEED = {
  alias: 'payments',
  principals: [iam('absent'), iam('contractor'), { arn: iam('recreated'), createdAt: '2021-01-01T00:00:00Z' }],
  deletedPrincipals: [iam('deleted')],
  clusters: [
    {
      name: 'prod',
      nodegroups: [{ name: 'workers', nodeRole: iam('workers') }],
      entries: [
        OPS,
        INTERN,
        entry('retyped', { type: 'EC2_LINUX' }),
        entry('deploy', {
          username: 'someone',
          kubernetesGroups: ['operators'],
          tags: { team: 'web' },
          accessPolicies: [policy('Edit', 'api', 'web'), policy('Admin', 'db')],
        }),
        entry('recreated', OLD),
        entry('deleted', OLD),
      ],
    },
    { name: 'staging', entries: [OPS] },
    { name: 'lab', entries: [OPS] },
  ],
  vpnEndpoints: [
    {
      id: VPN,
      rules: [
        rule(0),
        rule(1, { accessGroupId: 'guests' }),
        rule(3, { status: 'failed' }),
        rule(4, { description: 'Old' }),
      ],
    },
  ],
};

export const DESIRED = JSON.stringify({
  version: 1,
  regions: ['eu-west-1'],
  limits: { grace: '0s' },
  groupNames: { guests: 'Guests' },
  clusters: [
    {
      name: 'prod',
      endpointPublicAccess: false,
      accessEntries: [
        OPS,
        entry('absent', { accessPolicies: [policy('View')] }),
        entry('never-created'),
        entry('retyped'),
        entry('deploy', {
          username: 'deploy',
          kubernetesGroups: ['deployers'],
          tags: { team: 'platform' },
          accessPolicies: [policy('Edit', 'api'), policy('View', 'logs')],
        }),
        entry('recreated'),
      ],
    },
    { name: 'staging', mode: 'enforce', accessEntries: [OPS] },
    { name: 'gone', accessEntries: [OPS] },
  ],
  vpnEndpoints: [{ id: VPN, authorizationRules: [rule(0), rule(2), rule(3), rule(4, { description: 'New' })] }],
});

/** A second account, for what 0.2.0 added, so that the first stays as 0.1.0 saw it. */
export const INSIDE_SEED = {
  principals: [iam('on-call'), iam('ci')],
  assumableRoles: ['audit'],
  clusters: [
    {
      name: 'prod',
      authenticationMode: 'API_AND_CONFIG_MAP',
      entries: [
        OPS,
        { ...OPS, principalArn: iam('aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admins_0123456789abcdef') },
      ],
      kubernetes: {
        awsAuth: { mapRoles: JSON.stringify([{ rolearn: iam('ci'), username: 'ci', groups: ['system:masters'] }]) },
        objects: [
          binding('debug', 'ClusterRole cluster-admin', 'Group debuggers'),
          binding('deploy', 'ClusterRole view', 'ServiceAccount ci/deploy'),
        ],
      },
    },
  ],
  directory: {
    groups: [{ name: 'Platform', members: ['ana'] }],
    permissionSets: [{ name: 'Admins', groups: ['Platform'] }],
  },
};

export const INSIDE_DESIRED = JSON.stringify({
  version: 1,
  regions: ['eu-west-1'],
  people: true,
  clusters: [
    {
      name: 'prod',
      owner: 'platform',
      accessEntries: [OPS, entry('on-call', { onRequest: '1h', accessPolicies: [policy('View')] })],
      awsAuth: [entry('absent', { groups: ['viewers'] })],
      roleBindings: [{ group: 'viewers', clusterRole: 'view' }],
    },
  ],
});
