import { adminsIn } from '../access/admin-people.js';
import { recordHistory } from '../history/record.js';
import { readControls } from '../ledger/controls.js';
import { recordComparison } from '../ledger/record.js';
import { authorsIn } from '../sources/trail/attribute.js';
import { asUnusable, ignoreUnusable, UnusableDocument } from '../store/store.js';
import type { RunContext } from './context.js';
import { findDeploying } from './earlier-versions.js';
import type { Scan } from './scan.js';

/** The ledger goes first, so that alerts survive a fault in the history. The history is written even if the ledger is damaged. */
export async function recordScan(context: RunContext, scan: Scan): Promise<void> {
  const { pinned, inventory, comparison, shortLived } = scan;
  const { store, trail, runId, canEnforce, minimumSeverity } = context;
  if (!store) return;
  const run = { pinned, runId, now: new Date() };
  // Here it only puts a time in an alert, which must go out without it. A repair asks again.
  const deploying = canEnforce ? await findDeploying(context.desired, scan, run.now).catch(() => undefined) : undefined;
  const observed = { comparison, shortLived, admins: adminsIn(inventory), deploying };
  const damage = await recordComparison(store, { ...run, ...observed, canEnforce, minimumSeverity }).catch(asUnusable);
  const { findings } = comparison;
  const controls = findings.length > 0 ? await readControls(store, run.now).catch(ignoreUnusable) : undefined;
  await recordHistory(store, {
    ...run,
    inventory,
    findings,
    snoozes: controls?.snoozes,
    actorOf: trail && authorsIn(trail),
  });
  if (damage) throw damage;
  if (pinned.grantsDamage) throw new UnusableDocument(pinned.grantsDamage);
}
