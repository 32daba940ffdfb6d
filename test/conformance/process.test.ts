import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { SEED, stateOf } from './support.js';

const sandbox = useSandbox(SEED);

it('asks, and cleans up after a Ctrl-C that arrives twice and closes its output', async () => {
  const state = stateOf(sandbox);
  const [, ...script] = JSON.parse(readFileSync('package.json', 'utf8')).scripts.conformance.split(' ');
  const child = spawn(process.execPath, [...script, 'scratch', '--wait', '1']);
  onTestFinished(() => void child.kill('SIGKILL'));
  let errors = '';
  child.stderr.on('data', (chunk) => {
    errors += chunk;
  });
  child.stdin.end('y\n');
  const stop = sandbox.onCall(async ({ operation }) => {
    if (operation !== 'CreateAccessEntry') return;
    stop();
    child.stdout.destroy();
    child.kill('SIGINT');
    await once(child.stderr, 'data');
    child.kill('SIGINT');
  });

  const [code] = await once(child, 'close');

  expect(errors).toMatch(/Go ahead\? \[y\/N\].*Stopping to clean up.*Hold: 0\..*Nothing that this run made is left/s);
  expect([code, sandbox.counts.get('CreateAccessEntry')]).toEqual([3, 1]);
  expect(stateOf(sandbox)).toEqual(state);
});
