import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

interface CliOptions {
  cwd?: string;
  /** On top of the test's own, which point at its sandbox. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
}

export interface CliResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A directory holding these files, removed when the test ends. */
export function workspace(files: Record<string, string | Buffer> = {}): string {
  const directory = mkdtempSync(join(tmpdir(), 'access-drift-test-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);
  return directory;
}

/** Runs the built CLI to its end. */
export function runCli(args: string[], options?: CliOptions): Promise<CliResult> {
  return startCli(args, options).result;
}

/** Starts the built CLI. Never synchronously: the sandbox that it calls is served by the test's own process. */
export function startCli(args: string[], options?: CliOptions) {
  return startProgram(process.execPath, [CLI, ...args], options);
}

export function startProgram(program: string, args: string[], { cwd = workspace(), env }: CliOptions = {}) {
  const colors = { FORCE_COLOR: undefined, NO_COLOR: undefined };
  const child: ChildProcess = spawn(program, args, { cwd, env: { ...process.env, ...colors, ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream]?.setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  // As a shell reports it: a process that a signal ended has 128 plus the signal's number.
  const result: Promise<CliResult> = once(child, 'close').then(([code, signal]) => ({
    code: code ?? 128 + constants.signals[signal],
    ...output,
  }));
  return { child, output, result };
}
