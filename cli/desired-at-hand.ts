import { atHome } from '../shared/aws/at-home.js';
import type { Aws } from '../shared/aws/connection.js';
import { readGrants } from '../shared/ledger/grants/records.js';
import type { DesiredState, Published } from '../shared/model/desired.js';
import { describeError } from '../shared/model/errors.js';
import { note } from './output.js';
import { openDesired, readFilesOnce } from './world.js';

/** For a command that needs none: what `--desired` names, or else the default file if there is one that can be read. */
export async function desiredAtHand(aws: Aws, { desired }: { desired?: string[] }): Promise<DesiredState | undefined> {
  if (desired) return (await (await openDesired(aws, desired)).read()).state;
  try {
    return (await (await readFilesOnce({}))?.read())?.state;
  } catch (error) {
    note(`The desired state could not be read, so nothing says where access is declared. ${describeError(error)}`);
    return undefined;
  }
}

/** It only adds remarks, so it may not hold the answer up for long. */
const STACK_SEARCH_MS = 5000;

/** Where there is no file: what the account's stack goes by. `onUnread` is told if there is a stack that will not say. */
export async function publishedAtHand(aws: Aws, onUnread?: (why: string) => void): Promise<Published | undefined> {
  const { stack } = await (await import('../shared/run/find-stack.js')).findStack(aws, STACK_SEARCH_MS);
  if (!stack) return undefined;
  const home = atHome(aws, stack.region);
  const unread = (error: unknown) => void onUnread?.(`Account ${aws.account}: ${describeError(error)}`);
  const pinned = await (await openDesired(home, [`ssm:${stack.parameter}`])).read().catch(unread);
  const store = (await import('./stack-store.js')).openStackStore(home, stack);
  return pinned && { state: pinned.state, loans: async () => (await readGrants(store).catch(unread)) ?? [] };
}
