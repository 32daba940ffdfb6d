import type { Aws } from '../shared/aws/connection.js';
import type { Report, Status } from '../shared/model/report.js';
import type { RunContext } from '../shared/run/context.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import type { DeployedOptions, SourceOptions } from './options.js';
import { withProgress } from './progress.js';

type Hooks = Partial<Pick<RunContext, 'signal' | 'onWriting' | 'onProgress' | 'desired'>>;

/** Performs one request, here or in the stack. Both take the same payload and give the same reply. */
export function send<Reply extends Report | Status>(
  aws: Aws,
  options: SourceOptions & DeployedOptions,
  payload: RequestPayload,
  hooks?: Hooks,
): Promise<Reply> {
  return withProgress((onProgress) => {
    if (options.deployed) onProgress({ stage: 'invoke', functionName: options.function });
    return sendQuietly<Reply>(aws, options, payload, { ...hooks, onProgress });
  });
}

/** `send`, for a caller that shows progress itself. */
export async function sendQuietly<Reply extends Report | Status>(
  aws: Aws,
  options: SourceOptions & DeployedOptions,
  payload: RequestPayload,
  hooks?: Hooks,
): Promise<Reply> {
  const request = parseRequest(payload);
  if (options.deployed) return (await import('./invoke.js')).invoke(aws, options.function, payload) as Promise<Reply>;
  const [{ localContext }, { perform }] = await Promise.all([
    import('./local-context.js'),
    import('../shared/run/perform.js'),
  ]);
  return perform({ ...(await localContext(aws, options)), ...hooks }, request) as Promise<Reply>;
}
