import type { ReviewNote } from '../desired/draft.js';
import type { YamlDocument } from '../desired/yaml.js';
import { markDead } from '../kubernetes/aws-auth.js';
import type { Mapping } from '../model/kubernetes.js';
import { asList, asMap, asText, type Fields, type Found, type FoundEntry, typedFields } from './found.js';
import { policyOf } from './resources.js';

export function readEksctl(documents: YamlDocument[]): Found | undefined {
  const configs = documents.map(({ value }) => asMap(value)).filter(({ kind }) => kind === 'ClusterConfig');
  if (configs.length === 0) return undefined;
  const notes: ReviewNote[] = [];
  const read = configs.map((config) => readConfig(config, notes));
  return {
    entries: read.flatMap(({ entries }) => entries),
    awsAuth: read.map(({ awsAuth }) => awsAuth),
    rules: [],
    notes,
  };
}

function readConfig(config: Fields, notes: ReviewNote[]) {
  const { name, region } = asMap(config.metadata);
  const access = typedFields(
    config.accessConfig,
    ['accessEntries', 'authenticationMode', 'bootstrapClusterCreatorAdminPermissions'],
    'accessConfig',
    notes,
  );
  const entries = asList(access.accessEntries).map((item) => ({ ...readEntry(item, notes), name, region }));
  const entryArns = entries.flatMap(({ principalArn }) => asText(principalArn) ?? []);
  const ignored = access.authenticationMode === 'API' && { dead: 'A cluster in API mode ignores aws-auth.' };
  const mappings = markDead(
    asList(config.iamIdentityMappings)
      .flatMap((item) => readMapping(item, notes) ?? [])
      .map((mapping) => ({ ...mapping, ...ignored })),
  );

  if (String(access.bootstrapClusterCreatorAdminPermissions).toLowerCase() !== 'false') {
    notes.push({ subject: "The cluster's creator", message: 'It gets an admin entry that this file does not name.' });
  }
  return { entries, awsAuth: { name, region, mappings, entryArns } };
}

/** What eksctl writes to aws-auth for this item. */
function readMapping(item: unknown, notes: ReviewNote[]): Mapping | undefined {
  const { arn, username, groups, account, serviceName } = typedFields(
    item,
    ['arn', 'username', 'groups', 'account', 'serviceName', 'namespace', 'noDuplicateARNs'],
    'iamIdentityMappings',
    notes,
  );
  if (serviceName) {
    notes.push({ subject: `service ${asText(serviceName)}`, message: 'Left out: no entry can name a service.' });
    return undefined;
  }
  const principal = asText(account ?? arn) ?? '';
  const names = asList(groups).map(asText);
  const isMalformed = names.includes(undefined) || (Boolean(username) && !asText(username));
  return {
    list: account ? 'mapAccounts' : principal.includes(':user/') ? 'mapUsers' : 'mapRoles',
    principal,
    username: asText(username) ?? '',
    groups: names.flatMap((group) => group ?? []),
    ...(isMalformed && { remarks: ['Left out in part: a username or a group that is not text.'] }),
  };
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
