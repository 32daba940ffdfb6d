// Runs before each test file.
import { setFlagsFromString } from 'node:v8';
import fc from 'fast-check';
import { vi } from 'vitest';
import { isolateEnvironment } from '../../sandbox/environment.js';
import { renewModules } from './modules.js';

// Files share a process, so that the engine, the AWS SDK and the CDK are loaded and compiled once. Each file still gets
// new copies of the modules that hold state, and the process as the first file found it.
globalThis.pristine ??= { env: process.env, variables: { ...process.env }, cwd: process.cwd() };
const { env, variables, cwd } = globalThis.pristine;
renewModules();
vi.useRealTimers().unstubAllEnvs().unstubAllGlobals();
process.env = env;
for (const name of Object.keys(env)) if (!(name in variables)) delete env[name];
Object.assign(env, variables);
process.chdir(cwd);
// A command that ran in this process has tuned the collector for a small heap.
setFlagsFromString('--heap-growing-percent=0');

// Vitest guards this only for a process's first file. A command that refuses its flags would end all the files.
process.exit = (code) => {
  throw new Error(`process.exit(${code}) was called.`);
};

// Until a test starts a sandbox, every AWS call goes to a loopback port on which nothing can listen.
isolateEnvironment(process.env, 'http://127.0.0.1:0');

// The CDK's own check of a template takes seconds, and only warns unless an app asks for more. One test does.
process.env.CDK_VALIDATION = 'false';

// The one seed of every property test, so that `SEED=7 npm test` tries other cases in all of them.
const seed = Number(process.env.SEED || 20261225);
if (!Number.isInteger(seed)) throw new Error(`SEED must be a whole number, not ${process.env.SEED}.`);
fc.configureGlobal({ seed });
