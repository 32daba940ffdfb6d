// One answer to `who` from the accounts' own. Pure.
import type { AccountResults } from '../model/account.js';
import { groupBy, sortedSet } from '../model/collections.js';
import { refOf } from '../model/target.js';
import type { WhoAnswer, WhoQuestion } from '../who/answer.js';
import { describeUnread } from '../who/coverage.js';
import { strongestFirst } from '../who/who.js';
import {
  accountsOf,
  checkFiltersMatchSomewhere,
  onlyAccount,
  readOf,
  sentencesOf,
  unreadAccounts,
} from './outcomes.js';

export function mergeAnswers(outcome: AccountResults<WhoAnswer>, question: WhoQuestion): WhoAnswer {
  const answers = readOf(outcome).map(({ value }) => value);
  const targets = [...unreadAccounts(outcome), ...answers.flatMap((answer) => answer.targets)];
  const rows = answers.flatMap(({ access }) => access);
  // A VPN group can be in many accounts, and has the same people in all.
  const holders = groupBy(
    answers.flatMap((answer) => answer.holders ?? []),
    ({ principal }) => principal,
  );
  const answer: WhoAnswer = {
    schemaVersion: 1,
    account: onlyAccount(outcome),
    accounts: accountsOf(outcome, () => ({})),
    readAt: answers.map(({ readAt }) => readAt).sort()[0] ?? new Date().toISOString(),
    question,
    regions: sortedSet(answers.flatMap(({ regions }) => regions)),
    complete: answers.length === outcome.results.length && answers.every(({ complete }) => complete),
    targets,
    cannotSee: [...targets.filter(({ reason }) => reason).map(describeUnread), ...sentencesOf(outcome, otherLimits)],
    access: [...rows.filter((row) => 'grade' in row).sort(strongestFirst), ...rows.filter((row) => 'ranges' in row)],
    ...(answers.some((one) => one.holders) && {
      holders: [...holders.values()].flatMap((same) => same.find(({ people }) => people) ?? same.slice(0, 1)),
    }),
  };
  checkFiltersMatchSomewhere(answer, question);
  return answer;
}

/** Less the sentences about unread targets, which are said again with their accounts. */
function otherLimits({ targets, cannotSee }: WhoAnswer): string[] {
  const unread = new Set(targets.map((target) => describeUnread({ ...refOf(target), reason: target.reason })));
  return cannotSee.filter((limit) => !unread.has(limit));
}
