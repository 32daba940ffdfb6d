// Each check must be able to fail. Here the sandbox breaks each assumption in turn, in a way that a service might.
import { expect, it } from 'vitest';
import { ASSUMPTIONS } from '../../conformance/run.js';
import type { Call } from '../../sandbox/sandbox.js';
import { BOTH, ENDPOINT, stateOf, useSuite } from './support.js';

const { sandbox, run } = useSuite();

const hook = (when: string) => (operation: string, change: (input: Call['input'], call: Call) => unknown) =>
  sandbox.onCall((call, phase) => phase === when && call.operation === operation && change(call.input, call));
const before = hook('before');
const after = (operation: string, change: (input: Call['input']) => unknown) =>
  hook('after')(operation, (input, call) => !call.errorCode && change(input));

const entries = () => sandbox.account.cluster('scratch').entries;
const entry = ({ principalArn }: Call['input']) => entries().get(principalArn as string);
const newest = () => [...entries().values()].at(-1);
const endpoint = () => sandbox.account.endpoint(ENDPOINT);
const refuse = (operation: string, code: string, when?: (call: Call) => boolean) =>
  sandbox.fail({ operation, when, error: { code, status: 400 } });

function rewrite(operation: string, from: RegExp, to: string) {
  sandbox.fail({
    operation,
    async reply(real) {
      const reply = await real();
      const edit = (text: unknown) => String(text).replace(from, to);
      const headers = Object.fromEntries(Object.entries(reply.headers).map(([name, value]) => [name, edit(value)]));
      return { ...reply, headers, body: edit(reply.body) };
    },
  });
}

function revokeWholeCidr() {
  before('RevokeClientVpnIngress', ({ TargetNetworkCidr, AccessGroupId }) => {
    endpoint().rules = endpoint().rules.filter(
      (rule) => rule.targetNetworkCidr !== TargetNetworkCidr || rule.accessGroupId === AccessGroupId,
    );
  });
}

const BREAKS: Record<string, () => unknown> = {
  'entry-defaults': () => after('CreateAccessEntry', (input) => entry(input).kubernetesGroups.push('everyone')),
  'entry-fields': () => rewrite('DescribeAccessEntry', /:Ops:/, ':ops:'),
  'entry-duplicate': () => before('CreateAccessEntry', (input) => entries().delete(input.principalArn as string)),
  'entry-token': () => before('CreateAccessEntry', (input) => delete input.clientRequestToken),
  'entry-missing': () => rewrite('UpdateAccessEntry', /ResourceNotFound/g, 'InvalidParameter'),
  'cluster-missing': () => refuse('DescribeCluster', 'ClientException', ({ input }) => input.name !== 'scratch'),
  'update-resets': () => before('UpdateAccessEntry', (input) => (input.username ??= entry(input).username)),
  'update-groups': () =>
    before('UpdateAccessEntry', (input) => (input.kubernetesGroups as string[]).push(...entry(input).kubernetesGroups)),
  'update-keeps': () => after('UpdateAccessEntry', (input) => entry(input).policies.clear()),
  'delete-drops': () => {
    let kept = new Map();
    before('DeleteAccessEntry', (input) => (kept = entry(input)?.policies ?? kept));
    after('CreateAccessEntry', (input) => (entry(input).policies = kept));
  },
  'node-entry': () => before('CreateAccessEntry', (input) => delete input.kubernetesGroups),
  'reserved-group': () => before('UpdateAccessEntry', (input) => delete input.kubernetesGroups),
  'tags-merge': () => before('TagResource', () => (newest().tags = {})),
  'tags-missing': () => rewrite('TagResource', /NotFoundException/g, 'ResourceNotFoundException'),
  'entry-pages': () => rewrite('ListAccessEntries', /"nextToken":"[^"]+"/, '"nextToken":null'),
  'associate-soon': () => (sandbox.options.associateNotFoundCount = 8),
  'associate-replaces': () =>
    before('AssociateAccessPolicy', (input) => {
      const earlier = entry(input).policies.get(input.policyArn as string)?.accessScope.namespaces ?? [];
      (input.accessScope as { namespaces?: string[] }).namespaces?.push(...earlier);
    }),
  'associate-adds': () => before('AssociateAccessPolicy', (input) => entry(input).policies.clear()),
  disassociate: () => after('DisassociateAccessPolicy', (input) => entry(input).policies.clear()),
  'policy-pages': () => before('ListAssociatedAccessPolicies', (input) => delete input.maxResults),
  'role-lookup': () => rewrite('GetRole', /:role\/[^/]+\//, ':role/'),
  'role-missing': () => rewrite('GetRole', /NoSuchEntity/, 'ValidationError'),
  'role-pages': () => rewrite('ListRoles', /<Marker>.*<\/Marker>/, ''),
  'principal-unknown': () => rewrite('CreateAccessEntry', /invalid principal/, 'no such role'),
  'principal-path': () =>
    before('CreateAccessEntry', (input) => {
      input.principalArn = sandbox.account.principal(input.principalArn as string).arn;
    }),
  'role-older': () => after('CreateAccessEntry', (input) => (entry(input).createdAt = new Date(Date.now() - 5000))),
  'role-deleted': () => after('DeleteRole', () => entries().delete(newest().principalArn)),
  'role-recreated': () => rewrite('GetRole', /<CreateDate>\d{4}/, '<CreateDate>2020'),
  'rule-authorize': () => after('AuthorizeClientVpnIngress', () => (endpoint().rules[0].status = 'failed')),
  'rule-revoke': revokeWholeCidr,
  'rule-fields': () => before('AuthorizeClientVpnIngress', (input) => delete input.Description),
  'rule-host-bits': () => {
    // It takes host bits, and then will not revoke by the CIDR that it lists.
    before('AuthorizeClientVpnIngress', (input) => (input.TargetNetworkCidr = '192.0.2.0/24'));
    const when = () => endpoint().rules.length > 0;
    sandbox.fail({ operation: 'RevokeClientVpnIngress', when, times: 1, error: { code: 'InvalidParameterValue' } });
  },
  'rule-nested': () => after('RevokeClientVpnIngress', () => (endpoint().rules = [])),
  'rule-all-groups': revokeWholeCidr,
  'rule-duplicate': () => before('AuthorizeClientVpnIngress', () => (endpoint().rules = [])),
  'rule-missing': revokeWholeCidr,
  'rule-token': () => before('AuthorizeClientVpnIngress', (input) => (input.ClientToken = 'always the same')),
  'rule-batch': () => refuse('AuthorizeClientVpnIngress', 'InvalidParameterValue', () => endpoint().rules.length > 2),
  'endpoint-missing': () =>
    before('DescribeClientVpnAuthorizationRules', (input) => (input.ClientVpnEndpointId = ENDPOINT)),
};

it.each(ASSUMPTIONS.map(({ id }) => id))('reports a service that breaks %s, and still cleans up', async (id) => {
  const state = stateOf(sandbox);
  BREAKS[id]();

  const { code, differs, output } = await run([...BOTH, '--only', id]);

  expect({ code, differs }, output).toEqual({ code: 2, differs: [id] });
  expect(stateOf(sandbox)).toEqual(state);
});

it('prints what was expected, what was observed, and the write that depends on it', async () => {
  BREAKS['tags-merge']();
  expect((await run([...BOTH, '--only', 'tags-merge'])).output).toContain(
    [
      'differs     tags-merge: TagResource adds to the tags of an entry, and UntagResource removes only those that it names.',
      'The tags',
      'expected:  {"kept":"1","changed":"2","added":"2"}',
      'observed:  {"changed":"2","added":"2"}',
      'needed by: TagResource and UntagResource carry only the tags that change.',
    ].join(`\n${' '.repeat(14)}`),
  );
});

it('accepts a service that masks host bits, since no write depends on a refusal', async () => {
  before('AuthorizeClientVpnIngress', (input) => (input.TargetNetworkCidr = '192.0.2.0/24'));
  expect(await run([...BOTH, '--only', 'rule-host-bits'])).toMatchObject({ code: 0, holds: ['rule-host-bits'] });
  expect(endpoint().rules).toEqual([]);
});
