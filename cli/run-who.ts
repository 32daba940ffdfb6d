import { namesToProve, proveNone } from '../shared/access/who/proof.js';
import { checkQuestion } from '../shared/access/who/question.js';
import { withLazyRows } from '../shared/access/who/rows.js';
import type { Aws } from '../shared/aws/connection.js';
import { UserError } from '../shared/model/errors.js';
import type { Inventory } from '../shared/model/inventory.js';
import { sourcesOf } from '../shared/model/target.js';
import { printable } from '../shared/model/text.js';
import { EXIT } from '../shared/report/exit-code.js';
import { jsonChunks } from '../shared/report/json.js';
import { whoCsv } from '../shared/report/who/csv.js';
import { describeProof } from '../shared/report/who/removal.js';
import { whoText } from '../shared/report/who/text.js';
import { ask } from '../shared/run/who.js';
import { letReaderIn, noteSteps } from './next-steps.js';
import { type AwsOptions, type QuestionOptions, questionOf, scopeOf } from './options.js';
import { note, print, printChunks, terminalOf } from './output.js';
import { pinsOf } from './pins.js';
import { withProgress } from './progress.js';
import { type UsageStoreOptions, usageOf } from './usage-store.js';
import { selectionOf, withAws } from './with-aws.js';

export type WhoOptions = AwsOptions &
  QuestionOptions &
  UsageStoreOptions & {
    usage?: boolean;
    format: string;
    desired?: string[];
    expectNone?: true;
    deleted?: true;
  };

const publishedAtHand = async (aws: Aws) => (await import('./desired-at-hand.js')).publishedAtHand(aws);

export async function runWho(names: string[], options: WhoOptions): Promise<void> {
  const isDeleted = options.deleted === true;
  if (isDeleted && !options.expectNone) throw new UserError('--deleted goes with --expect-none.');
  const toProve = options.expectNone && namesToProve(names, isDeleted);
  const question = checkQuestion(questionOf(toProve?.names ?? names, options));
  const { principals } = question;
  const organization = selectionOf(options);
  const sources = { ...sourcesOf(scopeOf(options)), usage: options.usage && usageOf(options) };
  const accounts: { inventory: Inventory }[] = [];
  const onRead = options.format === 'html' ? (inventory: Inventory) => accounts.push({ inventory }) : undefined;
  const removals = options.format === 'json' || options.format === 'csv' || (options.format === 'text' && !!principals);
  const { answer, desired, homeRegion } = await withAws(options, async (aws) => {
    const needsDesired = removals || onRead || options.desired;
    const desired = needsDesired ? await (await import('./desired-at-hand.js')).desiredAtHand(aws, options) : undefined;
    const publishedIn = principals && !desired ? publishedAtHand : undefined;
    const answer = await withProgress((onProgress) =>
      ask(aws, question, {
        ...sources,
        organization,
        onProgress,
        onRead,
        removals,
        desired,
        publishedIn,
        proving: toProve,
      }),
    );
    return { answer, desired, homeRegion: aws.homeRegion };
  });
  if (options.format === 'json') await printChunks(jsonChunks(withLazyRows(answer)));
  else if (options.format === 'csv') await printChunks(whoCsv(answer));
  else if (onRead) print((await import('../shared/report/html/html.js')).htmlReport({ accounts, answer, desired }));
  else print(whoText(answer, terminalOf(process.stdout)));
  if (options.format === 'text')
    noteSteps(letReaderIn(answer.targets, pinsOf({ account: answer.account, homeRegion }, options)));
  if (!answer.complete) process.exitCode = EXIT.notChecked;
  if (!toProve) return;
  const proof = proveNone(answer, isDeleted, toProve.others);
  const verdict = describeProof(proof, answer, isDeleted, toProve.otherAccounts);
  // The text is what an auditor is given, so it must hold the verdict.
  if (options.format === 'text') print(`\n${printable(verdict)}`);
  else note(verdict);
  process.exitCode = {
    left: EXIT.drift,
    none: EXIT.clean,
    incomplete: EXIT.notChecked,
    namesake: EXIT.notChecked,
    'unknown-name': EXIT.notChecked,
  }[proof.verdict];
}
