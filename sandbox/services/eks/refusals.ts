import type { Account } from '../../account/account.js';
import { NODE_TYPES } from '../../account/entries.js';
import { parsePrincipal, principalKey } from '../../account/principals.js';
import type { EntrySeed, PolicySeed, Tags } from '../../account/seed.js';
import { AwsError } from '../../service.js';

const RESERVED_PREFIX = /^(system|eks|aws|amazon|iam):/;
const MAX_TAGS = 50;

export const invalid = (message: string) => new AwsError('InvalidParameterException', message);

export function refuseServiceLinked(principalArn: string): void {
  if (principalArn.includes(':role/aws-service-role/')) {
    throw invalid(
      'The caller is not allowed to modify access entries with a principalArn value of a Service Linked Role',
    );
  }
}

/** The sandbox cannot see into other accounts, so it takes their principals on trust. */
function principalExists(principalArn: string, account: Account): boolean {
  const principal = parsePrincipal(principalArn);
  if (!principal) return /^arn:[a-z-]+:iam::\d{12}:root$/.test(principalArn);
  if (principal.partition !== account.partition) return false;
  return principal.account !== account.id || account.principals.get(principalKey(principal))?.arn === principalArn;
}

export function checkPrincipal({ principalArn = '', type = 'STANDARD' }: Partial<EntrySeed>, account: Account): void {
  if (type !== 'STANDARD' && !NODE_TYPES.has(type)) throw invalid(`The specified type is invalid: ${type}`);
  refuseServiceLinked(principalArn);
  if (!principalExists(principalArn, account))
    throw invalid('The specified principalArn is invalid: invalid principal.');
  if (type === 'STANDARD') return;
  const principal = parsePrincipal(principalArn);
  const types = 'when using types [EC2_LINUX, EC2_WINDOWS, FARGATE_LINUX, HYBRID_LINUX, EC2]';
  if (principal?.kind !== 'role') throw invalid(`AccessEntry principalArn must be IAM role ${types}`);
  if (principal.account !== account.id)
    throw invalid(`AccessEntry principalArn must be from the same account as the cluster ${types}`);
}

export function checkIdentity({ type = 'STANDARD', username = '', kubernetesGroups = [] }: EntrySeed): void {
  if (type !== 'STANDARD' && (username || kubernetesGroups.length > 0)) {
    const field = username ? 'username' : 'kubernetesGroups';
    throw invalid(`The specified ${field} is invalid: setting ${field} is not allowed when the type is "${type}"`);
  }
  const reserved = RESERVED_PREFIX.exec(username);
  if (reserved) throw invalid(`The username must not begin with ${reserved[0]}`);
  if (/^[^:]*\{\{SessionName(Raw)?\}\}/.test(username))
    throw invalid('The username must have a colon before {{SessionName}}');
  for (const group of kubernetesGroups) {
    const prefix = RESERVED_PREFIX.exec(group);
    if (prefix) throw invalid(`The kubernetes group name ${group} is invalid, it cannot start with ${prefix[0]}`);
  }
}

export function checkPolicyArn(policyArn: string): void {
  if (!/^arn:[a-z-]+:eks::aws:cluster-access-policy\/[\w-]+$/.test(policyArn)) {
    throw invalid('The policyArn parameter format is not valid');
  }
}

export function checkScope(scope: PolicySeed['accessScope']): void {
  if (scope?.type !== 'cluster' && scope?.type !== 'namespace')
    throw invalid('The accessScope type must be cluster or namespace');
  const named = Boolean(scope.namespaces?.length);
  if (scope.type === 'namespace' && !named)
    throw invalid('At least 1 namespace must be provided if the type is set as namespace');
  if (scope.type === 'cluster' && named)
    throw invalid('accessScope should not include namespaces if the type is not set as namespace');
}

export const isReservedTag = (key: string) => /^aws:/i.test(key);

/** Why `added` cannot join the `existing` tags, if it cannot. Create and Tag report it under different codes. */
export function tagProblem(added: Tags, existing: Tags = {}): string | undefined {
  for (const [key, value] of Object.entries(added)) {
    if (isReservedTag(key)) return `The tag key ${key} is reserved for AWS.`;
    if (key.length < 1 || key.length > 128 || value.length > 256)
      return 'A tag key has 1 to 128 characters and a value at most 256.';
  }
  const count = Object.keys({ ...existing, ...added }).filter((key) => !isReservedTag(key)).length;
  return count > MAX_TAGS ? `A resource can have at most ${MAX_TAGS} tags.` : undefined;
}
