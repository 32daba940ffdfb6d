import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CLI, scratch, timeProgram } from './measure.js';

/** Release 0.1.0. */
export const BASELINE = '222cbeb';

/** The path of that release's CLI: in the built checkout that BENCH_BASELINE names, or built from git with today's libraries. */
export async function baselineCli(): Promise<string> {
  if (process.env.BENCH_BASELINE) return resolve(process.env.BENCH_BASELINE, CLI);
  const checkout = join(scratch, 'baseline');
  mkdirSync(checkout);
  await timeProgram('git', ['archive', '--output', `${checkout}.tar`, BASELINE]);
  await timeProgram('tar', ['-xf', `${checkout}.tar`], checkout);
  symlinkSync(resolve('node_modules'), join(checkout, 'node_modules'));
  await timeProgram('npm', ['run', 'build', '--', 'cli'], checkout);
  return join(checkout, CLI);
}
