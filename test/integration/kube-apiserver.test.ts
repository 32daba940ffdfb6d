// The sandbox is ours, and could share a misunderstanding with the engine. Here it plays only EKS, and the cluster's
// address leads to a real Kubernetes API.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import pMap from 'p-map';
import { beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { EKS_OBJECTS } from '../../sandbox/kubernetes/defaults.js';
import { clusterAccess } from '../../shared/access/paths.js';
import { allows } from '../../shared/access/rbac.js';
import { readerScript } from '../../shared/adopt/reader/script.js';
import { connect } from '../../shared/aws/connection.js';
import { isFullAdmin } from '../../shared/model/access.js';
import { isGradeAtLeast } from '../../shared/model/effect.js';
import { indexIam } from '../../shared/model/iam.js';
import { AUTHENTICATED, MASTERS } from '../../shared/model/kubernetes.js';
import { KUBERNETES_READER } from '../../shared/model/names.js';
import { stepOf } from '../../shared/model/steps.js';
import { signToken } from '../../shared/sources/kubernetes/inside.js';
import { mappingOf, readerManifests } from '../../shared/sources/kubernetes/reader.js';
import { readInventory } from '../../shared/sources/read-inventory.js';
import { can, inWords, mapping } from '../access/support.js';
import { ACCOUNT, policy, REGION, role } from '../support/builders.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { type Caller, collectionOf, RBAC, useKubeApiserver } from './kube-apiserver.js';
import { anyRbacSet, awsAuth, binding, groupNamed, rbacRole, userNamed } from './kube-objects.js';

const CLUSTER = 'prod';
const CI = role('ci');
const READER = { username: 'reader', groups: [KUBERNETES_READER] };
const ALL = { verb: '*', group: '*', resource: '*' };
/** The authorizer trails a write slightly, and aggregation trails further. */
const SOON = { timeout: 30_000, interval: 100 };

const sandbox = useSandbox({
  account: ACCOUNT,
  clusters: [{ name: CLUSTER, authenticationMode: 'API_AND_CONFIG_MAP' }],
  principals: [CI, role('dev'), role('team/ops')],
});
const kube = useKubeApiserver({
  clusterArn: `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/${CLUSTER}`,
  secretAccessKey: 'sandbox',
  callers: { sandbox: READER, stranger: { username: 'stranger', groups: [] } },
});

beforeAll(async () => {
  for (const name of ['dev', 'prod']) await kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  for (const manifest of readerManifests()) await kube.create(manifest);
  await serverSays(true, READER, { verb: 'list', group: RBAC, resource: 'roles' });
});

beforeEach(() => {
  sandbox.account.cluster(CLUSTER).address = { endpoint: kube.endpoint, certificateAuthority: btoa(kube.ca) };
});

const signedIn = ({ username = 'someone', groups = [] }: Partial<Caller>) => ({
  username,
  groups: [...groups, AUTHENTICATED],
});

const serverSays = (allowed: boolean, caller: Partial<Caller>, request) =>
  vi.waitFor(async () => expect(await kube.allows(signedIn(caller), request)).toBe(allowed), SOON);

async function read() {
  const inventory = await readInventory(await connect(), { regions: [REGION], scope: { kubernetes: true } });
  const [cluster] = inventory.clusters;
  return { cluster, access: clusterAccess(cluster, indexIam(inventory), 'aws') };
}

const OF_READER = ['read-only', 'read-only in kube-system'].map((rights) => `group ${KUBERNETES_READER} ${rights}`);

/** Every path into the cluster but the reader's own. */
const others = async () => inWords((await read()).access.paths()).filter((path) => !OF_READER.includes(path));
const pathOfOps = async () => (await read()).access.paths().find(({ principal }) => principal === 'group Ops');

const withBlock = (keys: string) =>
  workspace({ 'access.yaml': `{ version: 1, regions: [${REGION}], clusters: [{ name: ${CLUSTER}, ${keys} }] }` });

async function findingsIn(cwd: string) {
  const { stdout, stderr } = await runCli(['scan', '--format', 'json'], { cwd });
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout).findings;
}

const entry = (fields) => sandbox.account.putEntry(CLUSTER, { principalArn: CI, ...fields });
const bindOps = (clusterRole: string, namespace?: string) =>
  binding('ops', [groupNamed('Ops')], clusterRole, namespace);
const OPS = { groups: ['Ops'] };

async function init(): Promise<string> {
  const cwd = workspace();
  expect(await runCli(['init', '--kubernetes', '--region', REGION], { cwd })).toMatchObject({ code: 0 });
  return cwd;
}

it("init --kubernetes declares only the reader's two bindings on an untouched server, and scans clean", async () => {
  const cwd = await init();
  const group = KUBERNETES_READER;
  expect(parse(readFileSync(join(cwd, 'access.yaml'), 'utf8')).clusters).toEqual([
    {
      name: CLUSTER,
      region: REGION,
      accessEntries: [],
      roleBindings: [
        { group, clusterRole: group, maxGrade: 'read-only' },
        { group, role: group, namespaces: ['kube-system'], maxGrade: 'read-only' },
      ],
    },
  ]);
  const { code, stdout } = await runCli(['scan', '--format', 'json'], { cwd });
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ findings: [], targets: [{ status: 'in-sync' }] });
});

it("init, then scan, is clean with no flag on a server that has EKS's roles and bindings", async () => {
  await kube.add(...EKS_OBJECTS);
  await serverSays(true, { groups: ['eks:service-operations'] }, { verb: 'list', resource: 'nodes' });

  const cwd = workspace();
  expect(await runCli(['init', '--region', REGION], { cwd })).toMatchObject({ code: 0 });
  const [{ roleBindings }] = parse(readFileSync(join(cwd, 'access.yaml'), 'utf8')).clusters;
  expect(roleBindings).toMatchObject([{ group: KUBERNETES_READER }, { group: KUBERNETES_READER }]);
  const { code, stdout } = await runCli(['scan', '--format', 'json'], { cwd });
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { findings: [], targets: [{ status: 'in-sync' }] }]);
  expect(await others()).toEqual([]);

  await kube.add(binding('eks:helper', [groupNamed('eks:helper')], 'cluster-admin'));
  expect(await findingsIn(cwd)).toMatchObject([{ kind: 'binding-unexpected', subject: 'group eks:helper' }]);
});

describe('the reader', () => {
  const statusOf = async (path: string, name = CLUSTER) => {
    const token = await signToken(await connect(), { type: 'cluster', region: REGION, name });
    return (await kube.send('GET', path, undefined, { authorization: `Bearer ${token}` })).status;
  };

  it('signs in to one cluster only, with the right secret key', async () => {
    const roles = `/apis/${RBAC}/v1/roles`;
    expect([await statusOf(roles), await statusOf(roles, 'other')]).toEqual([200, 401]);
    process.env.AWS_SECRET_ACCESS_KEY = 'wrong';
    expect((await read()).cluster.rbac.failure.reason).toContain('401');
  });

  it.each([
    'secrets',
    'namespaces/kube-system/secrets',
    'namespaces/kube-system/secrets/aws-auth',
    'namespaces/kube-system/configmaps',
    'namespaces/kube-system/configmaps/extension-apiserver-authentication',
    'namespaces',
  ])('cannot read %s', async (path) => {
    expect(await statusOf(`/api/v1/${path}`)).toBe(403);
  });
});

describe("reader-access's script", () => {
  const target = { type: 'cluster', account: ACCOUNT, region: REGION, name: CLUSTER } as const;
  const text = readerScript([{ ...target, mode: 'CONFIG_MAP', readers: [{ arn: CI }], hasRoles: true }], 'aws');
  const script = () => join(workspace({ script: text }), 'script');
  const { item } = mappingOf(CI);
  const nodes = { rolearn: role('nodes'), username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:nodes'] };
  const dataNow = async () => (await kube.send('GET', '/api/v1/namespaces/kube-system/configmaps/aws-auth')).body.data;

  /** test/integration/reader-access.test.ts has the real AWS CLI. */
  function runAs(caller: string): Promise<string> {
    const arn = `arn:aws:sts::${ACCOUNT}:assumed-role/${caller}/ana`;
    const aws = `aws() { if [ $1 = sts ]; then echo ${arn}; else cp admin.json "$KUBECONFIG"; fi; }`;
    return kube.shell(`${aws}; export -f aws; bash ${script()} 2>&1; echo "exit $?"`);
  }

  it.each([
    ['a list with comments', `  # é "$x" \\n\n  - ${JSON.stringify(nodes)}\n\n# End`, [nodes]],
    [
      'a list with CRLF and a bare dash',
      `-\r\n  rolearn: ${role('dev')}\r\n  groups:\r\n  - a\r\n`,
      [{ rolearn: role('dev'), groups: ['a'] }],
    ],
    ['no list', undefined, []],
  ])('adds one item to %s, once', async (_, mapRoles, before) => {
    await kube.add({ ...awsAuth({}), data: { mapRoles, mapUsers: '[]' } });
    expect(await runAs('admin')).toMatch(/: done\nexit 0/);
    const data = await dataNow();
    expect([parse(data.mapRoles), data.mapUsers]).toEqual([[...before, item], '[]']);
    expect(await runAs('admin')).toMatch(/: done\nexit 0/);
    expect(await dataNow()).toEqual(data);
  });

  it.each([
    ['an indented flow list after a comment', `# Nodes\n  [${JSON.stringify(nodes)}]\n`, 'admin', /by hand.*exit 1/s],
    ['its item in a comment', `# - ${JSON.stringify(item)}\n`, 'admin', /Not done.*exit 1/s],
    ['a reader who is the admin that runs it, and may be the creator', '[]', 'ci', /exit 0/],
  ])('leaves aws-auth alone given %s', async (_, mapRoles, caller, outcome) => {
    await kube.add({ ...awsAuth({}), data: { mapRoles } });
    expect(await runAs(caller)).toMatch(outcome);
    expect(await dataNow()).toEqual({ mapRoles });
  });

  it('is refused whole by kubectl, if it is piped there as the manifests are', async () => {
    const output = await kube.shell(`kubectl apply -f - <${script()} 2>&1; echo "exit $?"`);
    expect(output).toMatch(/^error: [^\n]*\nexit 1\n$/);
  });
});

describe('the worked cases', () => {
  it('1: an entry hides an admin mapping, which is nothing in API mode', async () => {
    entry({ accessPolicies: [policy('View')] });
    await kube.add(awsAuth({ mapRoles: [{ rolearn: CI, groups: [MASTERS] }] }));
    await serverSays(true, { groups: [MASTERS] }, ALL);
    const { access } = await read();
    expect(inWords(access.withEntry(CI, undefined))).toEqual(['role/ci cluster-admin']);
    expect(inWords(access.paths())).toEqual(['role/ci read-only', ...OF_READER]);
    sandbox.account.cluster(CLUSTER).authenticationMode = 'API';
    expect((await read()).access.withEntry(CI, undefined)).toEqual([]);
  });

  it('2: a role with its path matches nobody, but one in another letter case does', async () => {
    const [withPath, inCapitals] = ['team/ops', 'OPS'].map((name) =>
      awsAuth({ mapRoles: [{ rolearn: role(name), groups: [MASTERS] }] }),
    );
    await kube.add(withPath);
    const { cluster, access } = await read();
    expect(cluster.awsAuth.mappings).toMatchObject([{ dead: expect.stringContaining('path') }]);
    expect(inWords(access.paths())).toEqual(OF_READER);
    await kube.remove(withPath);
    await kube.add(inCapitals);
    expect(await others()).toEqual(['role/team/ops cluster-admin']);
  });

  it.each([
    ['Ops', true, 'role/ci cluster-admin'],
    ['ops', false, 'group Ops cluster-admin'],
  ])('3: an entry in the group %s, where Ops is bound to cluster-admin', async (group, isAdmin, expected) => {
    entry({ kubernetesGroups: [group] });
    await kube.add(bindOps('cluster-admin'));
    await serverSays(true, OPS, ALL);
    await serverSays(isAdmin, { groups: [group] }, ALL);
    expect(await others()).toEqual([expected]);
  });

  it('4: cluster-admin in a RoleBinding is admin of one namespace', async () => {
    await kube.add(bindOps('cluster-admin', 'dev'));
    await serverSays(true, OPS, { verb: 'get', resource: 'secrets', namespace: 'dev' });
    await serverSays(false, OPS, { verb: 'get', resource: 'secrets', namespace: 'prod' });
    await serverSays(false, OPS, { verb: 'list', resource: 'nodes' });
    expect(await others()).toEqual(['group Ops admin in dev']);
    expect((await pathOfOps()).escalation).toBeUndefined();
  });

  it('5: edit in kube-system leads to cluster admin', async () => {
    await kube.add(bindOps('edit', 'kube-system'));
    const namespace = 'kube-system';
    await serverSays(true, OPS, { verb: 'update', resource: 'configmaps', name: 'aws-auth', namespace });
    await serverSays(true, OPS, { verb: 'create', resource: 'pods', namespace });
    await serverSays(true, OPS, { verb: 'impersonate', resource: 'serviceaccounts', namespace });
    await serverSays(false, OPS, ALL);
    expect(await pathOfOps()).toMatchObject({ grade: 'write', escalation: 'can run pods in kube-system' });
  });

  it('6: a role that is aggregated into view widens it, with no binding changed', async () => {
    const listSecrets = { verb: 'list', resource: 'secrets' };
    const extra = rbacRole('extra', [can('list', 'secrets')]);
    extra.metadata.labels = { [`${RBAC}/aggregate-to-view`]: 'true' };
    await kube.add(bindOps('view'));
    expect(await others()).toEqual(['group Ops read-only']);
    await kube.add(extra);
    await serverSays(true, OPS, listSecrets);
    expect(await others()).toEqual(['group Ops secrets']);
    await kube.remove(extra);
    await serverSays(false, OPS, listSecrets);
  });

  it('7: a binding gives nothing until its role exists', async () => {
    await kube.add(bindOps('later'));
    await serverSays(false, OPS, { verb: 'get', resource: 'pods' });
    expect(await others()).toEqual([]);
    expect(await findingsIn(withBlock('roleBindings: []'))).toContainEqual(
      expect.objectContaining({ kind: 'binding-unexpected', subject: 'group Ops' }),
    );
    await kube.add(rbacRole('later', [can('get', 'pods')]));
    await serverSays(true, OPS, { verb: 'get', resource: 'pods' });
    expect(await others()).toEqual(['group Ops read-only']);
  });

  it('8: a mapped account has what system:authenticated has, and an anonymous caller has not', async () => {
    await kube.add(awsAuth({ mapAccounts: ['444455556666'] }), binding('all', [groupNamed(AUTHENTICATED)], 'view'));
    const listPods = { verb: 'list', resource: 'pods' };
    await serverSays(true, { username: 'arn:aws:iam::444455556666:role/any' }, listPods);
    expect(await kube.allows({ username: 'system:anonymous', groups: ['system:unauthenticated'] }, listPods)).toBe(
      false,
    );
    expect(await others()).toEqual(['arn:aws:iam::444455556666:root read-only', `group ${AUTHENTICATED} read-only`]);
  });

  it('9: a role is admin by choice of session name', async () => {
    const session = (name: string) => `arn:aws:sts::${ACCOUNT}:assumed-role/dev/${name}`;
    entry({ principalArn: role('dev') });
    await kube.add(binding('ann', [userNamed(session('ann-example.com'))], 'cluster-admin'));
    await serverSays(true, { username: session('ann-example.com') }, ALL);
    await serverSays(false, { username: session('bob') }, ALL);
    expect(await others()).toEqual(['role/dev cluster-admin if']);
  });

  it("10: a mapping that takes the name of one of EKS's users has its access", async () => {
    const username = 'eks:addon-manager';
    await kube.add(binding('eks:addon-cluster-admin', [userNamed(username)], 'cluster-admin'));
    await serverSays(true, { username }, ALL);
    expect(await others()).toEqual([]);
    await kube.add(awsAuth({ mapRoles: [{ rolearn: CI, username }] }));
    expect(await others()).toEqual(['role/ci cluster-admin']);
  });

  it.each([
    ['without bind', [], 403, 'write'],
    ['with bind', [can('bind', 'clusterroles', RBAC)], 201, 'cluster-admin'],
  ])('11: creating ClusterRoleBindings, %s', async (_, more, status, grade) => {
    await kube.add(rbacRole('binder', [can('create', 'clusterrolebindings', RBAC), ...more]), bindOps('binder'));
    await serverSays(true, OPS, { verb: 'create', group: RBAC, resource: 'clusterrolebindings' });
    await serverSays(more.length > 0, OPS, { verb: 'bind', group: RBAC, resource: 'clusterroles' });
    const mine = binding('mine', [groupNamed('Ops')], 'cluster-admin');
    const asOps = { 'impersonate-user': 'someone', 'impersonate-group': 'Ops' };
    expect((await kube.send('POST', `${collectionOf(mine)}?dryRun=All`, mine, asOps)).status).toBe(status);
    expect(await others()).toEqual([`group Ops ${grade}`]);
  });

  it('12: a 404 on aws-auth means no mappings, and a 403 means unknown', async () => {
    expect((await read()).cluster.awsAuth).toEqual({ mappings: [], faults: [], absent: true });
    process.env.AWS_ACCESS_KEY_ID = 'stranger';
    expect((await read()).cluster.awsAuth.failure.reason).toContain('403');
    const { code, stdout } = await runCli(['scan', '--format', 'json'], { cwd: withBlock('awsAuth: []') });
    expect([code, JSON.parse(stdout).targets[0].status]).toEqual([3, 'unknown']);
  });
});

describe("a finding's command", () => {
  const summarize = (findings) => findings.map(({ kind, subject }) => `${kind} ${subject}`).sort();

  /** The object as it is on the server, after a person's edit. */
  async function edited(manifest, edit) {
    const { body } = await kube.send('GET', `${collectionOf(manifest)}/${manifest.metadata.name}`);
    return { ...body, ...edit(body) };
  }

  it('restores what is missing and removes what is not declared, whatever the names hold', async () => {
    const odd = `it's $(exit 1); "odd", --all`;
    const declared = [
      awsAuth({ mapRoles: [{ rolearn: CI, username: '{{SessionName}}', groups: [odd, '007'] }] }),
      binding('a', [groupNamed(odd)], 'edit', 'dev'),
      binding('b', [userNamed(odd)], 'logs', 'dev', 'Role'),
      binding('c', [{ kind: 'ServiceAccount', name: 'argo', namespace: 'dev' }], 'cluster-admin'),
    ];
    await kube.add(rbacRole('logs', [can('get', 'pods/log')], 'dev'), ...declared);
    const cwd = await init();
    for (const manifest of declared) await kube.remove(manifest);
    await kube.add(
      binding(`--all\t${odd}`, [groupNamed('Ops')], 'cluster-admin'),
      ...['one', 'two'].map((name) => binding(name, [userNamed('system:anonymous')], 'view', 'prod')),
    );
    onTestFinished(async () => {
      const made = (await read()).cluster.rbac.bindings.filter(({ name }) => /-[\da-f]{6}$/.test(name));
      for (const { name, namespace } of made) await kube.remove(binding(name, [], '', namespace));
    });

    const findings = await findingsIn(cwd);
    expect(summarize(findings)).toEqual([
      `binding-missing group ${odd}`,
      'binding-missing serviceaccount dev/argo',
      `binding-missing user ${odd}`,
      'binding-unexpected group Ops',
      'binding-unexpected user system:anonymous',
      `mapping-missing ${CI}`,
    ]);
    for (const { fix } of findings) await kube.shell(fix.command);
    expect(await findingsIn(cwd)).toEqual([]);
    await serverSays(false, OPS, ALL);
    await serverSays(true, { groups: [odd] }, { verb: 'create', resource: 'pods', namespace: 'dev' });
  });

  it('opens the right object where it takes an edit', async () => {
    const logs = rbacRole('logs', [can('get', 'pods/log')], 'dev');
    const shared = binding('logs', [groupNamed('Ops')], 'logs', 'dev', 'Role');
    const configMap = awsAuth({ mapRoles: [{ rolearn: CI, groups: ['Ops'] }] });
    await kube.add(logs, shared, configMap);
    // With no other admin, the mapping's fix would say what must come first.
    sandbox.account.putEntry(CLUSTER, { principalArn: role('dev'), accessPolicies: [policy('ClusterAdmin')] });
    const cwd = await init();
    const drifts = [
      [logs, () => ({ rules: [...logs.rules, can('list', 'secrets')] })],
      [shared, () => ({ subjects: [...shared.subjects, userNamed('intern')] })],
      [configMap, () => ({ data: { mapRoles: `- { rolearn: "${CI}", groups: [${MASTERS}] }` } })],
    ];
    for (const [manifest, edit] of drifts) {
      await kube.send('PUT', `${collectionOf(manifest)}/${manifest.metadata.name}`, await edited(manifest, edit));
    }

    const repairs = {
      'role-widened': () => edited(logs, () => ({ rules: logs.rules })),
      'binding-unexpected': () => edited(shared, () => ({ subjects: shared.subjects })),
      'mapping-changed': (advice) => edited(configMap, () => ({ data: { mapRoles: `- ${/\{.*/.exec(advice)}` } })),
    };
    const findings = await findingsIn(cwd);
    expect(findings.map(({ kind }) => kind).sort()).toEqual(Object.keys(repairs).sort());
    // kubectl refuses an edit that is of another object than the one that it opened.
    for (const { kind, fix } of findings) await kube.shell(fix.command, await repairs[kind](fix.edit));
    expect(await findingsIn(cwd)).toEqual([]);
  });
});

// Last, since it leaves its objects behind.
it('agrees with SubjectAccessReview, and grades no lower than its answers, on 300 random sets', async () => {
  const { seed } = fc.readConfigureGlobal();
  const sets = Array.from({ length: 300 }, (_, n) =>
    fc.sample(anyRbacSet(`set${n}`), { numRuns: 1, seed: seed + n, unbiased: true }),
  ).flat();
  const objects = sets.flatMap((set) => set.objects);
  await pMap(objects, kube.create, { concurrency: 16 });
  // The authorizer follows each of the four kinds in order, so once it knows these it knows all that came before.
  for (const namespace of [undefined, 'dev']) {
    const name = `last-${namespace}`;
    const last = rbacRole(name, [can('get', 'pods')], namespace);
    await kube.create(last);
    await kube.create(binding(name, [groupNamed(name)], name, namespace, last.kind));
    await serverSays(true, { groups: [name] }, { verb: 'get', resource: 'pods', namespace });
  }

  const { access } = await read();
  const answers = await pMap(
    sets.flatMap((set) => set.questions),
    async ({ caller, request }) => {
      const here = access
        .ofMapping(mapping(CI, caller.groups, caller.username))
        .filter(({ namespaces }) => !namespaces || namespaces.includes(request.namespace));
      const granting = here.filter((path) => {
        const bound = stepOf(path, 'binding')?.binding;
        return bound ? allows(access.rbac.rulesOf(bound), request) : isFullAdmin(path);
      });
      const theirs = await kube.allows(signedIn(caller), request);
      const isGraded = granting.every(({ grade }) => isGradeAtLeast(grade, leastGradeFor(request)));
      return { caller, request, theirs, ours: granting.length > 0, isGraded };
    },
    { concurrency: 16 },
  );
  expect(answers.filter(({ ours, theirs, isGraded }) => ours !== theirs || !isGraded)).toEqual([]);
  const allowed = answers.filter(({ theirs }) => theirs).length;
  // About a fifth are allowed, whatever the seed.
  expect(Math.min(allowed, answers.length - allowed)).toBeGreaterThan(answers.length / 8);
});

function leastGradeFor({ verb, group, resource }) {
  if (verb !== 'get' && verb !== 'list') return 'write';
  return ['', '*'].includes(group) && ['secrets', '*'].includes(resource) ? 'secrets' : 'read-only';
}
