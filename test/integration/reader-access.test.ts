// What `reader-access` prints for a fleet, given to bash with the real AWS CLI and kubectl, and to Terraform.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { demoOrganization } from '../../sandbox/demo-organization.js';
import { READER } from '../../sandbox/kubernetes/reader.js';
import type { ClusterSeed } from '../../sandbox/sandbox.js';
import { runCli, startProgram, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { KUBERNETES_PACKAGES } from './kube-apiserver.js';
import { findProgram, installPackages } from './programs.js';
import { installTerraform } from './terraform.js';

/** The AWS CLI takes about a second to start, and an account needs eight calls. Setting it also applies the module. */
const ACCOUNTS = Number(process.env.FLEET_ACCOUNTS ?? 2);
const SLOW = { timeout: 300_000 + ACCOUNTS * 60_000 };
const MEMBER = '222233330001';
const role = (name: string) => `arn:aws:iam::${MEMBER}:role/${name}`;
const AUDIT = role('audit');

const sandbox = useSandbox({}, { admitAllCallers: false, loopbackTokens: true });
let PATH: string;
beforeAll(async () => {
  const programs = [await findProgram('aws', ['awscli>=2.13']), await findProgram('kubectl', KUBERNETES_PACKAGES)];
  PATH = [...programs.map(dirname), process.env.PATH].join(delimiter);
}, 900_000);

function terminal(accounts: string) {
  const cwd = workspace({ kubeconfig: 'mine' });
  const env = { PATH, HOME: cwd, KUBECONFIG: join(cwd, 'kubeconfig'), no_proxy: '127.0.0.1', CHECKPOINT_DISABLE: '1' };
  const cli = (command: string) => runCli(`${command} --account ${accounts} --role audit`.split(' '), { cwd });
  return {
    cwd,
    doctor: async () => (await cli('doctor')).code,
    save: async (file: string, command: string) => writeFileSync(join(cwd, file), (await cli(command)).stdout),
    async shell(command: string, code = 0, more = {}) {
      const result = await startProgram('bash', ['-ec', command], { cwd, env: { ...env, ...more } }).result;
      expect(result.code, result.stdout + result.stderr).toBe(code);
      return result.stdout + result.stderr;
    },
  };
}

/** One member account with these clusters, on which platform-admin is an admin. */
function memberWith(...clusters: ClusterSeed[]) {
  const seed = demoOrganization(2, false);
  const [admin] = seed.accounts[0].clusters[0].entries;
  const withAdmin = ({ entries = [], ...cluster }: ClusterSeed): ClusterSeed =>
    cluster.authenticationMode === 'CONFIG_MAP'
      ? { ...cluster, kubernetes: { ...cluster.kubernetes, creator: admin.principalArn } }
      : { ...cluster, entries: [admin, ...entries] };
  sandbox.reset({ ...seed, clusters: [], accounts: [{ ...seed.accounts[0], clusters: clusters.map(withAdmin) }] });
  return sandbox.accounts.get(MEMBER);
}

const writes = () => sandbox.calls.filter(({ write, errorCode }) => write && !errorCode);
const MAPPED = { mapRoles: `- rolearn: ${AUDIT.toUpperCase()}\n  username: audit\n  groups: [ops]\n` };

it(`takes ${ACCOUNTS} accounts from refused to read, with one script`, SLOW, async () => {
  sandbox.reset(demoOrganization(ACCOUNTS, false));
  const { cwd, doctor, save, shell } = terminal('all');
  expect(await doctor()).toBe(3);
  await save('let-in.sh', 'reader-access');
  expect((await shell('bash let-in.sh --role platform-admin')).match(/: done$/gm)).toHaveLength(2 * ACCOUNTS + 1);
  expect(await doctor()).toBe(0);
  expect(readFileSync(join(cwd, 'kubeconfig'), 'utf8')).toBe('mine');
});

it('writes nothing with the credentials of another account, which has a cluster of the same name', SLOW, async () => {
  memberWith({ name: 'prod' });
  sandbox.account.addCluster({ name: 'prod' });
  const { save, shell } = terminal(MEMBER);
  await save('let-in.sh', 'reader-access');
  expect(await shell('bash let-in.sh --role absent', 1)).toMatch(
    `Not done:\naccount ${MEMBER}: there are no credentials`,
  );
  expect(writes()).toEqual([]);
});

it(
  'keeps what is there, goes on past a cluster that it cannot do, and changes nothing the second time',
  SLOW,
  async () => {
    const nodes = `  # Nodes\n  - rolearn: ${role('nodes')}\n    username: system:node:{{EC2PrivateDNSName}}\n    groups:\n    - system:nodes`;
    const entry = { principalArn: AUDIT, username: 'auditor', kubernetesGroups: ['a b', 'ops'] };
    const account = memberWith(
      { name: 'a-mapped', authenticationMode: 'API_AND_CONFIG_MAP', kubernetes: { awsAuth: MAPPED } },
      { name: 'entry', entries: [entry] },
      { name: 'old', authenticationMode: 'CONFIG_MAP', kubernetes: { awsAuth: { mapRoles: nodes, mapUsers: '[]' } } },
    );
    const { cwd, doctor, save, shell } = terminal(MEMBER);
    await save('let-in.sh', 'reader-access');
    expect(await shell('bash let-in.sh --role platform-admin', 1)).toMatch(
      /Not done:\ncluster a-mapped .* already maps [^\n]*\n$/,
    );
    expect(account.cluster('a-mapped').entries.has(AUDIT)).toBe(false);
    expect(account.cluster('entry').entries.get(AUDIT)).toMatchObject({
      ...entry,
      kubernetesGroups: ['a b', 'ops', READER],
    });
    const { mapRoles, mapUsers } = account.cluster('old').kubernetes.awsAuth;
    expect([mapRoles.startsWith(nodes), parse(mapRoles).length, mapUsers]).toEqual([true, 2, '[]']);
    account.setAwsAuth('a-mapped', { mapRoles: MAPPED.mapRoles.replace('ops', `ops, ${READER}`) });
    expect(await doctor()).toBe(0);

    sandbox.calls.length = 0;
    account.callers.set('admin', `arn:aws:sts::${MEMBER}:assumed-role/platform-admin/ana`);
    sandbox.account.callers.set('admin', account.callers.get('admin'));
    writeFileSync(join(cwd, 'keys'), '[admin]\naws_access_key_id = admin\naws_secret_access_key = sandbox\n');
    const again = await shell('bash let-in.sh --profile admin', 1, { AWS_SHARED_CREDENTIALS_FILE: join(cwd, 'keys') });
    expect(again.match(/: done$/gm)).toHaveLength(2);
    expect(writes()).toEqual([]);
  },
);

it('prints a module that Terraform takes', SLOW, async () => {
  const { bin, plugins } = await installTerraform();
  cpSync(join(await installPackages(['terraform-provider-kubernetes']), 'plugins'), plugins, { recursive: true });
  memberWith({ name: '1st' }, { name: 'mixed', authenticationMode: 'API_AND_CONFIG_MAP' });
  const { doctor, save, shell } = terminal(MEMBER);
  await save('main.tf', 'reader-access --format terraform');
  const terraform = (command: string, code = 0) => shell(`${bin}/terraform ${command} -no-color`, code);
  await terraform(`init -plugin-dir=${plugins}`);
  await terraform('fmt -check -diff');
  expect(await terraform('validate')).toMatch(/^Success! The configuration is valid\./);
  // Each start of the providers takes seconds.
  if (!process.env.FLEET_ACCOUNTS) return;
  const apply = 'apply -auto-approve -var admin_role=platform-admin';
  const account = sandbox.accounts.get(MEMBER);
  account.setAwsAuth('mixed', MAPPED);
  expect(await terraform(apply, 1)).toContain('Resource precondition failed');
  account.setAwsAuth('mixed', { mapRoles: MAPPED.mapRoles.replace('AUDIT', 'AUDITOR') });
  await terraform(apply);
  expect(await doctor()).toBe(0);
});
