import { PREFIX } from './fence.js';
import type { Place } from './scratch.js';

/** The IAM policy that a run needs. A test holds it to the calls, in both directions. */
export function policyFor({ cluster, endpoint }: Place) {
  const allow = (Action: string[], ...Resource: string[]) => ({ Effect: 'Allow', Action, Resource });
  const eks = (resource: string) => `arn:*:eks:*:*:${resource}`;
  const vpn = (id: string) => `arn:*:ec2:*:*:client-vpn-endpoint/${id}`;
  const Statement = [
    allow(
      ['iam:CreateRole', 'iam:TagRole', 'iam:GetRole', 'iam:PassRole', 'iam:DeleteRole'],
      `arn:*:iam::*:role/${PREFIX}-*`,
    ),
    allow(['iam:ListRoles'], '*'),
    // One check asks for a cluster that does not exist, and another for such an endpoint.
    allow(['eks:DescribeCluster'], eks(`cluster/${cluster}`), eks(`cluster/${PREFIX}-*`)),
    allow(['eks:ListAccessEntries', 'eks:CreateAccessEntry'], eks(`cluster/${cluster}`)),
    allow(
      [
        'eks:DescribeAccessEntry',
        'eks:UpdateAccessEntry',
        'eks:DeleteAccessEntry',
        'eks:ListAssociatedAccessPolicies',
        'eks:AssociateAccessPolicy',
        'eks:DisassociateAccessPolicy',
        'eks:TagResource',
        'eks:UntagResource',
      ],
      eks(`access-entry/${cluster}/*`),
    ),
  ];
  if (endpoint) {
    Statement.push(
      allow(['ec2:DescribeClientVpnEndpoints'], '*'),
      allow(['ec2:DescribeClientVpnAuthorizationRules'], vpn('*')),
      allow(['ec2:AuthorizeClientVpnIngress', 'ec2:RevokeClientVpnIngress'], vpn(endpoint)),
    );
  }
  return { Version: '2012-10-17', Statement };
}
