import { readLedgerOrStandby } from '../../shared/ledger/ledger.js';
import { UserError } from '../../shared/model/errors.js';
import { roleOfSession } from '../../shared/model/known-as.js';
import { optionalVariable } from './environment.js';
import type { StackContext } from './run-context.js';
import { snapshotsOf } from './snapshots.js';

/** The roles of the list and remediate functions, which sign in to clusters. */
export async function readerRoles({ aws, store }: StackContext): Promise<string[]> {
  const stated = optionalVariable('READER_ROLE_ARNS');
  if (stated) return stated.split(',');

  // A stack without `kubernetes` or `vpc` is not told its roles, but each scan notes who made it.
  const { lastScan } = await readLedgerOrStandby(store);
  const inventory = lastScan && (await snapshotsOf({ store, runId: lastScan.runId }).inventory.read());
  if (!inventory?.caller) {
    throw new UserError(
      'The stack knows its roles only after a scan, or when it is deployed with kubernetes=true. Publish a desired state and let a scan finish, or name the roles with --principal.',
    );
  }
  return [inventory.caller, (await aws.identity()).arn].map(roleOfSession);
}
