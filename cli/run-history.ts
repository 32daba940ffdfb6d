import type { Answer, Span } from '../shared/history/answer.js';
import { askHistory, type Question } from '../shared/history/ask.js';
import { readTime } from '../shared/history/times.js';
import type { Grade } from '../shared/model/effect.js';
import { UserError } from '../shared/model/errors.js';
import { historyCsv } from '../shared/report/history/csv.js';
import { historyText } from '../shared/report/history/text.js';
import { jsonChunks } from '../shared/report/json.js';
import { directoryStore } from '../shared/store/directory.js';
import type { Store } from '../shared/store/store.js';
import { isPlainDirectory } from './open-store.js';
import { type AwsOptions, type DeployedOptions, type ScopeOptions, scopeOf } from './options.js';
import { note, print, printChunks, terminalOf } from './output.js';
import { tuneV8 } from './tune-v8.js';

export interface HistoryOptions extends AwsOptions, ScopeOptions, DeployedOptions {
  grade?: Grade;
  at?: string;
  since?: string;
  until?: string;
  principal?: string[];
  format: string;
  state?: string;
}

export async function runHistory(options: HistoryOptions): Promise<void> {
  tuneV8();
  const now = new Date();
  const question = {
    ...(await spanOf(options, now)),
    ...scopeOf(options),
    principals: options.principal,
    grade: options.grade,
  };
  const answer = await answerTo(question, options, now);
  if (options.format === 'csv') return printChunks(historyCsv(answer));
  if (options.format === 'json') return printChunks(jsonChunks(answer));
  print(historyText(answer, terminalOf(process.stdout)));
}

async function answerTo(question: Question, options: HistoryOptions, now: Date): Promise<Answer> {
  const { state, account } = options;
  const ask = (store: Store) => askHistory(store, question, now);
  // A directory that is named needs no AWS, which takes time to load.
  if (state !== undefined && !account && isPlainDirectory(state)) return ask(directoryStore(state));
  const { inWorld } = await import('./enter-world.js');
  return inWorld(
    options,
    'read',
    async ({ aws, store }) => {
      if (store) return ask(store);
      const { invoke } = await import('./invoke.js');
      const { fetchHistory } = await import('../shared/history/remote.js');
      return fetchHistory((payload) => invoke(aws, options.function, payload), question);
    },
    ask,
  );
}

async function spanOf(options: HistoryOptions, now: Date): Promise<Partial<Span>> {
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
