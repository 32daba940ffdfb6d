// Looks for people by name among all of the identity store's users, and not only among those who have access.
import type { Aws } from '../../aws/connection.js';
import { isGlob, matchesGlob } from '../../model/glob.js';
import type { Inventory } from '../../model/inventory.js';
import { usersIn } from '../../model/people.js';
import type { DirectoryUser } from '../../model/principal.js';
import { type ReadOptions, withReading } from '../reading.js';
import { failuresOf } from './failures.js';
import { pagesOfUsers } from './identity-store.js';
import { findInstance } from './instance.js';

/** GetUserId would take one call, but also a permission that nothing else needs, and it knows no patterns. */
const MOST_PAGES = 50;

export interface Sought {
  /** The names or globs that match a user. */
  found: string[];
  /** Those of them that match one who is not disabled. */
  enabled: string[];
  /** The others match none. */
  isWhole: boolean;
}

/** A refusal is no error, but leaves the search not whole. One that `isProof` goes through a directory of any size. */
export function seekPeople(
  aws: Aws,
  inventory: Inventory,
  names: string[],
  { isProof, ...options }: ReadOptions & { isProof: boolean },
): Promise<Sought> {
  return withReading(aws, options, async (reading) => {
    const [found, enabled] = [new Set<string>(), new Set<string>()];
    function lookAmong(users: DirectoryUser[]): void {
      for (const name of names) {
        const matching = users.filter((user) => matchesGlob(user.name.toLowerCase(), name.toLowerCase()));
        if (matching.length > 0) found.add(name);
        if (matching.some(({ disabled }) => !disabled)) enabled.add(name);
      }
    }
    // The listing may be refused or cut short before it comes to someone who is known already.
    lookAmong(usersIn(inventory));

    async function search(): Promise<boolean> {
      const instance = await findInstance(reading, inventory, [], failuresOf(reading));
      if ('failure' in instance) return false;
      let pages = 0;
      for await (const page of pagesOfUsers(instance)) {
        lookAmong(page.users.map(([, user]) => user));
        if (names.every((name) => (isGlob(name) ? enabled : found).has(name))) break;
        if (++pages === MOST_PAGES && page.next && !isProof) return false;
      }
      return true;
    }
    const isWhole = await search().catch(() => {
      options.signal?.throwIfAborted();
      return false;
    });
    return { found: [...found], enabled: [...enabled], isWhole };
  });
}
