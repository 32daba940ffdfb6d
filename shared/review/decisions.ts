// Gathers the decisions from every copy of review.csv that came back, and says what is wrong with the rest. Pure.
import { quote } from '../desired/source-file.js';
import { remember, sortedSet } from '../model/collections.js';
import { describeError } from '../model/errors.js';
import type { Removal } from '../model/removal.js';
import { listOf } from '../model/text.js';
import type { DecidedRow } from './evidence.js';
import { isOwnAccess } from './own-access.js';
import { inWords, type ReviewRecord, type StoredRow } from './record.js';
import { factsOf, isSameCell, parseSheet, type Sheet } from './sheet.js';

export interface ReturnedFile {
  name: string;
  bytes: Uint8Array;
}

export type Decision = Pick<DecidedRow, 'decision' | 'reviewer' | 'comment' | 'files'>;

export interface Problem {
  kind:
    | 'unreadable'
    | 'added'
    | 'duplicated'
    | 'altered'
    | 'missing'
    | 'undecided'
    | 'unsigned'
    | 'own-access'
    | 'conflict'
    | 'still-live'
    | 'unproven';
  /** The row's, unless it is about a file or a row that the review does not have. */
  id?: string;
  /** What its kind does not say. */
  message: string;
  /** What would end access that is still live. */
  removals?: Removal[];
}

/** A spreadsheet's own formats, which are not read. */
export const WORKBOOK = /\.(xlsx?|xlsm|ods|numbers)$/i;

/** What people type to fill the cell, or to mean themselves. */
const NO_NAME = /^(me|myself|self|same|ditto|owner|n\/?a|none|tbd|x|yes|ok|keep|revoke)\W*$|^\P{L}*$/iu;

/** One copy's line for one row. */
interface Answer {
  file: string;
  place: string;
  decision: string;
  reviewer: string;
  comment: string;
}

export function readDecisions(record: ReviewRecord, files: Iterable<ReturnedFile>) {
  const rows = new Map(record.rows.map((row) => [row.id, row]));
  const facts = factsOf(record);
  const required = [...facts.map(([heading]) => heading), 'decision', 'reviewer'];
  const problems: Problem[] = [];
  const answers = new Map<string, Answer[]>();
  /** The rows that already have a problem, so that none of their answers counts. */
  const spoiled = new Set<string>();

  function sheetIn({ name, bytes }: ReturnedFile): Sheet | string {
    if (WORKBOOK.test(name)) return `${name} may hold decisions, and has no CSV of the same name beside it.`;
    try {
      const sheet = parseSheet(bytes);
      if (!sheet) return `${name} has no line with the headings of a review.`;
      const lacking = required.filter((heading) => !sheet.headings.includes(heading));
      if (lacking[0]) return `${name} has no column ${listOf(lacking, required.length)}.`;
      const twice = [...required, 'comment'].find(
        (one) => sheet.headings.indexOf(one) < sheet.headings.lastIndexOf(one),
      );
      return twice ? `${name} has two columns named ${twice}.` : sheet;
    } catch (error) {
      return `${name} is not whole CSV. ${describeError(error).slice(0, 200)}`;
    }
  }

  function gather(file: string, { headings, rows: lines }: Sheet): void {
    const columns = new Map(headings.map((heading, index) => [heading, index]));
    const seenAt = new Map<string, number>();
    for (const { line, cells } of lines) {
      const cell = (heading: string) => cells[columns.get(heading) ?? -1] ?? '';
      const [id, place] = [cell('id').trim().replace(/^'/, '').toLowerCase(), `${file}:${line}`];
      const row = rows.get(id);
      if (!row) {
        const start = quote(
          cells
            .filter((one) => one.trim())
            .slice(0, 3)
            .join(', '),
        );
        problems.push({ kind: 'added', message: `${place} begins ${start}.` });
        continue;
      }
      const written = inWords(record, row);
      const faults = facts
        .filter(([heading, cellOf]) => !isSameCell(cell(heading), cellOf(written)))
        .map(([heading, cellOf]) => `${heading} was ${quote(cellOf(written))} and is ${quote(cell(heading))}`);
      const first = remember(seenAt, id, () => line);
      if (first !== line) problems.push({ kind: 'duplicated', id, message: `${place} repeats line ${first}.` });
      if (faults[0]) problems.push({ kind: 'altered', id, message: `${place}: ${listOf(faults, 2, '; ')}.` });
      if (first !== line || faults[0]) spoiled.add(id);
      const [decision, reviewer, comment] = [cell('decision'), cell('reviewer'), cell('comment')];
      const answer = {
        file,
        place,
        decision: decision.normalize('NFKC').trim().toLowerCase().replace(/\.$/, ''),
        reviewer: reviewer.trim(),
        comment: comment.trim(),
      };
      remember(answers, id, () => []).push(answer);
    }
  }

  for (const file of files) {
    const sheet = sheetIn(file);
    if (typeof sheet !== 'string') gather(file.name, sheet);
    else problems.push({ kind: 'unreadable', message: sheet });
  }
  const isAnyUnread = problems.some(({ kind }) => kind === 'unreadable');

  const decisions = new Map<string, Decision>();
  for (const row of record.rows.filter(({ id }) => !spoiled.has(id))) {
    const verdict = decide(row, answers.get(row.id) ?? []);
    if ('decision' in verdict) decisions.set(row.id, verdict);
    // Its decision may well be in the file that could not be read.
    else if (!isAnyUnread || verdict.message) problems.push({ ...verdict, id: row.id });
  }
  return { decisions, problems };
}

function decide({ who, isPerson }: StoredRow, answers: Answer[]): Decision | Problem {
  if (answers.length === 0) return { kind: 'missing', message: '' };
  const given = answers.filter(({ decision }) => decision);
  const unknown = given.find(({ decision }) => decision !== 'keep' && decision !== 'revoke');
  if (unknown) return { kind: 'undecided', message: `${unknown.place} says ${quote(unknown.decision)}.` };
  const [first] = given;
  if (!first) return { kind: 'undecided', message: '' };
  if (given.some(({ decision }) => decision !== first.decision)) {
    const sides = given.map(
      ({ place, decision, reviewer }) => `${decision} in ${place}${reviewer && `, by ${reviewer}`}`,
    );
    return { kind: 'conflict', message: `${listOf(sides, 5, '; ')}.` };
  }
  const signed = given.filter(({ reviewer }) => !NO_NAME.test(reviewer));
  if (!signed[0]) return { kind: 'unsigned', message: `${first.place} names no reviewer.` };
  const independent = signed.filter(({ reviewer }) => !isOwnAccess(reviewer, who, isPerson === true));
  if (!independent[0])
    return { kind: 'own-access', message: `${signed[0].place} is signed ${quote(signed[0].reviewer)}.` };
  // The evidence shows comments under the reviewers' names, so anyone else's says whose it is.
  const comments = answers.flatMap((one) =>
    !one.comment ? [] : independent.includes(one) ? one.comment : `(${one.reviewer || one.file}) ${one.comment}`,
  );
  return {
    decision: first.decision === 'keep' ? 'keep' : 'revoke',
    reviewer: sortedSet(independent.map(({ reviewer }) => reviewer)).join(', '),
    comment: sortedSet(comments).join(' | ') || undefined,
    files: independent.map(({ file }) => file),
  };
}
