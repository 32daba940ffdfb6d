import { directoryId, type Seed } from '../../sandbox/sandbox.js';
import { admin, role, VPN } from '../stack/account.js';

export const ssoRole = (name: string, region = 'eu-west-1') =>
  role(`aws-reserved/sso.amazonaws.com/${region}/AWSReservedSSO_${name}_0123456789abcdef`);

export const ADMINS = ssoRole('Cluster_Admins');
export const DBA = directoryId('group', 'Databases');
export const MANAGEMENT = '999988887777';
export const READER = `arn:aws:iam::${MANAGEMENT}:role/directory-reader`;
export const RULE = { targetNetworkCidr: '10.1.0.0/16', accessGroupId: DBA };

export const DIRECTORY = {
  users: [{ name: 'dee', disabled: true }],
  groups: [
    { name: 'Platform', members: ['ana', 'ben', 'dee'] },
    { name: 'Databases', members: ['ben', 'eve'] },
    { name: 'Finance', members: ['fay'] },
  ],
  permissionSets: [
    { name: 'Cluster_Admins', groups: ['Platform'], users: ['ana', 'cy'] },
    { name: 'Billing', groups: ['Finance'] },
  ],
};

export const SEED: Seed = {
  regions: ['eu-west-1'],
  principals: [ssoRole('Billing')],
  clusters: [{ name: 'prod', entries: [admin(ADMINS), admin(role('ops'))] }],
  vpnEndpoints: [{ id: VPN, rules: [RULE] }],
  assumableRoles: [READER],
  directory: DIRECTORY,
};

/** The same, in a member account. */
export const MEMBER: Seed = { ...SEED, directory: { ...DIRECTORY, ownerAccount: MANAGEMENT } };

/** `SEED` drifts from it by the permission set's entry alone. */
export function desiredState(people?: unknown, more = {}): string {
  const clusters = [{ name: 'prod', accessEntries: [admin(role('ops'))] }];
  const vpnEndpoints = [{ id: VPN, authorizationRules: [RULE] }];
  return JSON.stringify({ version: 1, regions: ['eu-west-1'], people, clusters, vpnEndpoints, ...more });
}

export const directoryCalls = ({ calls }) => calls.filter(({ service }) => ['sso', 'identitystore'].includes(service));
export const callsTo = (sandbox, name: string) => directoryCalls(sandbox).filter(({ operation }) => operation === name);
