import type { Aws } from '../aws/connection.js';
import { checkPeople } from '../desired/schema.js';
import type { AccountSelection } from '../model/account.js';
import type { Scope } from '../model/target.js';
import type { WhoAnswer, WhoQuestion } from '../who/answer.js';
import { checkQuestion } from '../who/question.js';
import { readFor, regionsOf } from '../who/read.js';
import { whoHasAccess } from '../who/who.js';
import { type EachAccountOptions, eachAccount } from './each-account.js';
import { mergeAnswers } from './merge-answers.js';

/** `who`, for several accounts. */
export async function askAccounts(
  aws: Aws,
  selection: AccountSelection,
  question: WhoQuestion,
  { kubernetes, people, ...options }: EachAccountOptions & Pick<Scope, 'kubernetes' | 'people'>,
): Promise<WhoAnswer> {
  // A mistyped option is one error, and not one for each account.
  regionsOf(question);
  const reading = { kubernetes, people: checkPeople(people), signal: options.signal, mayMatchNothing: true };
  const ask = async (own: Aws) => whoHasAccess(await readFor(own, question, reading), question);
  return mergeAnswers(await eachAccount(aws, selection, ask, options), checkQuestion(question));
}
