// The three logs that show sign-ins, and how each is read.
import { parse } from 'logfmt/lib/logfmt_parser.js';
import * as z from 'zod';
import { remember } from '../../model/collections.js';
import { jsonIn } from '../../model/text.js';
import { DAY, MINUTE } from '../../model/time.js';
import { keyInLogs, VPN_USERS } from '../../model/usage.js';
import { AUDIT_STREAMS, type LogEvent } from './events.js';
import type { Span } from './spans.js';
import { type Tally, UNNAMED } from './tally.js';

interface Parser {
  add(event: LogEvent): void;
  /** `whole` is the time of which every line has been added. */
  end?(whole: Span): void;
}

export interface SignInLog {
  streams?: string;
  pattern(target: string): string;
  /** AWS does not say when a log was on. One that is silent for longer than this may have been off. */
  longestSilence: number;
  parser(tally: Tally, asked: Span): Parser;
}

/** The authenticator writes two lines for a sign-in, no further apart than this. */
export const PAIRED_WITHIN_MS = 5000;

const ofRequestsBy = (user: string) => `($.user.username ${user})`;
const NOT_A_NODE = ofRequestsBy('!= "system:node:*"');

export const SIGN_IN_LOGS = {
  // Nodes and EKS's own roles sign in several times an hour.
  authenticator: {
    streams: 'authenticator',
    pattern: () => '?"access granted" ?"STS response"',
    longestSilence: 60 * MINUTE,
    parser: authenticatorLines,
  },
  // It has every request. This leaves out Kubernetes' own, and all of a node's but the reports of its status.
  audit: {
    streams: AUDIT_STREAMS,
    pattern: () =>
      `{ (($.user.extra.canonicalArn[0] = "arn:*") && (${NOT_A_NODE} || ($.objectRef.resource = "nodes"))) || (${ofRequestsBy('!= "system:*"')} && ${ofRequestsBy('!= "eks:*"')}) }`,
    longestSilence: 60 * MINUTE,
    parser: (tally) => ({ add: (event) => addRequest(tally, event) }),
  },
  // Only people write to it, and they take long weekends. Endpoints may share a group.
  connections: {
    pattern: (endpoint) => `"${endpoint}"`,
    longestSilence: 4 * DAY,
    parser: (tally) => ({ add: (event) => addConnection(tally, event) }),
  },
} satisfies Record<string, SignInLog>;

export type LogName = keyof typeof SIGN_IN_LOGS;

/** A line that waits for its other half. Only STS's has a session. */
interface Half {
  at: number;
  session?: string;
}

/**
 * `access granted` names no session, and `STS response` comes before a refusal too. Whether a role is let in does not
 * depend on its session, so any two of its lines from the same moment make a pair.
 */
function authenticatorLines(tally: Tally, asked: Span): Parser {
  const waiting = new Map<string, Half[]>();

  /** Outside the span, its other half may simply not have been asked for. */
  function giveUp(who: string, { at, session }: Half, [from, until]: Span): void {
    if (session === undefined && at >= from && at <= until) tally.use(who, UNNAMED, at);
  }

  function pair(who: string, half: Half): void {
    const others = remember(waiting, who, () => []);
    while (others[0] && Math.abs(others[0].at - half.at) > PAIRED_WITHIN_MS) giveUp(who, others.shift() as Half, asked);
    const [other] = others;
    if (!other || (other.session === undefined) === (half.session === undefined)) others.push(half);
    else tally.use(who, other.session ?? half.session ?? UNNAMED, Math.max(half.at, others.shift()?.at ?? 0));
    if (others.length === 0) waiting.delete(who);
  }

  return {
    add({ timestamp: at, message }) {
      // Keys are in the order of the alphabet, so a later one shows that an earlier one was not cut short.
      const { msg, arn, client, userid } = parse(message);
      if (msg === 'STS response') {
        const [, partition, account, role, session] = SESSION.exec(String(arn)) ?? [];
        const who = keyInLogs(`arn:${partition}:iam::${account}:role/${role}`);
        if (session && userid) pair(who, { at, session: session.toLowerCase() });
      } else if (msg !== 'access granted' || !client) {
        if (msg !== 'access denied') tally.doubt(at);
      } else if (typeof arn === 'string') {
        // Without an ARN it is one of EKS's own identities.
        if (arn.includes(':role/')) pair(keyInLogs(arn), { at });
        else tally.use(keyInLogs(arn), UNNAMED, at);
      }
    },
    end(whole) {
      for (const [who, halves] of waiting) for (const half of halves) giveUp(who, half, whole);
    },
  };
}

const SESSION = /^arn:([^:]+):sts::(\d+):assumed-role\/(.+)\/([^/]+)$/;

const NAMES = z.array(z.string()).optional();
const REQUEST = z.object({
  user: z.object({
    username: z.string(),
    uid: z.string().optional(),
    groups: NAMES,
    extra: z.object({ canonicalArn: NAMES, sessionName: NAMES }).optional(),
  }),
});

function addRequest(tally: Tally, { timestamp: at, message }: LogEvent): void {
  const user = REQUEST.safeParse(jsonIn(message)).data?.user;
  const arn = user?.extra?.canonicalArn?.[0];
  // `extra` is optional. Without it, a request that came through IAM could be any role's.
  if (!user || (!arn && /^(aws-iam|heptio)-authenticator[:-]/.test(user.uid ?? ''))) tally.doubt(at);
  else if (arn) tally.use(keyInLogs(arn), user.extra?.sessionName?.[0]?.toLowerCase() ?? UNNAMED, at);
  else
    for (const who of [`User ${user.username}`, ...(user.groups ?? []).map((group) => `Group ${group}`)])
      tally.use(who, UNNAMED, at);
}

const CONNECTION = z.object({
  'connection-log-type': z.string(),
  'connection-attempt-status': z.string().optional(),
  username: z.string().optional(),
});

/** A certificate's common name is not taken for a person's. */
function addConnection(tally: Tally, { timestamp: at, message }: LogEvent): void {
  const connection = CONNECTION.safeParse(jsonIn(message)).data;
  const { username = 'NA' } = connection ?? {};
  if (!connection) tally.doubt(at);
  else if (connection['connection-attempt-status'] === 'successful')
    tally.use(VPN_USERS, /^N\/?A$/.test(username) ? UNNAMED : username.toLowerCase(), at);
}
