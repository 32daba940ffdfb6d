import { randomUUID } from 'node:crypto';

export interface TrailCall {
  service: string;
  operation: string;
  region: string;
  /** Under the names that the SDK's commands use. */
  input: Record<string, unknown>;
  errorCode?: string;
}

export interface Caller {
  /** A user's or a session's ARN. */
  arn: string;
  userAgent?: string;
  address?: string;
}

export type TrailRecord = ReturnType<typeof trailRecord>;

/** A call as CloudTrail logs it, in whole seconds. */
export function trailRecord(call: TrailCall, caller: Caller, at = new Date()) {
  return {
    eventVersion: '1.10',
    eventID: randomUUID(),
    eventTime: at.toISOString().replace(/\.\d+Z$/, 'Z'),
    eventSource: `${call.service}.amazonaws.com`,
    eventName: call.operation,
    eventType: 'AwsApiCall',
    awsRegion: call.region,
    userIdentity: identityOf(caller.arn),
    sourceIPAddress: caller.address ?? '198.51.100.7',
    userAgent: caller.userAgent,
    errorCode: call.errorCode,
    requestParameters: call.service === 'ec2' ? { [`${call.operation}Request`]: call.input } : eksParameters(call),
    responseElements: null,
    readOnly: false,
  };
}

/** The cluster is `name`, and ARNs that travel in the path stay percent-encoded. */
function eksParameters({ operation, input: { clusterName, ...input } }: TrailCall) {
  const inPath = [
    'resourceArn',
    ...(operation === 'CreateAccessEntry' ? [] : ['principalArn']),
    ...(operation === 'DisassociateAccessPolicy' ? ['policyArn'] : []),
  ];
  const encoded = inPath.filter((key) => key in input).map((key) => [key, encodeURIComponent(String(input[key]))]);
  return { name: clusterName, ...input, ...Object.fromEntries(encoded) };
}

function identityOf(arn: string) {
  const [, partition, , , accountId, resource = ''] = arn.split(':');
  const [kind, ...names] = resource.split('/');
  if (kind === 'root') return { type: 'Root', arn, accountId };
  if (kind === 'user') return { type: 'IAMUser', arn, accountId, userName: names.at(-1) };
  const [role = ''] = names;
  const path = role.startsWith('AWSReservedSSO_') ? '/aws-reserved/sso.amazonaws.com/' : '/';
  const sessionIssuer = { type: 'Role', arn: `arn:${partition}:iam::${accountId}:role${path}${role}`, userName: role };
  return { type: 'AssumedRole', arn, accountId, sessionContext: { sessionIssuer } };
}
