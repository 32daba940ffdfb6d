import type { Effect } from './effect.js';
import { shortHash } from './hash.js';
import type { LastUse } from './last-use.js';
import type { Severity } from './severity.js';
import type { Source } from './sources.js';
import type { TargetRef } from './target.js';

/** Who made a change, from CloudTrail or a cluster's audit log. */
export interface Actor {
  /** The person, for SSO and assumed roles. */
  name: string;
  /** Or the Kubernetes username, where no IAM principal signed in. */
  arn: string;
  time: string;
  sourceAddress?: string;
  /** `console`, `Terraform`, `AWS CLI`... */
  tool?: string;
  eventName: string;
  eventId: string;
  /** It was the last change, and the audit log does not show that it was the cause. */
  lastChange?: true;
}

/** `edit` says what to do once `command` has run. Where no command is safe yet, `first` says what to do. */
export type Fix =
  { command: string; edit?: string; first?: undefined } | { first: string; command?: undefined; edit?: undefined };

export interface Pause {
  until: string;
  reason?: string;
  /** As the caller gave it: unverified. */
  requestedBy?: string;
}

export const BOUNDS = ['only', 'onlyPeople'] as const;
export type Bound = (typeof BOUNDS)[number];

export interface Finding {
  id: string;
  kind: FindingKind;
  severity: Severity;
  /** Set in a report that was made with `--account`. The ID is unique only within its account. */
  account?: string;
  targetType: TargetRef['type'];
  region: string;
  target: string;
  /** A principal's ARN, a rule's `CIDR GROUP`, a name that breaks an assertion, or else the target's name. */
  subject: string;
  /** On `assertion-failed`, whose own target is the assertion: where the subject breaks it. */
  targets?: TargetRef[];
  /** On `assertion-failed`: the lists that lack the subject. */
  bounds?: Bound[];
  /** On `assertion-failed`: the other accounts on its chains of roles, by ID, and whether their IAM was read. */
  otherAccounts?: Record<string, 'read' | 'unread'>;
  /** The policy's ARN or the setting's name, for the kinds that are about one. The account that a missing block names. */
  item?: string;
  /** One or two sentences that name neither the target nor, on a cluster, the principal. */
  summary: string;
  /** What the drift does, compared with the desired state. */
  effects: Effect[];
  /** Whether a plan has actions for it. */
  repairable: boolean;
  /** It was declared, until its `expires`. */
  expired?: boolean;
  /** The team that is told, from the most specific matching block that names one. */
  owner?: string;
  managedBy?: string;
  /** With `managedBy`: it is a policy that the owner never declared, and so will not remove. */
  addition?: boolean;
  /** The AWS service that may be using the entry, going by its policies. */
  service?: string;
  /** On `trust-open`: whether the role gets in through aws-auth. On `assertion-failed`: by anything inside a cluster. */
  mapped?: boolean;
  /** The item for the desired state that would declare what is live. */
  declaration?: Record<string, unknown>;
  /** How a person repairs it, where that takes a write that this tool never makes. */
  fix?: Fix;
  /** Left out: not known yet. */
  actor?: Actor;
  /** Why the audit log cannot name one, and the cure. */
  actorUnknown?: string;
  /** On undeclared access: whether whoever gains by it has signed in since. No ID, severity or repair rests on it. */
  use?: LastUse;
  /** In a report or the status: the snooze that holds its repair. */
  snooze?: Pause;
}

/** Who should repair a finding that has an owner. */
export function ownerAdvice({ managedBy, addition }: Pick<Finding, 'managedBy' | 'addition'>): string {
  return addition
    ? `Managed by ${managedBy}, which will not undo this addition: set repairAdditions: true beside managedBy.`
    : `Managed by ${managedBy}: repair it there.`;
}

/** `remediate` leaves it to its owner, who would put back what it has. */
export function isOwnersToRepair({ managedBy, addition }: Pick<Finding, 'managedBy' | 'addition'>): boolean {
  return managedBy !== undefined && !addition;
}

/** What `remediate` needs in order to end these findings, where no plan has been made. */
export function repairFlags(findings: readonly Pick<Finding, 'id' | 'addition'>[]): string[] {
  const allow = findings.some(({ addition }) => addition) ? ['--allow', 'managed-elsewhere'] : [];
  return [...findings.flatMap(({ id }) => ['--finding', id]), ...allow];
}

/** Hashes where and what, never the values, so that it is the same in every run. */
export function findingId(target: TargetRef, kind: FindingKind, subject: string, item = ''): string {
  return shortHash([target.type, target.region, target.name, kind, subject, item], 12);
}

/** What a plan does about a finding. The first seven change an entry, and the rest a VPN rule. */
export type Repair =
  | ('create' | 'delete' | 'replace' | 'update' | 'associate' | 'disassociate' | 'tag')
  | ('authorize' | 'revoke' | 'reauthorize');

export interface KindFacts {
  /** What it is about. A `subject` is a Kubernetes user, group or service account. A `block` is one of the desired state, which matches no live target. A `name` is any answer of `who`. */
  about: 'principal' | 'subject' | 'rule' | 'target' | 'block' | 'name';
  /** `missing`: declared and absent. `extra`: live and undeclared. `members`: a set that differs either way. */
  drift: 'missing' | 'extra' | 'members' | 'other';
  /** An open finding closes only after a run that read all of these. */
  needs: Source[];
  repair: Repair | 'none';
  /** The calls that can cause it, as CloudTrail names them. */
  causes: string[];
  /** The calls that reverse those. If one is newer, the cause that CloudTrail shows is not the current one. */
  reversedBy?: string[];
  /** Where to find its author, if that is in a part of CloudTrail that a run does not read. */
  whoChanged?: string;
  /** Set if it is about Kubernetes objects, which CloudTrail does not see: the desired state's list for them. */
  inside?: { list: 'awsAuth' | 'roleBindings' };
}

const CREATE = 'CreateAccessEntry';
const UPDATE = 'UpdateAccessEntry';
const DELETE = 'DeleteAccessEntry';
const ASSOCIATE = 'AssociateAccessPolicy';
const DISASSOCIATE = 'DisassociateAccessPolicy';
const AUTHORIZE = 'AuthorizeClientVpnIngress';
const REVOKE = 'RevokeClientVpnIngress';

const DEFAULTS = { drift: 'other', repair: 'none', causes: [] } satisfies Partial<KindFacts>;
const ENTRY: KindFacts = { ...DEFAULTS, about: 'principal', needs: ['grants'] };
const IN_IAM: KindFacts = { ...ENTRY, needs: ['grants', 'iam'] };
const MAPPING: KindFacts = {
  ...DEFAULTS,
  about: 'principal',
  needs: ['aws-auth', 'rbac'],
  inside: { list: 'awsAuth' },
};
const BINDING: KindFacts = {
  ...MAPPING,
  about: 'subject',
  inside: { list: 'roleBindings' },
};
const RULE: KindFacts = { ...DEFAULTS, about: 'rule', needs: ['grants'] };
// One of a cluster's settings is its providers, and one of an unmanaged cluster's admins may come through them.
const TARGET: KindFacts = { ...DEFAULTS, about: 'target', needs: ['identity-providers'] };

const TABLE = {
  'entry-unexpected': { ...ENTRY, drift: 'extra', repair: 'delete', causes: [ASSOCIATE, UPDATE, CREATE] },
  'entry-missing': { ...ENTRY, drift: 'missing', repair: 'create', causes: [DELETE], reversedBy: [CREATE] },
  'entry-type': { ...ENTRY, repair: 'replace', causes: [CREATE] },
  'entry-username': { ...ENTRY, repair: 'update', causes: [UPDATE, CREATE] },
  'entry-groups': { ...ENTRY, drift: 'members', repair: 'update', causes: [UPDATE, CREATE] },
  'entry-tags': { ...ENTRY, repair: 'tag', causes: ['TagResource', 'UntagResource'] },
  'policy-unexpected': {
    ...ENTRY,
    drift: 'extra',
    repair: 'disassociate',
    causes: [ASSOCIATE],
    reversedBy: [DISASSOCIATE],
  },
  'policy-missing': {
    ...ENTRY,
    drift: 'missing',
    repair: 'associate',
    causes: [DISASSOCIATE],
    reversedBy: [ASSOCIATE],
  },
  'policy-scope': { ...ENTRY, drift: 'members', repair: 'associate', causes: [ASSOCIATE], reversedBy: [DISASSOCIATE] },
  'entry-stale': { ...IN_IAM, repair: 'replace' },
  'entry-orphaned': { ...IN_IAM, repair: 'delete' },
  'principal-missing': { ...IN_IAM, drift: 'missing' },
  'node-entry-missing': { ...ENTRY, needs: ['grants', 'nodes'], causes: [DELETE], reversedBy: [CREATE] },
  'mapping-unexpected': { ...MAPPING, drift: 'extra' },
  'mapping-missing': { ...MAPPING, drift: 'missing' },
  'mapping-changed': { ...MAPPING, drift: 'members' },
  'mapping-dead': MAPPING,
  'node-mapping-missing': { ...MAPPING, needs: ['aws-auth', 'nodes'] },
  'binding-unexpected': { ...BINDING, drift: 'extra' },
  'binding-missing': { ...BINDING, drift: 'missing' },
  'role-widened': BINDING,
  'trust-open': {
    ...ENTRY,
    needs: ['grants', 'aws-auth', 'rbac', 'trust'],
    whoChanged: "Look for UpdateAssumeRolePolicy or CreateRole among IAM's events in CloudTrail.",
  },
  // What it needs depends on its assertion.
  'assertion-failed': {
    ...DEFAULTS,
    about: 'name',
    needs: [],
    whoChanged:
      "Look among IAM's, Identity Center's and EKS's events in CloudTrail, and in the desired state's history.",
  },
  'rule-unexpected': { ...RULE, drift: 'extra', repair: 'revoke', causes: [AUTHORIZE], reversedBy: [REVOKE] },
  'rule-missing': { ...RULE, drift: 'missing', repair: 'authorize', causes: [REVOKE], reversedBy: [AUTHORIZE] },
  'rule-failed': { ...RULE, repair: 'reauthorize' },
  'rule-description': { ...RULE, repair: 'reauthorize', causes: [AUTHORIZE], reversedBy: [REVOKE] },
  'cluster-setting': { ...TARGET, causes: ['UpdateClusterConfig'] },
  'endpoint-setting': {
    ...TARGET,
    needs: ['vpn-policy'],
    causes: ['DeleteClientVpnEndpointAuthorizationPolicy', 'ModifyClientVpnEndpointAuthorizationPolicy'],
  },
  'target-missing': { ...TARGET, about: 'block', drift: 'missing' },
  'target-unmanaged': TARGET,
} satisfies Record<string, KindFacts>;

export type FindingKind = keyof typeof TABLE;
/** All that other code knows about a kind of finding. */
export const FINDING_KINDS: Record<FindingKind, KindFacts> = TABLE;

/** For a stored finding, which a later version may have written. Undefined if this version does not know its kind. */
export function factsOfStored(kind: string): KindFacts | undefined {
  return Object.hasOwn(FINDING_KINDS, kind) ? FINDING_KINDS[kind as FindingKind] : undefined;
}
