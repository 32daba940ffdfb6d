import type { Answer, Span } from '../shared/history/answer.js';
import { askHistory, checkQuestion, type Question } from '../shared/history/ask.js';
import { readTime } from '../shared/history/times.js';
import type { Grade } from '../shared/model/effect.js';
import { UserError } from '../shared/model/errors.js';
import { EXIT } from '../shared/report/exit-code.js';
import { historyCsv } from '../shared/report/history/csv.js';
import { historyText } from '../shared/report/history/text.js';
import { jsonChunks } from '../shared/report/json.js';
import { directoryStore } from '../shared/store/directory.js';
import { requireSameAccount, type Store } from '../shared/store/store.js';
import { isPlainDirectory } from './open-store.js';
import { type AwsOptions, type DeployedOptions, type ScopeOptions, scopeOf } from './options.js';
import { note, print, printChunks, terminalOf } from './output.js';
import { tuneV8 } from './tune-v8.js';
import type { World } from './world.js';

export interface HistoryOptions extends AwsOptions, ScopeOptions, DeployedOptions {
  grade?: Grade;
  at?: string;
  since?: string;
  until?: string;
  principal?: string[];
  format: string;
  state?: string;
}

type Asked = Partial<Span> & Pick<Span, 'until'>;

/** Each holds its record in memory while it is asked. */
const ACCOUNTS_AT_ONCE = 4;

export async function runHistory(options: HistoryOptions): Promise<void> {
  tuneV8();
  const now = new Date();
  const question = {
    ...(await spanOf(options, now)),
    ...scopeOf(options),
    principals: options.principal,
    grade: options.grade,
  };
  checkQuestion(question);
  const answer = await answerTo(question, options, now);
  if (answer.accounts?.some(({ status }) => status === 'unknown')) process.exitCode = EXIT.notChecked;
  if (options.format === 'csv') return printChunks(historyCsv(answer));
  if (options.format === 'json') return printChunks(jsonChunks(answer));
  print(historyText(answer, terminalOf(process.stdout)));
}

async function answerTo(question: Question & Asked, options: HistoryOptions, now: Date): Promise<Answer> {
  const { state, account, role } = options;
  if (role !== undefined) return answerInAccounts(question, options, now);
  const ask = (store: Store) => askHistory(store, question, now);
  // A directory that is named needs no AWS, which takes time to load.
  if (state !== undefined && !account && isPlainDirectory(state)) return ask(directoryStore(state));
  const { inWorld } = await import('./enter-world.js');
  return inWorld(options, 'read', (world) => answerIn(world, question, options, now), ask);
}

async function answerIn({ aws, store }: World, question: Question, options: HistoryOptions, now: Date) {
  if (store) return askHistory(store, question, now);
  const { invoke } = await import('./invoke.js');
  const { fetchHistory } = await import('../shared/history/remote.js');
  return fetchHistory((payload) => invoke(aws, options.function, payload), question);
}

async function answerInAccounts(question: Question & Asked, options: HistoryOptions, now: Date): Promise<Answer> {
  const { inEachWorld } = await import('./enter-world.js');
  const { mergeHistories } = await import('../shared/run/organization/merge-histories.js');
  const own = question.clusters || question.endpoints ? { ...question, mayMatchNothing: true } : question;
  const ask = async (world: World, id: string) => {
    const answer = await answerIn(world, own, options, now);
    if (world.store) requireSameAccount(world.store, answer.account, id);
    return answer;
  };
  return mergeHistories(await inEachWorld(options, 'read', ask, ACCOUNTS_AT_ONCE), question);
}

async function spanOf(options: HistoryOptions, now: Date): Promise<Asked> {
  const present = now.toISOString();
  if ((options.at ?? options.since ?? options.until) === undefined) return { until: present };
  const [at, start, end] = (['at', 'since', 'until'] as const).map((name) => {
    const written = options[name];
    if (written === undefined) return undefined;
    const time = readTime(`--${name}`, written, now);
    if (name !== 'until' && time.since > present) {
      throw new UserError(
        `--${name} "${written}" is ${time.since}, which is still to come. Check its year and its zone.`,
      );
    }
    if (time.zoneAssumed) note(`--${name} "${written}" names no time zone, so it is taken as UTC.`);
    return time;
  });
  const [since, until] = [(at ?? start)?.since, (at ?? end)?.until];
  if (since && until && since > until)
    throw new UserError(`--since (${since}) is after --until (${until}). Swap them.`);
  return { since, until: until && until < present ? until : present };
}
