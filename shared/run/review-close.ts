// `review close`, from the returned files and a new read to the evidence. It writes nothing.
import { hash } from 'node:crypto';
import { type Found, weigh } from '../access/who/conclude.js';
import type { Aws } from '../aws/connection.js';
import { declaredIn } from '../compare/declared-at.js';
import { sortedSet, without } from '../model/collections.js';
import type { Gap } from '../model/coverage.js';
import { UserError } from '../model/errors.js';
import { type Problem, type ReturnedFile, readDecisions } from '../review/decisions.js';
import type { DecidedRow, Evidence, Reading, ReviewScope } from '../review/evidence.js';
import { type Holding, holdingsIn } from '../review/grants.js';
import { doubtsOf } from '../review/proof.js';
import { inWords, type ReviewRecord, type Rows } from '../review/record.js';
import { remainsOf } from '../review/remains.js';
import { formerNamesIn } from '../review/renames.js';
import { reviewedIn } from '../review/reviewed.js';
import { rowsFrom } from '../review/rows.js';
import { searchesIn } from '../review/search.js';
import { newTable } from '../review/table.js';
import { termsIn } from '../review/terms.js';
import { targetNamer } from '../review/wording.js';
import type { ReadOptions } from '../sources/reading.js';
import { nameAccounts } from './organization/merge-reports.js';
import { readAccounts, readingOf, unreadIn } from './review-read.js';
import type { Declared } from './who.js';

interface CloseOptions extends ReadOptions, Declared, Partial<Omit<ReviewScope, 'question'>> {
  /** The file that the record was read from. */
  recordFile: ReturnedFile;
  files: ReturnedFile[];
  version: string;
}

export interface Closing {
  problems: Problem[];
  closed: Reading;
  /** Left out while there are problems, or if something that the review read could not be read again. */
  evidence?: Evidence;
}

export async function closeReview(aws: Aws, record: ReviewRecord, options: CloseOptions): Promise<Closing> {
  const {
    recordFile,
    files,
    version,
    desired,
    publishedIn,
    sources,
    organization = record.scope.organization,
    ...reading
  } = options;
  const { started, scope } = record;
  const { account, arn } = await aws.identity();
  if (!organization && !started.accounts.includes(account)) {
    throw new UserError(
      `This review is of ${nameAccounts(started.accounts)}, but these credentials are for ${account}. Choose that account's credentials, as with --profile NAME.`,
    );
  }
  const { decisions, problems } = readDecisions(record, files);
  const remains = remainsOf(record, decisions);
  const table = newTable(started.at);
  const revoked = record.rows.filter(({ id }) => decisions.get(id)?.decision === 'revoke');
  const holders = sortedSet(revoked.map(({ who }) => who));
  const gaps: Gap[] = [];

  const again = { ...scope, sources: { ...scope.sources, ...sources }, organization };
  // A cluster that has been deleted since is no mistyped name.
  const read = await readAccounts(
    aws,
    again,
    { ...reading, mayMatchNothing: true },
    async (found, inventory, inside) => {
      const terms = termsIn(inventory, undefined);
      const formerNames = formerNamesIn(inventory, record.identities);
      const live = (answers: Found[], isUnasked = false) =>
        answers
          .flatMap((one) => [...holdingsIn(one, inventory, terms)])
          .map((holding) => ({ ...asReviewed(holding, formerNames), isUnasked }));
      for (const holding of live([found])) table.add(holding);
      if (revoked.length === 0) return;

      const { asked, unasked } = searchesIn(inventory, found, holders);
      const state = desired ?? (await publishedIn?.(inside))?.state;
      const declared = state && declaredIn(inventory, state);
      remains.add(inventory, [...live(asked), ...live(unasked, true)], { declared, address: scope.question.address });
      if (!asked.includes(found)) gaps.push(...(asked[0]?.gaps ?? []));
    },
  );

  const answer = weigh(read.found);
  const closed = readingOf(read.found, answer, read.accounts, arn);
  const gone = without(started.accounts, [...read.accounts, ...answer.targets.map((target) => target.account)]);
  if (gone[0])
    closed.gaps.push(
      `All of ${nameAccounts(gone)}: it was read at the start, and is not among the accounts now. Close with the same --account, or start a new review.`,
    );
  // A chain of roles from there would look gone here. Nobody can come from an account that is closed.
  const inactive = answer.accounts?.flatMap(({ id, status }) => (status === 'skipped' ? id : [])) ?? [];
  const isLessRead = without(gone, inactive).length + without(unreadIn(read.found), record.unread).length > 0;
  const nameTargets = targetNamer(answer.targets, answer.accounts);
  const doubtOf = doubtsOf(record, {
    searched: read.searched,
    targets: answer.targets,
    gaps: [...read.found.gaps, ...gaps],
  });

  for (const row of revoked) {
    const { id } = row;
    const [live, doubt] = [remains.problemOf(id, nameTargets), doubtOf(row)];
    if (live) problems.push(live);
    else if (doubt) problems.push({ kind: 'unproven', id, message: `${doubt}.` });
  }
  if (problems.length > 0 || isLessRead) return { problems, closed };

  const rows = record.rows.map((row) => {
    const decided = { ...inWords(record, row), ...decisions.get(row.id) } as DecidedRow;
    const removal = { verifiedAt: closed.at, ...remains.keptBeside(row.id) };
    return decided.decision === 'revoke' ? { ...decided, removal } : decided;
  });
  const added = rowsFrom(table.lines(), { since: closed.at, nameTargets, previous: reviewedIn(record), onlyNew: true });
  const evidence: Evidence = {
    schemaVersion: 1,
    version,
    complete: started.gaps.length + closed.gaps.length === 0,
    ...{ scope, started, closed, previous: record.previous, usageGaps: record.usageGaps, rows },
    appeared: appearedIn(added, record.targetSets.length),
    targetSets: [...record.targetSets, ...added.targetSets].map(({ keys }) => keys),
    inputs: [recordFile, ...files].map(({ name, bytes }) => ({ file: name, sha256: hash('sha256', bytes) })),
  };
  return { problems, closed, evidence };
}

/** With those who have been renamed under the names that the review has. */
function asReviewed(holding: Holding, formerNames: Map<string, string>): Holding {
  if (formerNames.size === 0) return holding;
  const holders = holding.holders.map((holder) => {
    const who = formerNames.get(holder.who);
    return who ? { ...holder, who, renamed: holder.who } : holder;
  });
  return { ...holding, holders };
}

/** Their lists of targets follow the `offset` lists of the record. */
function appearedIn(added: Rows, offset: number): Evidence['appeared'] {
  return added.rows.map((row) => {
    const { lastUsed: _, suggestion: __, new: ___, ...rest } = inWords(added, row);
    return { ...rest, targetSet: offset + row.targetSet };
  });
}
