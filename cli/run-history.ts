import type { Answer, Span } from '../shared/history/answer.js';
import { askHistory, type Question } from '../shared/history/ask.js';
import { historyCsv } from '../shared/history/csv.js';
import { fetchHistory } from '../shared/history/remote.js';
import { historyText } from '../shared/history/text.js';
import { readTime } from '../shared/history/times.js';
import { UserError } from '../shared/model/errors.js';
import { directoryStore } from '../shared/store/directory.js';
import { tuneHeap } from './heap.js';
import { isPlainDirectory, openStore } from './open-store.js';
import { DEFAULT_STATE, type HistoryOptions, scopeOf } from './options.js';
import { note, print, printJson, terminalOf } from './output.js';

export async function runHistory(options: HistoryOptions): Promise<void> {
  tuneHeap();
  const now = new Date();
  const question = {
    ...spanOf(options, now),
    ...scopeOf(options),
    principals: options.principal,
    grade: options.grade,
  };
  const answer = await answerTo(question, options, now);
  if (options.format === 'csv') return print(historyCsv(answer));
  if (options.format === 'json') return printJson(answer);
  print(historyText(answer, terminalOf(process.stdout)));
}

/** A directory needs no credentials and no region. */
async function answerTo(question: Question, options: HistoryOptions, now: Date): Promise<Answer> {
  const { state = DEFAULT_STATE, deployed } = options;
  if (!deployed && isPlainDirectory(state)) return askHistory(directoryStore(state), question, now);
  const { withAws } = await import('./with-aws.js');
  return withAws(options, async (aws) => {
    if (!deployed) return askHistory(await openStore(aws, state), question, now);
    const { invoke } = await import('./invoke.js');
    return fetchHistory((payload) => invoke(aws, options.function, payload), question);
  });
}

function spanOf(options: HistoryOptions, now: Date): Partial<Span> {
  const present = now.toISOString();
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
