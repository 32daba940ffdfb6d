// Ways in that name nobody, and that a leaver may still take. An answer lists them as limits, but a proof must rule them out.
import type { AccountSelection } from '../../model/account.js';
import { sortedSet } from '../../model/collections.js';
import type { Inventory } from '../../model/inventory.js';
import { accountOf, isServiceLinked, parsePrincipalArn } from '../../model/principal.js';
import type { WhoQuestion } from '../../model/question.js';
import { ALL_GROUPS } from '../../model/rule.js';
import { listOf } from '../../model/text.js';
import { findAccess } from './who.js';

/** `settled` are read by the same run, or said to be someone else's. Beyond a whole organization are only third parties. */
export function looseEndsIn(inventory: Inventory, question: WhoQuestion, settled: AccountSelection['accounts']) {
  const { routes, vpn, selfGrant = [] } = findAccess(inventory, { ...question, principals: undefined });
  const assumers = [...new Set(routes.map(({ assumedBy }) => assumedBy))].flatMap((list = []) => list);
  const ends = [
    ...[...assumers, ...selfGrant].filter(({ outside }) => outside),
    ...routes.filter(({ principal, people }) => !people && accountOf(principal)),
  ];
  // Nobody can become an IAM user of another name, or one of AWS's own roles.
  const open = ends.filter(
    ({ principal }) => parsePrincipalArn(principal)?.kind !== 'user' && !isServiceLinked(principal),
  );
  const isUnread = (account: string) => settled !== 'all' && ![inventory.account, ...settled].includes(account);
  const accounts = sortedSet(open.flatMap(({ principal }) => accountOf(principal) || [])).filter(isUnread);
  const chains = accounts.map(
    (account) =>
      `They may have a role in account ${account}, which leads to access. Read it too with --account, or add '!${account}' to the names if it is a third party's.`,
  );
  if (routes.some(({ trustOpen }) => trustOpen))
    chains.push('A role that has access trusts anyone. Narrow its trust policy, which scan names.');
  else if (settled !== 'all' && open.some(({ principal }) => principal === '*'))
    chains.push('A role that leads to access trusts accounts that it does not name. Add --account all.');

  return {
    chains,
    /** Those with a rule for all groups. */
    endpoints: sortedSet(vpn.flatMap(({ principal, target }) => (principal === ALL_GROUPS ? target : []))),
  };
}

/** From a search of the directory. `enabled` are the names that it found and that can still sign in. */
export function whyAdmitted(
  { enabled, isWhole }: { enabled: string[]; isWhole: boolean },
  endpoints: string[],
): string[] {
  const rules = `the rules for all groups on ${listOf(endpoints)} admit whoever can`;
  if (enabled[0])
    return [`${listOf(enabled)} can still sign in, and ${rules}. Disable or delete them in Identity Center.`];
  return isWhole
    ? []
    : [`They may still be able to sign in, and ${rules}. Allow identitystore:ListUsers, and ask again.`];
}
