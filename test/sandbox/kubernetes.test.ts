import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { text } from 'node:stream/consumers';
import { EKS } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import { describe, expect, it } from 'vitest';
import { createCertificates } from '../../sandbox/kubernetes/certificates.js';
import { binding, role, rule } from '../../sandbox/kubernetes/manifests.js';
import { CALLER_ROLE, withReader } from '../../sandbox/kubernetes/reader.js';
import type { ClusterSeed } from '../../sandbox/sandbox.js';
import { useSandbox } from '../support/sandbox.js';

const AWS_AUTH = '/api/v1/namespaces/kube-system/configmaps/aws-auth';
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const READS = [
  AWS_AUTH,
  ...['roles', 'rolebindings', 'clusterroles', 'clusterrolebindings'].map((r) => `${RBAC}/${r}`),
];

const sandbox = useSandbox({ clusters: [withReader({ name: 'prod' })] });

async function sign({
  cluster = 'prod',
  hostname = 'sts.eu-west-1.amazonaws.com',
  secretAccessKey = 'sandbox',
  minutesAgo = 0,
  query = {},
  expiresIn = 60,
} = {}): Promise<string> {
  const credentials = { accessKeyId: 'ann@example.com', secretAccessKey, sessionToken: 'a+b/c=*' };
  const signer = new SignatureV4({ service: 'sts', region: 'eu-west-1', credentials, sha256: new EKS().config.sha256 });
  const signed = await signer.presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15', ...query },
      headers: { host: hostname, 'x-k8s-aws-id': cluster },
    },
    { expiresIn, signingDate: new Date(Date.now() - minutesAgo * 60_000) },
  );
  const url = `https://${hostname}/?${new URLSearchParams(signed.query as Record<string, string>)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
}

async function read(path: string, token?: string) {
  const { cluster } = await new EKS().describeCluster({ name: 'prod' });
  const ca = Buffer.from(cluster.certificateAuthority.data, 'base64');
  const headers = { authorization: `Bearer ${token ?? (await sign())}` };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    get(cluster.endpoint + path, { ca, headers }, resolve).on('error', reject);
  });
  const body = await text(response);
  const isJson = response.headers['content-type'] === 'application/json';
  return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(body) : body };
}

const statuses = () => Promise.all(READS.map(async (path) => (await read(path)).status));

describe('signing in', () => {
  it('serves the five reads to a reader, and logs them without the token', async () => {
    expect(await statuses()).toEqual([404, 200, 200, 200, 200]);
    const calls = sandbox.calls.filter(({ service }) => service === 'kubernetes');
    expect(calls.map(({ operation }) => operation).sort()).toEqual([
      'GetAwsAuth',
      'ListClusterRoleBindings',
      'ListClusterRoles',
      'ListRoleBindings',
      'ListRoles',
    ]);
    expect(calls[0]).toMatchObject({ input: { clusterName: 'prod' }, accessKeyId: 'ann@example.com', write: false });
    expect(JSON.stringify(sandbox.calls)).not.toContain('k8s-aws-v1');
  });

  it('is not trusted under another CA', async () => {
    const { ca } = createCertificates();
    sandbox.account.cluster('prod').address.certificateAuthority = Buffer.from(ca).toString('base64');
    await expect(read(AWS_AUTH)).rejects.toThrow(/certificate/);
  });

  it.each<[string, () => Promise<string>]>([
    ['that is empty', async () => ''],
    ['with another prefix', async () => (await sign()).replace('v1', 'v2')],
    ['with padding', async () => `${await sign()}=`],
    ['for another cluster', () => sign({ cluster: 'staging' })],
    ['for a host that is not STS', () => sign({ hostname: '127.0.0.1' })],
    ['from another secret key', () => sign({ secretAccessKey: 'other' })],
    ['from 16 minutes ago', () => sign({ minutesAgo: 16 })],
    ['that asks for over 900 seconds', () => sign({ expiresIn: 901 })],
    ['with another action', () => sign({ query: { Action: 'GetSessionToken' } })],
    ['with one more parameter', () => sign({ query: { Extra: '1' } })],
  ])('refuses a token %s, even if it admits all callers', async (_, token) => {
    sandbox.options.admitAllCallers = true;
    expect(await read(`${RBAC}/roles`, await token())).toMatchObject({ status: 401, body: { reason: 'Unauthorized' } });
  });

  it('accepts a token for 15 minutes, whatever it asks for', async () => {
    expect((await read(`${RBAC}/roles`, await sign({ minutesAgo: 14 }))).status).toBe(200);
  });
});

describe('who may read', () => {
  const [ALL, NONE, NOBODY] = [200, 403, 401].map((status) => READS.map(() => status));
  const ONLY_AWS_AUTH = [200, 403, 403, 403, 403];
  const masters = (arn = CALLER_ROLE) => `- { rolearn: "${arn}", groups: [system:masters] }\n`;
  const mapped = (mapRoles: string, authenticationMode: ClusterSeed['authenticationMode'] = 'CONFIG_MAP') => ({
    authenticationMode,
    kubernetes: { awsAuth: { mapRoles } },
  });
  const policy = (name: string, namespaces?: string[]): Partial<ClusterSeed> => {
    const accessScope = { type: namespaces ? ('namespace' as const) : ('cluster' as const), namespaces };
    return {
      entries: [{ principalArn: CALLER_ROLE, accessPolicies: [{ policyArn: `AmazonEKS${name}Policy`, accessScope }] }],
    };
  };
  const inOps = (...objects: object[]) => ({
    entries: [{ principalArn: CALLER_ROLE.replace('role/', 'role/team/'), kubernetesGroups: ['ops'] }],
    kubernetes: { objects },
  });
  const session = 'User arn:aws:sts::111122223333:assumed-role/sandbox/ann-example.com';

  it.each<[string, Partial<ClusterSeed>, number[]]>([
    ['a stranger', {}, NOBODY],
    ['a mapping', mapped(masters()), ALL],
    ['a mapping in mixed mode', mapped(masters(), 'API_AND_CONFIG_MAP'), ALL],
    ['a mapping in API mode', mapped(masters(), 'API'), NOBODY],
    ['a mapping under an entry', { ...inOps(), ...mapped(masters(), 'API_AND_CONFIG_MAP') }, NONE],
    ['a mapping in capitals', mapped(masters(CALLER_ROLE.toUpperCase()).replace('rolearn', 'roleARN')), ALL],
    ['a mapping with a path', mapped(masters(CALLER_ROLE.replace('role/', 'role/team/'))), NOBODY],
    ['the last of two mappings', mapped(`${masters()}- rolearn: ${CALLER_ROLE}`), NONE],
    ['a list with a byte-order mark', mapped(`\uFEFF${masters()}- username: x`), ALL],
    ['JSON with a stray character', mapped(`[{"rolearn": "${CALLER_ROLE}", "groups": ["system:masters"]}]]`), ALL],
    ['a mapping before one that is indented less', mapped(`  ${masters()}- rolearn: ${CALLER_ROLE}`), ALL],
    ['a list that does not parse', mapped(`${masters()}- [`), NOBODY],
    ['a list with a bare template', mapped(`${masters()}- username: {{SessionName}}`), NOBODY],
    ['a mapped account', { ...mapped(''), kubernetes: { awsAuth: { mapAccounts: '- 111122223333' } } }, NONE],
    ['the creator', { ...mapped(''), kubernetes: { creator: CALLER_ROLE } }, ALL],
    ['a mapped reader', withReader({ name: 'prod', ...mapped('') }), ALL],
    ['an entry in CONFIG_MAP mode', { ...policy('ClusterAdmin'), ...mapped('') }, NOBODY],
    ['an entry older than its role', { entries: [{ principalArn: CALLER_ROLE, createdAt: '2019-01-01' }] }, NOBODY],
    ['AdminView', policy('AdminView'), ALL],
    ['Admin', policy('Admin'), [200, 200, 200, 403, 403]],
    ['View of kube-*', policy('View', ['kube-*']), ONLY_AWS_AUTH],
    ['ClusterAdmin of web', policy('ClusterAdmin', ['web']), NONE],
    ['a bound group', inOps(binding('x', 'ClusterRole cluster-admin', 'Group ops')), ALL],
    ['a user named as the group', inOps(binding('x', 'ClusterRole cluster-admin', 'User ops')), NONE],
    ['a bound session', inOps(binding('x', 'ClusterRole cluster-admin', session)), ALL],
    ['view in kube-system', inOps(binding('kube-system/x', 'ClusterRole view', 'Group ops')), ONLY_AWS_AUTH],
    ['admin of web', inOps(binding('web/x', 'ClusterRole cluster-admin', 'Group ops')), NONE],
    ['a role that is missing', inOps(binding('x', 'ClusterRole later', 'Group ops')), NONE],
    ['other names', inOps(role('x', rule('*', '*', '*', 'y')), binding('x', 'ClusterRole x', 'Group ops')), NONE],
  ])('%s', async (_, seed, expected) => {
    sandbox.reset({ clusters: [{ name: 'prod', ...seed, kubernetes: { awsAuth: {}, ...seed.kubernetes } }] });
    expect(await statuses()).toEqual(expected);
  });

  it('names the user and the verb in a 403, whether or not aws-auth exists', async () => {
    sandbox.account.removeObject('prod', 'RoleBinding', 'kube-system/access-drift-reader');
    expect((await read(AWS_AUTH)).body.message).toMatch(/User ".*ann-example.com" cannot get resource "configmaps"/);
  });
});

describe('answers', () => {
  it('tells a missing aws-auth from any other 404', async () => {
    expect((await read(AWS_AUTH)).body).toMatchObject({ reason: 'NotFound', details: { name: 'aws-auth' } });
    sandbox.account.setAwsAuth('prod', { mapUsers: '[]' });
    expect((await read(AWS_AUTH)).body.data).toEqual({ mapUsers: '[]' });
    sandbox.fail({ operation: 'GetAwsAuth', error: { code: 'NotFound', status: 404 } });
    expect((await read(AWS_AUTH)).body).not.toHaveProperty('details');
  });

  it('lists roles with aggregated rules, null for none, and no kind', async () => {
    const added = rule('list', 'example.com', 'widgets');
    const labels = { 'rbac.authorization.k8s.io/aggregate-to-view': 'true' };
    sandbox.account.putObject('prod', { ...role('widgets', added), metadata: { name: 'widgets', labels } });
    sandbox.account.putObject('prod', role('empty'));
    const { items } = (await read(`${RBAC}/clusterroles`)).body;
    const named = (name: string) => items.find(({ metadata }) => metadata.name === name);
    for (const name of ['view', 'edit', 'admin']) expect(named(name).rules).toContainEqual(added);
    expect(named('empty')).toEqual({ metadata: { name: 'empty' }, rules: null });
  });

  it('pages through the list as it first was, until that expires', async () => {
    const { items } = (await read(`${RBAC}/roles`)).body;
    const half = Math.ceil(items.length / 2);
    const page = async (from = '') => (await read(`${RBAC}/roles?limit=${half}&continue=${from}`)).body;
    const first = await page();
    sandbox.account.putObject('prod', role('web/late'));
    const second = await page(first.metadata.continue);
    expect([first.items, second.items, second.metadata.continue]).toEqual([
      items.slice(0, half),
      items.slice(half),
      undefined,
    ]);

    sandbox.account.cluster('prod').kubernetes.snapshots.clear();
    expect(await page(first.metadata.continue)).toMatchObject({ code: 410, reason: 'Expired' });
  });

  it('takes the faults that other calls do', async () => {
    const fault = { operation: 'ListRoles', times: 1 };
    sandbox.fail({ ...fault, error: 'throttled' });
    sandbox.fail({ ...fault, reply: async (real) => ({ status: 200, body: String((await real()).body).slice(0, 8) }) });
    sandbox.fail({ ...fault, error: 'disconnect' });
    expect(await read(`${RBAC}/roles`)).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
    expect((await read(`${RBAC}/roles`)).body).toBe('{"kind":');
    await expect(read(`${RBAC}/roles`)).rejects.toThrow('socket hang up');
  });
});

it('lists and describes identity providers', async () => {
  const issuerUrl = 'https://login.example.com';
  sandbox.account.cluster('prod').identityProviders.push({ name: 'staff', issuerUrl, groupsClaim: 'groups' });
  const eks = new EKS();
  const { identityProviderConfigs } = await eks.listIdentityProviderConfigs({ clusterName: 'prod' });
  expect(identityProviderConfigs).toEqual([{ type: 'oidc', name: 'staff' }]);
  const describeOne = (name: string) =>
    eks.describeIdentityProviderConfig({ clusterName: 'prod', identityProviderConfig: { type: 'oidc', name } });
  expect((await describeOne('staff')).identityProviderConfig.oidc).toMatchObject({ issuerUrl, groupsClaim: 'groups' });
  await expect(describeOne('other')).rejects.toMatchObject({ name: 'ResourceNotFoundException' });
});
