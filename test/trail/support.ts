import { trailRecord } from '../../sandbox/account/trail.js';
import { ACCOUNT, CLUSTER, REGION, role, VPN } from '../safety/document.js';

export const session = (roleName, name) => `arn:aws:sts::${ACCOUNT}:assumed-role/${roleName}/${name}`;
export const person = (name) => ({
  arn: session('AWSReservedSSO_Admins_0123456789abcdef', name),
  userAgent: 'aws-cli/2.31.0',
});

const record = (service, operation, input, caller, at) =>
  trailRecord({ service, operation, region: REGION, input }, caller, at ?? minutesAgo(0));

export const onEntry = (operation, name, input = {}, caller = person('first'), at?) =>
  record('eks', operation, { clusterName: CLUSTER, principalArn: role(name), ...input }, caller, at);

export const onRule = (operation, input, caller = person('first'), at?) =>
  record('ec2', `${operation}ClientVpnIngress`, { ClientVpnEndpointId: VPN, ...input }, caller, at);

export const onCluster = (operation, input) => record('eks', operation, input, person('first'));

/** And two seconds: a scan leaves the calls of its own second to the next. */
export const minutesAgo = (minutes) => new Date(Date.now() - minutes * 60_000 - 2000);
