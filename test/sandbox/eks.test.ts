import { EKS, paginateListAccessEntries } from '@aws-sdk/client-eks';
import { beforeEach, describe, expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { refuses } from './refuses.js';

const iam = (resource: string) => `arn:aws:iam::111122223333:${resource}`;
const policy = (name: string) => `arn:aws:eks::aws:cluster-access-policy/AmazonEKS${name}Policy`;
const [OPS, NEW, NODES, USER] = [iam('role/teams/ops'), iam('role/teams/new'), iam('role/nodes'), iam('user/intern')];
const LINKED = iam('role/aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS');
const clusterName = 'prod';
const ops = { clusterName, principalArn: OPS };
const view = { policyArn: policy('View'), accessScope: { type: 'cluster' } } as const;

const sandbox = useSandbox({
  principals: [NEW, USER],
  clusters: [
    {
      name: 'prod',
      tags: { team: 'payments' },
      autoModeNodeRoleArn: iam('role/auto'),
      nodegroups: [{ name: 'general', nodeRole: NODES }],
      fargateProfiles: [{ name: 'jobs', podExecutionRoleArn: iam('role/pods') }],
      capabilities: [{ name: 'argo', type: 'ARGOCD', roleArn: iam('role/argo') }],
      entries: [
        {
          principalArn: OPS,
          username: 'ops',
          kubernetesGroups: ['a'],
          accessPolicies: [{ policyArn: 'AmazonEKSViewPolicy' }],
        },
        { principalArn: NODES, type: 'EC2_LINUX' },
        { principalArn: LINKED, username: 'eks:managed' },
      ],
    },
    { name: 'legacy', authenticationMode: 'CONFIG_MAP' },
    { name: 'mixed', authenticationMode: 'API_AND_CONFIG_MAP' },
    { name: 'far', region: 'us-east-1' },
  ],
});

let eks: EKS;
beforeEach(() => {
  eks = new EKS({ maxAttempts: 1 });
});

const create = async (input) => (await eks.createAccessEntry({ clusterName, principalArn: NEW, ...input })).accessEntry;
const policiesOf = async (entry) => (await eks.listAssociatedAccessPolicies(entry)).associatedAccessPolicies;

describe('clusters', () => {
  it('belong to one region', async () => {
    expect((await eks.listClusters({ include: ['all'] })).clusters).toEqual(['legacy', 'mixed', 'prod']);
    expect((await new EKS({ region: 'us-east-1' }).listClusters()).clusters).toEqual(['far']);
    await refuses(eks.describeCluster({ name: 'far' }), 'ResourceNotFoundException', 'No cluster found');
  });

  it('describe their settings', async () => {
    expect((await eks.describeCluster({ name: 'prod' })).cluster).toMatchObject({
      arn: 'arn:aws:eks:eu-west-1:111122223333:cluster/prod',
      status: 'ACTIVE',
      tags: { team: 'payments' },
      accessConfig: { authenticationMode: 'API' },
      resourcesVpcConfig: {
        endpointPublicAccess: true,
        endpointPrivateAccess: false,
        publicAccessCidrs: ['0.0.0.0/0'],
      },
      computeConfig: { nodeRoleArn: iam('role/auto') },
    });
  });

  it('name the roles of their node groups, Fargate profiles and capabilities', async () => {
    expect((await eks.listNodegroups({ clusterName })).nodegroups).toEqual(['general']);
    expect((await eks.describeNodegroup({ clusterName, nodegroupName: 'general' })).nodegroup.nodeRole).toBe(NODES);
    expect((await eks.listFargateProfiles({ clusterName })).fargateProfileNames).toEqual(['jobs']);
    const { fargateProfile } = await eks.describeFargateProfile({ clusterName, fargateProfileName: 'jobs' });
    expect(fargateProfile.podExecutionRoleArn).toBe(iam('role/pods'));
    expect((await eks.listCapabilities({ clusterName })).capabilities).toMatchObject([
      { capabilityName: 'argo', type: 'ARGOCD' },
    ]);
    expect((await eks.describeCapability({ clusterName, capabilityName: 'argo' })).capability.roleArn).toBe(
      iam('role/argo'),
    );
    await refuses(eks.describeNodegroup({ clusterName, nodegroupName: 'gone' }), 'ResourceNotFoundException');
  });

  it('refuse entry calls in CONFIG_MAP mode and before they are active', async () => {
    await refuses(eks.listAccessEntries({ clusterName: 'legacy' }), 'InvalidRequestException', 'authentication mode');
    expect((await eks.listAccessEntries({ clusterName: 'mixed' })).accessEntries).toEqual([]);
    sandbox.account.cluster('prod').status = 'CREATING';
    await refuses(eks.listAccessEntries({ clusterName }), 'InvalidRequestException');
  });
});

describe('listing entries', () => {
  it('pages by 100 and skips nothing when entries go between pages', async () => {
    for (let n = 0; n < 247; n++) sandbox.account.putEntry('prod', { principalArn: iam(`role/r${n}`) });
    const sizes = [];
    for await (const { accessEntries } of paginateListAccessEntries({ client: eks }, { clusterName })) {
      sizes.push(accessEntries.length);
      sandbox.account.removeEntry('prod', accessEntries[0]);
    }
    expect(sizes).toEqual([100, 100, 50]);
  });

  it('refuses a page size over 100 and a made-up token', async () => {
    await refuses(eks.listAccessEntries({ clusterName, maxResults: 101 }), 'InvalidParameterException');
    await refuses(eks.listAccessEntries({ clusterName, nextToken: 'x' }), 'InvalidParameterException');
  });

  it('filters by policy', async () => {
    expect((await eks.listAccessEntries({ clusterName, associatedPolicyArn: policy('View') })).accessEntries).toEqual([
      OPS,
    ]);
  });
});

describe('creating an entry', () => {
  it.each([
    [{}, 'arn:aws:sts::111122223333:assumed-role/new/{{SessionName}}', []],
    [{ principalArn: USER }, USER, []],
    [
      { principalArn: 'arn:aws:iam::444455556666:role/audit' },
      'arn:aws:sts::444455556666:assumed-role/audit/{{SessionName}}',
      [],
    ],
    [{ type: 'EC2_LINUX', kubernetesGroups: [] }, 'system:node:{{EC2PrivateDNSName}}', ['system:nodes']],
    [{ username: 'dev:{{SessionName}}' }, 'dev:{{SessionName}}', []],
  ])('fills in the defaults for %j', async (input, username, kubernetesGroups) => {
    expect(await create(input)).toMatchObject({ username, kubernetesGroups, tags: {} });
  });

  it.each([
    [{ principalArn: iam('role/nobody') }, 'invalid principal'],
    [{ principalArn: iam('role/new') }, 'invalid principal'],
    [{ principalArn: 'arn:aws:sts::111122223333:assumed-role/new/session' }, 'invalid principal'],
    [{ principalArn: LINKED }, 'Service Linked Role'],
    [{ username: 'system:admin' }, 'must not begin with system:'],
    [{ username: '{{SessionName}}' }, 'colon'],
    [{ kubernetesGroups: ['system:masters'] }, 'cannot start with system:'],
    [{ type: 'EC2_LINUX', kubernetesGroups: ['a'] }, 'not allowed'],
    [{ type: 'EC2_LINUX', principalArn: USER }, 'must be IAM role'],
    [{ type: 'EC2', principalArn: 'arn:aws:iam::444455556666:role/nodes' }, 'same account'],
    [{ type: 'standard' }, 'type is invalid'],
    [{ tags: { 'AWS:owner': 'x' } }, 'reserved'],
  ])('refuses %j', (input, message) => refuses(create(input), 'InvalidParameterException', message));

  it('refuses a second entry for a principal, but answers a replayed token', async () => {
    const first = await create({ clientRequestToken: 'once' });
    expect(await create({ clientRequestToken: 'once' })).toEqual(first);
    await refuses(create({}), 'ResourceInUseException');
  });

  it('stops at 3,000 entries', async () => {
    for (let n = 3; n < 2999; n++) sandbox.account.putEntry('prod', { principalArn: iam(`role/r${n}`) });
    await create({});
    await refuses(create({ principalArn: USER }), 'ResourceLimitExceededException');
  });

  it('can take a while to reach Associate', async () => {
    sandbox.options.associateNotFoundCount = 1;
    await create({});
    const input = { clusterName, principalArn: NEW, ...view };
    await refuses(eks.associateAccessPolicy(input), 'ResourceNotFoundException', 'principalArn could not be found');
    expect((await eks.associateAccessPolicy(input)).associatedAccessPolicy.policyArn).toBe(view.policyArn);
  });
});

describe('changing an entry', () => {
  it('resets whatever an update leaves out', async () => {
    expect((await eks.updateAccessEntry({ ...ops, kubernetesGroups: ['b'] })).accessEntry.username).toContain(
      'assumed-role/ops/',
    );
    expect((await eks.updateAccessEntry({ ...ops, username: 'ops' })).accessEntry.kubernetesGroups).toEqual([]);
  });

  it('drops its policies and its ARN when it is deleted', async () => {
    const before = (await eks.describeAccessEntry(ops)).accessEntry.accessEntryArn;
    await eks.deleteAccessEntry(ops);
    await refuses(eks.deleteAccessEntry(ops), 'ResourceNotFoundException');
    expect((await create(ops)).accessEntryArn).not.toBe(before);
    expect(await policiesOf(ops)).toEqual([]);
  });

  it('refuses to change node entries and service-linked ones', async () => {
    await refuses(eks.updateAccessEntry({ clusterName, principalArn: NODES }), 'InvalidParameterException', 'STANDARD');
    await refuses(
      eks.associateAccessPolicy({ clusterName, principalArn: NODES, ...view }),
      'InvalidParameterException',
      'STANDARD',
    );
    await refuses(
      eks.deleteAccessEntry({ clusterName, principalArn: LINKED }),
      'InvalidParameterException',
      'Service Linked',
    );
  });

  it('merges and removes tags', async () => {
    const resourceArn = (await eks.describeAccessEntry(ops)).accessEntry.accessEntryArn;
    await eks.tagResource({ resourceArn, tags: { a: '1', b: '2' } });
    await eks.tagResource({ resourceArn, tags: { c: '3' } });
    await eks.untagResource({ resourceArn, tagKeys: ['a', 'b'] });
    expect((await eks.describeAccessEntry(ops)).accessEntry.tags).toEqual({ c: '3' });
    await refuses(eks.tagResource({ resourceArn, tags: {} }), 'BadRequestException');
    await refuses(eks.tagResource({ resourceArn: `${resourceArn}0`, tags: { a: '1' } }), 'NotFoundException');
  });
});

describe('policies', () => {
  it('change scope in place and are removed by ARN alone', async () => {
    const [before] = await policiesOf(ops);
    expect(before.accessScope).toEqual({ type: 'cluster', namespaces: [] });
    const accessScope = { type: 'namespace' as const, namespaces: ['dev-*'] };
    await eks.associateAccessPolicy({ ...ops, ...view, accessScope });
    expect(await policiesOf(ops)).toMatchObject([{ accessScope, associatedAt: before.associatedAt }]);
    await eks.disassociateAccessPolicy({ ...ops, policyArn: view.policyArn });
    expect(await policiesOf(ops)).toEqual([]);
  });

  it.each([
    [{ policyArn: policy('Imaginary') }, 'ResourceNotFoundException'],
    [{ policyArn: 'AmazonEKSViewPolicy' }, 'InvalidParameterException'],
    [{ accessScope: { type: 'namespace' } }, 'InvalidParameterException'],
    [{ accessScope: { type: 'cluster', namespaces: ['web'] } }, 'InvalidParameterException'],
  ])('refuse %j', (input, name) => refuses(eks.associateAccessPolicy({ ...ops, ...view, ...input }), name));

  it('are not all in the catalogue', async () => {
    const listed = (await eks.listAccessPolicies()).accessPolicies.map(({ arn }) => arn);
    expect(listed).toContain(policy('View'));
    expect(listed).not.toContain(policy('ClusterInsights'));
  });
});
