import { type EventPattern, Match } from 'aws-cdk-lib/aws-events';

/** The successful calls, in this account, that can change who has access. */
export function accessEvents(account: string, detail?: object): EventPattern {
  return {
    account: [account],
    source: ['aws.eks', 'aws.ec2'],
    detailType: ['AWS API Call via CloudTrail'],
    detail: {
      eventName: [
        'CreateAccessEntry',
        'UpdateAccessEntry',
        'DeleteAccessEntry',
        'AssociateAccessPolicy',
        'DisassociateAccessPolicy',
        'TagResource',
        'UntagResource',
        'CreateCluster',
        'UpdateClusterConfig',
        'AuthorizeClientVpnIngress',
        'RevokeClientVpnIngress',
        'CreateClientVpnEndpoint',
        'ModifyClientVpnEndpointAuthorizationPolicy',
        'DeleteClientVpnEndpointAuthorizationPolicy',
      ],
      errorCode: Match.doesNotExist(),
      ...detail,
    },
  };
}
