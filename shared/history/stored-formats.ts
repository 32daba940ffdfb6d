import * as z from 'zod';
import type { DesiredRevision } from '../model/desired.js';
import { GRADES } from '../model/effect.js';
import type { TargetRef } from '../model/target.js';

// What is stored is what each run saw, never what it concluded. Changes and gaps are worked out when they are asked
// for, so the order in which runs arrive does not matter. The documents' schemas are compiled, since one question may check
// a million values.

const time = z.iso.datetime();
const strings = z.array(z.string());
const target = z.object({
  type: z.enum(['cluster', 'vpn-endpoint', 'region', 'directory', 'account']),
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

/** What aws-auth and RBAC give one principal, or one subject such as `group ops`. */
const PATHS_GRANT = z.object({
  principalArn: z.string(),
  paths: z.array(
    z.object({
      grade: z.enum(GRADES),
      via: strings,
      namespaces: strings.optional(),
      escalation: z.string().optional(),
      condition: z.string().optional(),
    }),
  ),
});

/** One way in which a user is behind a role or a VPN group. Without a group, they are assigned directly. */
const MEMBER = z.object({ person: z.string(), group: z.string().optional(), disabled: z.literal(true).optional() });

const TERM = z.object({
  kind: z.enum(['declared', 'ignored', 'snoozed']),
  /** The steps of the paths that it is about. Left out: all of the subject's. */
  through: z.string().optional(),
  reason: z.string().optional(),
  expires: z.string().optional(),
  /** Who snoozed it, in their own word. */
  requestedBy: z.string().optional(),
});

const TERMS = z.object({ about: z.string(), terms: z.array(TERM) });

const CONTENT = z.object({
  grants: z.array(z.union([ENTRY_GRANT, RULE_GRANT, PATHS_GRANT, MEMBER, TERMS])),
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
export const TARGET_MONTH = z.compile(
  z.object({
    schemaVersion: z.literal(1),
    target,
    states: z.array(CONTENT.extend({ id: z.string(), base: z.string().optional(), removed: strings.optional() })),
    attributions: z.array(ATTRIBUTION),
  }),
);

const UNREAD = z.object({ cause: z.enum(['unreadable', 'not-covered']), reason: z.string() });
const REVISION: z.ZodType<DesiredRevision> = z.object({ version: z.string(), source: z.string().optional() });

/** Left out: the run did not ask for the cluster's aws-auth and RBAC. */
const inside = z.union([z.object({ state: z.string() }), UNREAD]).optional();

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
      target.extend({ state: z.string(), partial: z.boolean().optional(), inside, terms: z.string().optional() }),
      target.extend({ ...UNREAD.shape, inside }),
    ]),
  ),
  /** The roles and VPN groups that held access. Left out: the run did not ask for people. */
  people: z
    .array(z.union([z.object({ holder: z.string(), state: z.string() }), UNREAD.extend({ holder: z.string() })]))
    .optional(),
});

const READ = z.object({ runId: z.string(), startedAt: time, finishedAt: time, view: z.string() });

/** The reads that started on one day, in UTC. */
export const DAY_LOG = z.compile(
  z
    .object({ schemaVersion: z.literal(1), account: z.string(), views: z.array(VIEW), reads: z.array(READ).min(1) })
    .refine(({ views, reads }) => reads.every(({ view }) => views.some(({ id }) => id === view)), { path: ['views'] }),
);

/** A target's entries or rules or, with `section`, a cluster's aws-auth and RBAC, a target's terms, or a holder's people. */
export type Section = TargetRef & { section?: 'kubernetes' | 'terms' | 'people' };
export type Term = z.infer<typeof TERM>;
export type Author = z.infer<typeof AUTHOR>;
export type Content = z.infer<typeof CONTENT>;
export type Grant = Content['grants'][number];
export type AccessGrant = Exclude<Grant, { person: string } | { about: string }>;
export type Attribution = z.infer<typeof ATTRIBUTION>;
export type TargetMonth = z.infer<typeof TARGET_MONTH>;
export type Unread = z.infer<typeof UNREAD>;
export type View = z.infer<typeof VIEW>;
export type DayLog = z.infer<typeof DAY_LOG>;
export type NewRead = Omit<z.infer<typeof READ>, 'view'> & { view: View };
export type Read = NewRead & { startedMs: number };
