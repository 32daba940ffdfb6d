import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { admin, desiredState, newsIn, principalsOn, role, SEED } from './account.js';

const sandbox = useSandbox({ ...SEED, principals: [role('oncall')] });
const ELIGIBLE = desiredState([{ ...admin(role('oncall')), onRequest: '4h' }]).replaceAll('enforce', 'notify');
const GRANT = ['grant', 'oncall', '--cluster', 'prod', '--for', '1h', '--reason', 'INC-7'];

describe('a stack that may write', () => {
  const stack = useStack(sandbox, { allowRemediation: true });
  beforeEach(() => stack.publish(ELIGIBLE));

  it('grants, sees no drift, and removes the access in notify mode once it is no longer eligible', async () => {
    const { code, stdout } = await runCli([...GRANT, '--deployed', '--yes']);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/granted +role\/oncall .*their own claim\): INC-7\n$/)]);
    await stack.run();
    expect(principalsOn(sandbox, 'prod')).toContain(role('oncall'));

    await stack.publish(desiredState().replaceAll('enforce', 'notify'));
    await stack.run();
    expect(principalsOn(sandbox, 'prod')).toEqual([role('ops')]);
    expect(stack.digests().map(newsIn)).toEqual([['granted prod'], ['grant-ended prod']]);
    expect(stack.digests()[0].notices[0].steps[0].code).toContain(
      `revoke ${role('oncall')} --cluster prod --region eu-west-1 --deployed`,
    );
  });

  it('removes an ended grant even in a run whose scan fails', async () => {
    await stack.invoke('remediate', { action: 'grant', name: 'oncall', cluster: 'prod', for: '1h', reason: 'INC-7' });
    await stack.publish(desiredState());
    sandbox.fail({ service: 's3', when: ({ accessKeyId }) => accessKeyId === 'list', error: 'denied' });
    await expect(stack.run()).rejects.toThrow();
    expect(principalsOn(sandbox, 'prod')).toEqual([role('ops')]);
    expect(stack.digests().map(newsIn)).toEqual([['granted prod'], ['grant-ended prod', 'run-failed']]);
  });

  it('removes an ended grant before the scan, even in a run that leaves the scan to another', async () => {
    await stack.invoke('remediate', { action: 'grant', name: 'oncall', cluster: 'prod', for: '1h', reason: 'INC-7' });
    await stack.publish(desiredState());
    await stack.invoke('list', { step: 'start', execution: 'one that hangs', state: {} });
    expect(await stack.run()).toMatchObject({ next: 'skip' });
    expect(principalsOn(sandbox, 'prod')).toEqual([role('ops')]);
  });

  it('counts a cluster once when two grants end on it', async () => {
    const request = { action: 'grant', name: 'oncall', cluster: 'prod', for: '1h', reason: 'INC-7' };
    for (const _ of [1, 2]) await stack.invoke('remediate', request);
    await stack.invoke('remediate', { action: 'revoke', name: 'oncall' });
    const { notices } = stack.digests().at(-1);
    expect(notices.map(({ headline }) => headline.split(':')[0])).toEqual(['cluster prod (eu-west-1)']);
  });

  it('lets only the remediate role record a grant', () => {
    const { STATE_BUCKET } = stack.template.one('Lambda::Function', 'remediate').Environment.Variables;
    const mayRecord = (name) =>
      stack.template.allows(name, 's3:PutObject', `arn:aws:s3:::${STATE_BUCKET}/controls/grants.json`);
    expect(['list', 'compare', 'events', 'remediate'].filter(mayRecord)).toEqual(['remediate']);
  });
});

describe('a stack as it comes', () => {
  const stack = useStack(sandbox, {});

  it('refuses to grant', async () => {
    await stack.publish(ELIGIBLE);
    const { code, stderr } = await runCli([...GRANT, '--deployed', '--yes']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('This stack cannot write')]);
    expect(await stack.invoke('remediate', { action: 'status' })).not.toHaveProperty('grants');
  });
});

it('lends from a laptop, and says that nothing will remove it', async () => {
  const cwd = workspace({ 'access.yaml': ELIGIBLE });
  const cli = (...args) => runCli([...args, '--state', 'state'], { cwd });
  expect(await cli(...GRANT)).toMatchObject({ code: 1, stderr: expect.stringContaining('Add --yes') });
  const granted = await cli(...GRANT, '--yes');
  expect(granted).toMatchObject({ code: 0, stdout: expect.stringContaining('revoke --ended') });
  expect(await cli('scan')).toMatchObject({ code: 0 });
  expect(await cli('revoke', '--ended')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('No grant is waiting'),
  });
  expect(await cli('revoke', 'oncall')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/removed +role\/oncall/),
  });
  expect(principalsOn(sandbox, 'prod')).toEqual([role('ops')]);
}, 120_000);

describe('during a grant that a laptop keeps', () => {
  async function lend() {
    const cwd = workspace({ 'access.yaml': ELIGIBLE, 'other.yaml': 'version: 1\nregions: [eu-west-1]\n' });
    const cli = (...args) => runCli([...args, '--state', 'state'], { cwd });
    expect(await cli(...GRANT, '--yes')).toMatchObject({ code: 0 });
    return { cli, record: join(cwd, 'state/controls/grants.json') };
  }

  it('init leaves it out, with or without --except', async () => {
    const { cli } = await lend();
    for (const except of [[], ['--except', 'other.yaml'], ['--except', 'access.yaml']]) {
      const { stdout } = await cli('init', '--region', 'eu-west-1', '--out', '-', ...except);
      const declared = stdout.replaceAll(/#.*/g, '');
      expect([declared.includes('role/ops'), declared.includes('oncall')]).toEqual([
        !except.includes('access.yaml'),
        false,
      ]);
    }
  }, 120_000);

  it('status passes only until its end, and not if its record is damaged', async () => {
    const { cli, record } = await lend();
    expect(await cli('status')).toMatchObject({ code: 0 });
    writeFileSync(record, readFileSync(record, 'utf8').replace(/"until":"\d{4}/, '"until":"2020'));
    expect(await cli('status')).toMatchObject({ code: 2 });
    writeFileSync(record, '');
    expect(await cli('status')).toMatchObject({ code: 3 });
  }, 120_000);
});
