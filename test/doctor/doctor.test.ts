import { describe, expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { demoAccount } from '../../sandbox/demo-account.js';
import { ACCOUNT, documentOf, MEMBER, useAccounts } from '../suggestions/account.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';

async function doctor(args = '', files = {}) {
  const { code, stdout } = await runCli(`doctor --format json ${args}`.trim().split(' '), { cwd: workspace(files) });
  return { code, ...JSON.parse(stdout) };
}
const statusesOf = ({ accounts }, source: string) => [
  ...new Set(
    accounts.flatMap((account) => [account, ...account.targets].flatMap(({ sources }) => sources[source] ?? [])),
  ),
];
const actionsOf = ({ policy }) => policy?.Statement.flatMap(({ Action }) => Action) ?? [];

describe('in one account', () => {
  const sandbox = useSandbox(demoAccount);

  it('exits with 0 without a desired state, says whose access it tried, and writes nothing', async () => {
    const { code, stdout } = await runCli(['doctor']);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /^This tests the access of arn:aws:sts::111122223333:assumed-role\/\S+\/operator, in eu-west-1/,
    );
    expect(stdout).toMatch(/Account 111122223333: no stack; listing read; people read/);
    expect(stdout).toMatch(/prod-us \(us-east-1\) +read +- +read .* off\n/);
    expect(stdout).toMatch(/everything that is not off: 4 targets in 1 account/);
    expect(sandbox.calls.filter(({ write }) => write)).toEqual([]);
  });

  it.each([
    ['listing', 'eks:ListClusters'],
    ['grants', 'eks:ListAccessEntries'],
    ['identity-providers', 'eks:ListIdentityProviderConfigs'],
    ['vpn-policy', 'ec2:GetClientVpnEndpointAuthorizationPolicy'],
    ['nodes', 'eks:ListNodegroups'],
    ['iam', 'iam:ListUsers'],
    ['policies', 'iam:GetAccountAuthorizationDetails'],
    ['people', 'sso:ListInstances'],
    ['usage', 'logs:FilterLogEvents'],
  ])('shows %s as refused, with one cure and a policy that allows %s', async (source, action) => {
    sandbox.fail({ operation: action.split(':')[1], error: 'denied' });
    const answer = await doctor();
    expect(answer).toMatchObject({ code: 3, complete: false, policy: { Version: '2012-10-17' } });
    expect(statusesOf(answer, source)).toContain('refused');
    expect(actionsOf(answer)).toContain(action);
    const kinds = answer.cures.map(({ targets }) => targets[0].type);
    expect(kinds).toEqual([...new Set(kinds)]);
    // The policy allows each refused call on the very resource that it named.
    const covers = (pattern, arn) => new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(arn);
    const denied = sandbox.calls.filter(({ iamAction }) => iamAction === action).flatMap(({ resources }) => resources);
    const allowed = answer.policy.Statement.filter(({ Action }) => Action.includes(action));
    expect(denied.filter((arn) => !allowed.some(({ Resource }) => covers(Resource, arn)))).toEqual([]);
  });

  it('shows nothing as read on a cluster whose entries were refused', async () => {
    sandbox.fail({ operation: 'DescribeCluster', error: 'denied' });
    expect(statusesOf(await doctor(), 'rbac')).toEqual(['failed']);
  });

  it('says that who cannot be complete on a CONFIG_MAP cluster', async () => {
    sandbox.account.cluster('staging').authenticationMode = 'CONFIG_MAP';
    expect((await runCli(['doctor'])).stdout).toMatch(/creator.* of 1 cluster in CONFIG_MAP mode/);
  });

  it('gives a policy even if the regions cannot be listed', async () => {
    sandbox.fail({ operation: 'DescribeRegions', error: 'denied' });
    const answer = await doctor();
    expect(answer).toMatchObject({ code: 3, accounts: [{ status: 'unknown' }] });
    expect(actionsOf(answer)).toEqual(expect.arrayContaining(['ec2:DescribeRegions', 'iam:ListRoles']));
  });

  it('offers no policy against an SCP', async () => {
    const message = 'Not authorized, with an explicit deny in a service control policy';
    sandbox.fail({ operation: 'ListClusters', error: { code: 'AccessDeniedException', status: 403, message } });
    const answer = await doctor();
    expect([answer.code, answer.policy]).toEqual([3, undefined]);
  });

  it('honours the switches of a desired state, and the flags', async () => {
    for (const service of ['kubernetes', 'logs']) sandbox.fail({ service, error: 'denied' });
    for (const operation of ['GetAccountAuthorizationDetails', 'ListInstances'])
      sandbox.fail({ operation, error: 'denied' });
    const files = {
      'access.yaml':
        'version: 1\nregions: [eu-west-1]\nkubernetes: false\niam: false\npeople: false\nclusters: [{ name: "*" }]',
    };
    for (const answer of [
      await doctor('--no-logs', files),
      await doctor('--no-logs --no-kubernetes --no-iam --no-people'),
    ]) {
      expect(answer.code).toBe(0);
      expect(['rbac', 'policies', 'people', 'usage'].flatMap((one) => statusesOf(answer, one))).toEqual(
        Array(4).fill('off'),
      );
    }
    expect((await doctor('--no-logs --kubernetes', files)).code).toBe(3);
  });

  it.each(['--cluster absent', '--region eu-wst-1', '--desired absent.yaml'])('refuses %s', async (args) => {
    const { code, stdout, stderr } = await runCli(['doctor', ...args.split(' ')]);
    expect([code, stdout, stderr]).toEqual([1, '', expect.stringContaining(args.split(' ')[1])]);
  });
});

describe('in an organization', () => {
  const { sandbox } = useAccounts();

  it('gives one cure for all clusters that refuse, and goes on past an account that it cannot enter', async () => {
    sandbox.options.admitAllCallers = false;
    const accounts = `--account ${ACCOUNT} ${MEMBER} 999999999999 --role operator`;
    const answer = await doctor(accounts);
    expect(answer).toMatchObject({
      code: 3,
      accounts: [{ reader: expect.stringContaining('/operator/') }, { status: 'read' }, { status: 'unknown' }],
      cures: [
        { reason: expect.stringContaining('Could not assume') },
        { sources: ['rbac'], targets: [{ account: ACCOUNT }, { account: MEMBER }] },
      ],
      next: [{ command: `access-drift reader-access ${accounts} --home-region eu-west-1` }],
    });
    expect(answer.policy).toBeUndefined();
  });

  describe('with a stack', () => {
    const stack = useStack(sandbox);

    it('shows its version, and what its last scan could not read although the caller can', async () => {
      await stack.publish(documentOf({ kubernetes: true }));
      sandbox.options.admitAllCallers = false;
      await stack.run();
      sandbox.options.admitAllCallers = true;
      expect(await doctor()).toMatchObject({
        code: 3,
        cures: [],
        accounts: [
          { stack: { version: manifest.version, lastScanAt: expect.any(String), unread: [{ name: 'prod' }] } },
        ],
      });
      expect((await runCli(['doctor'])).stdout).toMatch(/last scan could not read cluster prod.*\(401\)/s);
      await stack.run();
      expect((await doctor()).code).toBe(0);

      for (const operation of ['GetObject', 'Invoke']) sandbox.fail({ operation, error: 'denied' });
      expect((await runCli(['doctor'])).stdout).toMatch(/last scan not known.*stack can read is not known/s);
    });

    it('exits with 3 if its desired state cannot be read, as a scan then fails', async () => {
      await stack.publish(documentOf({}));
      sandbox.fail({ operation: 'GetParameter', error: 'denied' });
      expect((await runCli(['scan'], { cwd: workspace() })).code).not.toBe(0);
      const { code, stdout } = await runCli(['doctor'], { cwd: workspace() });
      expect([code, stdout]).toEqual([3, expect.stringMatching(/the stack's desired state.*GetParameter/s)]);
    });
  });
});
