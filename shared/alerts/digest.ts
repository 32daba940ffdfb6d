import type { Alert } from '../model/alert.js';
import { sortedSet } from '../model/collections.js';
import { shortHash } from '../model/hash.js';
import { SEVERITIES, type Severity, worstOf } from '../model/severity.js';
import { byUrgency, causesOf, isResolved } from './causes.js';
import { clip, takeWhileFits } from './fit.js';
import { type Notice, noticeOf } from './notice.js';
import { describeAccount, type Origin } from './origin.js';

/** SNS takes 262,144 bytes. The rest is left for the attributes, which it counts too. */
const MAX_DIGEST_BYTES = 240_000;
const MAX_NOTICE_BYTES = 80_000;
/** SNS refuses a subject of 100 characters. */
const MAX_TITLE = 99;

/** The message on the main topic: one run's news, as `notices` for people and as `alerts` for programs. */
export interface Digest extends Origin {
  schemaVersion: 1;
  source: 'access-drift';
  /** The same whenever the same alerts are sent. */
  id: string;
  runId: string;
  title: string;
  severity: Severity;
  /** Counted before any cut. */
  total: { notices: number; alerts: number };
  /** Where the uncut digest is stored. */
  fullDigest?: string;
  notices: Notice[];
  alerts: Alert[];
}

export function buildDigest(origin: Origin, { alerts, runId }: { alerts: Alert[]; runId: string }): Digest {
  const notices = causesOf(alerts).map((cause) => noticeOf(cause, origin));
  return {
    schemaVersion: 1,
    source: 'access-drift',
    id: shortHash(sortedSet(alerts.map(({ id }) => id)), 16),
    runId,
    ...origin,
    title: clip(`access-drift: ${tally(notices)} in ${describeAccount(origin)}`, MAX_TITLE),
    severity: worstOf(alerts.map(({ severity }) => severity)) ?? 'info',
    total: { notices: notices.length, alerts: alerts.length },
    notices,
    alerts: alerts.toSorted(byUrgency),
  };
}

/** Keeps the worst of each list, so that the digest fits in an SNS message. */
export function cutDigest(digest: Digest): Digest {
  const notices = takeWhileFits(digest.notices, MAX_NOTICE_BYTES);
  const room = MAX_DIGEST_BYTES - Buffer.byteLength(JSON.stringify({ ...digest, notices, alerts: [] }));
  return { ...digest, notices, alerts: takeWhileFits(digest.alerts, room) };
}

function tally(notices: Notice[]): string {
  if (notices.every(({ event }) => event === 'test')) return 'test alert';
  const states = notices.map((notice) => (isResolved(notice) ? 'resolved' : notice.severity));
  return [...SEVERITIES, 'resolved']
    .map((state) => ({ state, amount: states.filter((other) => other === state).length }))
    .flatMap(({ state, amount }) => (amount > 0 ? `${amount} ${state}` : []))
    .join(', ');
}
