// Terraform and Pulumi wrap one provider, so their states hold the same resources.
// A state holds secrets too: only the attributes named here are ever read.
import { groupBy } from '../model/collections.js';
import { asList, asMap, asText, type Fields, type Found, type FoundEntry, type FoundPolicy } from './found.js';

export interface Resource {
  kind: 'entry' | 'association' | 'rule' | 'endpoint' | 'kubernetes-object';
  /** By its name in Terraform. */
  attribute(name: string): unknown;
  /** The provider and the module or parent that it belongs to, widest first. */
  owners: unknown[];
}

interface Joined {
  resource: Resource;
  entry: FoundEntry;
}

export function policyOf(policyArn: unknown, scope: unknown): FoundPolicy {
  const { type, namespaces }: Fields = asMap(asList(scope)[0]);
  return { policyArn, type, namespaces };
}

export function readResources(resources: Resource[], managedBy: string): Found {
  const ofKind = groupBy(resources, ({ kind }) => kind);
  const found: Found = { entries: [], rules: [], notes: [] };
  const joined = (ofKind.get('entry') ?? []).map((resource) => ({ resource, entry: entryOf(resource, managedBy) }));
  const bySubject = groupBy(joined, ({ resource }) => subjectKey(resource));

  for (const association of ofKind.get('association') ?? []) {
    const policy = policyOf(association.attribute('policy_arn'), association.attribute('access_scope'));
    const [match, ...others] = narrow(bySubject.get(subjectKey(association)) ?? [], association);
    const subject = asText(association.attribute('principal_arn')) ?? 'A policy association';
    const note = (message: string) =>
      found.notes.push({ subject, on: asText(association.attribute('cluster_name')), message });
    if (others.length > 0) note(`A policy was left out: it could belong to any of ${others.length + 1} entries.`);
    else if (match) match.entry.policies.push(policy);
    else {
      note('The file has a policy for it but not its entry, which is taken to be STANDARD with no groups.');
      const lone = { resource: association, entry: { ...entryOf(association, managedBy), policies: [policy] } };
      joined.push(lone);
      bySubject.set(subjectKey(association), [...(bySubject.get(subjectKey(association)) ?? []), lone]);
    }
  }
  found.entries = joined.map(({ entry }) => entry);

  const endpoints = new Map((ofKind.get('endpoint') ?? []).map(({ attribute }) => [attribute('id'), attribute('arn')]));
  found.rules = (ofKind.get('rule') ?? []).map(({ attribute }) => ({
    name: attribute('client_vpn_endpoint_id'),
    ...placeOf(endpoints.get(attribute('client_vpn_endpoint_id')), attribute('region')),
    targetNetworkCidr: attribute('target_network_cidr'),
    accessGroupId: attribute('access_group_id'),
    authorizeAllGroups: attribute('authorize_all_groups'),
    description: attribute('description'),
    managedBy,
  }));

  if (ofKind.get('kubernetes-object')?.some(isAwsAuth)) {
    const message = 'Left out: its mappings let people in too. Give the live ConfigMap to import aws-auth.';
    found.notes.push({ subject: 'The aws-auth ConfigMap', message });
  }
  return found;
}

function isAwsAuth({ attribute }: Resource): boolean {
  const metadata = asList(attribute('metadata') ?? asMap(attribute('manifest')).metadata)[0];
  return (asMap(metadata).name ?? attribute('name')) === 'aws-auth';
}

function entryOf({ attribute }: Resource, managedBy: string): FoundEntry {
  return {
    name: attribute('cluster_name'),
    ...placeOf(attribute('access_entry_arn'), attribute('region')),
    principalArn: attribute('principal_arn'),
    type: attribute('type'),
    username: attribute('user_name'),
    kubernetesGroups: attribute('kubernetes_groups'),
    policies: [],
    managedBy,
  };
}

function placeOf(arn: unknown, region: unknown) {
  const [, , , inArn, account] = asText(arn)?.split(':') ?? [];
  return { region: inArn ?? region, account };
}

const subjectKey = ({ attribute }: Resource) => JSON.stringify([attribute('cluster_name'), attribute('principal_arn')]);

/** Clusters of one name may be in several regions or accounts, and an association has no ARN to say which. */
function narrow(candidates: Joined[], association: Resource): Joined[] {
  const region = asText(association.attribute('region'));
  let left = candidates.filter(({ entry }) => !region || !asText(entry.region) || entry.region === region);
  for (const [level, owner] of association.owners.entries()) {
    const sameOwner = left.filter(({ resource }) => resource.owners[level] === owner);
    if (sameOwner.length > 0) left = sameOwner;
  }
  return left;
}
