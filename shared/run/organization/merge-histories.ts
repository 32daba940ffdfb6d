// One answer of the history from the accounts' own. Pure.
import type { Answer, Gap, Span } from '../../history/answer.js';
import type { AccountResults } from '../../model/account.js';
import { sortedSet } from '../../model/collections.js';
import type { Scope } from '../../model/target.js';
import {
  accountsOf,
  checkFiltersMatchSomewhere,
  gather,
  onlyAccount,
  readOf,
  sentencesOf,
  unreadAccounts,
} from './merge-reports.js';

/** Throws if a filter matched in no account, and no gap could be the reason. */
export function mergeHistories(
  outcome: AccountResults<Answer>,
  question: Pick<Scope, 'clusters' | 'endpoints'> & Partial<Span> & Pick<Span, 'until'>,
): Answer {
  const answers = readOf(outcome).map(({ value }) => value);
  const earliest = (times: string[]) => times.sort()[0];
  const unread = unreadAccounts(outcome).map(
    ({ status, reason = '', transient, ...target }): Gap => ({
      account: target.account,
      target,
      cause: 'unreadable',
      reason,
    }),
  );
  const gaps = [...unread, ...gather(outcome, ({ gaps }) => gaps).map(placed)];
  const accounts = accountsOf(outcome, ({ since, recordStartsAt, regions }) => ({ since, recordStartsAt, regions }));
  if (gaps.every(({ target }) => target)) {
    const seen = [...gaps.flatMap(({ target }) => target ?? []), ...answers.flatMap(({ targets = [] }) => targets)];
    checkFiltersMatchSomewhere({ targets: seen, accounts }, question);
  }
  return {
    schemaVersion: 1,
    account: onlyAccount(outcome),
    accounts,
    since: question.since ?? earliest(answers.map(({ since }) => since)) ?? question.until,
    until: question.until,
    recordStartsAt: earliest(answers.map(({ recordStartsAt }) => recordStartsAt)) ?? question.until,
    regions: sortedSet(answers.flatMap(({ regions }) => regions)),
    periods: gather(outcome, ({ periods }) => periods).map(placed),
    gaps,
    cannotSee: sentencesOf(outcome, ({ cannotSee }) => cannotSee),
  };
}

function placed<Item extends Pick<Gap, 'account' | 'target'>>(item: Item): Item {
  return item.target ? { ...item, target: { account: item.account, ...item.target } } : item;
}
