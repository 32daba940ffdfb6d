import { addSnoozes, clearSnoozes, setPause } from '../ledger/controls.js';
import { readStatus } from '../ledger/read.js';
import { UserError } from '../model/errors.js';
import type { Status } from '../model/report.js';
import { lockStatus } from '../store/lock.js';
import type { Store } from '../store/store.js';
import type { RequestTo } from './requests.js';

/** Changes the snoozes or the pause as asked, and says how things then stand. */
export async function control(
  store: Store,
  request: RequestTo<'status' | 'snooze' | 'clear-snoozes' | 'pause' | 'resume'>,
): Promise<Status> {
  const now = new Date();
  const lasting = ({ for: ms, reason, requestedBy }: RequestTo<'snooze' | 'pause'>) => ({
    until: new Date(now.getTime() + ms).toISOString(),
    reason,
    requestedBy,
  });

  switch (request.action) {
    case 'snooze': {
      const { finding, principal, cluster } = request;
      const what = finding ? await openFinding(store, finding, now) : { principal, cluster };
      await addSnoozes(store, [{ ...what, ...lasting(request) }], now);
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
  return { ...(await readStatus(store, now)), lock: await lockStatus(store) };
}

async function openFinding(store: Store, id: string, now: Date) {
  const severity = (await readStatus(store, now)).findings.find((finding) => finding.id === id)?.severity;
  if (severity) return { finding: id, severity };
  throw new UserError(
    `${store.location} has no open finding ${id}. The status command lists them. To snooze a grant before it is made, use --principal.`,
  );
}
