import type { Aws } from '../shared/aws/connection.js';
import type { Report, Status } from '../shared/model/report.js';
import type { RunContext } from '../shared/run/context.js';
import { parseRequest, type RequestPayload } from '../shared/run/requests.js';
import type { DeployedOptions, SourceOptions } from './options.js';
import { withProgress } from './progress.js';

/** Performs one request, here or in the stack. Both take the same payload and give the same reply. */
export async function send<Reply extends Report | Status>(
  aws: Aws,
  options: SourceOptions & DeployedOptions,
  payload: RequestPayload,
  hooks?: Pick<RunContext, 'signal' | 'onWriting'>,
): Promise<Reply> {
  const request = parseRequest(payload);
  if (options.deployed) {
    const { invoke } = await import('./invoke.js');
    return withProgress((onProgress) => {
      onProgress({ stage: 'invoke', functionName: options.function });
      return invoke(aws, options.function, payload) as Promise<Reply>;
    });
  }
  const [{ localContext }, { perform }] = await Promise.all([
    import('./local-context.js'),
    import('../shared/run/perform.js'),
  ]);
  const context = await localContext(aws, options);
  return withProgress((onProgress) => perform({ ...context, ...hooks, onProgress }, request) as Promise<Reply>);
}
