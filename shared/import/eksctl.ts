import type { ReviewNote } from '../desired/draft.js';
import type { YamlDocument } from '../desired/yaml.js';
import { asList, asMap, asText, type Fields, type Found, type FoundEntry, typedFields } from './found.js';
import { migrate, wholeAccount } from './mappings.js';
import { policyOf } from './resources.js';

export function readEksctl(documents: YamlDocument[]): Found | undefined {
  const configs = documents.map(({ value }) => asMap(value)).filter(({ kind }) => kind === 'ClusterConfig');
  if (configs.length === 0) return undefined;
  const notes: ReviewNote[] = [];
  return { entries: configs.flatMap((config) => readConfig(config, notes)), rules: [], notes };
}

function readConfig(config: Fields, notes: ReviewNote[]): FoundEntry[] {
  const { name, region } = asMap(config.metadata);
  const access = typedFields(
    config.accessConfig,
    ['accessEntries', 'authenticationMode', 'bootstrapClusterCreatorAdminPermissions'],
    'accessConfig',
    notes,
  );
  const entries = asList(access.accessEntries).map((item) => readEntry(item, notes));
  const withEntry = new Set(entries.map(({ principalArn }) => principalArn));

  const mappings = asList(config.iamIdentityMappings).flatMap((item) => {
    const { arn, username, groups, account, serviceName } = typedFields(
      item,
      ['arn', 'username', 'groups', 'account', 'serviceName', 'namespace', 'noDuplicateARNs'],
      'iamIdentityMappings',
      notes,
    );
    const leaveOut = (subject: string, why: string) => notes.push({ subject, message: `Left out: ${why}` });
    if (account) notes.push(wholeAccount(account));
    else if (serviceName) leaveOut(`service ${asText(serviceName)}`, 'no entry can name a service.');
    else if (arn && withEntry.has(arn)) leaveOut(`The mapping of ${asText(arn)}`, 'its access entry outranks it.');
    else return [{ arn, username, groups }];
    return [];
  });

  if (String(access.bootstrapClusterCreatorAdminPermissions).toLowerCase() !== 'false') {
    notes.push({ subject: "The cluster's creator", message: 'It gets an admin entry that this file does not name.' });
  }
  return [...entries, ...migrate(mappings, notes)].map((entry) => ({ ...entry, name, region }));
}

function readEntry(item: unknown, notes: ReviewNote[]): FoundEntry {
  const entry = typedFields(
    item,
    ['principalARN', 'type', 'kubernetesUsername', 'kubernetesGroups', 'accessPolicies'],
    'accessEntries',
    notes,
  );
  return {
    principalArn: entry.principalARN,
    type: entry.type,
    username: entry.kubernetesUsername,
    kubernetesGroups: entry.kubernetesGroups,
    policies: asList(entry.accessPolicies).map((policy) => {
      const { policyARN, accessScope } = typedFields(policy, ['policyARN', 'accessScope'], 'accessPolicies', notes);
      return policyOf(policyARN, accessScope);
    }),
    managedBy: 'eksctl',
  };
}
