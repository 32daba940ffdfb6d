import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Aws } from '../shared/aws/connection.js';
import { fileSource } from '../shared/desired/files.js';
import type { DesiredSource } from '../shared/model/desired.js';
import { GRANTS_KEY } from '../shared/model/names.js';
import { suggest } from '../shared/model/suggestion.js';
import { newRunId, type RunContext } from '../shared/run/context.js';
import { locateState, openStore } from './open-store.js';
import { DEFAULT_DESIRED, DEFAULT_STATE, parameterIn, type SourceOptions } from './options.js';
import { type PinOptions, pinsOf } from './pins.js';

/** What the engine needs for a run on this machine. Load it with `import()`. */
export async function localContext(aws: Aws, options: PinOptions): Promise<RunContext> {
  const { desired, state } = options;
  return {
    aws,
    desired: await openDesired(aws, desired ?? [DEFAULT_DESIRED]),
    store: state === undefined ? undefined : await openStore(aws, state),
    // What `grant` recorded here is no drift, even to a scan that stores nothing.
    grantStore: existsSync(join(await locateState(aws, DEFAULT_STATE), GRANTS_KEY))
      ? await openStore(aws, DEFAULT_STATE)
      : undefined,
    runId: newRunId(new Date()),
    suggest: (words) => suggest(words, pinsOf(aws, options)),
  };
}

/** For a run over many accounts: the files are parsed once, and a fault in them is one error. Each account has its own parameter. */
export async function readFilesOnce({
  desired = [DEFAULT_DESIRED],
}: SourceOptions): Promise<{ desired?: DesiredSource }> {
  if (parameterIn(desired, '--desired') !== undefined) return {};
  const source = fileSource(desired);
  const pinned = await source.read();
  return { desired: { ...source, read: async () => pinned } };
}

async function openDesired(aws: Aws, sources: string[]): Promise<DesiredSource> {
  const parameter = parameterIn(sources, '--desired');
  if (parameter === undefined) return fileSource(sources);
  const { parameterSource } = await import('../shared/desired/parameter.js');
  return parameterSource(aws, parameter);
}
