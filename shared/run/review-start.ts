// `review start`, from the read to the record.
import { usesIn } from '../access/last-use.js';
import { conclude } from '../access/who/conclude.js';
import { didYouMean } from '../access/who/names.js';
import { startOfUnused } from '../access/who/usage.js';
import type { Aws } from '../aws/connection.js';
import { withGrants } from '../ledger/grants/desired.js';
import { readGrants } from '../ledger/grants/records.js';
import { inAccount, isForAccount } from '../model/account.js';
import type { DesiredState } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import type { Grant } from '../model/grant.js';
import type { Inventory } from '../model/inventory.js';
import { describeTarget, refOf, type TargetRef, targetKey } from '../model/target.js';
import { listOf } from '../model/text.js';
import { DAY, later } from '../model/time.js';
import { byCause } from '../model/unread.js';
import type { ReviewScope } from '../review/evidence.js';
import { type Holder, holdingsIn } from '../review/grants.js';
import type { ReviewRecord } from '../review/record.js';
import { type Identities, identitiesIn } from '../review/renames.js';
import { reviewedIn } from '../review/reviewed.js';
import { rowsFrom } from '../review/rows.js';
import { newTable } from '../review/table.js';
import { termsIn } from '../review/terms.js';
import { targetNamer, UNUSED_DAYS } from '../review/wording.js';
import type { ReadOptions } from '../sources/reading.js';
import type { Store } from '../store/store.js';
import { checkFiltersMatchSomewhere } from './organization/merge-reports.js';
import { readAccounts, readingOf, unreadIn } from './review-read.js';
import type { Declared } from './who.js';

interface StartOptions extends ReadOptions, Declared {
  /** Opens the store that has an account's last uses and its access on loan. */
  store?(aws: Aws): Promise<Store | undefined>;
  previous?: ReviewRecord;
}

export async function startReview(aws: Aws, scope: ReviewScope, options: StartOptions = {}): Promise<ReviewRecord> {
  const { desired, publishedIn, store, previous, ...reading } = options;
  const now = new Date().toISOString();
  const since = later(now, -UNUSED_DAYS * DAY);
  const usage = { store, since: [since, startOfUnused(scope.question, now) ?? since].sort()[0] };
  const table = newTable(since);
  const identities: Identities = {};
  const shortfalls: { target: TargetRef; why: string }[] = [];

  const { found, accounts } = await readAccounts(aws, scope, { ...reading, usage }, async (own, inventory, inside) => {
    const published = desired ? undefined : await publishedIn?.(inside);
    const [state, named] = [desired ?? published?.state, await store?.(inside)];
    const loans = state && (await (named ? readGrants(named) : published?.loans()));
    const terms = termsIn(inventory, state && partFor(inventory, state, loans));
    Object.assign(identities, identitiesIn(inventory));
    const useOf = usesIn(inventory, since);
    for (const holding of holdingsIn(own, inventory, terms)) {
      const use = 'targets' in holding.way ? undefined : useOf(holding.way);
      table.add(
        holding,
        use && (({ person, assumer }: Holder) => (person ? use.of(person) : assumer ? use.anonymous : use.own)),
      );
    }
    for (const live of [...inventory.clusters, ...inventory.endpoints]) {
      const why = inventory.usage?.[targetKey(live)]?.shortfall;
      if (why)
        shortfalls.push({ why, target: { ...refOf(live), ...(scope.organization && { account: own.account }) } });
    }
  });

  const answer = conclude(found);
  if (scope.organization) checkFiltersMatchSomewhere(answer, scope.question);
  const rows = rowsFrom(table.lines(), {
    since,
    nameTargets: targetNamer(answer.targets, answer.accounts),
    previous: previous && reviewedIn(previous),
  });
  const started = readingOf(found, answer, accounts, (await aws.identity()).arn);
  // A review of a mistyped name would close clean.
  const stray = answer.names?.find(({ name, status }) => status !== 'known' && !name.startsWith('!'));
  if (stray && started.gaps.length === 0)
    throw new UserError(
      `Nothing that has access is named ${stray.name}. ${didYouMean(stray) || 'Check its spelling.'}`,
    );
  return {
    schemaVersion: 1,
    scope,
    started,
    unread: unreadIn(found),
    identities,
    previous: previous?.started.at,
    usageGaps: byCause(shortfalls, ({ why }) => why).map(
      ({ targets, reason }) => `${listOf(targets.map(describeTarget))}: ${reason}`,
    ),
    ...rows,
  };
}

/** Undefined if it is for other accounts. Access on loan is no drift. */
function partFor({ account, startedAt }: Inventory, whole: DesiredState, grants: Grant[] = []) {
  if (!isForAccount(whole, account)) return undefined;
  const loans = grants.filter((grant) => grant.account === account);
  const pinned = { state: inAccount(whole, account), revision: { version: '' } };
  return withGrants(pinned, loans, new Date(startedAt), { mayBePart: true }).state;
}
