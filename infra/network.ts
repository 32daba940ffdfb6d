import { type ISecurityGroup, type IVpc, Peer, Port, SecurityGroup, type SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { Construct } from 'constructs';
import type { AccessDriftProps } from './props.js';

export interface Network {
  vpc: IVpc;
  vpcSubnets?: SubnetSelection;
  securityGroups: ISecurityGroup[];
}

/** Where the functions that read clusters run. They share one group, so that a cluster needs only one rule. */
export function readerNetwork(scope: Construct, { vpc, vpcSubnets, securityGroups }: AccessDriftProps) {
  if (!vpc) return undefined;
  return { vpc, vpcSubnets, securityGroups: [...(securityGroups ?? [httpsOnly(scope, vpc)])] } satisfies Network;
}

function httpsOnly(scope: Construct, vpc: IVpc): ISecurityGroup {
  const group = new SecurityGroup(scope, 'ReaderSecurityGroup', {
    vpc,
    description: 'access-drift: the functions that read clusters',
    allowAllOutbound: false,
  });
  group.addEgressRule(Peer.anyIpv4(), Port.HTTPS, 'Cluster endpoints and AWS APIs');
  return group;
}
