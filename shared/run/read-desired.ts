import { withGrants } from '../grants/desired.js';
import { readGrants } from '../grants/records.js';
import { hasAccountBlocks, inAccount } from '../model/account.js';
import type { PinnedState } from '../model/desired.js';
import { asUnusable } from '../store/documents.js';
import type { RunContext } from './context.js';

/** This account's part of the desired state, with what is granted on request. A damaged record of grants must not stop a scan. */
export async function readDesired(context: RunContext, version?: string): Promise<PinnedState> {
  const store = context.store ?? context.grantStore;
  const whole = await context.desired.read(version);
  const pinned = hasAccountBlocks(whole.state)
    ? { ...whole, state: inAccount(whole.state, (await context.aws.identity()).account) }
    : whole;
  const grants = store ? await readGrants(store).catch(asUnusable) : [];
  if (grants instanceof Error) return { ...pinned, grantsDamage: grants.message };
  if (grants.length === 0) return pinned;
  const { account } = await context.aws.identity();
  return withGrants(
    pinned,
    grants.filter((grant) => grant.account === account),
    new Date(),
  );
}
