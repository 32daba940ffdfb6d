import { nearestWord } from '../desired/spelling.js';
import { addSnoozes, clearSnoozes, setPause } from '../ledger/controls.js';
import { readGrants } from '../ledger/grants/records.js';
import { EMPTY_LEDGER, readLedgerOrStandby } from '../ledger/ledger.js';
import { readStatus } from '../ledger/read.js';
import { recentRepairs } from '../ledger/recent-repairs.js';
import { describeError, UserError } from '../model/errors.js';
import { matchesGlob } from '../model/glob.js';
import { findSnooze, type Snooze } from '../model/memory.js';
import type { Status } from '../model/report.js';
import { describeTime, listOf } from '../model/text.js';
import { DAY, later } from '../model/time.js';
import { lockStatus } from '../store/lock.js';
import { asUnusable, type Store } from '../store/store.js';
import type { RequestTo } from './requests.js';

/** Asks AWS about a cluster that the last scan did not see. False only if there is certainly none. */
type MayExist = (cluster: string) => Promise<boolean>;

/** Changes the snoozes or the pause as asked, and says how things then stand. */
export async function control(
  store: Store,
  request: RequestTo<'status' | 'snooze' | 'clear-snoozes' | 'pause' | 'resume'>,
  mayExist: MayExist = async () => false,
): Promise<Status> {
  const now = new Date();
  const lasting = ({ for: ms, reason, requestedBy }: RequestTo<'snooze' | 'pause'>) => ({
    until: later(now, ms),
    reason,
    requestedBy,
  });

  switch (request.action) {
    case 'snooze': {
      const { finding, principal, cluster } = request;
      if (cluster) await checkCluster(store, cluster, mayExist);
      const what = finding ? await openFinding(store, finding, now) : { principal, cluster };
      const snooze = { ...what, ...lasting(request) };
      if (!snooze.reason) await checkNeedsNoReason(store, snooze, now);
      await addSnoozes(store, [snooze], now);
      break;
    }
    case 'clear-snoozes': {
      const { finding, principal } = request;
      const cleared = await clearSnoozes(store, { finding, principal }, now);
      const named = finding ?? principal;
      if (named && cleared === 0) throw new UserError(`${named} is not snoozed. The status command shows what is.`);
      break;
    }
    case 'pause':
      await setPause(store, lasting(request));
      break;
    case 'resume':
      await setPause(store, undefined);
      break;
  }
  const status = { ...(await readStatus(store, now)), lock: await lockStatus(store), ...(await openGrants(store)) };
  return request.action === 'status' ? { ...status, ...(await repairsIn(store, now)) } : status;
}

/** The rest of the status does not depend on them, and a reader may have no right to their folder. */
function repairsIn(store: Store, now: Date): Promise<Pick<Status, 'repairs' | 'repairsUnreadable'>> {
  return recentRepairs(store, now).then(
    (repairs) => ({ repairs }),
    (error) => ({ repairsUnreadable: describeError(error) }),
  );
}

/** A snooze mutes the reminders, so its reason is all that the next person has to go by. */
async function checkNeedsNoReason(store: Store, snooze: Snooze, now: Date): Promise<void> {
  const refusal = (why: string) => new UserError(`Nothing was snoozed: ${why}. Say why with --reason.`);
  if (Date.parse(snooze.until) - now.getTime() > DAY) throw refusal('a snooze of over 24 hours needs a reason');
  const { open } = await readLedgerOrStandby(store).catch(() => EMPTY_LEDGER);
  const critical = open.flatMap(({ finding }) =>
    finding.severity === 'critical' && findSnooze([snooze], finding, now) ? finding.id : [],
  );
  if (critical.length > 0) throw refusal(`a snooze of a critical finding (${listOf(critical)}) needs a reason`);
}

/** A damaged record of grants must not get in the way of a pause or a snooze. */
async function openGrants(store: Store): Promise<Pick<Status, 'grants' | 'grantsUnreadable'>> {
  const stored = await readGrants(store).catch(asUnusable);
  if (stored instanceof Error) return { grantsUnreadable: stored.message };
  const grants = stored.filter(({ removedAt }) => !removedAt);
  return grants.length > 0 ? { grants } : {};
}

/** A mistyped name would hold nothing. But this is break-glass, so it is refused only where all the names are known. */
async function checkCluster(store: Store, pattern: string, mayExist: MayExist): Promise<void> {
  const { lastScan, targets } = await readLedgerOrStandby(store).catch(() => EMPTY_LEDGER);
  if (!lastScan || targets.some(({ target }) => target.type === 'region' || matchesGlob(target.name, pattern))) return;
  if (await mayExist(pattern)) return;
  const names = targets.flatMap(({ target }) => (target.type === 'cluster' ? target.name : []));
  const nearest = nearestWord(pattern, names, Infinity);
  const hint = nearest ? `Did you mean ${nearest}?` : `It found ${listOf(names, 10) || 'none'}.`;
  throw new UserError(
    `Nothing was snoozed: no cluster matched ${pattern} at the scan of ${describeTime(lastScan.at)}. ${hint} Leave out --cluster to snooze on every cluster.`,
  );
}

async function openFinding(store: Store, id: string, now: Date) {
  const severity = (await readStatus(store, now)).findings.find((finding) => finding.id === id)?.severity;
  if (severity) return { finding: id, severity };
  throw new UserError(
    `${store.location} has no open finding ${id}. The status command lists them. To snooze a grant before it is made, use --principal.`,
  );
}
