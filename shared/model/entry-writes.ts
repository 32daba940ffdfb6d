import { sameSet } from './collections.js';
import { type Entry, findPolicy, STANDARD, sameScope } from './entry.js';
import type { EntryWrite } from './plan.js';
import { isGeneratedUsername } from './principal.js';

/** The entry as a caller would have to ask for it: without what EKS fills in, which EKS would refuse to be given. */
export function asRequested(entry: Entry): Entry {
  const { principalArn, type, username, tags, accessPolicies } = entry;
  if (type !== STANDARD) return { principalArn, type, kubernetesGroups: [], tags, accessPolicies };
  return {
    principalArn,
    type,
    username: username && !isGeneratedUsername(principalArn, username) ? username : undefined,
    kubernetesGroups: entry.kubernetesGroups,
    tags,
    accessPolicies,
  };
}

/** What `write` makes of the principal's entry. */
export function afterWrite(principalArn: string, entry: Entry | undefined, write: EntryWrite): Entry | undefined {
  if (write.operation === 'CreateAccessEntry') {
    const { type, username, kubernetesGroups, tags } = write;
    return { principalArn, type, username, kubernetesGroups, tags, accessPolicies: [] };
  }
  if (!entry) return undefined;
  const otherPolicies = (arn: string) => entry.accessPolicies.filter((policy) => policy.policyArn !== arn);
  switch (write.operation) {
    case 'DeleteAccessEntry':
      return undefined;
    case 'UpdateAccessEntry':
      return { ...entry, username: write.username, kubernetesGroups: write.kubernetesGroups };
    case 'AssociateAccessPolicy': {
      const { policyArn, accessScope } = write;
      return { ...entry, accessPolicies: [...otherPolicies(policyArn), { policyArn, accessScope }] };
    }
    case 'DisassociateAccessPolicy':
      return { ...entry, accessPolicies: otherPolicies(write.policyArn) };
    case 'TagResource':
      return { ...entry, tags: { ...entry.tags, ...write.tags } };
    case 'UntagResource': {
      const kept = Object.entries(entry.tags ?? {}).filter(([key]) => !write.tagKeys.includes(key));
      return { ...entry, tags: Object.fromEntries(kept) };
    }
  }
}

/** Whether the entry is already as `write` would leave it. */
export function isWritten(entry: Entry | undefined, write: EntryWrite): boolean {
  if (!entry) return write.operation === 'DeleteAccessEntry' || write.operation === 'DisassociateAccessPolicy';
  switch (write.operation) {
    case 'CreateAccessEntry':
      return entry.type === write.type && hasFields(entry, write);
    case 'UpdateAccessEntry':
      return hasFields(entry, write);
    case 'DeleteAccessEntry':
      return false;
    case 'AssociateAccessPolicy': {
      const policy = findPolicy(entry, write.policyArn);
      return policy !== undefined && sameScope(policy.accessScope, write.accessScope);
    }
    case 'DisassociateAccessPolicy':
      return !findPolicy(entry, write.policyArn);
    case 'TagResource':
      return Object.entries(write.tags).every(([key, value]) => entry.tags?.[key] === value);
    case 'UntagResource':
      return write.tagKeys.every((key) => !Object.hasOwn(entry.tags ?? {}, key));
  }
}

function hasFields(entry: Entry, fields: Pick<Entry, 'username' | 'kubernetesGroups'>): boolean {
  const { username, kubernetesGroups } = asRequested(entry);
  return (
    (username === fields.username || entry.username === fields.username) &&
    sameSet(kubernetesGroups, fields.kubernetesGroups)
  );
}
