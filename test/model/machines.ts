// A laptop and the stack, both in this process so that they share one faked clock. Only this file imports the product.
import '../support/unpaced.js';
import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { Writable } from 'node:stream';
import { vi } from 'vitest';
import { deployStack, runScheduledScan } from '../../cli/sandbox-stack.js';
import type { Sandbox } from '../../sandbox/sandbox.js';

export { SANDBOX_BUCKET } from '../../cli/sandbox-stack.js';

export interface Said {
  code: number;
  stdout: string;
  stderr: string;
}

/** Each machine has its own credentials, and the laptop sees none of the stack's variables. */
export function deploy(sandbox: Sandbox, desiredState: string, directory: string) {
  const laptop = { ...process.env, no_proxy: '127.0.0.1' };
  deployStack(sandbox, { desiredState, onEmail() {} });
  const stack = { ...process.env };
  setEnvironment(laptop);

  async function inStack<T>(work: () => T): Promise<T> {
    setEnvironment(stack);
    try {
      return await work();
    } finally {
      setEnvironment(laptop);
    }
  }
  const { functions } = sandbox.account;
  for (const [name, handler] of functions) functions.set(name, (event) => inStack(() => handler(event)));

  return { schedule: () => inStack(runScheduledScan), type: (words: string[]) => type(words, directory) };
}

function setEnvironment(variables: NodeJS.ProcessEnv): void {
  for (const name of Object.keys(process.env)) if (!(name in variables)) delete process.env[name];
  Object.assign(process.env, variables);
}

let isLoaded = false;

/** Runs the command's own entry point, with no terminal. */
async function type(words: string[], directory: string): Promise<Said> {
  const said = { code: 0, stdout: '', stderr: '' };
  const fd = openSync(devNull, 'w');
  const spies = (['stdout', 'stderr'] as const).map((name) => {
    const write = (chunk, _, done) => {
      said[name] += chunk;
      done();
    };
    return vi.spyOn(process, name, 'get').mockReturnValue(Object.assign(new Writable({ write }), { fd }) as never);
  });
  const { argv } = process;
  const home = process.cwd();
  const listeners = process.listeners('SIGXFSZ');
  process.argv = [process.execPath, 'access-drift', ...words];
  process.chdir(directory);
  try {
    // Loading the entry point runs it, and that can happen only once.
    if (isLoaded) await (await import('../../cli/program.js')).run();
    else await import('../../cli/main.js');
    isLoaded = true;
    return { ...said, code: Number(process.exitCode ?? 0) };
  } finally {
    Object.assign(process, { argv, exitCode: undefined });
    process.chdir(home);
    for (const added of process.listeners('SIGXFSZ')) if (!listeners.includes(added)) process.off('SIGXFSZ', added);
    for (const spy of spies) spy.mockRestore();
    closeSync(fd);
  }
}
