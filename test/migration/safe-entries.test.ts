import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { binding } from '../../sandbox/kubernetes/manifests.js';
import { CALLER_ROLE, withReader } from '../../sandbox/kubernetes/reader.js';
import { migrationCheck, parseDesiredState, plan } from '../../shared/index.js';
import { DEFAULT_FUNCTION, DEFAULT_PARAMETER } from '../../shared/model/names.js';
import { outline } from '../plan/support.js';
import { policy, REGION, role, ssoRole } from '../support/builders.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

const SUPPORT = ssoRole('Support', 'b');
const ADMIN = { principalArn: role('ops'), accessPolicies: [policy('ClusterAdmin')] };
const CI = { principalArn: role('ci'), accessPolicies: [policy('ClusterAdmin')] };
const MAPPED_CI = { rolearn: role('ci'), groups: ['system:masters'] };

function cluster(name: string, mapRoles, entries, objects = []) {
  const kubernetes = { awsAuth: { mapRoles: JSON.stringify(mapRoles) }, objects };
  return withReader({ name, region: REGION, authenticationMode: 'API_AND_CONFIG_MAP', entries, kubernetes });
}

const sandbox = useSandbox({
  principals: [SUPPORT, role('ci')],
  clusters: [
    cluster(
      'prod',
      [MAPPED_CI, { rolearn: SUPPORT.replace(/\/.*\//, '/'), username: '{{SessionNameRaw}}' }],
      [ADMIN, { principalArn: role('stray'), accessPolicies: [policy('View')] }],
      [binding('shop/kim', 'ClusterRole edit', 'User kim@example.com')],
    ),
    cluster('moved', [MAPPED_CI], [ADMIN, CI]),
  ],
});

const CHECK = ['migration-check', '--region', REGION, '--cluster'];
const stateOf = (...texts: string[]) => parseDesiredState(texts.map((text, n) => ({ name: `${n}.yaml`, text })));
const declaring = (name: string, ...accessEntries) =>
  JSON.stringify({ version: 1, regions: 'all', clusters: [{ name, accessEntries }] });
const READER = { principalArn: CALLER_ROLE, kubernetesGroups: ['access-drift-reader'] };
const planned = async (...texts: string[]) => outline((await plan(stateOf(...texts), { clusters: ['prod'] })).plan);

describe('the entries', { timeout: 60_000 }, () => {
  async function printed() {
    const { stdout } = await runCli([...CHECK, 'prod']);
    return stdout.slice(stdout.indexOf('# These entries'));
  }

  it('leave out one that would only hide a mapping, and say so', async () => {
    const text = await printed();
    expect(parse(text).clusters[0].accessEntries).toMatchObject([{ principalArn: role('ci') }]);
    expect(text).toContain(`REVIEW: ${SUPPORT} on prod: Left out`);
  });

  it.each([
    ['with regions', `regions: [${REGION}]\n`],
    ['as they are', ''],
  ])('delete nothing when they are used alone, %s', async (_, more) => {
    expect(await planned(more + (await printed()))).toEqual(['Create ci: ready', 'Associate ci: ready']);
  });

  it('hide no drift when they are added to other files', async () => {
    expect(await planned(declaring('prod', ADMIN, READER), await printed())).toEqual([
      'Create ci: ready',
      'Associate ci: ready',
      'Delete stray: ready',
    ]);
  });

  it('do not make the cluster look checked when they are used alone', async () => {
    const { findings } = await plan(stateOf(await printed()), { clusters: ['prod'] });
    expect(findings.map(({ kind }) => kind)).toEqual(['entry-missing', 'target-unmanaged']);
  });

  it('are written by --out as they are printed, and never over a file', async () => {
    const cwd = workspace({});
    const write = () => runCli([...CHECK, 'prod', '--out', 'access/new.yaml', '--format', 'json'], { cwd });
    const first = await write();
    expect([first.code, JSON.parse(first.stdout).targets[0].status]).toEqual([2, 'not-ready']);
    const text = await printed();
    sandbox.account.putEntry('prod', CI);
    expect(await write()).toMatchObject({ code: 1, stderr: expect.stringContaining('exists already') });
    expect(readFileSync(join(cwd, 'access/new.yaml'), 'utf8')).toBe(text);
  });

  it('are not offered where RBAC was not read', async () => {
    sandbox.fail({ operation: 'ListRoleBindings', error: 'denied', times: Infinity });
    const cwd = workspace({});
    expect((await runCli([...CHECK, 'prod', '--out', 'new.yaml'], { cwd })).code).toBe(3);
    expect(existsSync(join(cwd, 'new.yaml'))).toBe(false);
  });
});

describe('a cluster whose entries exist', { timeout: 60_000 }, () => {
  const check = async (more = {}) =>
    (await migrationCheck({ regions: [REGION], clusters: ['moved'], ...more })).targets[0];

  function publish(value: string, name = DEFAULT_PARAMETER) {
    const parameter = { name, value, version: 1, type: 'String', tier: 'Standard', modifiedAt: new Date() } as const;
    sandbox.account.parametersIn(REGION).set(name, { ...parameter, earlierVersions: [] });
  }

  function deploy(desiredState: string) {
    const variables = { STATE_BUCKET: 'state', DESIRED_STATE_PARAMETER: DEFAULT_PARAMETER };
    sandbox.account.functions.set(`${REGION}/${DEFAULT_FUNCTION}`, async () => ({}));
    sandbox.account.functionVariables.set(`${REGION}/${DEFAULT_FUNCTION}`, variables);
    publish(desiredState);
  }

  it('is ready with no stack, and with one that has them', async () => {
    expect(await check()).toMatchObject({ status: 'ready' });
    deploy(declaring('moved', CI));
    expect(await check()).toMatchObject({ status: 'ready' });
  });

  it.each([
    ['lacks the entry', declaring('moved', ADMIN)],
    ['lacks its policy', declaring('moved', { principalArn: role('ci') })],
    ['has it expired', declaring('moved', { ...CI, expires: '2020-01-01' })],
    ['has it for another cluster', declaring('prod', CI)],
  ])('is not ready if what is published %s, and offers the entry', async (_, desiredState) => {
    deploy(desiredState);
    expect(await check()).toMatchObject({
      status: 'not-ready',
      unpublished: [role('ci')],
      accessEntries: [{ principalArn: role('ci'), accessPolicies: [{ policyArn: 'AmazonEKSClusterAdminPolicy' }] }],
    });
  });

  it('says so, and exits with 2', async () => {
    deploy(declaring('moved', ADMIN));
    const { code, stdout } = await runCli([...CHECK, 'moved']);
    expect(code).toBe(2);
    expect(stdout).toContain("not ready, since the stack's desired state lacks 1 entry");
  });

  it('is not ready if the published state cannot be read', async () => {
    deploy('version: [');
    expect(await check()).toMatchObject({ status: 'unknown', reason: expect.stringContaining('could not be read') });
  });

  it('is not ready if it cannot tell whether there is a stack, until the parameter is named', async () => {
    publish(declaring('moved', CI), '/ours');
    sandbox.fail({ operation: 'GetFunctionConfiguration', error: 'denied', times: Infinity });
    expect(await check()).toMatchObject({ status: 'unknown', reason: expect.stringContaining('--parameter') });
    expect(await check({ parameter: '/uors' })).toMatchObject({ status: 'unknown' });
    expect(await check({ parameter: '/ours' })).toMatchObject({ status: 'ready' });
  });
});
