import { customUsername } from '../compare/access.js';
import { deathOf, type Iam } from '../compare/iam.js';
import type { LiveCluster, LiveEndpoint } from '../model/inventory.js';
import { isPresent, ruleSubject } from '../model/rule.js';
import { byText } from '../model/text.js';
import type { Blindness, Content } from './documents.js';

/** The access that a cluster's read shows, or why it shows none. */
export function observeCluster(cluster: LiveCluster, iam: Iam): Content | Blindness {
  const { failure, settings, status, entries, readAt } = cluster;
  if (failure) return { cause: 'unreadable', reason: failure.reason };
  if (settings.authenticationMode === 'CONFIG_MAP') {
    return { cause: 'not-covered', reason: 'It was in CONFIG_MAP mode, where aws-auth alone decides who has access.' };
  }
  if (status === 'CREATING' || status === 'DELETING') {
    return { cause: 'not-covered', reason: `It was ${status}, so its entries were not read.` };
  }
  const grants = entries.map((entry) => ({
    principalArn: entry.principalArn,
    type: entry.type,
    username: customUsername(entry),
    kubernetesGroups: entry.kubernetesGroups,
    accessPolicies: entry.accessPolicies,
    createdAt: entry.createdAt,
    dead: deathOf(entry, iam, readAt),
  }));
  const unlisted = Object.keys(iam.failures);
  return { grants, only: cluster.principalArns, unlistedPrincipals: unlisted.length > 0 ? unlisted : undefined };
}

export function observeEndpoint(endpoint: LiveEndpoint, groupNames: Map<string, string>): Content | Blindness {
  if (endpoint.failure) return { cause: 'unreadable', reason: endpoint.failure.reason };
  const grants = endpoint.rules
    .filter(isPresent)
    .sort((a, b) => byText(ruleSubject(a), ruleSubject(b)))
    .map(({ targetNetworkCidr, accessGroupId }) => ({
      targetNetworkCidr,
      accessGroupId,
      groupName: accessGroupId && groupNames.get(accessGroupId),
    }));
  return { grants };
}
