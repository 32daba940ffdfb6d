import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Baseline, baselineOfAccounts } from '../shared/adopt/init/baseline.js';
import { type Except, parseExcept } from '../shared/adopt/init/except.js';
import { surveyAccount } from '../shared/adopt/init/survey-account.js';
import type { Aws } from '../shared/aws/connection.js';
import { readSourceFiles } from '../shared/desired/files.js';
import { parameterSource } from '../shared/desired/parameter.js';
import { UserError } from '../shared/model/errors.js';
import { type Pins, suggest } from '../shared/model/suggestion.js';
import { count, listOf } from '../shared/model/text.js';
import { EXIT } from '../shared/report/exit-code.js';
import { letReaderIn } from './next-steps.js';
import { DEFAULT_DESIRED, parameterIn } from './options.js';
import { bullet, note, print } from './output.js';
import { anywhere } from './pins.js';
import { checkOptions, type InitOptions, readForInit } from './read-for-init.js';
import { saveOut } from './save-file.js';
import { withAws } from './with-aws.js';

const STDOUT = '-';
const REST = 'rest.yaml';

export async function runInit(options: InitOptions): Promise<void> {
  const { out, overwrite, kubernetes, iam, update } = options;
  const { people } = checkOptions(options);
  if (update !== undefined) return (await import('./run-update.js')).runUpdate(update === true ? out : update, options);
  if (out !== STDOUT && !overwrite && existsSync(out)) {
    throw new UserError(
      `${out} exists already. Choose another file with --out, add to it with --update, or replace it with --overwrite.`,
    );
  }

  const { results, skipped, regions, except, grants, pins } = await withAws(options, async (aws) => {
    const except = options.except && (await readExcept(aws, options.except, out));
    return { ...(await readForInit(aws, options, except, (inventory) => surveyAccount(inventory, except))), except };
  });
  const sources = { kubernetes, iam, people: people && Object.keys(people).length === 0 ? true : people };
  const baseline = baselineOfAccounts(results, regions, { except, grants, sources });
  const { text, review, clusters, endpoints, assertions, unread } = baseline;
  if (out === STDOUT) print(text);
  else await saveOut(out, text, { overwrite });

  // Where the document itself is the result, the rest must not join it.
  const say = out === STDOUT ? note : print;
  const entered = results.filter((result) => 'value' in result).length;
  const share = entered < results.length ? `${entered} of ` : '';
  const accounts = results.length === 1 ? `account ${results[0]?.id}` : `${share}${results.length} accounts`;
  const holds = `${count(clusters, 'cluster')} and ${count(endpoints, 'VPN endpoint')} in ${accounts}`;
  const lines = [out === STDOUT ? `Read ${holds}.` : `Wrote ${out}: ${holds}.`];
  if (assertions.length > 0) lines.push(`Its assertions list today's ${assertions.join(' and ').toLowerCase()}.`);
  if (skipped.length > 0) lines.push(`Skipped as not active: ${listOf(skipped.map(({ id }) => id))}.`);
  if (review.length > 0) lines.push('', `${review.length} to review:`, ...review.map(bullet));
  if (unread > 0) {
    lines.push('', `The baseline is incomplete: ${count(unread, 'target')} could not be read in full.`);
    lines.push(...baseline.notRead.map(bullet), ...waysOn(baseline, options, pins));
    process.exitCode = EXIT.notChecked;
  }
  const file = out === STDOUT ? `save it as ${DEFAULT_DESIRED}, and ` : '';
  const next = `Next: ${file}delete from the file what should not exist, then`;
  const desired = filesAfter(options);
  if (desired) lines.push('', `${next} run:`, `  ${suggest(['scan'], { ...pins, desired })}`);
  else lines.push('', `${next} publish it together with your other files.`);
  say(lines.join('\n'));
}

/** The whole desired state, with what was written. Undefined beside a parameter, which cannot be named with files. */
function filesAfter({ except = [], out }: InitOptions): string[] | undefined {
  if (parameterIn(except, '--except')) return undefined;
  return [...except, out === STDOUT ? DEFAULT_DESIRED : out].map(anywhere);
}

function waysOn({ switches, unreadParts }: Baseline, options: InitOptions, pins: Pins): string[] {
  const { except = [], out } = options;
  const other = existsSync(REST) || out === REST ? `rest-${except.length + 1}.yaml` : REST;
  const command = suggest(['init', '--except', ...(filesAfter(options) ?? except), '--out', anywhere(other)], pins);
  const unread = unreadParts.map(({ target, reason }) => ({ ...target, reason }));
  const keys = switches.map((key) => `${key}: false`).join(' and ');
  return [
    ...letReaderIn(unread, pins).map(({ purpose, command }) => `${purpose}: ${command}`),
    `Once you can read them, add the rest: ${command}`,
    ...(keys ? [`Scans exit with 3 until then. To do without, write ${keys} at the top of the file.`] : []),
  ];
}

async function readExcept(aws: Aws, sources: string[], out: string): Promise<Except> {
  const parameter = parameterIn(sources, '--except');
  if (parameter) return (await parameterSource(aws, parameter).read()).state;
  // A directory may hold the file that is about to be replaced.
  return parseExcept((await readSourceFiles(sources)).filter(({ name }) => resolve(name) !== resolve(out)));
}
