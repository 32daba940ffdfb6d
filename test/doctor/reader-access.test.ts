// What the script and the module cover. test/integration/reader-access.test.ts runs them.
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { CALLER_ROLE } from '../../sandbox/kubernetes/reader.js';
import { readerScript } from '../../shared/adopt/reader/script.js';
import { readerTerraform } from '../../shared/adopt/reader/terraform.js';
import { runCli, startProgram, workspace } from '../support/cli.js';
import { useSandbox, withReader } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';

const sandbox = useSandbox({
  principals: [CALLER_ROLE],
  clusters: [
    withReader({ name: 'open' }),
    { name: 'shut' },
    { name: 'entry', entries: [{ principalArn: CALLER_ROLE, kubernetesGroups: ['ops'] }] },
    { name: 'old', authenticationMode: 'CONFIG_MAP' },
  ],
});
const readerAccess = (args = '', files = {}) =>
  runCli(`reader-access ${args}`.trim().split(' '), { cwd: workspace(files) });
const clustersIn = (script: string) => [...script.matchAll(/^ {2}cluster \S+ (\S+)/gm)].map(([, name]) => name).sort();

it('covers the clusters that refuse the caller, says what to declare, and writes nothing', async () => {
  const { code, stdout, stderr } = await readerAccess();
  expect([code, clustersIn(stdout)]).toEqual([0, ['entry', 'old', 'shut']]);
  const principalArn = 'arn:aws:iam::${account}:role/sandbox';
  expect(parse(stderr.slice(stderr.indexOf('     accessEntries:')))).toMatchObject({
    accessEntries: [{ principalArn }],
    awsAuth: [{ principalArn }],
    roleBindings: [{}, {}],
  });
  expect(sandbox.calls.filter(({ write }) => write)).toEqual([]);
});

it('declares a reader of another account by its own ID', async () => {
  const principalArn = 'arn:aws:iam::444455556666:role/hub';
  expect((await readerAccess(`--principal ${principalArn}`)).stderr).toContain(`principalArn: ${principalArn}`);
});

it('leaves out what is not named, or is turned off', async () => {
  expect(clustersIn((await readerAccess('--cluster shut --format script')).stdout)).toEqual(['shut']);
  const inAll = await readerAccess('--cluster shut --account 111122223333 222233330001 --role sandbox');
  expect(inAll.stdout, inAll.stderr).toMatch(/^#!/);
  const files = { 'access.yaml': 'version: 1\nregions: [eu-west-1]\nclusters: [{ name: old, kubernetes: false }]' };
  const { stdout, stderr } = await readerAccess('', files);
  expect([clustersIn(stdout), stderr]).toEqual([['entry', 'shut'], expect.stringContaining('off on 1 cluster')]);
});

it('gives a cluster that does not answer its own cure', async () => {
  sandbox.account.cluster('shut').endpointPublicAccess = false;
  sandbox.fail({ service: 'kubernetes', error: 'disconnect', when: ({ input }) => input.clusterName === 'shut' });
  const { code, stdout, stderr } = await readerAccess();
  expect([code, clustersIn(stdout)]).toEqual([3, ['entry', 'old']]);
  expect(stderr).toMatch(/Not cured.*cluster shut.*Its endpoint is private/);
});

it('says so if the entry is for an earlier role of that name', async () => {
  sandbox.account.putEntry('shut', { principalArn: CALLER_ROLE, createdAt: '2001-01-01' });
  const { code, stdout, stderr } = await readerAccess();
  expect([code, clustersIn(stdout)]).toEqual([3, ['entry', 'old']]);
  expect(stderr).toMatch(/cluster shut.*Delete that entry/);
});

it('leaves an existing entry and aws-auth out of the module, and says so', async () => {
  const { code, stdout, stderr } = await readerAccess('--format terraform');
  expect([code, stdout.match(/(?<=cluster_name += ).*/g)]).toEqual([3, ['"shut"']]);
  expect(stderr).toMatch(/cluster entry.*has an entry already/);
  expect(stderr).toMatch(/cluster old.*in aws-auth/);
});

describe('beside a stack', () => {
  const stack = useStack(sandbox);

  it('lets its roles in too, also where the caller is let in, without invoking it', async () => {
    const { stdout } = await readerAccess();
    expect(clustersIn(stdout)).toEqual(['entry', 'old', 'open', 'shut']);
    expect(stdout.split(`    ${stack.template.one('IAM::Role', 'list').arn} `)).toHaveLength(5);
    expect(stdout.split(`    ${CALLER_ROLE} `)).toHaveLength(4);
    expect((await readerAccess('--deployed')).stdout).not.toContain(CALLER_ROLE);
    expect(sandbox.calls.map(({ operation }) => operation)).not.toContain('Invoke');
  });
});

describe('an odd name', () => {
  const name = 'a "$(touch made)" ${b} %{c} `d`;\n\\e';
  const target = { type: 'cluster', account: '111122223333', region: 'eu-west-1', name } as const;
  const clusters = [{ ...target, mode: 'API', readers: [{ arn: CALLER_ROLE }], hasRoles: false }];

  it('reaches the AWS CLI as it is', async () => {
    const aws =
      'aws() { case $1 in sts) echo arn:aws:iam::111122223333:user/a ;; *) printf %s "$4" >&2; return 1 ;; esac; }';
    const cwd = workspace({ script: `${aws}\n${readerScript(clusters, 'aws')}` });
    const { code, stderr } = await startProgram('bash', ['script'], { cwd }).result;
    expect([code, stderr]).toEqual([1, expect.stringContaining(`--name=${name}`)]);
  });

  it('starts no template in HCL', () => {
    expect(readerTerraform(clusters, 'aws')).toContain('= "a \\"$(touch made)\\" $${b} %%{c} `d`;\\u000a\\\\e"\n');
  });
});
