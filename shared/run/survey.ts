// The read behind `doctor` and `reader-access`: a scan's if there is a desired state, and otherwise that of `who`.
import { atHome } from '../aws/at-home.js';
import type { Aws } from '../aws/connection.js';
import { parameterSource } from '../desired/parameter.js';
import { isForAccount } from '../model/account.js';
import type { DesiredSource } from '../model/desired.js';
import { describeError } from '../model/errors.js';
import type { Inventory } from '../model/inventory.js';
import type { Scope } from '../model/target.js';
import { findStack, type Search } from './find-stack.js';
import { takeInventory } from './scan.js';
import { readFor } from './who.js';

export interface Survey {
  inventory: Inventory;
  search: Search;
  /** Why what the stack has published could not be read. A scan without a file then fails. */
  unpublished?: string;
}

/** Without `desired`, it goes by what the stack has published, if that can be read. */
export async function survey(aws: Aws, scope: Scope, desired?: DesiredSource): Promise<Survey> {
  const [{ account }, search] = await Promise.all([aws.identity(), findStack(aws)]);
  const published = search.stack && parameterSource(atHome(aws, search.stack.region), search.stack.parameter);
  const read = await (desired?.read() ?? published?.read().catch(describeError));
  const [pinned, unpublished] = typeof read === 'string' ? [undefined, read] : [read];
  // A file for some accounts says nothing of the others.
  if (!pinned || !isForAccount(pinned.state, account)) {
    const { regions, clusters, endpoints, ...sources } = scope;
    return { search, unpublished, inventory: await readFor(aws, { regions, clusters, endpoints }, sources) };
  }
  const state = { ...pinned.state, regions: scope.regions ?? pinned.state.regions };
  return { search, inventory: await takeInventory({ aws }, { ...pinned, state }, scope) };
}
