export type Mode = 'notify' | 'enforce';

/** What differs between the types of target: their names in text, in a scope and in the desired state. */
export const TARGET_TYPES = {
  cluster: { noun: 'cluster', filter: 'clusters', blocks: 'clusters', list: 'accessEntries' },
  'vpn-endpoint': { noun: 'VPN endpoint', filter: 'endpoints', blocks: 'vpnEndpoints', list: 'authorizationRules' },
} as const;
export type TargetType = keyof typeof TARGET_TYPES;

export interface TargetRef {
  /**
   * `region` stands for a region whose clusters or endpoints could not be listed; its name is the region's.
   * `directory` stands for an IAM Identity Center that could not be read.
   * `account` stands for an account that could not be read; its name is its ID, and its region is `*`.
   * `assertion` stands for one of the desired state's assertions, which failed or could not be checked.
   */
  type: TargetType | 'region' | 'directory' | 'account' | 'assertion';
  /** Set in a report that was made with `--account`. A run itself is one account's, and never sets it. */
  account?: string;
  region: string;
  /** A cluster's name or an endpoint's ID. */
  name: string;
}

export type TargetStatus = 'in-sync' | 'drifted' | 'pending' | 'unmanaged' | 'not-covered' | 'unknown';

export interface Target extends TargetRef {
  status: TargetStatus;
  /** Why it is `unknown`, `not-covered` or `pending`. */
  reason?: string;
  /** It is `unknown` for a cause that may pass by itself, such as throttling. */
  transient?: boolean;
  /** It is `pending` since it is being created or deleted, so nothing on it was compared. */
  comingOrGoing?: true;
  /** Set on managed targets. */
  mode?: Mode;
  /** Set on an unmanaged cluster whose blocks state settings, which were compared. */
  settingsOnly?: true;
  /** Set on an unmanaged target that an assertion is about. */
  asserted?: true;
}

type OnTarget = { account?: string; targetType: TargetRef['type']; region: string; target: string };

export function targetKey({ account, type, region, name }: TargetRef): string {
  return `${account ? `${account}/` : ''}${type}/${region}/${name}`;
}

export function subjectKey(target: TargetRef, subject: string): string {
  return `${targetKey(target)} ${subject}`;
}

/** Without whatever else the value holds. */
export function refOf({ type, region, name }: TargetRef): TargetRef {
  return { type, region, name };
}

/** The target that a finding or an action is on. */
export function targetOf(item: OnTarget): TargetRef {
  const { account } = item;
  return { type: item.targetType, region: item.region, name: item.target, ...(account && { account }) };
}

/** Equal for the findings and actions that are about one principal or rule on one target. */
export function subjectKeyOf(item: OnTarget & { subject: string }): string {
  return subjectKey(targetOf(item), item.subject);
}

export function isTargetType(type: TargetRef['type']): type is TargetType {
  return type in TARGET_TYPES;
}

/** `eu-west-1`, or `111122223333, eu-west-1` in a report about several accounts. */
export function describeLocation({ account, region }: Pick<TargetRef, 'account' | 'region'>): string {
  return account ? `${account}, ${region}` : region;
}

export function describeTarget(target: TargetRef): string {
  const { account, type, region, name } = target;
  if (isTargetType(type)) return `${TARGET_TYPES[type].noun} ${name} (${describeLocation(target)})`;
  if (type === 'account') return `account ${name}`;
  const label = type === 'region' ? `region ${region}` : type === 'assertion' ? `assertion "${name}"` : name;
  return `${label}${account ? ` (${account})` : ''}`;
}

/** Where IAM Identity Center is read. */
export interface PeopleSource {
  /** Left out: the one that its roles name, or else the home region. */
  region?: string;
  /** Assumed for the reads. */
  roleArn?: string;
}

/** Each source is read unless it is turned off. `true` and `false` override the desired state. */
export interface Sources {
  /** aws-auth, RBAC and OIDC providers. */
  kubernetes?: boolean;
  /** IAM's policies. Its lists of roles and users are read in any case, since the guards need them. */
  iam?: boolean;
  /** IAM Identity Center. Left out: it is tried. Otherwise an answer that lacks it is incomplete. */
  people?: boolean | PeopleSource;
  /** CloudWatch Logs. Only the stack turns it off. */
  logs?: boolean;
}

/** Only those that are set, so that the result can be laid over other choices. */
export function sourcesOf({ kubernetes, iam, people }: Sources): Sources {
  return {
    ...(kubernetes !== undefined && { kubernetes }),
    ...(iam !== undefined && { iam }),
    ...(people !== undefined && { people }),
  };
}

/** What a run reads. The empty scope is everything that the desired state's regions hold. */
export interface Scope extends Sources {
  regions?: string[];
  /** Names or globs. Naming only clusters leaves endpoints out, and the reverse. */
  clusters?: string[];
  endpoints?: string[];
  /** Exactly these targets, read without listing their regions. One that does not exist is simply gone. */
  targets?: ScopedTarget[];
  /** Leave Identity Center and IAM's policies unread, though they are not turned off. A repair has no use for them. */
  withoutNames?: boolean;
  /** A filter that matches nothing here is no error, since it may match in another account. */
  mayMatchNothing?: boolean;
}

export interface ScopedTarget extends TargetRef {
  /** On a cluster: read only these principals' entries. */
  principalArns?: string[];
}
