// What the logs say about who signed in. They are best effort, so silence counts only for the time that they cover.
import { groupBy, remember } from './collections.js';
import { later, latest } from './time.js';

/** Both ends are included. */
interface Span {
  from: string;
  until: string;
}

/** The last sign-in of one session. */
interface Use {
  /** A `keyInLogs`, `VPN_USERS`, or in `oidc` a `User NAME` or a `Group NAME`. */
  who: string;
  /** A role's session or a VPN user, in lower case. Left out: the logs name none, or it made way for later ones. */
  session?: string;
  at: string;
}

interface LogUsage {
  /** The times for which the logs were read, and show that they were on. Oldest first. */
  covered: Span[];
  /** The start of the last of those, if it lasts to the present. Without it, silence means nothing. */
  since?: string;
  /** Why it does not cover all that was asked for, and the cure. */
  shortfall?: string;
  /** Some may be outside `covered`. None is of an earlier role, user or cluster of the same name. */
  uses: Use[];
}

export interface TargetUsage extends LogUsage {
  /** Those who sign in to a cluster through an OIDC provider, whom only the audit log shows. */
  oidc?: LogUsage;
}

/** By target key. */
export type Usage = Record<string, TargetUsage>;

/** A connection names no rule or group, so all of an endpoint's users are sessions of this one. */
export const VPN_USERS = 'vpn';

/** The logs drop a role's path, and IAM ignores letter case. */
export function keyInLogs(arn: string): string {
  return arn.replace(/:(role|user)\/.*\//, ':$1/').toLowerCase();
}

/** By `who`, and then by session. */
const indexes = new WeakMap<Use[], Map<string, { last: string; sessions: Map<string | undefined, string> }>>();

/**
 * The last use by `who`, or by one of its sessions, and the time from which any use would have been seen.
 * A sign-in that names no session may be anyone's, so a session is known to be idle only after the last of those.
 */
export function lastUseIn(usage: TargetUsage, who: string, session?: string): { at?: string; since?: string } {
  const { uses, since } = usage;
  const found = remember(indexes, uses, () => indexOf(uses)).get(who);
  if (session === undefined) return { at: found?.last, since };
  const unnamed = found?.sessions.get(undefined);
  return {
    at: found?.sessions.get(session.toLowerCase()),
    since: since && latest(since, unnamed && later(unnamed, 1)),
  };
}

function indexOf(uses: Use[]) {
  return new Map(
    [...groupBy(uses, ({ who }) => who)].map(([who, own]) => {
      const last = own.reduce((time, { at }) => latest(time, at), own[0].at);
      return [who, { last, sessions: new Map(own.map(({ session, at }) => [session, at])) }];
    }),
  );
}
