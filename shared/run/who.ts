// `who` from the read to the answer, for the command and the library.

import { addRemovals, holdEverywhere } from '../access/removal/of-answer.js';
import { strongestFirst } from '../access/who/cluster-routes.js';
import { conclude, type Found } from '../access/who/conclude.js';
import { looseEndsIn, whyAdmitted } from '../access/who/loose-ends.js';
import { bareName, mayAssumeRoles, mayBePerson, mergeSightings } from '../access/who/names.js';
import { checkQuestion, scopeOfQuestion } from '../access/who/question.js';
import { leastExpectedFirst } from '../access/who/self-grant.js';
import { startOfUnused } from '../access/who/usage.js';
import { findAccess } from '../access/who/who.js';
import type { Aws } from '../aws/connection.js';
import { declaredIn } from '../compare/declared-at.js';
import { checkOption } from '../desired/issues.js';
import { checkPeople, regionsSchema } from '../desired/schema.js';
import type { AccountResults, AccountSelection } from '../model/account.js';
import { groupBy, sortedSet, without } from '../model/collections.js';
import type { DesiredState, Published } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import type { Inventory } from '../model/inventory.js';
import type { WhoQuestion } from '../model/question.js';
import type { Scope, Sources } from '../model/target.js';
import type { Answer } from '../model/who.js';
import type { Sought } from '../sources/people/seek.js';
import { enabledRegions, readInventory } from '../sources/read-inventory.js';
import type { ReadOptions } from '../sources/reading.js';
import type { Store } from '../store/store.js';
import { eachAccount } from './organization/each-account.js';
import {
  accountGaps,
  accountsOf,
  checkFiltersMatchSomewhere,
  onlyAccount,
  readOf,
  sentencesOf,
} from './organization/merge-reports.js';

interface UsageOptions {
  /** Left out: the start of the question's `unused`, or else 90 days ago. */
  since?: string;
  /** Opens the store in which an account's last uses were kept. */
  store?(aws: Aws): Promise<Store | undefined>;
}

interface ReadForOptions extends ReadOptions, Sources, Pick<Scope, 'mayMatchNothing' | 'withoutNames'> {
  /** Reads the logs too, as a question's `unused` does. */
  usage?: boolean | UsageOptions;
}

/** Says where access is declared. */
export interface Declared {
  desired?: DesiredState;
  /** Is asked in each account, where there is no `desired`. */
  publishedIn?(aws: Aws): Promise<Published | undefined>;
}

interface AskOptions extends ReadForOptions, Declared {
  /** Left out: the connection's own account. */
  organization?: AccountSelection;
  /** Is given the inventory of each account that answered. None is kept otherwise. */
  onRead?(inventory: Inventory): void;
  /** Whether each route gets the step that ends it. `publishedIn` is asked only where the account has a row. */
  removals?: boolean;
  /** The answer is to prove that its names have no access. These accounts are said to be third parties'. */
  proving?: { otherAccounts: string[] };
}

export async function ask(aws: Aws, question: WhoQuestion, options: AskOptions): Promise<Answer> {
  const { organization } = options;
  if (!organization) return conclude(await finder(question, options)(aws));
  // A mistyped option is one error, and not one for each account.
  regionsOf(question);
  checkPeople(options.people);
  const find = finder(question, { ...options, onProgress: undefined, mayMatchNothing: true });
  const checked = checkQuestion(question);
  const answer = conclude(mergeFound(await eachAccount(aws, organization, find, options), checked));
  checkFiltersMatchSomewhere(answer, checked);
  holdEverywhere(answer);
  return answer;
}

/** Reads an account and finds its part of the answer. All accounts share one search of Identity Center. */
function finder(
  question: WhoQuestion,
  { onRead, removals, desired, publishedIn, proving, organization, ...options }: AskOptions,
): (aws: Aws) => Promise<Found> {
  const mayName = (name: string) => mayBePerson({ name: bareName(name), is: [] });
  let seeking: Promise<Sought> | undefined;

  async function seek(aws: Aws, inventory: Inventory, { sightings }: Found): Promise<Sought> {
    const names = sightings.map(({ name }) => bareName(name)).filter(mayName);
    const { seekPeople } = await import('../sources/people/seek.js');
    seeking ??= seekPeople(aws, inventory, names, { signal: options.signal, isProof: proving !== undefined });
    return seeking;
  }

  async function unprovenIn(aws: Aws, inventory: Inventory, found: Found, otherAccounts: string[]): Promise<string[]> {
    const { accounts = [] } = organization ?? {};
    const settled = accounts === 'all' ? accounts : [...accounts, ...otherAccounts];
    const { chains, endpoints } = looseEndsIn(inventory, question, settled);
    const mayConnect = endpoints[0] && found.hasUnlistedPeople && found.sightings.some(mayBePerson);
    return [
      ...(found.sightings.some(mayAssumeRoles) ? chains : []),
      ...(mayConnect ? whyAdmitted(await seek(aws, inventory, found), endpoints) : []),
    ];
  }

  return async (aws) => {
    const inventory = await readFor(aws, question, options);
    const found = findAccess(inventory, question);
    if (removals) {
      const state =
        desired ?? (found.routes.length + found.vpn.length > 0 ? (await publishedIn?.(aws))?.state : undefined);
      addRemovals(found, inventory, state && declaredIn(inventory, state));
    }
    onRead?.(inventory);
    const unproven = proving ? await unprovenIn(aws, inventory, found, proving.otherAccounts) : [];
    if (unproven.length > 0) found.unproven = unproven;
    const isAnyUnseen = found.sightings.some(({ name, is }) => is.length === 0 && mayName(name));
    const isRefused = found.gaps.some(({ source }) => source === 'people');
    if (!isAnyUnseen || !found.hasUnlistedPeople || isRefused) return found;

    const sought = await seek(aws, inventory, found);
    const sightings = found.sightings.map((one) =>
      one.is.length === 0 && sought.found.includes(bareName(one.name)) ? { ...one, is: ['person' as const] } : one,
    );
    return { ...found, sightings, hasUnlistedPeople: !sought.isWhole };
  };
}

function regionsOf(question: WhoQuestion): string[] | 'all' {
  const { regions } = checkQuestion(question);
  return regions ? checkOption(regionsSchema, regions, '--region') : 'all';
}

/** Reads as much as the question needs. With its regions named, that works without ec2:DescribeRegions. */
export async function readFor(
  aws: Aws,
  question: WhoQuestion,
  { kubernetes, iam, people, mayMatchNothing, withoutNames, usage, ...options }: ReadForOptions,
): Promise<Inventory> {
  const { regions: named, ...scope } = scopeOfQuestion(checkQuestion(question));
  const regions = regionsOf(question);
  const wanted = typeof usage === 'object' ? usage : {};
  const store = await wanted.store?.(aws);
  const inventory = await readInventory(aws, {
    ...options,
    regions,
    scope: {
      ...scope,
      kubernetes,
      iam,
      people: checkPeople(people),
      ...(mayMatchNothing && { mayMatchNothing }),
      ...(withoutNames && { withoutNames }),
    },
  });

  const found = [...inventory.clusters, ...inventory.endpoints].map(({ region }) => region);
  const empty = named ? without(inventory.regions, found) : [];
  const [mistyped] =
    empty.length > 0 ? without(empty, await enabledRegions(aws, options.signal).catch(() => empty)) : [];
  if (mistyped) throw new UserError(`The region ${mistyped} is not enabled in this account. Check its spelling.`);
  if (!usage && !question.unused) return inventory;

  const { readUsage } = await import('../sources/logs/read.js');
  const since = wanted.since ?? startOfUnused(question, inventory.startedAt);
  return { ...inventory, usage: await readUsage(aws, inventory, { ...options, since, store }) };
}

/** One answer from the accounts' own. */
export function mergeFound(outcome: AccountResults<Found>, question: WhoQuestion): Found {
  const answers = readOf(outcome).map(({ value }) => value);
  const unproven = sortedSet(answers.flatMap((answer) => answer.unproven ?? []));
  // A VPN group can be in many accounts, and has the same people in all.
  const holders = groupBy(
    answers.flatMap((answer) => answer.holders ?? []),
    ({ principal }) => principal,
  );
  return {
    schemaVersion: 1,
    account: onlyAccount(outcome),
    accounts: accountsOf(outcome, () => ({})),
    readAt: answers.map(({ readAt }) => readAt).sort()[0] ?? new Date().toISOString(),
    question,
    regions: sortedSet(answers.flatMap(({ regions }) => regions)),
    targets: answers.flatMap(({ targets }) => targets),
    gaps: [...accountGaps(outcome), ...answers.flatMap(({ gaps }) => gaps)],
    limits: sentencesOf(outcome, ({ limits }) => limits),
    ...(unproven.length > 0 && { unproven }),
    // A name that is a role's in one account is no person's in the others.
    sightings: mergeSightings(answers.flatMap(({ sightings }) => sightings)),
    skipped: answers.flatMap(({ skipped }) => skipped),
    requiresPeople: answers.some(({ requiresPeople }) => requiresPeople),
    asksBeyondRead: answers.some(({ asksBeyondRead }) => asksBeyondRead),
    isSearchWide: answers.some(({ isSearchWide }) => isSearchWide),
    hasUnlistedPeople: answers.some(({ hasUnlistedPeople }) => hasUnlistedPeople),
    routes: answers.flatMap(({ routes }) => routes).sort(strongestFirst),
    vpn: answers.flatMap(({ vpn }) => vpn),
    ...(answers.some((one) => one.selfGrant) && {
      selfGrant: answers.flatMap((one) => one.selfGrant ?? []).sort(leastExpectedFirst),
    }),
    ...(answers.some((one) => one.holders) && {
      holders: [...holders.values()].flatMap((same) => same.find(({ people }) => people) ?? same.slice(0, 1)),
    }),
  };
}
