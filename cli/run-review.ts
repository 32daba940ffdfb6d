import { existsSync } from 'node:fs';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, parse, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import manifest from '../package.json' with { type: 'json' };
import { checkQuestion } from '../shared/access/who/question.js';
import type { Aws } from '../shared/aws/connection.js';
import { MEGABYTE, megabytes } from '../shared/desired/source-file.js';
import { describeError, UserError } from '../shared/model/errors.js';
import { suggest } from '../shared/model/suggestion.js';
import { sourcesOf } from '../shared/model/target.js';
import { EXIT } from '../shared/report/exit-code.js';
import { jsonChunks } from '../shared/report/json.js';
import { reviewCsv } from '../shared/report/review/csv.js';
import { closedText, problemsText, startText } from '../shared/report/review/text.js';
import { type ReturnedFile, WORKBOOK } from '../shared/review/decisions.js';
import { parseRecord, RECORD_FILE, recordText, SHEET_FILE } from '../shared/review/record.js';
import { closeReview } from '../shared/run/review-close.js';
import { startReview } from '../shared/run/review-start.js';
import { desiredAtHand, publishedAtHand } from './desired-at-hand.js';
import { type AwsOptions, type QuestionOptions, questionOf, type ScopeOptions, scopeOf } from './options.js';
import { note, print } from './output.js';
import { anywhere, pinsOf } from './pins.js';
import { withProgress } from './progress.js';
import { saveFile } from './save-file.js';
import { type UsageStoreOptions, usageOf } from './usage-store.js';
import { selectionOf, withAws } from './with-aws.js';

type Options = AwsOptions & ScopeOptions & { desired?: string[] };
export type StartOptions = Options & QuestionOptions & UsageStoreOptions & { out: string; previous?: string };
export type CloseOptions = Options & { detail?: true };

const SHEET = /\.(csv|tsv|txt)$/i;
const MOST_BYTES = 256 * MEGABYTE;

const publishedIn = (aws: Aws) =>
  publishedAtHand(aws, (why) => note(`warning: The review cannot say all that the stack declares or lends. ${why}`));

export async function runReviewStart(names: string[], options: StartOptions): Promise<void> {
  const { out } = options;
  const taken = existsSync(out)
    ? (await namesIn(out)).find((name) => name === RECORD_FILE || SHEET.test(name))
    : undefined;
  if (taken)
    throw new UserError(`${join(out, taken)} exists, and may hold decisions. Choose a new directory with --out.`);
  const scope = {
    question: checkQuestion(questionOf(names, options)),
    sources: sourcesOf(scopeOf(options)),
    organization: selectionOf(options),
  };
  const previous = options.previous === undefined ? undefined : (await recordIn(options.previous)).record;

  const { record, homeRegion } = await withAws(options, async (aws) => {
    const given = { previous, desired: await desiredAtHand(aws, options), publishedIn, ...usageOf(options) };
    const record = await withProgress((onProgress) => startReview(aws, scope, { ...given, onProgress }));
    return { record, homeRegion: aws.homeRegion };
  });
  await save(join(out, RECORD_FILE), recordText(record));
  await save(join(out, SHEET_FILE), reviewCsv(record)).catch(async (error) => {
    await rm(join(out, RECORD_FILE));
    throw error;
  });

  const account = scope.organization ? undefined : record.started.accounts[0];
  const pins = {
    ...pinsOf({ account, homeRegion }, { ...options, deployed: false }),
    desired: options.desired?.map(anywhere),
  };
  print(startText(record, join(out, SHEET_FILE)));
  note(`Then close the review:\n  ${suggest(['review', 'close', resolve(out)], pins)}`);
  if (record.started.gaps.length > 0) process.exitCode = EXIT.notChecked;
}

export async function runReviewClose(directory: string, options: CloseOptions): Promise<void> {
  const { record, recordFile } = await recordIn(directory);
  const names = await namesIn(directory);
  const sheets = names.filter((name) => SHEET.test(name));
  const saved = new Set(sheets.map((name) => parse(name).name));
  const unsaved = names.filter((name) => WORKBOOK.test(name) && !saved.has(parse(name).name));
  const files = await Promise.all([...sheets, ...unsaved].map((name) => fileIn(directory, name)));

  const given = {
    recordFile,
    files,
    version: manifest.version,
    sources: sourcesOf(scopeOf(options)),
    organization: selectionOf(options),
  };
  const { problems, closed, evidence } = await withAws(options, async (aws) => {
    const desired = await desiredAtHand(aws, options);
    return withProgress((onProgress) => closeReview(aws, record, { ...given, desired, publishedIn, onProgress }));
  });

  const [page, data] = [join(directory, 'evidence.html'), join(directory, 'evidence.json')];
  if (evidence) {
    const { evidenceHtml } = await import('../shared/report/review/html.js');
    await save(page, evidenceHtml(evidence), { overwrite: true });
    await save(data, jsonChunks(evidence), { overwrite: true });
    print(closedText(evidence, [page, data]));
  } else {
    print(problemsText(record, problems, closed.gaps, options.detail === true));
    if (existsSync(page)) note(`${page} is from an earlier close.`);
  }
  const isUnread = closed.gaps.length > 0 || problems.some(({ kind }) => kind === 'unproven');
  process.exitCode = isUnread ? EXIT.notChecked : evidence ? EXIT.clean : EXIT.drift;
}

async function recordIn(directory: string) {
  if (!(await namesIn(directory)).includes(RECORD_FILE))
    throw new UserError(`${directory} has no ${RECORD_FILE}. Name the directory that review start wrote.`);
  const recordFile = await fileIn(directory, RECORD_FILE);
  return { recordFile, record: parseRecord(legacyHookDecode(recordFile.bytes, 'utf-8'), join(directory, RECORD_FILE)) };
}

/** Without hidden files, and the locks of an open spreadsheet. */
const namesIn = (directory: string) =>
  readdir(directory).then(
    (names) => names.filter((name) => !/^[.~]/.test(name)).sort(),
    failedTo(`read the directory ${directory}`),
  );

async function fileIn(directory: string, name: string): Promise<ReturnedFile> {
  const path = join(directory, name);
  const stats = await stat(path).catch(failedTo(`read ${path}`));
  if (!stats.isFile() || stats.size > MOST_BYTES)
    throw new UserError(`${path} is not a file of at most ${megabytes(MOST_BYTES)}. Move it out of the directory.`);
  return { name, bytes: await readFile(path).catch(failedTo(`read ${path}`)) };
}

const save: typeof saveFile = (path, ...rest) => saveFile(path, ...rest).catch(failedTo(`write ${path}`));

const failedTo =
  (what: string) =>
  (error: unknown): never => {
    throw new UserError(`Could not ${what}: ${describeError(error)}`, { cause: error });
  };
