// `history --deployed`. A year's answer can exceed Lambda's reply of 6 MB, so it travels compressed, and in parts.
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { RANKED_GRADES } from '../model/effect.js';
import { UserError } from '../model/errors.js';
import { STORE_PREFIXES } from '../model/names.js';
import type { Store } from '../store/store.js';
import type { Answer } from './answer.js';
import { askHistory, type Question } from './ask.js';

const PART_LENGTH = 5_000_000;

const time = z.iso.datetime({ offset: true }).transform((text) => new Date(text).toISOString());
const list = z.array(z.string().min(1).max(2048)).min(1).optional();
const REQUEST = z.discriminatedUnion('action', [
  z.strictObject({
    action: z.literal('history'),
    ...{ since: time.optional(), until: time.optional(), grade: z.enum(RANKED_GRADES).optional() },
    ...{ principals: list, regions: list, clusters: list, endpoints: list },
    mayMatchNothing: z.boolean().optional(),
  }),
  z.strictObject({ action: z.literal('history-part'), runId: z.string().regex(/^[a-z0-9-]+$/), part: z.int().min(1) }),
]);

interface Part {
  schemaVersion: 1;
  runId: string;
  parts: number;
  /** Base64. Joined, the parts are the answer's JSON, gzipped. */
  data: string;
}

const keyOf = (runId: string, part: number) => `${STORE_PREFIXES.reports}${runId}.history-${part}.json`;

export const isHistoryRequest = (event: unknown) =>
  z.object({ action: z.enum(['history', 'history-part']) }).safeParse(event).success;

/** The later parts are stored, since a scan between two calls would change the answer. */
export async function answerHistory(
  store: Store,
  runId: string,
  payload: unknown,
  length = PART_LENGTH,
): Promise<Part> {
  const { data: request, error } = REQUEST.safeParse(payload);
  if (!request) throw new UserError(`The request was refused.\n${z.prettifyError(error)}`);
  if (request.action === 'history-part') {
    const stored = await store.get(keyOf(request.runId, request.part));
    if (!stored) throw new UserError(`Run ${request.runId} left no part ${request.part} of an answer. Ask again.`);
    return JSON.parse(stored.body);
  }

  const { action: _, ...question } = request;
  const whole = gzipSync(JSON.stringify(await askHistory(store, question, new Date()))).toString('base64');
  const parts = Math.ceil(whole.length / length);
  const partAt = (part: number): Part => ({
    schemaVersion: 1,
    runId,
    parts,
    data: whole.slice(part * length, (part + 1) * length),
  });
  for (let part = 1; part < parts; part++) await store.put(keyOf(runId, part), JSON.stringify(partAt(part)));
  return partAt(0);
}

export async function fetchHistory(invoke: (payload: object) => Promise<unknown>, question: Question): Promise<Answer> {
  let { runId, parts, data } = (await invoke({ action: 'history', ...question })) as Part;
  for (let part = 1; part < parts; part++)
    data += ((await invoke({ action: 'history-part', runId, part })) as Part).data;
  return JSON.parse(gunzipSync(Buffer.from(data, 'base64')).toString());
}
