import { EC2 } from '@aws-sdk/client-ec2';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { refuses } from './refuses.js';

const ClientVpnEndpointId = 'cvpn-endpoint-0123456789abcdef0';
const staff = { targetNetworkCidr: '10.0.0.0/16', accessGroupId: 'staff' };
const dba = { targetNetworkCidr: '10.1.0.0/24', accessGroupId: 'dba' };

const sandbox = useSandbox({
  regions: ['eu-west-1', 'eu-south-1'],
  vpnEndpoints: [
    {
      id: ClientVpnEndpointId,
      tags: { Name: 'R&D <vpn>' },
      rules: [{ ...staff, description: 'Office' }, { targetNetworkCidr: '10.0.0.0/16' }],
    },
    { id: 'cvpn-endpoint-0fedcba9876543210', region: 'us-east-1' },
  ],
});

let ec2: EC2;
beforeEach(() => {
  ec2 = new EC2({ maxAttempts: 1 });
});

const dbaInput = { ClientVpnEndpointId, TargetNetworkCidr: dba.targetNetworkCidr, AccessGroupId: 'dba' };
const authorize = (input = {}) => ec2.authorizeClientVpnIngress({ ...dbaInput, ...input });
const revoke = (input = {}) => ec2.revokeClientVpnIngress({ ...dbaInput, ...input });
const rules = async (input = {}) =>
  (await ec2.describeClientVpnAuthorizationRules({ ClientVpnEndpointId, ...input })).AuthorizationRules;
const dbaStatus = async () => (await rules({ Filters: [{ Name: 'group-id', Values: ['dba'] }] }))[0]?.Status.Code;

describe('regions', () => {
  it('are listed when enabled, and refuse calls when not', async () => {
    expect((await ec2.describeRegions()).Regions.map((region) => region.RegionName)).toEqual([
      'eu-west-1',
      'eu-south-1',
      'us-east-1',
    ]);
    const { Regions } = await ec2.describeRegions({ AllRegions: true });
    expect(Regions.find((region) => region.RegionName === 'af-south-1').OptInStatus).toBe('not-opted-in');
    await refuses(new EC2({ region: 'af-south-1' }).describeClientVpnEndpoints(), 'AuthFailure');
    expect((await new EC2({ region: 'eu-south-1' }).describeClientVpnEndpoints()).ClientVpnEndpoints).toEqual([]);
  });
});

describe('reading', () => {
  it('shows the endpoints of one region', async () => {
    expect((await ec2.describeClientVpnEndpoints()).ClientVpnEndpoints).toMatchObject([
      { ClientVpnEndpointId, Status: { Code: 'available' }, Tags: [{ Key: 'Name', Value: 'R&D <vpn>' }] },
    ]);
    const elsewhere = ec2.describeClientVpnEndpoints({ ClientVpnEndpointIds: ['cvpn-endpoint-0fedcba9876543210'] });
    await refuses(elsewhere, 'InvalidClientVpnEndpointId.NotFound');
  });

  it('shows an all-groups rule with an empty group and no description', async () => {
    const common = { ClientVpnEndpointId, DestinationCidr: '10.0.0.0/16', Status: { Code: 'active' } };
    expect(await rules()).toEqual([
      { ...common, GroupId: '', AccessAll: true },
      { ...common, GroupId: 'staff', AccessAll: false, Description: 'Office' },
    ]);
  });

  it('pages by 5 to 1,000', async () => {
    for (let n = 0; n < 5; n++) sandbox.account.putRule(ClientVpnEndpointId, { ...dba, accessGroupId: `g${n}` });
    const { NextToken } = await ec2.describeClientVpnAuthorizationRules({ ClientVpnEndpointId, MaxResults: 5 });
    expect(await rules({ NextToken })).toHaveLength(2);
    await refuses(rules({ MaxResults: 4 }), 'InvalidParameterValue');
    await refuses(rules({ MaxResults: 1001 }), 'InvalidParameterValue');
  });

  it('refuses a filter that AWS does not document', () =>
    refuses(
      ec2.describeClientVpnEndpoints({ Filters: [{ Name: 'tag:Name', Values: ['x'] }] }),
      'InvalidParameterValue',
    ));
});

describe('changing rules', () => {
  it('passes through authorizing and revoking', async () => {
    sandbox.options.settleMs = Infinity;
    expect((await authorize()).Status.Code).toBe('authorizing');
    await refuses(revoke(), 'IncorrectState');
    sandbox.account.settleRule(ClientVpnEndpointId, dba);
    expect(await dbaStatus()).toBe('active');
    expect((await revoke()).Status.Code).toBe('revoking');
    await refuses(authorize(), 'IncorrectState');
    sandbox.account.settleRule(ClientVpnEndpointId, dba);
    expect(await dbaStatus()).toBeUndefined();
  });

  it('settles by itself after settleMs', async () => {
    sandbox.options.settleMs = 20;
    const seen = [];
    sandbox.onCall(
      (call, phase) =>
        call.write && phase === 'after' && seen.push(sandbox.account.endpoint(ClientVpnEndpointId).rules.at(-1).status),
    );
    await authorize();
    expect(seen).toEqual(['authorizing']);
    await vi.waitFor(async () => expect(await dbaStatus()).toBe('active'));
  });

  it('keeps a failed rule until it is revoked', async () => {
    sandbox.account.putRule(ClientVpnEndpointId, { ...dba, status: 'failed' });
    await refuses(authorize(), 'InvalidClientVpnDuplicateAuthorizationRule');
    await revoke();
    await refuses(revoke(), 'InvalidClientVpnEndpointAuthorizationRuleNotFound');
  });

  it('revokes only the all-groups rule with RevokeAllGroups', async () => {
    await revoke({ TargetNetworkCidr: '10.0.0.0/16', AccessGroupId: undefined, RevokeAllGroups: true });
    expect(await rules()).toMatchObject([{ GroupId: 'staff' }]);
  });

  it('does nothing for a replayed token, even after a revoke', async () => {
    await authorize({ ClientToken: 'once' });
    await revoke();
    await authorize({ ClientToken: 'once' });
    expect(await dbaStatus()).toBeUndefined();
    await refuses(authorize({ ClientToken: 'once', Description: 'other' }), 'IdempotentParameterMismatch');
  });

  it.each(['2001:db8::/32', '::/0', '0.0.0.0/0', '10.1.2.3/32'])('accepts %s', async (TargetNetworkCidr) => {
    await authorize({ TargetNetworkCidr });
    expect(await rules({ Filters: [{ Name: 'destination-cidr', Values: [TargetNetworkCidr] }] })).toHaveLength(1);
  });

  it.each([
    [{ AccessGroupId: undefined }, 'MissingParameter'],
    [{ AccessGroupId: undefined, AuthorizeAllGroups: false }, 'MissingParameter'],
    [{ AuthorizeAllGroups: true }, 'InvalidParameterCombination'],
    [{ TargetNetworkCidr: '10.0.0.1/16' }, 'InvalidParameterValue'],
    [{ TargetNetworkCidr: '10.0.0.0/33' }, 'InvalidParameterValue'],
    [{ DryRun: true }, 'DryRunOperation'],
  ])('refuses %j', async (input, name) => {
    await refuses(authorize(input), name);
    expect(await rules()).toHaveLength(2);
  });

  it('stops at the rule quota', async () => {
    sandbox.options.ruleQuota = 3;
    await authorize();
    await refuses(authorize({ AccessGroupId: 'more' }), 'ClientVpnAuthorizationRuleLimitExceeded');
  });

  it('allows ten changes at once', async () => {
    sandbox.options.settleMs = Infinity;
    for (let n = 0; n < 10; n++) await authorize({ AccessGroupId: `g${n}` });
    await refuses(authorize(), 'ConcurrentMutationLimitExceeded');
  });
});
