import { parseAllDocuments, parseDocument } from 'yaml';
import type { Account, Cluster } from '../account/account.js';
import type { Association } from '../account/entries.js';
import { parsePrincipal, principalKey } from '../account/principals.js';

export interface User {
  username: string;
  groups: string[];
  /** Only an access entry has any. */
  policies?: Association[];
}

const SESSION = /^arn:([^:]+):sts::(\d+):assumed-role\/([^/]+)\/(.+)$/;

/** Who a caller is to the cluster, or nothing if it may not sign in. `callerArn` is as STS gives it. */
export function authenticate(account: Account, cluster: Cluster, accessKeyId: string): User | undefined {
  const callerArn = account.callerArn(accessKeyId);
  const session = SESSION.exec(callerArn)?.[4] ?? '';
  // A session's ARN does not hold its role's path.
  const arn = callerArn.replace(SESSION, 'arn:$1:iam::$2:role/$3');
  const mode = cluster.authenticationMode;
  const user =
    (mode === 'CONFIG_MAP' ? asCreator(cluster, arn) : fromEntry(account, cluster, arn)) ??
    (mode === 'API' ? undefined : fromAwsAuth(cluster.kubernetes.awsAuth ?? {}, arn));
  if (!user) return undefined;

  const names = [user.username, ...user.groups];
  if (names.some((name) => name.includes('{{EC2PrivateDNSName}}')) && !/^i-\w+$/.test(session)) return undefined;
  const values = new Map([
    ['{{AccountID}}', arn.split(':')[4]],
    ['{{SessionName}}', session.replaceAll('@', '-')],
    ['{{SessionNameRaw}}', session],
    ['{{AccessKeyID}}', accessKeyId],
    ['{{EC2PrivateDNSName}}', `${session}.${cluster.region}.compute.internal`],
  ]);
  const [username = '', ...groups] = names.map((name) => name.replace(/{{\w+}}/g, (key) => values.get(key) ?? key));
  return { ...user, username, groups: [...groups, 'system:authenticated'] };
}

export const withoutRolePath = (arn: string) => arn.replace(/:role\/.*\//, ':role/');

function asCreator({ kubernetes: { creator } }: Cluster, arn: string): User | undefined {
  const isCreator = creator && withoutRolePath(creator) === arn;
  return isCreator ? { username: 'kubernetes-admin', groups: ['system:masters'] } : undefined;
}

function fromEntry(account: Account, { entries }: Cluster, arn: string): User | undefined {
  const entry = [...entries.values()].find(({ principalArn }) => withoutRolePath(principalArn) === arn);
  if (!entry) return undefined;
  // An entry holds its principal's hidden ID, so it does not admit one that was created again under the same name.
  const name = parsePrincipal(arn);
  const principal = name?.account === account.id ? account.principals.get(principalKey(name)) : undefined;
  if (principal && principal.createdAt > entry.createdAt) return undefined;
  return { username: entry.username, groups: entry.kubernetesGroups, policies: [...entry.policies.values()] };
}

function fromAwsAuth(data: Record<string, string>, arn: string): User | undefined {
  const find = (list: string, key: string) =>
    listOf(data[list]).findLast((item) => String(field(item, key)).toLowerCase() === arn.toLowerCase());
  const item = find('mapRoles', 'rolearn') ?? find('mapUsers', 'userarn');
  if (!item) return listOf(data.mapAccounts).includes(arn.split(':')[4]) ? { username: arn, groups: [] } : undefined;
  const text = (value: unknown) => (typeof value === 'string' ? value : '');
  const groups = field(item, 'groups');
  return { username: text(field(item, 'username')), groups: Array.isArray(groups) ? groups.map(text) : [] };
}

/** A list that does not parse maps nobody. Every scalar is read as text, which keeps an account's leading zeros. */
function listOf(written = ''): unknown[] {
  const text = upToEndOfList(written.replace(/^\uFEFF/, ''));
  const [document] = parseAllDocuments(text, { schema: 'failsafe', merge: true, uniqueKeys: false, logLevel: 'error' });
  // To Go's parser, an unquoted `{{SessionName}}` is a map with a map for a key, which it cannot turn into JSON.
  if (!document || document.errors.length > 0 || /^[\s-]*(\w+: +)?{{/m.test(text)) return [];
  try {
    const list = document.toJS();
    return Array.isArray(list) ? list : [];
  } catch {
    return [];
  }
}

/** Go's parser stops where the list does: at its closing bracket, or before a line that is indented less. */
function upToEndOfList(text: string): string {
  const indent = /^( *)[^\s#]/m.exec(text)?.[1] ?? '';
  if (!text.trimStart().startsWith('[')) {
    const lines = text.split('\n');
    const end = lines.findIndex((line) => /^ *[^\s#]/.test(line) && !line.startsWith(indent));
    return end < 0 ? text : lines.slice(0, end).join('\n');
  }
  const starts = [...text.matchAll(/]/g)].map(({ index }) => text.slice(0, index + 1));
  return starts.find((start) => parseDocument(start, { uniqueKeys: false }).errors.length === 0) ?? text;
}

/** An item's keys work in any letter case, and the lower-case one wins. */
function field(item: unknown, key: string): unknown {
  const fields: Record<string, unknown> = Object(item);
  return fields[key] ?? Object.entries(fields).find(([name]) => name.toLowerCase() === key)?.[1];
}
