import { DEFAULT_FUNCTION } from '../shared/model/names.js';
import type { Report, Status } from '../shared/model/report.js';
import type { RunContext } from '../shared/run/context.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import { withProgress } from './progress.js';
import { contextOf, type World } from './world.js';

type Hooks = Partial<Pick<RunContext, 'signal' | 'onWriting' | 'onProgress'>>;

/** Performs one request, here or in the stack. Both take the same payload and give the same reply. */
export function send<Reply extends Report | Status>(
  world: World,
  payload: RequestPayload,
  hooks?: Hooks,
): Promise<Reply> {
  const { deployed, function: functionName = DEFAULT_FUNCTION } = world.options;
  return withProgress((onProgress) => {
    if (deployed) onProgress({ stage: 'invoke', functionName });
    return sendQuietly<Reply>(world, payload, { ...hooks, onProgress });
  });
}

/** `send`, for a caller that shows progress itself. */
export async function sendQuietly<Reply extends Report | Status>(
  world: World,
  payload: RequestPayload,
  hooks?: Hooks,
): Promise<Reply> {
  const request = parseRequest(payload);
  const { deployed, function: functionName = DEFAULT_FUNCTION } = world.options;
  if (deployed) return (await import('./invoke.js')).invoke(world.aws, functionName, payload) as Promise<Reply>;
  const { perform } = await import('../shared/run/perform.js');
  return perform({ ...contextOf(world), ...hooks }, request) as Promise<Reply>;
}
