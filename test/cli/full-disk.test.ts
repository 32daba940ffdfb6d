import { spawnSync } from 'node:child_process';
import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { CLI, startCli, startProgram } from '../support/cli.js';
import { useDriftedAccount } from './support.js';

const { sandbox, cwd, run, hasIntern } = useDriftedAccount();
const read = (name: string) => readFileSync(join(cwd(), name), 'utf8');

// A limit on the size of files fails a write partway, as a full disk does, and needs no privileges.
describe.runIf(spawnSync('prlimit', ['--version']).status === 0)('when the disk is full', () => {
  const withLittleRoom = (command: string) =>
    startProgram('sh', ['-c', `exec prlimit --fsize=100 "$0" "$1" ${command}`, process.execPath, CLI], { cwd: cwd() })
      .result;

  it.each(['init --overwrite', 'init --out new.yaml'])('%s changes no file and leaves none', async (command) => {
    const before = read('access.yaml');
    const { code, stderr } = await withLittleRoom(command);
    expect([code, readdirSync(cwd()), read('access.yaml')]).toEqual([1, ['access.yaml'], before]);
    expect(stderr).toContain('Could not write');
  });

  it('does not call a report that was cut short a success', async () => {
    const { code, stderr } = await withLittleRoom('scan --format json --fail-on never > report.json');
    expect([code, stderr]).toEqual([1, expect.stringContaining('Could not write the result')]);
  });

  it('frees the lock of a repair that it stops, and leaves no drafts', async () => {
    const { child, result } = startCli(['remediate', '--yes', '--cluster', 'prod-eu'], { cwd: cwd() });
    const fill = () => spawnSync('prlimit', [`--pid=${child.pid}`, '--fsize=0']);
    const stop = sandbox.onCall(({ operation }) => void (operation === 'ListAccessEntries' && fill()));
    expect([(await result).code, hasIntern()]).toEqual([1, true]);
    stop();

    const stored = readdirSync(join(cwd(), '.access-drift'), { recursive: true, withFileTypes: true });
    expect(stored.filter((item) => item.isFile()).map(({ name }) => name)).toEqual(['ledger.json']);
    expect([(await run('remediate --yes --cluster prod-eu')).code, hasIntern()]).toEqual([0, false]);
  });
});

it('overwrites the file that a link points to, and keeps its permissions', async () => {
  chmodSync(join(cwd(), 'access.yaml'), 0o600);
  symlinkSync('access.yaml', join(cwd(), 'link.yaml'));
  await run('init --overwrite --out link.yaml');
  expect(read('access.yaml')).toContain('user/intern');
  expect(lstatSync(join(cwd(), 'link.yaml')).isSymbolicLink()).toBe(true);
  expect(statSync(join(cwd(), 'access.yaml')).mode & 0o777).toBe(0o600);
});
