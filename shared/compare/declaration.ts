import { customGroups, customUsername, type Entry, policyName, STANDARD } from '../model/entry.js';
import type { Rule } from '../model/rule.js';

/** The item for `accessEntries` that declares this entry, without tags or anything that EKS fills in. */
export function declareEntry(entry: Entry): Record<string, unknown> {
  const username = customUsername(entry);
  const kubernetesGroups = customGroups(entry);
  const accessPolicies = entry.accessPolicies.map(({ policyArn, accessScope }) => ({
    policyArn: policyName(policyArn),
    accessScope,
  }));
  return {
    principalArn: entry.principalArn,
    ...(entry.type !== STANDARD && { type: entry.type }),
    ...(username !== undefined && { username }),
    ...(kubernetesGroups.length > 0 && { kubernetesGroups }),
    ...(accessPolicies.length > 0 && { accessPolicies }),
  };
}

/** The item for `authorizationRules` that declares this rule. */
export function declareRule({ targetNetworkCidr, accessGroupId, description }: Rule): Record<string, unknown> {
  return {
    targetNetworkCidr,
    ...(accessGroupId === undefined ? { authorizeAllGroups: true } : { accessGroupId }),
    ...(description && { description }),
  };
}
