import { afterAll, beforeAll, beforeEach } from 'vitest';
import { isolateEnvironment } from '../../sandbox/environment.js';
import { withDefaults } from '../../sandbox/options.js';
import { type Options, type Sandbox, type Seed, startSandbox } from '../../sandbox/sandbox.js';

/** One sandbox for the enclosing file or `describe`, back at its seed and options before each test. */
export function useSandbox(seed?: Seed, options?: Partial<Options>): Sandbox {
  const sandbox = {} as Sandbox;
  let outerUrl: string;

  beforeAll(async () => {
    outerUrl = process.env.AWS_ENDPOINT_URL as string;
    Object.setPrototypeOf(sandbox, await startSandbox(seed, options));
    isolateEnvironment(process.env, sandbox.url);
  });

  beforeEach(() => {
    sandbox.reset();
    Object.assign(sandbox.options, withDefaults(options));
    isolateEnvironment(process.env, sandbox.url);
  });

  afterAll(async () => {
    isolateEnvironment(process.env, outerUrl);
    await sandbox.close();
  });

  return sandbox;
}
