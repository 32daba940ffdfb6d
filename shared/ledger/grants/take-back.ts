// What is left of an entry, or of an endpoint's rules, once some grants have ended. It only ever takes away, so no record
// can give access by ending. Pure.
import { mergePolicies } from '../../compare/merge-entry.js';
import { sortedSet, without } from '../../model/collections.js';
import {
  type AccessPolicy,
  amountsToClusterAdmin,
  customUsername,
  type Entry,
  findPolicy,
  STANDARD,
  takesIn,
} from '../../model/entry.js';
import { asRequested, isWritten } from '../../model/entry-writes.js';
import { type EntryAccess, type Grant, type Holdings, isRule, type LentEntry } from '../../model/grant.js';
import type { EntryWrite } from '../../model/plan.js';
import { parsePrincipalArn } from '../../model/principal.js';
import { bareRule, type Rule, ruleSubject } from '../../model/rule.js';
import { subjectKey } from '../../model/target.js';

/** Grants with the same key are to one principal or group, on one target. */
export function holderKey({ target, subject }: Pick<Grant, 'target' | 'subject'>): string {
  return subjectKey(target, subject);
}

export function lentBy({ items }: Grant): Holdings {
  return { entries: items.filter((item): item is LentEntry => !isRule(item)), rules: items.filter(isRule) };
}

/** Release 0.2.0 did not record it, but a policy that was added had an entry to be added to. */
function heldBefore({ before, items }: Grant): Holdings {
  const hadEntry = items.some((item) => !isRule(item) && item.addsPolicy);
  return before ?? { entries: hadEntry ? [{ kubernetesGroups: [], accessPolicies: [] }] : [] };
}

function sum(all: Holdings[]): Required<Holdings> {
  return {
    entries: all.flatMap(({ entries = [] }) => entries),
    byPattern: all.flatMap(({ byPattern = [] }) => byPattern),
    rules: all.flatMap(({ rules = [] }) => rules),
  };
}

/** `given` is what something else gives the same principal. Undefined: the entry goes. */
export function entryWithout(live: Entry | undefined, grants: Grant[], given: Holdings[] = []): Entry | undefined {
  // Only a STANDARD entry is ever lent.
  if (live?.type !== STANDARD || grants.length === 0) return live;
  const holders = sum([...grants.map(heldBefore), ...given]);
  const lent = merged(live, sum(grants.map(lentBy)).entries);
  const kept = merged(live, [...holders.entries, ...holders.byPattern]);
  const username = customUsername(live);
  const rest: Entry = {
    ...live,
    username:
      username && lent.usernames.includes(username) && !kept.usernames.includes(username) ? undefined : username,
    kubernetesGroups: without(live.kubernetesGroups, without(lent.kubernetesGroups, kept.kubernetesGroups)),
    accessPolicies: live.accessPolicies.flatMap((policy) =>
      narrowed(policy, findPolicy(lent, policy.policyArn), findPolicy(kept, policy.policyArn)),
    ),
  };
  // Without a record of what was there, whatever else the entry holds may have been.
  const mayBeOthers = grants.some(({ before }) => !before) && rest.accessPolicies.length > 0;
  return holders.entries.length > 0 || mayBeOthers || mayBeAdmin(rest) ? rest : undefined;
}

/** An entry that a grant made goes with what was added to it, unless that could be the cluster's only way in. */
function mayBeAdmin({ username, kubernetesGroups, accessPolicies }: Entry): boolean {
  return username !== undefined || kubernetesGroups.length > 0 || accessPolicies.some(amountsToClusterAdmin);
}

function merged({ principalArn }: Pick<Entry, 'principalArn'>, parts: EntryAccess[]) {
  const policies = parts.flatMap(({ accessPolicies }) => accessPolicies);
  return {
    principalArn,
    type: STANDARD,
    usernames: parts.flatMap(({ username }) => username ?? []),
    kubernetesGroups: parts.flatMap(({ kubernetesGroups }) => kubernetesGroups),
    accessPolicies: mergePolicies(policies, parsePrincipalArn(principalArn)?.partition ?? 'aws'),
  };
}

/** What is left of a policy without the scope that was lent. It is never wider than it was. */
function narrowed(
  policy: AccessPolicy,
  lent: AccessPolicy | undefined,
  kept: AccessPolicy | undefined,
): AccessPolicy[] {
  if (!lent || kept?.accessScope.type === 'cluster') return [policy];
  const namesIn = (one?: AccessPolicy) =>
    one?.accessScope.type === 'namespace' ? one.accessScope.namespaces : undefined;
  const [own, given = [], taken] = [policy, kept, lent].map(namesIn);
  const stay = given.filter((name) => !own || own.includes(name) || takesIn(own, name));
  const isOthers = (name: string) =>
    takesIn(given, name) ? !takesIn(stay, name) : taken !== undefined && !taken.includes(name);
  const namespaces = sortedSet([...stay, ...(own ?? []).filter(isOthers)]);
  return namespaces.length > 0 ? [{ ...policy, accessScope: { type: 'namespace', namespaces } }] : [];
}

/** The calls that make `rest` of `live`, the strongest access first. */
export function writesTo(rest: Entry | undefined, live: Entry | undefined): EntryWrite[] {
  if (!live) return [];
  if (!rest) return [{ operation: 'DeleteAccessEntry' }];
  const policies = live.accessPolicies
    .toSorted((a, b) => Number(amountsToClusterAdmin(b)) - Number(amountsToClusterAdmin(a)))
    .map(({ policyArn }): EntryWrite => {
      const kept = findPolicy(rest, policyArn);
      return kept
        ? { operation: 'AssociateAccessPolicy', ...kept }
        : { operation: 'DisassociateAccessPolicy', policyArn };
    });
  const { username, kubernetesGroups } = asRequested(rest);
  const update: EntryWrite = { operation: 'UpdateAccessEntry', username, kubernetesGroups };
  return [...policies, update].filter((write) => !isWritten(live, write));
}

/** Those of the rules that go. */
export function rulesLent<R extends Rule>(live: readonly R[], grants: Grant[], given: Holdings[] = []): R[] {
  const subjectsIn = (all: Holdings[]) => sum(all).rules.map(ruleSubject);
  const lent = without(subjectsIn(grants.map(lentBy)), subjectsIn([...grants.map(heldBefore), ...given]));
  return live.filter((rule) => lent.includes(ruleSubject(rule)));
}

/** What a principal or a group has on a target, or all that some read of the target shows. */
export interface Seen {
  entry?: Entry;
  rules?: Rule[];
}

/** Whether the end of these grants has something left to take. */
export function isLeft({ entry, rules = [] }: Seen, grants: Grant[], given: Holdings[] = []): boolean {
  return writesTo(entryWithout(entry, grants, given), entry).length + rulesLent(rules, grants, given).length > 0;
}

/** What is there apart from these grants, in the form that a new grant records. */
export function heldBeside({ entry, rules = [] }: Seen, grants: Grant[], given: Holdings[]): Holdings {
  const rest = entryWithout(entry, grants, given);
  if (rest) {
    const { username, kubernetesGroups, accessPolicies } = asRequested(rest);
    return { entries: [{ username, kubernetesGroups, accessPolicies }] };
  }
  const lent = rulesLent(rules, grants, given);
  const own = rules.filter((rule) => !lent.includes(rule));
  return own.length > 0 ? { rules: own.map(bareRule) } : {};
}

/** Why some of what these grants lent is still there, once their end has taken all that it may. */
export function keeperOf(seen: Seen, grants: Grant[], lentByOthers: Holdings[], given: Holdings[]): Grant['keptBy'] {
  if (isLeft(seen, grants, lentByOthers)) return 'desired-state';
  if (isLeft(seen, grants)) return 'grant';
  const hadNoEntry = grants.every(({ before }) => before && !before.entries?.length);
  if (seen.entry?.type !== STANDARD || !hadNoEntry) return undefined;
  if (sum(lentByOthers).entries.length > 0) return 'grant';
  return sum(given).entries.length > 0 ? 'desired-state' : 'addition';
}
