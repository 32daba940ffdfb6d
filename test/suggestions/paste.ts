import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { quote } from 'shlex';
import { expect } from 'vitest';
import { CLI, startProgram, workspace } from '../support/cli.js';
import { COMMAND_NAME, SITES } from './sites.js';

interface Paster {
  /** Left out: an empty directory. */
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** Types `y` at a terminal. All output then comes as `stdout`. */
  confirms?: boolean;
}

/**
 * Finds the last command in `output` that has the site's words, and gives it to bash as it stands, in another directory
 * and with another default region. `complete.test.ts` looks for each site's name in the tests beside it.
 */
export async function paste(site: string, output: string, { cwd, env, confirms }: Paster = {}) {
  const words = SITES.get(site);
  if (!words) throw new Error(`The source has no site "${site}".`);
  const printed = [...output.matchAll(new RegExp(`(?:^ *|: )(access-drift ${COMMAND_NAME} .*)$`, 'gm'))].map(
    ([, command]) => command,
  );
  const command = printed.findLast((one) => words.every((word) => one.split(' ').includes(word)));
  expect(command ?? '', output).toMatch(/ --account \S+ (.* )?--home-region [a-z\d-]+( --finding \w+)*$/);

  const bin = workspace({ 'access-drift': `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(CLI)} "$@"\n` });
  chmodSync(join(bin, 'access-drift'), 0o755);
  const elsewhere = { AWS_REGION: 'us-east-1', AWS_DEFAULT_REGION: 'us-east-1', NO_COLOR: '1' };
  const options = { cwd, env: { ...elsewhere, PATH: bin + delimiter + process.env.PATH, SHELL: '/bin/bash', ...env } };
  if (!confirms) return startProgram('bash', ['-c', command], options).result;
  const terminal =
    process.platform === 'linux' ? ['-qec', command, '/dev/null'] : ['-q', '/dev/null', 'bash', '-c', command];
  const { child, output: seen, result } = startProgram('script', terminal, options);
  child.stdout.on('data', () => seen.stdout.endsWith('[y/N] ') && child.stdin.write('y\n'));
  const { stdout, ...rest } = await result;
  return { ...rest, stdout: stdout.replaceAll('\r', '') };
}
