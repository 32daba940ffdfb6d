import * as z from 'zod';
import type { Route } from '../model/access.js';
import type { Assumer } from '../model/assumer.js';
import { once } from '../model/collections.js';
import type { DesiredRevision } from '../model/desired.js';
import { GRADES } from '../model/effect.js';
import type { TargetRef } from '../model/target.js';

// What is stored is what each run saw. Changes and gaps are worked out when they are asked
// for, so the order in which runs arrive does not matter. The documents' schemas are compiled, since one question may check
// a million values.
//
// | Under history/                  | Holds                                                      | schemaVersion |
// | reads/DAY.json                  | Each read of that day, and the ID of each state it found   | 1             |
// | access/MONTH/ID.json            | A target's entries or rules, and their authors             | 1             |
// | access/MONTH/ID.kubernetes.json | How each holder signs in, and each group's bindings once   | 2             |
// | access/MONTH/ID.terms.json      | Reasons, expiries and snoozes                              | 2             |
// | access/MONTH/ID.people.json     | The people of one permission set or VPN group              | 1             |
// | access/MONTH/ID.trust.json      | Which permission sets the account's roles trust            | 2             |
// | access/MONTH/ID.assumers.json   | Who may assume each role                                   | 2             |
// | index/MONTH/                    | A copy of that month by principal: see month-index.ts      | 1             |
//
// Version 1 is read as it is, and a month's document of version 2 may hold states of both.

const time = z.iso.datetime();
const strings = z.array(z.string());
const target = z.object({
  type: z.enum(['cluster', 'vpn-endpoint', 'region', 'directory', 'account', 'assertion']),
  region: z.string(),
  name: z.string(),
});

const accessScope = z.union([
  z.object({ type: z.literal('cluster') }),
  z.object({ type: z.literal('namespace'), namespaces: strings }),
]);

const ENTRY_GRANT = z.object({
  principalArn: z.string(),
  type: z.string(),
  username: z.string().optional(),
  kubernetesGroups: strings,
  accessPolicies: z.array(z.object({ policyArn: z.string(), accessScope })),
  createdAt: z.string(),
  /** Its role or user is gone or was re-created, so it grants nothing. */
  dead: z.enum(['orphaned', 'stale']).optional(),
});

const RULE_GRANT = z.object({
  targetNetworkCidr: z.string(),
  accessGroupId: z.string().optional(),
  groupName: z.string().optional(),
});

const named = <const Kind extends string>(...kinds: [Kind, ...Kind[]]) =>
  z.object({ kind: z.enum(kinds), name: z.string() });

const STEP = z.union([
  z.object({ kind: z.enum(['entry', 'mapping']) }),
  z.object({ kind: z.literal('subject'), subject: named('User', 'Group', 'ServiceAccount') }),
  z.object({
    kind: z.literal('binding'),
    binding: z.object({ name: z.string(), namespace: z.string().optional(), roleRef: named('Role', 'ClusterRole') }),
  }),
  z.object({ kind: z.literal('account'), id: z.string() }),
  z.object({ kind: z.literal('oidc'), issuer: z.string() }),
  z.object({ kind: z.literal('policy'), arn: z.string() }),
  z.object({ kind: z.literal('node-type'), type: z.string() }),
  named('username'),
]);

const CONDITION = z.union([
  named('session-name').extend({ template: z.string() }),
  z.object({ kind: z.enum(['principal-created', 'dead-entry', 'group-claim']) }),
]);

const RIGHTS = z.object({ grade: z.enum(GRADES), escalation: z.string().optional(), namespaces: strings.optional() });

/** How one principal, or one subject such as `group ops`, signs in, and the list of powers that each way leads to. */
const ROUTES = z.object({
  principalArn: z.string(),
  routes: z.array(z.object({ steps: z.array(STEP), conditions: z.array(CONDITION).optional(), list: z.string() })),
  /** Only its account's item in `mapAccounts` lets it in. */
  unnamed: z.literal(true).optional(),
});

const POWER = RIGHTS.extend({ list: z.string(), steps: z.array(STEP) });

/** A subject's binding that is there, but is no path: it gives nothing, or is EKS's own. */
const IDLE = z.object({ idle: z.string() });

/** What `schemaVersion` 1 had in place of those. */
const WORDED_GRANT = z.object({
  principalArn: z.string(),
  paths: z.array(RIGHTS.extend({ via: strings, condition: z.string().optional() })),
});

/** The release that graded a cluster's inside, and a hash of what it graded. */
const BASIS = z.object({ release: z.string(), facts: z.string().optional(), lacksProviders: z.boolean().optional() });

/** One way in which a user is behind a role or a VPN group. Without a group, they are assigned directly. */
const MEMBER = z.object({ person: z.string(), group: z.string().optional(), disabled: z.literal(true).optional() });

/** An ordinary role that the people of a permission set's role may take: all of them, or the one whose `session` it names. */
const TRUSTED = z.object({ role: z.string(), setRole: z.string(), session: z.string().optional() });

const flag = z.literal(true).optional();
const assumers = z.array(
  z.object({
    principal: z.string(),
    session: z.string().optional(),
    through: strings,
    condition: z.string().optional(),
    administrator: flag,
    federated: flag,
    outside: flag,
  }),
);

const SHARED_ASSUMERS = z.object({ sharedAs: z.number(), assumers });

/** Who may assume one role, as `packAssumers` gives it, or why that is not known. */
const ASSUMABLE = z.object({
  assumable: z.string(),
  shares: z.number().optional(),
  onward: strings.optional(),
  except: strings.optional(),
  own: assumers.optional(),
  unknown: z.string().optional(),
  /** Another account could not be read, and may have had more. */
  partial: flag,
});

const TERM = z.object({
  kind: z.enum(['declared', 'ignored', 'snoozed']),
  /** The steps of the paths that it is about. Left out: all of the subject's. */
  through: z.string().optional(),
  reason: z.string().optional(),
  expires: z.string().optional(),
  /** Who snoozed it, in their own word. */
  requestedBy: z.string().optional(),
});

/** `about` is a subject or, for a binding's terms, their `through`. */
const TERMS = z.object({ about: z.string(), terms: z.array(TERM) });

const CONTENT = z.object({
  grants: z.array(
    z.union([
      ENTRY_GRANT,
      RULE_GRANT,
      ROUTES,
      POWER,
      IDLE,
      WORDED_GRANT,
      MEMBER,
      TRUSTED,
      TERMS,
      ASSUMABLE,
      SHARED_ASSUMERS,
    ]),
  ),
  basis: BASIS.optional(),
  /** Set if only these principals were read. */
  only: strings.optional(),
  /** What IAM could not list, so that `dead` is not known. */
  unlistedPrincipals: strings.optional(),
});

const AUTHOR = z.object({
  name: z.string(),
  arn: z.string(),
  time: z.string(),
  sourceAddress: z.string().optional(),
  tool: z.string().optional(),
  eventName: z.string(),
  /** CloudTrail's. Left out where a repair recorded its own write. */
  eventId: z.string().optional(),
});

const ATTRIBUTION = z.object({
  subject: z.string(),
  /** The start of the read that first saw the change. */
  seenAt: time,
  actor: AUTHOR,
  /** The first of the calls that made the change, if that is known. The actor's is the last. */
  firstCallAt: time.optional(),
  /** Asked for so soon that CloudTrail may not have had every call yet. */
  provisional: z.boolean().optional(),
});

/** One section of a target in one month. Its first state is the checkpoint; one with a `base` holds only what differs from that. */
const TARGET_MONTH = z.object({
  schemaVersion: z.literal([1, 2]),
  target,
  states: z.array(CONTENT.extend({ id: z.string(), base: z.string().optional(), removed: strings.optional() })),
  attributions: z.array(ATTRIBUTION),
});

/** Compiling takes time, which an unchanged scan and an answer from the index need not spend. */
export const monthSchema = once(() => z.compile(TARGET_MONTH));

const UNREAD = z.object({ cause: z.enum(['unreadable', 'not-covered']), reason: z.string() });
const REVISION: z.ZodType<DesiredRevision> = z.object({ version: z.string(), source: z.string().optional() });

/** Left out: the run did not ask for that part, such as a cluster's aws-auth and RBAC. */
const part = z.union([z.object({ state: z.string() }), UNREAD]).optional();

/** What a run looked for and found. Runs that found the same share one. */
const VIEW = z.object({
  id: z.string(),
  desiredState: REVISION,
  scope: z.object({
    regions: strings.optional(),
    clusters: strings.optional(),
    endpoints: strings.optional(),
    targets: z.array(target).optional(),
    withoutNames: z.boolean().optional(),
  }),
  regions: strings,
  unlisted: z.array(z.object({ type: target.shape.type, region: z.string(), reason: z.string() })),
  targets: z.array(
    z.union([
      target.extend({ state: z.string(), partial: z.boolean().optional(), inside: part, terms: z.string().optional() }),
      target.extend({ ...UNREAD.shape, inside: part }),
    ]),
  ),
  /** The roles and VPN groups that held access. Left out: the run did not ask for people. */
  people: z
    .array(z.union([z.object({ holder: z.string(), state: z.string() }), UNREAD.extend({ holder: z.string() })]))
    .optional(),
  /** The state of the roles' trust in permission sets. Left out: the run did not record it. */
  trust: z.string().optional(),
  /** Who may assume each role. */
  assumers: part,
});

const READ = z.object({ runId: z.string(), startedAt: time, finishedAt: time, view: z.string() });

/** The reads that started on one day, in UTC. */
export const DAY_LOG = z.compile(
  z
    .object({ schemaVersion: z.literal(1), account: z.string(), views: z.array(VIEW), reads: z.array(READ).min(1) })
    .refine(({ views, reads }) => reads.every(({ view }) => views.some(({ id }) => id === view)), { path: ['views'] }),
);

/** A target's entries or rules or, with `section`, a cluster's aws-auth and RBAC, a target's terms, a holder's people, or the roles' trust or assumers. */
export type Section = TargetRef & { section?: 'kubernetes' | 'terms' | 'people' | 'trust' | 'assumers' };
export type Term = z.infer<typeof TERM>;
export type Author = z.infer<typeof AUTHOR>;
export type Content = z.infer<typeof CONTENT>;
export type Basis = z.infer<typeof BASIS>;
export type Item = Content['grants'][number];
export type WordedGrant = z.infer<typeof WORDED_GRANT>;
export type EntryOrRule = z.infer<typeof ENTRY_GRANT | typeof RULE_GRANT>;
export type HeldRoute = Omit<Route, 'principal'>;
/** An item as it is read back: a holder has its powers, and a role the list that it shares. */
export type Grant =
  | Exclude<
      Item,
      | WordedGrant
      | { routes: unknown }
      | { list: string }
      | { idle: string }
      | { sharedAs: number }
      | { assumable: string }
    >
  | Holder
  | (z.infer<typeof ASSUMABLE> & { shared?: Assumer[] })
  | { assumer: Assumer };
export type Holder = { principalArn: string; routes: readonly HeldRoute[]; unnamed?: true };
export type Attribution = z.infer<typeof ATTRIBUTION>;
export type TargetMonth = z.infer<typeof TARGET_MONTH>;
export type Unread = z.infer<typeof UNREAD>;
export type View = z.infer<typeof VIEW>;
export type Found = View['targets'][number];
export type DayLog = z.infer<typeof DAY_LOG>;
export type NewRead = Omit<z.infer<typeof READ>, 'view'> & { view: View };
export type Read = NewRead & { startedMs: number };
