// Turns the mappings of aws-auth into the access entries that would replace them.
import type { ReviewNote } from '../desired/draft.js';
import { groupBy } from '../model/collections.js';
import { asList, asText, type FoundEntry } from './found.js';

export interface Mapping {
  arn: unknown;
  username: unknown;
  groups: unknown;
}

/** The groups that an entry's type stands for. */
const NODE_GROUPS: unknown[] = [
  'system:bootstrappers',
  'system:nodes',
  'system:node-proxier',
  'eks:kube-proxy-windows',
];

export function wholeAccount(account: unknown): ReviewNote {
  const message = 'Left out: no entry can map a whole account. Declare each role that needs access.';
  return { subject: `account ${asText(account) ?? ''}`.trim(), message };
}

export function migrate(mappings: Mapping[], notes: ReviewNote[]): FoundEntry[] {
  const entries = [...groupBy(mappings, (mapping) => asText(mapping.arn)?.toLowerCase() ?? mapping).values()].flatMap(
    (same) =>
      same.slice(-1).flatMap((mapping) => {
        const note = (message: string) => notes.push({ subject: asText(mapping.arn) ?? 'A mapping', message });
        if (same.length > 1)
          note(`It is mapped ${same.length} times. Only the last is carried, as only the last is in force.`);
        return entryFor(mapping, note) ?? [];
      }),
  );
  if (entries.some(({ principalArn }) => /:role\/[^/]+$/.test(String(principalArn)))) {
    notes.push({
      subject: 'Role paths',
      message:
        "aws-auth drops a role's path, and an entry needs it. A scan shows the whole ARN of any role that has one.",
    });
  }
  return entries;
}

function entryFor(
  { arn, username, groups: written }: Mapping,
  note: (message: string) => void,
): FoundEntry | undefined {
  const groups = asList(written);
  const roleName = /:role\/([^/]+)$/.exec(asText(arn) ?? '')?.[1] ?? '';
  if (roleName.startsWith('AWSServiceRoleFor')) {
    note("Left out: only AWS can create a service-linked role's entry.");
    return undefined;
  }
  if (groups.includes('system:nodes')) {
    const others = groups.filter((group) => !NODE_GROUPS.includes(group));
    return { principalArn: arn, type: nodeType(groups, username), kubernetesGroups: others, policies: [] };
  }
  const permissionSet = /^AWSReservedSSO_([\w+=,.@-]+)_[\da-f]+$/.exec(roleName)?.[1];
  if (permissionSet)
    note(`Written as permissionSet: ${permissionSet}, which means its role in the cluster's own account.`);
  return { principalArn: arn, permissionSet, username, kubernetesGroups: groups, policies: [] };
}

function nodeType(groups: unknown[], username: unknown): string {
  if (groups.includes('eks:kube-proxy-windows')) return 'EC2_WINDOWS';
  if (groups.includes('system:node-proxier')) return 'FARGATE_LINUX';
  return username === 'system:node:{{SessionName}}' ? 'HYBRID_LINUX' : 'EC2_LINUX';
}
