import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';

/** Rejects with all that the program printed. */
export async function run(program: string, args: string[], options = {}): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { maxBuffer: 64 * 1024 * 1024, ...options })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout ?? ''}`);
  }
}

const works = (program: string) =>
  run(program, ['--help']).then(
    () => true,
    () => false,
  );

/** The program on the PATH, or else conda-forge's build of it, installed once under .tools/. */
export async function findProgram(program: string, condaPackage = program): Promise<string> {
  if (await works(program)) return program;
  const prefix = resolve('.tools', condaPackage);
  const installed = resolve(prefix, 'bin', program);
  if (existsSync(installed)) return installed;
  if (!(await works('micromamba')))
    throw new Error(`This test needs ${program}. Install ${condaPackage}, or micromamba.`);
  await run('micromamba', ['create', '--yes', '--prefix', prefix, '--channel', 'conda-forge', condaPackage]);
  return installed;
}
