// The desired state as the tests write it. The oracles read these plain values, never what the engine parsed.

export const ACCOUNT = '111122223333';
export const REGION = 'eu-west-1';
export const CLUSTER = 'prod';
export const VPN = 'cvpn-endpoint-0123456789abcdef0';

export const role = (name: string) => `arn:aws:iam::${ACCOUNT}:role/${name}`;

export interface Policy {
  policyArn: string;
  accessScope: { type: 'cluster' | 'namespace'; namespaces?: string[] };
}

export interface Entry {
  principalArn: string;
  type?: string;
  username?: string;
  kubernetesGroups?: string[];
  tags?: Record<string, string>;
  accessPolicies?: Policy[];
  managedBy?: string;
}

export interface Rule {
  targetNetworkCidr: string;
  /** Left out: all groups. */
  accessGroupId?: string;
  description?: string;
  managedBy?: string;
}

export interface Declared {
  entries?: Entry[];
  ignoredPrincipals?: string[];
  rules?: Rule[];
  ignoredGroups?: string[];
  maxRemovals?: number;
}

export function policy(name: string, ...namespaces: string[]): Policy {
  return {
    policyArn: `arn:aws:eks::aws:cluster-access-policy/AmazonEKS${name}Policy`,
    accessScope: namespaces.length > 0 ? { type: 'namespace', namespaces } : { type: 'cluster' },
  };
}

export const entry = (name: string, ...accessPolicies: Policy[]): Entry => ({
  principalArn: role(name),
  accessPolicies,
});
export const admin = (name: string) => entry(name, policy('ClusterAdmin'));
export const rule = (targetNetworkCidr: string, accessGroupId?: string): Rule => ({ targetNetworkCidr, accessGroupId });

export function documentOf({ entries, ignoredPrincipals = [], rules, ignoredGroups = [], maxRemovals = 10 }: Declared) {
  const cluster = entries && {
    name: CLUSTER,
    accessEntries: entries,
    ignore: ignoredPrincipals.map((principalArn) => ({ principalArn })),
  };
  const endpoint = rules && {
    id: VPN,
    authorizationRules: rules.map((item) => (item.accessGroupId ? item : { ...item, authorizeAllGroups: true })),
    ignore: ignoredGroups.map((accessGroupId) => ({ accessGroupId })),
  };
  return JSON.stringify({
    version: 1,
    regions: [REGION],
    mode: 'enforce',
    limits: { grace: '0s', maxRemovals },
    clusters: cluster && [cluster],
    vpnEndpoints: endpoint && [endpoint],
  });
}
