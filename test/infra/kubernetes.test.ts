import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { SubnetType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { describe, expect, it } from 'vitest';
import { AccessDrift } from '../../infra/index.js';
import { addStacks } from '../../infra/stacks.js';
import { ACCOUNT, REGION, resolveTemplate, synthesize } from '../support/template.js';
import { VARIANTS } from './variants.js';

const templateOf = (context) => resolveTemplate(synthesize(context).stacks[0].template);
const FUNCTIONS = ['list', 'compare', 'remediate', 'events'];
const READERS = ['list', 'remediate'];
const functionsWhere = (template, test) => FUNCTIONS.filter((name) => test(template.one('Lambda::Function', name)));
const actionsOf = (template, name) =>
  template.statementsOf(template.one('Lambda::Function', name).Role).flatMap(({ Action }) => Action);
const { vpc, vpcSubnets } = VARIANTS.private;

describe('kubernetes', () => {
  const off = templateOf({ kubernetes: 'false' });
  const on = templateOf({});

  it('asks to be let in, unless it is off', () => {
    expect(on.outputs).toHaveProperty('Step0ReaderAccess');
    expect(off.outputs).not.toHaveProperty('Step0ReaderAccess');
  });

  it('gives the functions that read clusters two permissions by default, and nothing else', () => {
    const reads = ['eks:ListIdentityProviderConfigs', 'eks:DescribeIdentityProviderConfig'];
    for (const name of FUNCTIONS) {
      const added = actionsOf(on, name).filter((action) => !actionsOf(off, name).includes(action));
      expect(added).toEqual(READERS.includes(name) ? reads : []);
    }
    const provider = `arn:aws:eks:us-east-1:${ACCOUNT}:identityproviderconfig/prod/oidc/okta/1a2b`;
    expect(on.allows('list', 'eks:DescribeIdentityProviderConfig', provider)).toBe(true);
  });

  it('names the roles that sign in', () => {
    const roles = READERS.map((name) => on.one('Lambda::Function', name).Role);
    expect(on.outputs.ReaderRoles.Value).toBe(roles.join(' '));
  });
});

describe('vpc', () => {
  const template = templateOf(VARIANTS.private);

  it('holds the functions that read clusters, in one group that allows only outbound HTTPS', () => {
    const group = template.one('EC2::SecurityGroup');
    expect(group).toMatchObject({ VpcId: vpc, SecurityGroupEgress: [{ FromPort: 443, ToPort: 443 }] });
    expect(group.SecurityGroupIngress).toBeUndefined();
    expect(functionsWhere(template, ({ VpcConfig }) => VpcConfig)).toEqual(READERS);
    for (const name of READERS) {
      const { VpcConfig } = template.one('Lambda::Function', name);
      expect(VpcConfig).toEqual({ SubnetIds: vpcSubnets.split(','), SecurityGroupIds: [group.name] });
    }
    expect(template.outputs.ReaderSecurityGroups.Value).toBe(group.name);
  });

  it("lets Lambda make network interfaces, but not the functions' code", () => {
    const statements = template.statementsOf(template.one('Lambda::Function', 'list').Role);
    const effects = statements.filter(({ Action }) => Action.includes('ec2:CreateNetworkInterface'));
    expect(effects.map(({ Effect }) => Effect)).toEqual(['Allow', 'Deny']);
    expect(template.allows('list', 'ec2:DeleteNetworkInterface', '*')).toBe(false);
  });

  it('takes existing groups, and synthesizes without a warning', () => {
    const [stack] = synthesize({ vpc, vpcSubnets, securityGroups: 'sg-0123456789abcdef0' }).stacks;
    const own = resolveTemplate(stack.template);
    expect(own.all('EC2::SecurityGroup')).toEqual([]);
    expect(own.one('Lambda::Function', 'list').VpcConfig.SecurityGroupIds).toEqual(['sg-0123456789abcdef0']);
    expect(stack.messages.filter(({ level }) => level !== 'info')).toEqual([]);
  });

  it("defaults to a VPC's private subnets, and refuses its public ones", () => {
    const stack = new Stack();
    const network = new Vpc(stack, 'Vpc');
    const vpcSubnets = { subnetType: SubnetType.PUBLIC };
    expect(() => new AccessDrift(stack, 'Public', { vpc: network, vpcSubnets })).toThrow(/Give private subnets/);
    new AccessDrift(stack, 'Private', { vpc: network });
    const SubnetIds = stack.resolve(network.privateSubnets.map(({ subnetId }) => subnetId));
    Template.fromStack(stack).resourcePropertiesCountIs('AWS::Lambda::Function', { VpcConfig: { SubnetIds } }, 3);
  });
});

it.each([
  [{ kubernetes: 'all' }, /true or false/],
  [{ vpc }, /IDs of the private subnets/],
  [{ vpc: 'main', vpcSubnets }, /such as vpc-/],
  [{ vpc, vpcSubnets: 'private' }, /such as subnet-/],
  [{ vpc, vpcSubnets: [] }, /selects 0 subnets/],
  [{ vpc, vpcSubnets, securityGroups: [] }, /Give 1 to 5/],
  [{ vpcSubnets }, /vpcSubnets does nothing without vpc/],
  [{ securityGroups: 'sg-0123456789abcdef0' }, /securityGroups does nothing without vpc/],
])('refuses %j', (context, message) => {
  expect(() => addStacks(new App({ context }), REGION)).toThrow(message);
});
