// Whatever way in is added, and whichever read fails, the default answer is never green and never empty.
import '../support/unpaced.js';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Account } from '../../sandbox/account/account.js';
import type { Seed } from '../../sandbox/account/seed.js';
import { parseDesiredState, scan, who } from '../../shared/index.js';
import { exitCodeOf } from '../../shared/report/exit-code.js';
import { REGION, role, ssoRole } from '../support/builders.js';
import { runCli, workspace } from '../support/cli.js';
import { binding, role as rbacRole, rule, useSandbox } from '../support/sandbox.js';

const ADMIN = { policyArn: 'AmazonEKSClusterAdminPolicy', accessScope: { type: 'cluster' } } as const;
const VIEW = { policyArn: 'AmazonEKSViewPolicy', accessScope: { type: 'cluster' } } as const;
const READING = rule('get list', '', 'pods');

const SEED: Seed = {
  regions: [REGION],
  principals: [role('stranger')],
  directory: { permissionSets: [{ name: 'Admins', users: ['ana@example.com'] }] },
  clusters: [
    {
      name: 'prod',
      authenticationMode: 'API_AND_CONFIG_MAP',
      nodegroups: [{ name: 'main', nodeRole: role('nodes') }],
      entries: [
        { principalArn: ssoRole('Admins', '1'), accessPolicies: [ADMIN] },
        { principalArn: role('nodes'), type: 'EC2_LINUX' },
        { principalArn: role('viewer'), accessPolicies: [VIEW] },
        { principalArn: role('support'), kubernetesGroups: ['support'] },
        { principalArn: role('idle'), kubernetesGroups: ['idle'] },
      ],
      kubernetes: {
        objects: [rbacRole('support', READING), binding('support', 'ClusterRole support', 'Group support')],
      },
    },
  ],
  vpnEndpoints: [
    { id: 'cvpn-endpoint-0123456789abcdef0', rules: [{ targetNetworkCidr: '10.0.0.0/16', accessGroupId: 'staff' }] },
  ],
};

/** Each adds one way in, and gives the name that it lets in. */
const WAYS_IN: Record<string, (account: Account) => string> = {
  entry(account) {
    account.putEntry('prod', { principalArn: role('stranger'), accessPolicies: [VIEW] });
    return 'stranger';
  },
  policy(account) {
    account.putEntry('prod', { principalArn: role('idle'), kubernetesGroups: ['idle'], accessPolicies: [ADMIN] });
    return 'idle';
  },
  mapping(account) {
    account.setAwsAuth('prod', {
      mapRoles: JSON.stringify([{ rolearn: role('stranger'), groups: ['system:masters'] }]),
    });
    return 'stranger';
  },
  binding(account) {
    account.putObject('prod', binding('web/extra', 'ClusterRole edit', 'User outsider'));
    return 'outsider';
  },
  'widened role'(account) {
    account.putObject('prod', rbacRole('support', READING, rule('get', '', 'nodes/proxy')));
    return 'support';
  },
  'open trust'(account) {
    const Statement = [{ Effect: 'Allow', Principal: { AWS: '*' }, Action: 'sts:AssumeRole' }];
    account.setTrustPolicy(role('viewer'), { Version: '2012-10-17', Statement });
    return 'viewer';
  },
  'new cluster'(account) {
    account.addCluster({ name: 'scratch', entries: [{ principalArn: role('stranger'), accessPolicies: [ADMIN] }] });
    return 'stranger';
  },
};

const sandbox = useSandbox(SEED);
const SCOPE = { regions: [REGION] };

it('never exits with 0 over an undeclared way in, nor says for sure that its name has no access', async () => {
  const cwd = workspace();
  expect(await runCli(['init', '--region', REGION], { cwd })).toMatchObject({ code: 0 });
  const baseline = parseDesiredState([{ name: 'access.yaml', text: readFileSync(join(cwd, 'access.yaml'), 'utf8') }]);
  // Its assertions need every source, and would hide a comparison that is green without one.
  const state = { ...baseline, assertions: undefined };
  sandbox.reset();
  expect(exitCodeOf(await scan(state), 'low')).toBe(0);

  // Without the caller's identity there is no answer at all, only an error.
  const reads = [...new Set(sandbox.calls.map(({ service, operation }) => `${service} ${operation}`))]
    .filter((read) => read !== 'sts GetCallerIdentity')
    .sort();
  expect(reads).toEqual(expect.arrayContaining(['kubernetes GetAwsAuth', 'iam ListRoles', 'eks ListAccessEntries']));

  const failures = fc.record({
    error: fc.constantFrom('denied' as const, { code: 'InvalidParameterException', status: 400 }),
    // The first call of that kind, or all of them.
    times: fc.constantFrom(1, undefined),
  });
  const cases = Object.keys(WAYS_IN).flatMap((way) => ['nothing', ...reads].map((read) => [way, read]));
  const sampled = fc.sample(failures, cases.length);

  for (const [index, [way, read]] of cases.entries()) {
    sandbox.reset();
    const name = WAYS_IN[way](sandbox.account);
    const [service, operation] = read.split(' ');
    const failing = async <T>(ask: () => Promise<T>) => {
      const mend = sandbox.fail({ service, operation, ...sampled[index] });
      return ask().finally(mend);
    };
    const about = `${way}, with ${read} failing as ${JSON.stringify(sampled[index])}`;
    expect(exitCodeOf(await failing(() => scan(state)), 'low'), about).not.toBe(0);
    const { complete, access } = await failing(() => who({ ...SCOPE, principals: [name] }));
    expect(complete && access.length === 0, about).toBe(false);
  }
}, 600_000);
