// The read that both ends of a review make. It is `who`'s, but each account's routes are used and then let go.
import type { Found } from '../access/who/conclude.js';
import { turnedOff } from '../access/who/limits.js';
import { findAccess } from '../access/who/who.js';
import type { Aws } from '../aws/connection.js';
import type { AccountResults } from '../model/account.js';
import { sortedSet, without } from '../model/collections.js';
import { changesAnswer, isUnread, leftOutOf } from '../model/coverage.js';
import type { Inventory } from '../model/inventory.js';
import { targetKey } from '../model/target.js';
import { describeUnread } from '../model/unread.js';
import type { Answer } from '../model/who.js';
import type { Reading, ReviewScope } from '../review/evidence.js';
import { eachAccount } from './organization/each-account.js';
import { readOf } from './organization/merge-reports.js';
import { mergeFound, readFor } from './who.js';

export type ReadOptions = Omit<Parameters<typeof readFor>[2], keyof ReviewScope['sources']>;

export async function readAccounts(
  aws: Aws,
  { question, sources, organization }: ReviewScope,
  options: ReadOptions,
  use: (found: Found, inventory: Inventory, aws: Aws) => void | Promise<void>,
) {
  async function read(own: Aws): Promise<Found> {
    const inventory = await readFor(own, question, {
      ...sources,
      ...options,
      ...(organization && { onProgress: undefined, mayMatchNothing: true }),
    });
    // Short logs are no gap in a review, unless they decide which rows it has.
    const found = findAccess(question.unused ? inventory : { ...inventory, usage: undefined }, question);
    await use(found, inventory, own);
    return { ...found, routes: [], vpn: [], selfGrant: undefined, holders: undefined };
  }

  const outcome: AccountResults<Found> = organization
    ? await eachAccount(aws, organization, read, options)
    : await read(aws).then((value) => ({ results: [{ id: value.account, value }], skipped: [] }));
  const parts = readOf(outcome).map(({ value }) => value);
  return {
    found: !organization && parts[0] ? parts[0] : mergeFound(outcome, question),
    searched: new Set(parts.flatMap(({ account, regions }) => regions.map((region) => `${account}/${region}`))),
    accounts: parts.map(({ account }) => account),
  };
}

/** A review is about people and about all who may assume a role, so whatever failed is a gap in it. */
export function readingOf(found: Found, answer: Answer, accounts: string[], by: string): Reading {
  const { readAt: at, regions, targets, unread = [], cannotSee, complete } = answer;
  const hiding = found.gaps.filter((gap) => changesAnswer(gap, { names: false, people: false }));
  const gaps = [...unread.map(describeUnread), ...turnedOff(leftOutOf(hiding))];
  const skipped = answer.accounts?.filter(({ status }) => status === 'skipped') ?? [];
  const limits = without(cannotSee.slice(unread.length), gaps);
  return {
    ...{ at, by, accounts, regions, targets },
    accountNames:
      answer.accounts && Object.fromEntries(answer.accounts.flatMap(({ id, name }) => (name ? [[id, name]] : []))),
    gaps: complete || gaps.length > 0 ? gaps : ['The logs do not cover all the time that --unused asks about.'],
    limits: [...limits, ...skipped.map(({ id, reason }) => `Account ${id} was skipped. ${reason}`)],
  };
}

export function unreadIn({ gaps }: Found): string[] {
  const told = gaps.filter((gap) => isUnread(gap) && gap.source !== 'nodes');
  return sortedSet(told.map(({ source, target }) => `${source} ${targetKey(target)}`));
}
