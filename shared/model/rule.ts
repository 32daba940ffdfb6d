/** Stands for "all groups" in a subject, and for "every group that no rule names" in an effect. */
export const ALL_GROUPS = '*';

/** A Client VPN authorization rule as it should be. */
export interface Rule {
  /** In canonical form. */
  targetNetworkCidr: string;
  /** Left out: all groups. */
  accessGroupId?: string;
  /** Left out: not compared. */
  description?: string;
}

export interface LiveRule extends Rule {
  /** As EC2 spelt it, which is the safest form to revoke with. */
  destinationCidr: string;
  status: 'authorizing' | 'active' | 'failed' | 'revoking';
  statusMessage?: string;
}

/** Without its description, status or terms. */
export const bareRule = ({ targetNetworkCidr, accessGroupId }: Rule): Rule => ({ targetNetworkCidr, accessGroupId });

/** A rule's identity. A group that is really named `*` is quoted, to keep it apart from all groups. */
export function ruleSubject({ targetNetworkCidr, accessGroupId }: Rule): string {
  return `${targetNetworkCidr} ${accessGroupId === ALL_GROUPS ? '"*"' : (accessGroupId ?? ALL_GROUPS)}`;
}

export function prefixLength(cidr: string): number {
  return Number(cidr.slice(cidr.indexOf('/') + 1));
}

export function isPresent(rule: LiveRule): boolean {
  return rule.status === 'active' || rule.status === 'authorizing';
}

export function isSettling(rule: LiveRule): boolean {
  return rule.status === 'authorizing' || rule.status === 'revoking';
}
