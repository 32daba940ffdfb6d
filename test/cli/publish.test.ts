import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { join as shellJoin } from 'shlex';
import { describe, expect, it, vi } from 'vitest';
import { demoOrganization } from '../../sandbox/demo-organization.js';
import { shortHash } from '../../shared/model/hash.js';
import { DEFAULT_PARAMETER } from '../../shared/model/names.js';
import { CLI, runCli, startProgram, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

const sandbox = useSandbox(demoOrganization(3));
const [HUB, SECOND, THIRD] = ['111122223333', '222233330001', '222233330002'];
const ALL = ['--account', 'all', '--role', 'audit'];
const QUESTION = /Publish\? \[y\/N\]/g;

const entry = (name: string) => ({
  principalArn: `arn:aws:iam::${HUB}:role/${name}`,
  accessPolicies: [
    { policyArn: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy', accessScope: { type: 'cluster' } },
  ],
});
const state = (names: string[], more = {}) =>
  JSON.stringify({
    version: 1,
    regions: 'all',
    clusters: [{ name: 'prod', accessEntries: names.map(entry) }],
    ...more,
  });
const holding = (text: string) => ({ cwd: workspace({ 'access.yaml': text }) });
const publish = (text: string, ...args: string[]) => runCli(['publish', ...args], holding(text));
const stored = (account = HUB) => sandbox.accounts.get(account).parameters.get(DEFAULT_PARAMETER);
const versions = () => [HUB, SECOND, THIRD].map((account) => stored(account)?.version);
/** Too many to fit in one parameter. */
const MANY = Array.from({ length: 120 }, (_, n) => shortHash(n, 64));

describe('without a terminal', () => {
  it('shows what is lost when a file is left out, and publishes', async () => {
    const team = (name: string) => ({ version: 1, clusters: [{ name: 'prod', accessEntries: [entry(name)] }] });
    const cwd = workspace({
      'a.yaml': state(['ops']),
      'b.yaml': JSON.stringify(team('web')),
      'c.yaml': JSON.stringify(team('data')),
    });
    expect((await runCli(['publish', '.'], { cwd })).stdout).toContain('Nothing is published there yet');
    const { code, stdout } = await runCli(['publish', 'a.yaml', 'b.yaml'], { cwd });
    expect(code).toBe(0);
    expect(stdout).toMatch(/role\/data loses read-only access.*lost by 1 change\.\n\nPublished as version 2 .*\n$/s);
    expect((await runCli(['publish', 'a.yaml', 'b.yaml'], { cwd })).stdout).toMatch(/^Nothing to publish: .*\n$/);
  });

  it.each([
    ['is invalid', () => Object.assign(stored(), { value: 'version: 7' })],
    ['is cut short', () => Object.assign(stored(), { value: stored().value.slice(0, 60) })],
    ['has parts that may not be read', () => sandbox.fail({ operation: 'GetParameters', error: 'denied' })],
  ])('replaces a version that %s, and says that the changes are unknown', async (_, damage) => {
    await publish(state(MANY));
    damage();
    const { code, stdout } = await publish(state(['ops']));
    expect([code, stored().version]).toEqual([0, 2]);
    expect(stdout).toContain('What is published there cannot be read');
  });

  it('says so if it replaced another version than the one that it showed', async () => {
    await publish(state(['ops']));
    const stop = sandbox.onCall(async ({ operation }, phase) => {
      if (operation !== 'PutParameter' || phase !== 'before') return;
      stop();
      await publish(state(['ops', 'data']));
    });
    const { code, stderr } = await publish(state(['ops', 'web']));
    expect([code, stored().version]).toEqual([0, 3]);
    expect(stderr).toContain('It replaced version 2');
  });
});

// util-linux's `script` gives the command a real terminal.
describe.runIf(process.platform === 'linux')('on a terminal', () => {
  /** Returns once it has asked or ended. */
  async function onTerminal(text: string, args: string[] = [], redirect = '') {
    const command = `exec ${shellJoin([process.execPath, CLI, 'publish', ...args])} ${redirect}`;
    const { cwd } = holding(text);
    const { child, output, result } = startProgram('script', ['-qec', command, '/dev/null'], { cwd });
    await vi.waitUntil(() => output.stdout.match(QUESTION) || child.exitCode !== null, { timeout: 60_000 });
    const asked = Boolean(output.stdout.match(QUESTION));
    function answer(keys: string) {
      if (asked) child.stdin.write(keys);
      return result;
    }
    return { asked, answer, cwd };
  }

  it.each([
    ['yes', 'y\n', 0, 2],
    ['Enter alone', '\n', 1, 1],
    ['Ctrl-C', '\u0003', 130, 1],
  ])('asks before a loss, and takes %s', async (_, keys, code, version) => {
    await publish(state(['ops', 'web']));
    const { asked, answer } = await onTerminal(state(['ops']));
    expect([asked, stored().version]).toEqual([true, 1]);
    expect([(await answer(keys)).code, stored().version]).toEqual([code, version]);
  });

  it.each([
    ['a first version', undefined, state(['ops']), [], false],
    ['a first version that enforces', undefined, state(['ops'], { mode: 'enforce' }), [], true],
    ['a gain', state(['ops']), state(['ops', 'web']), [], false],
    ['a loss with --yes', state(['ops', 'web']), state(['ops']), ['--yes'], false],
    ['a source turned off', state(['ops']), state(['ops'], { iam: false }), [], true],
  ])('knows whether to ask about %s', async (_, before, after, args, expected) => {
    if (before) await publish(before);
    const { asked, answer } = await onTerminal(after, args);
    expect([asked, (await answer('y\n')).code, stored().version]).toEqual([expected, 0, before ? 2 : 1]);
  });

  it('asks before it replaces what it cannot read, and shows why even if its output is saved', async () => {
    await publish(state(['ops']));
    stored().value = 'version: 7';
    const { asked, answer, cwd } = await onTerminal(state(['ops']), [], '> log');
    const { code, stdout } = await answer('n\n');
    expect([asked, code, stored().version]).toEqual([true, 1, 1]);
    for (const text of [stdout, readFileSync(join(cwd, 'log'), 'utf8')]) expect(text).toContain('cannot be read');
  });

  it('writes nothing if another version came while it asked', async () => {
    await publish(state(['ops', 'web']));
    const { answer } = await onTerminal(state(['ops']));
    await publish(state(['ops', 'web', 'data']));
    expect(await answer('y\n')).toMatchObject({ code: 1, stdout: expect.stringContaining('became version 2') });
    expect(stored().version).toBe(2);
  });

  it('leaves in force a version that came while it wrote its parts', async () => {
    await publish(state(['ops', 'web']));
    const { answer } = await onTerminal(
      state(['ops'], { groupNames: Object.fromEntries(MANY.map((id) => [id, id.slice(0, 9)])) }),
    );
    const stop = sandbox.onCall(async ({ operation }, phase) => {
      if (operation !== 'PutParameter' || phase !== 'before') return;
      stop();
      await publish(state(['data']));
    });
    expect(await answer('y\n')).toMatchObject({ code: 1, stdout: expect.stringContaining('became version 2') });
    expect(stored().version).toBe(2);
  });

  it('tells the accounts with the same changes once, and asks once before it writes in any', async () => {
    await publish(state(['ops', 'web']), '--account', HUB, SECOND, '--role', 'audit');
    const refused = await (await onTerminal(state(['ops']), ALL)).answer('n\n');
    expect([refused.code, versions()]).toEqual([1, [1, 1, undefined]]);

    const { code, stdout } = await (await onTerminal(state(['ops']), ALL)).answer('y\n');
    expect([code, versions()]).toEqual([0, [2, 2, 1]]);
    expect([stdout.match(/loses read-only/g).length, stdout.match(QUESTION).length]).toEqual([1, 1]);
    expect(stdout).toContain(`may be lost in accounts ${HUB}, ${SECOND}.`);
  });
});
