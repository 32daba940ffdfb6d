import { readdirSync, readFileSync } from 'node:fs';
import { isMatch } from 'matcher';
import { split } from 'shlex';
import { describe, expect, it } from 'vitest';
import { UNCONFIRMABLE } from '../../conformance/assumptions/unconfirmable.js';
import { ASSUMPTIONS } from '../../conformance/run.js';
import { openScratch } from '../../conformance/scratch.js';
import { isSettling, settle } from '../../sandbox/account/rules.js';
import type { Call, Fault } from '../../sandbox/sandbox.js';
import { BOTH, ENDPOINT, IN_USE, OTHER_RUNS, stateOf, useSuite } from './support.js';

const { sandbox, run } = useSuite();

const IDS = ASSUMPTIONS.map(({ id }) => id);
const writes = () => sandbox.calls.filter(({ write }) => write);
const called = (operation: string) => sandbox.calls.filter((call) => call.operation === operation);
const sourceIn = (folder: string) =>
  readdirSync(folder)
    .map((file) => readFileSync(`${folder}/${file}`, 'utf8'))
    .join('\n');

function settleRules(): void {
  const endpoint = sandbox.account.endpoint(ENDPOINT);
  for (const rule of endpoint.rules.filter(isSettling)) settle(endpoint, rule);
}

it('finds that every assumption holds in the sandbox, and keeps to what it announced', async () => {
  const state = stateOf(sandbox);

  const { code, holds, output } = await run(BOTH);

  expect({ code, holds }, output).toEqual({ code: 0, holds: IDS });
  expect(stateOf(sandbox)).toEqual(state);

  // Each write names the run, apart from the revoking of its rule for all groups.
  const [name] = /access-drift-conformance-\w+/.exec(output);
  expect(writes().flatMap(({ input }) => (JSON.stringify(input).includes(name) ? [] : input))).toEqual([
    { ClientVpnEndpointId: ENDPOINT, TargetNetworkCidr: '198.51.100.0/24', RevokeAllGroups: true },
  ]);
  for (const { input } of called('CreateRole')) {
    expect(JSON.parse(input.AssumeRolePolicyDocument as string).Statement).toMatchObject([{ Effect: 'Deny' }]);
    expect(input.Tags).toEqual([{ Key: 'access-drift-conformance', Value: name }]);
  }
  const [roles, rules] = [...output.matchAll(/Up to (\d+)/g)].map(([, most]) => Number(most));
  expect(called('CreateRole').length).toBeLessThanOrEqual(roles);
  expect(called('AuthorizeClientVpnIngress').length).toBeLessThanOrEqual(rules);

  // The printed policy allows each call, and no action beyond them.
  const { Statement } = JSON.parse((await run([...BOTH, '--policy'])).output);
  const needs = sandbox.calls.filter(({ service }) => service !== 'sts').flatMap((call) => [call, ...call.alsoNeeds]);
  const isAllowed = ({ iamAction, resources }) =>
    Statement.some(({ Action, Resource }) => Action.includes(iamAction) && isMatch(resources[0], Resource));
  expect(needs.filter((need) => !isAllowed(need))).toEqual([]);
  expect(new Set(Statement.flatMap(({ Action }) => Action))).toEqual(new Set(needs.map((need) => need.iamAction)));

  // A new write in the engine needs a row here.
  const engines = [...sourceIn('shared/apply').matchAll(/new (\w+)Command\(/g)].map(([, operation]) => operation);
  expect(engines.length).toBeGreaterThan(8);
  for (const operation of engines) {
    expect(called(operation), operation).not.toEqual([]);
    expect(ASSUMPTIONS.map(({ neededBy }) => neededBy).join()).toContain(operation);
  }
});

it('has a row for each error that the engine acts on while it writes', () => {
  const codes = sourceIn('shared/apply').match(/(?<=')[A-Z]\w+(Exception|Exceeded|State)(?=')/g);
  const rows = sourceIn('conformance/assumptions');
  expect(codes.length).toBeGreaterThan(5);
  expect(codes.filter((code) => !rows.includes(code))).toEqual([]);
});

it('waits for a service that is slow to show each change', async () => {
  Object.assign(sandbox.options, { settleMs: Infinity, associateNotFoundCount: 2 });
  const state = stateOf(sandbox);
  const isFirstTry = (seen = new Set<string>()) => {
    return ({ input: { clientRequestToken, ...input } }: Call) => seen.size < seen.add(JSON.stringify(input)).size;
  };
  const young = { code: 'InvalidParameterException', message: 'invalid principal' };
  sandbox.fail({ operation: 'CreateAccessEntry', when: isFirstTry(), error: young });
  sandbox.fail({ operation: 'DescribeAccessEntry', when: isFirstTry(), error: { code: 'ResourceNotFoundException' } });
  sandbox.fail({ operation: 'AuthorizeClientVpnIngress', times: 2, error: { code: 'IncorrectState' } });
  const only = ['update-resets', 'delete-drops', 'associate-soon', 'rule-nested', 'rule-token', 'rule-batch'];

  const { code, holds, output } = await run([...BOTH, '--only', ...only], { onSleep: settleRules });

  expect({ code, holds }, output).toEqual({ code: 0, holds: only });
  expect(stateOf(sandbox)).toEqual(state);
});

describe('before it writes', () => {
  it('says where and what, and writes nothing without a yes', async () => {
    const { code, output } = await run(['scratch', '--endpoint', ENDPOINT], { confirm: async () => false });
    expect(output).toMatch(/^Account +111122223333, as arn:.*\nRegion +eu-west-1\nCluster +scratch\nEndpoint +cvpn-/);
    expect(output).toMatch(/may not be AWS.*IAM roles.*Access entries.*rules on.*Nothing was made/s);
    expect([code, writes()]).toEqual([1, []]);
  });

  const endpoint = () => sandbox.account.endpoint(ENDPOINT);
  const cluster = () => sandbox.account.cluster('scratch');
  const onlyCertificates = () =>
    sandbox.fail({
      operation: 'DescribeClientVpnEndpoints',
      reply: (real) =>
        real().then((reply) => ({ ...reply, body: `${reply.body}`.replace('federated', 'certificate') })),
    });
  it.each<[string, string[], (() => unknown)?]>([
    ['is available, so it may be in use', BOTH, () => (endpoint().status = 'available')],
    ['has rules, so it may be in use', BOTH, () => sandbox.account.putRule(ENDPOINT, { targetNetworkCidr: '::/0' })],
    ['not authorized', BOTH, () => sandbox.fail({ operation: 'DescribeClientVpnAuthorizationRules', error: 'denied' })],
    ['knows only certificates', BOTH, onlyCertificates],
    ['does not exist', ['scratch', '--endpoint', 'cvpn-endpoint-0', '--yes']],
    ['CONFIG_MAP mode', BOTH, () => (cluster().authenticationMode = 'CONFIG_MAP')],
    ['is CREATING', BOTH, () => (cluster().status = 'CREATING')],
    ['Check its name and --region', ['scratch', '--region', 'us-east-1', '--yes']],
    ['Could not sign in', BOTH, () => sandbox.fail({ service: 'sts', error: 'denied' })],
    ['Name a scratch cluster', ['--yes']],
    ["Give the cluster's name", ['*', '--policy']],
    ['Allowed choices are entry-defaults', [...BOTH, '--only', 'typo']],
    ['Give a whole number', [...BOTH, '--wait', '0']],
  ])('refuses to begin, saying "%s"', async (words, args, arrange) => {
    arrange?.();
    expect(await run(args)).toMatchObject({ code: 1, output: expect.stringContaining(words) });
    expect(writes()).toEqual([]);
  });

  it('lists every assumption, and those that it cannot confirm, without a call', async () => {
    const { output } = await run(['--list']);
    for (const { says } of [...ASSUMPTIONS, ...UNCONFIRMABLE]) expect(output).toContain(says);
    expect(sandbox.calls).toEqual([]);
  });

  it('sends no write to what is not its own, whatever a check asks for', async () => {
    const scratch = await openScratch({ cluster: 'scratch', endpoint: ENDPOINT }, { sleep: async () => {}, waitMs: 0 });
    const { eks, iam, ec2, newName } = scratch;
    const own = `arn:aws:iam::111122223333:role/${newName()}`;
    const rule = { ClientVpnEndpointId: ENDPOINT, TargetNetworkCidr: '192.0.2.0/24', AccessGroupId: newName() };
    for (const send of [
      () => iam.deleteRole({ RoleName: 'ops' }),
      () => eks.deleteAccessEntry({ clusterName: 'scratch', principalArn: OTHER_RUNS }),
      () => eks.createAccessEntry({ clusterName: 'prod', principalArn: own }),
      () => eks.tagResource({ resourceArn: cluster().entries.get(OTHER_RUNS).arn, tags: { a: '1' } }),
      () => eks.tagResource({ resourceArn: cluster().arn, tags: { a: '1' } }),
      () => eks.deleteCluster({ name: 'scratch' }),
      () => ec2.authorizeClientVpnIngress({ ...rule, ClientVpnEndpointId: IN_USE }),
      () => ec2.authorizeClientVpnIngress({ ...rule, TargetNetworkCidr: '10.0.0.0/24' }),
      () => ec2.authorizeClientVpnIngress({ ...rule, TargetNetworkCidr: '192.0.2.0/8' }),
      () => ec2.revokeClientVpnIngress({ ...rule, AccessGroupId: 'staff' }),
    ]) {
      await expect(send()).rejects.toThrow("not this run's own");
    }
    expect(writes()).toEqual([]);
  });
});

describe('what it could not check', () => {
  it('leaves out the rules without an endpoint, and calls nothing of EC2', async () => {
    const { code, holds, output } = await run(['scratch', '--yes', '--only', 'role-missing', 'rule-revoke']);
    expect({ code, holds }).toEqual({ code: 0, holds: ['role-missing'] });
    expect(output).toMatch(/not checked rule-revoke: .*\n +It needs --endpoint/);
    expect(sandbox.calls.filter(({ service }) => service === 'ec2')).toEqual([]);
    expect((await run(['scratch', '--yes', '--only', 'rule-revoke'])).code).toBe(3);
  });

  it.each<Fault['error']>(['denied', 'throttled', 'internal', 'disconnect', { code: 'ExpiredTokenException' }])(
    'does not take %j for the refusal that it expects, or for a difference',
    async (error) => {
      sandbox.fail({ operation: 'UpdateAccessEntry', error });
      const result = await run([...BOTH, '--only', 'reserved-group', 'update-groups']);
      expect(result).toMatchObject({ code: 3, holds: [], differs: [], unchecked: ['update-groups', 'reserved-group'] });
    },
  );

  it("does not take a proxy's page for AWS's answer", async () => {
    sandbox.fail({ operation: 'GetRole', reply: () => ({ status: 404, body: '<html><p>Not found</html>' }) });
    const { code, output } = await run([...BOTH, '--only', 'role-missing']);
    expect([code, output]).toEqual([3, expect.stringContaining('HTTP status 404, was not what AWS sends')]);
  });

  it("does not take the echo of the SDK's own retry for a difference", async () => {
    process.env.AWS_MAX_ATTEMPTS = '2';
    sandbox.fail({ operation: 'DisassociateAccessPolicy', times: 1, afterEffect: true });
    expect(await run([...BOTH, '--only', 'disassociate'])).toMatchObject({ code: 3, differs: [] });
  });

  it.each([
    ['DeleteRole', 'CreateRole'],
    ['DeleteAccessEntry', 'CreateAccessEntry'],
    ['RevokeClientVpnIngress', 'AuthorizeClientVpnIngress'],
  ])('when %s is denied, never calls %s', async (operation, maker) => {
    sandbox.fail({ operation, error: 'denied' });
    const { code, output } = await run([...BOTH, '--only', 'entry-defaults', 'rule-authorize']);
    expect([code, called(maker)]).toEqual([3, []]);
    expect(output).toContain('since it could not be removed again');
  });
});

describe('cleaning up', () => {
  const SOME = [...BOTH, '--only', 'role-recreated', 'rule-all-groups'];

  /** Runs once for each write of a sound run, the clean-up's included, with `spoil` told which to strike. */
  async function atEachWrite(spoil: (isIt: (call: Call) => boolean) => Parameters<typeof run>[1]) {
    await run(SOME);
    const total = writes().length;
    expect(total).toBeGreaterThan(12);
    for (let index = 0; index < total; index++) {
      sandbox.reset();
      const state = stateOf(sandbox);
      const terminal = spoil((call) => call === writes()[index]);
      const { differs, output } = await run(SOME, terminal);
      expect(stateOf(sandbox), output).toEqual(state);
      expect(output).toContain('Nothing that this run made is left.');
      expect(differs).toEqual([]);
    }
  }

  it('leaves the account as it was, whichever write fails', () =>
    atEachWrite((when) => void sandbox.fail({ when, error: 'internal' })));

  it('leaves the account as it was, whichever write loses its answer', () =>
    atEachWrite((when) => void sandbox.fail({ when, error: 'disconnect', afterEffect: true })));

  it('leaves the account as it was, whichever write is interrupted', () =>
    atEachWrite((isIt) => {
      const controller = new AbortController();
      sandbox.onCall((call) => isIt(call) && controller.abort());
      return { catchInterrupts: () => controller.signal };
    }));

  it('leaves the rules that someone else adds meanwhile', async () => {
    const theirs = [
      { targetNetworkCidr: '198.51.100.0/24', accessGroupId: 'staff' },
      { targetNetworkCidr: '192.0.2.0/24' },
      { targetNetworkCidr: '198.51.100.0/24', description: 'theirs' },
    ];
    function print(text: string): void {
      if (text.includes('Cleaning up')) for (const rule of theirs) sandbox.account.putRule(ENDPOINT, rule);
    }
    expect((await run(SOME, { print })).code).toBe(0);
    expect(sandbox.account.endpoint(ENDPOINT).rules).toMatchObject(theirs);
  });

  it('gives up on a rule that never settles, and says that it is left', async () => {
    sandbox.options.settleMs = Infinity;
    const began = Date.now();
    const { code, differs, output } = await run([...BOTH, '--only', 'rule-authorize']);
    expect([code, differs]).toEqual([4, []]);
    expect(output).toMatch(/Try a longer --wait.*# It is still authorizing\.\naws ec2 revoke-client-vpn-ingress/s);
    expect(Date.now() - began).toBeLessThan(31 * 60_000);
  });

  it('prints a command for each thing that it could not remove, and for nothing else', async () => {
    const state = stateOf(sandbox);
    const error = { code: 'ExpiredTokenException', message: 'Expired\u001b[2J\rrm x' };
    let outage: () => void;
    sandbox.onCall(({ input }, phase) => {
      if (phase === 'after' && input.AuthorizeAllGroups) outage = sandbox.fail({ error });
    });
    const { code, output } = await run([...BOTH, '--only', 'entry-defaults', 'rule-all-groups']);
    outage();

    expect(code).toBe(4);
    expect(output).not.toMatch(/[^\P{Cc}\n]/u);
    const commands = output.match(/^aws .*/gm).map((line) => split(line));
    expect(commands).toHaveLength(4);
    for (const words of commands) {
      const flag = (name: string) => (words.includes(name) ? words[words.indexOf(name) + 1] : undefined);
      const { account } = sandbox;
      if (words[2] === 'delete-role') account.principals.delete(`role/${flag('--role-name')}`);
      else if (words[1] === 'eks')
        account.removeEntry(flag('--cluster-name'), flag('--principal-arn'), flag('--region'));
      else {
        const rule = { targetNetworkCidr: flag('--target-network-cidr'), accessGroupId: flag('--access-group-id') };
        account.removeRule(flag('--client-vpn-endpoint-id'), rule);
      }
    }
    expect(stateOf(sandbox)).toEqual(state);
  });
});
