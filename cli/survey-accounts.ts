import type { Aws } from '../shared/aws/connection.js';
import { readFailure } from '../shared/aws/failures.js';
import { checkOption } from '../shared/desired/issues.js';
import { checkPeople, regionsSchema } from '../shared/desired/schema.js';
import type { AccountResults } from '../shared/model/account.js';
import { listingGaps } from '../shared/model/coverage.js';
import { UserError } from '../shared/model/errors.js';
import type { Pins } from '../shared/model/suggestion.js';
import { refOf, type Scope, type TargetRef } from '../shared/model/target.js';
import { eachAccount } from '../shared/run/organization/each-account.js';
import { accountsOf, checkFiltersMatchSomewhere, unreadAccounts } from '../shared/run/organization/merge-reports.js';
import { type Survey, survey } from '../shared/run/survey.js';
import type { WorldOptions } from './options.js';
import { pinsOfRun } from './pins.js';
import { withProgress } from './progress.js';
import { callerOf, selectionOf, withAws } from './with-aws.js';
import { openDesired, readFilesOnce } from './world.js';

/** Reads the caller's account or those of `--account`, and keeps what `work` makes of each. */
export async function surveyAccounts<T>(
  options: WorldOptions,
  scope: Scope,
  work: (aws: Aws, found: Survey) => Promise<T>,
): Promise<{ outcome: AccountResults<T>; caller: string; pins: Pins }> {
  const selection = selectionOf(options);
  // A mistyped option is one error, and not one for each account.
  checkPeople(scope.people);
  if (scope.regions) checkOption(regionsSchema, scope.regions, '--region');
  const files = await readFilesOnce(options);
  const targets: TargetRef[] = [];

  async function visit(aws: Aws): Promise<T> {
    const desired = files ?? (options.desired && (await openDesired(aws, options.desired)));
    const found = await survey(aws, { ...scope, mayMatchNothing: Boolean(selection) }, desired);
    const { clusters, endpoints, unlisted } = found.inventory;
    targets.push(...[...clusters, ...endpoints].map(refOf), ...listingGaps({ unlisted }).map(({ target }) => target));
    return work(aws, found);
  }

  return withAws(options, async (aws) => {
    const caller = await callerOf(aws);
    const outcome = selection
      ? await withProgress((onProgress) => eachAccount(aws, selection, visit, { onProgress }))
      : await inOwnAccount(aws, visit);
    const accounts = accountsOf(outcome, () => ({}));
    checkFiltersMatchSomewhere({ targets: [...targets, ...unreadAccounts(outcome)], accounts }, scope);
    return { outcome, caller, pins: pinsOfRun(aws, options) };
  });
}

/** A refusal to list the regions is an answer here, as it is for one account of several. */
async function inOwnAccount<T>(aws: Aws, visit: (aws: Aws) => Promise<T>): Promise<AccountResults<T>> {
  const { account: id } = await aws.identity();
  try {
    return { results: [{ id, value: await visit(aws) }], skipped: [] };
  } catch (error) {
    if (error instanceof UserError) throw error;
    return { results: [{ id, failure: readFailure(error) }], skipped: [] };
  }
}
