import { groupBy, remember } from './collections.js';
import type { LiveEntry } from './entry.js';
import type { Inventory, Principal, PrincipalList, ReadFailure } from './inventory.js';
import { parsePrincipalArn, permissionSetOf } from './principal.js';

/** IAM is eventually consistent, so its listing says nothing about the principal of an entry younger than this. */
const IAM_LAG_MS = 60_000;

const NOT_READ: PrincipalList = { failure: { reason: 'IAM was not read', transient: true } };

/** What IAM says about the account's own roles and users. */
export interface Iam {
  /** `unknown` for another account's principal, for `:root`, and when the listing failed. */
  find(arn: string): Principal | 'absent' | 'unknown';
  rolesOf(permissionSet: string): string[];
  failures: Partial<Record<'role' | 'user', ReadFailure>>;
  readAt?: string;
}

/** Why an entry grants nothing. `orphaned`: its principal is gone. `stale`: it was re-created, with a new unique ID. */
export type Death = 'orphaned' | 'stale';

/** Equal for every spelling of one principal: a name is unique in its account, whatever its path or letter case. */
export function principalKey(arn: string): string {
  const principal = parsePrincipalArn(arn);
  return principal ? `${principal.account}/${principal.kind}/${principal.name.toLowerCase()}` : arn;
}

const indexes = new WeakMap<object, Iam>();

/** Made once for each read of IAM, since an inventory is never changed once it is read. */
export function indexIam({ account, iam }: Pick<Inventory, 'account' | 'iam'>): Iam {
  return iam ? remember(indexes, iam, () => index(account, iam)) : index(account, iam);
}

function index(account: string, iam: Inventory['iam']): Iam {
  const { roles, users } = iam ?? { roles: NOT_READ, users: NOT_READ };
  const principals = [roles, users].flatMap((list) => ('principals' in list ? list.principals : []));
  const byKey = new Map(principals.map((principal) => [principalKey(principal.arn), principal]));
  const byPermissionSet = groupBy(
    principals.map((principal) => principal.arn),
    permissionSetOf,
  );
  const failures = {
    ...('failure' in roles && { role: roles.failure }),
    ...('failure' in users && { user: users.failure }),
  };

  function lookUp(arn: string): ReturnType<Iam['find']> {
    const found = byKey.get(principalKey(arn));
    if (found) return found;
    const principal = parsePrincipalArn(arn);
    return principal?.account === account && !failures[principal.kind] ? 'absent' : 'unknown';
  }

  // The same principals come up on every cluster, several times each.
  const answers = new Map<string, ReturnType<Iam['find']>>();
  return {
    failures,
    readAt: iam?.readAt,
    rolesOf: (permissionSet) => byPermissionSet.get(permissionSet) ?? [],
    find: (arn) => remember(answers, arn, () => lookUp(arn)),
  };
}

export function deathOf(entry: LiveEntry, iam: Iam, readAt: string): Death | undefined {
  const createdAt = Date.parse(entry.createdAt);
  const principal = iam.find(entry.principalArn);
  if (principal === 'unknown' || (principal !== 'absent' && Date.parse(principal.createdAt) <= createdAt))
    return undefined;
  if (Date.parse(readAt) - createdAt < IAM_LAG_MS) return undefined;
  return principal !== 'absent' && principal.arn === entry.principalArn ? 'stale' : 'orphaned';
}
