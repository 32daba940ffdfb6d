// Most accounts have roles of the same names. Those that the same people can use are shown as one.
import { isBySession } from '../../access/behind.js';
import { inAnyAccount } from '../../model/account.js';
import { type Group, groupBy, remember } from '../../model/collections.js';
import { accountOf, parsePrincipalArn } from '../../model/principal.js';
import { conditionOf, describeSteps } from '../../model/steps.js';
import type { Answer, ClusterRoute } from '../../model/who.js';
import { FEWEST_GROUPED } from '../grouping.js';
import { nameHolder } from './wording.js';

/** A way that depends on the session's name has people of its own, as has one that only some do not use. */
export const hasOwnPeople = (route: ClusterRoute) => Boolean(route.people && (route.isNarrowed || isBySession(route)));

/** For each principal that is shown as one with others. */
export type Namesakes = Map<string, { id: number; name: string }>;

/**
 * Each has access only in its own account, and the same are behind them all. That is judged by the answer and not by its
 * text, which cuts long lists short. Roles that are named after their teams join if their access is the same too.
 */
export function namesakesIn({ account, routes, holders = [] }: Answer): Namesakes {
  if (account) return new Map();
  const holderOf = new Map(holders.map((holder) => [holder.principal, holder]));
  const numbers = new Map<string, number>();
  // Thousands of an account's roles may share one long list.
  const known = new Map<unknown, Map<string, number>>();
  const numberOf = (list: unknown, owner: string) =>
    remember(
      remember(known, list, () => new Map()),
      owner,
      () => remember(numbers, inAnyAccount(JSON.stringify([list]), owner), () => numbers.size),
    );

  const holdings = [...groupBy(routes, (route) => route.principal)].flatMap(([principal, own]) => {
    const owner = accountOf(principal);
    if (!parsePrincipalArn(principal) || own.some((route) => route.account !== owner)) return [];
    const general = own.find((route) => !hasOwnPeople(route));
    const { assumedBy, presumed, isPresumed, assumedByUnknown, trusts, otherTrusts, trustOpen } = general ?? own[0];
    const { status, strays } = holderOf.get(principal) ?? {};
    const said = [trusts, otherTrusts, trustOpen, isPresumed, Boolean(assumedByUnknown), status, strays];
    const behind = [assumedBy, presumed, general?.people, said].map((list) => numberOf(list, owner)).join();
    return { principal, owner, own, behind };
  });
  type Holding = (typeof holdings)[number];
  const waysOf = ({ own, owner }: Holding) =>
    own.map((route) => {
      const how = [route.region, route.target, route.component, describeSteps(route.steps), conditionOf(route)];
      return [how, route.powers, hasOwnPeople(route) && route.people].map((part) => numberOf(part, owner));
    });

  const named = acrossAccounts(
    holdings,
    ({ principal, owner, behind }) => `${behind} ${inAnyAccount(principal, owner)}`,
  );
  const lone = named.filter(({ length }) => length === 1).flat();
  const twins = acrossAccounts(lone, (one) => `${one.behind} ${waysOf(one).join(' ')}`);
  const groups = [
    ...named.filter(({ length }) => length > 1).map((same) => ({ same, name: shortName(same[0]) })),
    ...twins
      .filter(({ length }) => length >= FEWEST_GROUPED)
      .map((same) => ({ same, name: same.map((one) => `${shortName(one)} (${one.owner})`).join(', ') })),
  ];
  return new Map(
    groups.flatMap(({ same, name }, id) => {
      const shared = { id, name };
      return same.map(({ principal }) => [principal, shared]);
    }),
  );
}

const shortName = ({ own: [route], owner }: { own: Group<ClusterRoute>; owner: string }) => nameHolder(route, owner);

/** No group has two of one account, which can hold both the old and the new role of a permission set. */
function acrossAccounts<T extends { owner: string }>(items: T[], keyOf: (item: T) => string): Group<T>[] {
  return [...groupBy(items, keyOf).values()].flatMap((same) => {
    const turns = new Map(
      [...groupBy(same, ({ owner }) => owner).values()].flatMap((own) => own.map((one, turn) => [one, turn])),
    );
    return [...groupBy(same, (one) => turns.get(one)).values()];
  });
}
