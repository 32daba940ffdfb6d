import { expect, it, vi } from 'vitest';
import { demoDesiredState } from '../../sandbox/demo-account.js';
import { CLI, runCli, startCli, startProgram, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

/** Stands for the account that the user's own variables point at. */
const real = useSandbox();

async function serve(...args: string[]) {
  const server = startCli(['sandbox', ...args]);
  await vi.waitUntil(() => server.output.stdout.includes('test-alert'), { timeout: 30_000 });
  const script = server.output.stdout;
  const cwd = workspace({ 'access.yaml': `${demoDesiredState}mode: enforce\nlimits: { grace: 0s }\n` });
  const shell = (...command: string[]) =>
    startProgram('sh', ['-c', `${script}\nexec "$@"`, 'sh', ...command], { cwd }).result;
  return {
    ...server,
    script,
    shell,
    run: (line: string) => shell(process.execPath, CLI, ...line.split(' ')),
    alerted: (text: RegExp) => vi.waitFor(() => expect(server.output.stderr).toMatch(text), { timeout: 40_000 }),
  };
}

it('answers --deployed and test-alert, and keeps its standard output a shell script', async () => {
  const { run, shell, alerted, output, script } = await serve();
  expect(await run('plan --deployed')).toMatchObject({ code: 2, stdout: expect.stringContaining('intern') });
  expect((await run('test-alert')).code).toBe(0);
  await alerted(/This is a test/);
  expect((await shell('printenv', 'AWS_DEFAULT_REGION')).stdout).toBe('eu-west-1\n');
  expect([output.stdout, real.calls]).toEqual([script, []]);
});

it('alerts on a schedule, enforces what is published, and stops at Ctrl-C', async () => {
  const { run, alerted, child, result, script } = await serve('--scan-every', '1');
  await alerted(/CRITICAL.*intern/);
  expect((await run('publish')).stdout).toContain('version 2');
  await alerted(/repaired.*intern/i);
  expect((await run('who intern')).stdout).toContain('shows no access for intern');

  child.kill('SIGINT');
  expect(await result).toMatchObject({ code: 0, stdout: script });
  expect(real.calls).toEqual([]);
});

it('refuses an interval that is not a number of seconds', async () => {
  const { code, stderr } = await runCli(['sandbox', '--scan-every', '0']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('from 1 to 86400')]);
});
