// Brings Security Hub into line with the ledger. A record of what it was sent says what is left to do, so whatever fails
// is simply due again at the next run.

import { type AwsSecurityFinding, BatchImportFindingsCommand, SecurityHubClient } from '@aws-sdk/client-securityhub';
import * as z from 'zod';
import type { Aws } from '../../aws/connection.js';
import { readFailure } from '../../aws/failures.js';
import { type Ledger, readLedger } from '../../ledger/ledger.js';
import { currentTargets } from '../../ledger/read.js';
import { shortHash } from '../../model/hash.js';
import type { ReadFailure } from '../../model/inventory.js';
import { STORE_PREFIXES } from '../../model/names.js';
import { worstFirst } from '../../model/severity.js';
import { targetKey, targetOf } from '../../model/target.js';
import { count } from '../../model/text.js';
import { DAY, hasLasted, isBefore, later, latest, MINUTE } from '../../model/time.js';
import { type ExportedFinding, gapFinding } from '../../report/exported.js';
import { gapsOf, withStatus } from '../../report/outline.js';
import { isFreeFor, type Lease } from '../../store/lock.js';
import { readDocument, type Store, updateDocument } from '../../store/store.js';
import type { Origin } from '../origin.js';
import { type AsffContent, asffOf } from './asff.js';

const KEY = `${STORE_PREFIXES.ledger}security-hub.json`;
/** Security Hub deletes a finding this long after its last update. */
const EXPIRY_MS = 90 * DAY;
/** Each import fires an EventBridge event, so a finding that has not changed is sent seldom. */
const REFRESH_MS = 7 * DAY;
const TIME_LIMIT_MS = 2 * MINUTE;
const LEASE_MS = 5 * MINUTE;

interface Sighting {
  finding: ExportedFinding;
  firstSeenAt: string;
  lastReadAt: string;
}

/** A finding that Security Hub has, or may have. */
interface Exported extends Sighting {
  /** Of the last import that was attempted. */
  updatedAt?: string;
  /** Of the first that was accepted. */
  createdAt?: string;
  /** Of the content that it is known to hold. Left out while an import is unconfirmed. */
  hash?: string;
}

interface Exports {
  schemaVersion: 1;
  lease?: Lease;
  findings: Exported[];
}

const time = z.iso.datetime({ offset: true });
const SHAPE = z.object({
  findings: z.array(z.object({ finding: z.object({ id: z.string() }), lastReadAt: time, updatedAt: time.optional() })),
});
const NO_EXPORTS: Exports = { schemaVersion: 1, findings: [] };

interface Change {
  record: Exported & { updatedAt: string };
  content: AsffContent;
}

/** `busy`: another run is exporting. Throws if the stored state cannot be used. */
export async function syncSecurityHub(
  aws: Aws,
  store: Store,
  origin: Origin,
  { runId, now }: { runId: string; now: Date },
): Promise<'done' | 'busy' | ReadFailure> {
  const update = (change: (exports: Exports) => Exports) =>
    updateDocument<Exports>(store, KEY, (exports = NO_EXPORTS) => change(exports), SHAPE);
  const changesTo = async ({ findings }: Exports) => changesOf(findings, await readLedger(store), origin, now);
  if ((await changesTo((await readDocument<Exports>(store, KEY, SHAPE)) ?? NO_EXPORTS)).length === 0) return 'done';

  // One run at a time, and the ledger is read again once it is ours, so that old news cannot overwrite new.
  const lease = { owner: runId, until: later(now, LEASE_MS) };
  const leased = await update((exports) => (isFreeFor(runId, exports.lease, now) ? { ...exports, lease } : exports));
  if (leased.lease?.owner !== runId) return 'busy';
  const changes = await changesTo(leased);
  const changed = new Set(changes.map(({ record }) => record.finding.id));
  const others = ({ findings }: Exports) => findings.filter(({ finding }) => !changed.has(finding.id));

  // Recorded first, or a finding that was imported just before a crash would never be archived.
  await update((exports) => ({ ...exports, findings: [...others(exports), ...changes.map(({ record }) => record)] }));
  const { accepted, failure } = await importFindings(
    aws,
    changes.map(({ content, record: { updatedAt, createdAt = updatedAt, lastReadAt } }) => ({
      ...content,
      CreatedAt: createdAt,
      UpdatedAt: updatedAt,
      LastObservedAt: latest(lastReadAt, content.FirstObservedAt),
    })),
    AbortSignal.timeout(TIME_LIMIT_MS),
  );
  const kept = changes.flatMap(({ record, content }): Exported[] => {
    const isAccepted = accepted.has(content.Id);
    if (content.RecordState === 'ARCHIVED')
      return isAccepted || hasLasted(record.lastReadAt, EXPIRY_MS + REFRESH_MS, now) ? [] : [record];
    return [
      isAccepted ? { ...record, createdAt: record.createdAt ?? record.updatedAt, hash: hashOf(content) } : record,
    ];
  });
  await update((exports) => ({ schemaVersion: 1, findings: [...others(exports), ...kept] }));
  return failure ?? 'done';
}

const hashOf = (content: AsffContent) => shortHash(content, 16);

/** Worst first, in case time runs out. */
function changesOf(exported: Exported[], ledger: Ledger, origin: Origin, now: Date): Change[] {
  const records = new Map(exported.map((record) => [record.finding.id, record]));
  const open = new Set<string>();
  for (const { finding, firstSeenAt, lastReadAt, quietUntil } of openIn(ledger)) {
    const known = records.get(finding.id);
    // What a new cluster or a new version is about to be granted waits here as its alert does.
    if (known || !isBefore(now.toISOString(), quietUntil))
      records.set(finding.id, { ...known, finding, firstSeenAt, lastReadAt });
    open.add(finding.id);
  }

  const isGone = goneFrom(ledger);
  return [...records.values()]
    .sort((a, b) => worstFirst(a.finding, b.finding))
    .flatMap(({ hash, ...record }) => {
      const { finding, firstSeenAt, updatedAt } = record;
      const RecordState = !open.has(finding.id) && isGone(record) ? 'ARCHIVED' : 'ACTIVE';
      const content: AsffContent = { ...asffOf(finding, firstSeenAt, origin), RecordState };
      if (hash === hashOf(content) && updatedAt && !hasLasted(updatedAt, REFRESH_MS, now)) return [];
      // Security Hub ignores an import whose UpdatedAt is not later than the last.
      return { content, record: { ...record, updatedAt: latest(now.toISOString(), updatedAt && later(updatedAt, 1)) } };
    });
}

function openIn({ open, targets }: Ledger): (Sighting & { quietUntil?: string })[] {
  const gaps = targets.flatMap(({ target, unknown, checkedAt }) =>
    unknown?.announced ? { finding: gapFinding(target), firstSeenAt: unknown.since, lastReadAt: checkedAt } : [],
  );
  return [...open, ...gaps];
}

/** That the ledger lacks a finding proves nothing, since it may have been started afresh. A later read must show it. */
function goneFrom(ledger: Ledger): (sighting: Sighting) => boolean {
  const closedAt = new Map(ledger.closed.map((closed) => [closed.id, closed.closedAt]));
  const targets = currentTargets(ledger);
  const unread = [...gapsOf(targets), ...withStatus(targets, 'pending')];
  const unreadKeys = new Set(unread.map(targetKey));
  const unlisted = new Set(unread.flatMap(({ type, region }) => (type === 'region' ? region : [])));
  const isSince = (read: string | undefined, last: string) => read !== undefined && !isBefore(read, last);

  return ({ finding, lastReadAt }) => {
    if (isSince(closedAt.get(finding.id), lastReadAt)) return true;
    const isHidden =
      finding.kind === 'target-missing' || finding.kind === 'assertion-failed'
        ? unread.length > 0
        : unreadKeys.has(targetKey(targetOf(finding))) || unlisted.has(finding.region);
    return !isHidden && isSince(ledger.lastScan?.at, lastReadAt);
  };
}

const BATCH_SIZE = 100;

interface Imported {
  accepted: Set<string | undefined>;
  /** Why the rest were not. */
  failure?: ReadFailure;
}

/** Never throws. A finding that is refused is offered once more; a call that fails ends the work. */
async function importFindings(aws: Aws, findings: AwsSecurityFinding[], abortSignal: AbortSignal): Promise<Imported> {
  const accepted: Imported['accepted'] = new Set();
  const left = () => findings.filter(({ Id }) => !accepted.has(Id));
  let refusal = '';

  async function offer(all: AwsSecurityFinding[]): Promise<void> {
    for (let start = 0; start < all.length; start += BATCH_SIZE) {
      const Findings = all.slice(start, start + BATCH_SIZE);
      const reply = await aws
        .client(SecurityHubClient)
        .send(new BatchImportFindingsCommand({ Findings }), { abortSignal });
      // A successful call can hold failures, "not enabled" among them.
      const { SuccessCount, FailedFindings: failed = [] } = reply;
      const refused = new Set(failed.map(({ Id }) => Id));
      const taken = Findings.filter(({ Id }) => !refused.has(Id));
      if (taken.length === SuccessCount) for (const { Id } of taken) accepted.add(Id);
      else refusal = 'Its reply did not say which.';
      if (failed[0]) refusal = `${failed[0].ErrorCode}: ${failed[0].ErrorMessage}`;
    }
  }

  try {
    await offer(findings);
    await offer(left());
  } catch (error) {
    const outOfTime = { reason: 'It did not take every finding in time.', transient: true };
    return { accepted, failure: abortSignal.aborted ? outOfTime : readFailure(error) };
  }
  if (left().length === 0) return { accepted };
  return {
    accepted,
    failure: { reason: `It refused ${count(left().length, 'finding')}. ${refusal}`, transient: false },
  };
}
