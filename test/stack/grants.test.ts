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
    expect(stack.digests()[0].notices[0].steps[0].code).toContain(`revoke ${role('oncall')} --deployed --cluster prod`);
  });

  it('removes an ended grant even in a run whose scan fails', async () => {
    await stack.invoke('remediate', { action: 'grant', name: 'oncall', cluster: 'prod', for: '1h', reason: 'INC-7' });
    await stack.publish(desiredState());
    sandbox.fail({ service: 's3', when: ({ accessKeyId }) => accessKeyId === 'list', error: 'denied' });
    await expect(stack.run()).rejects.toThrow();
    expect(principalsOn(sandbox, 'prod')).toEqual([role('ops')]);
    expect(stack.digests().map(newsIn)).toEqual([['granted prod'], ['grant-ended prod', 'run-failed']]);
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
  const cli = (...args) => runCli(args, { cwd });
  expect(await cli(...GRANT)).toMatchObject({ code: 1, stderr: expect.stringContaining('Add --yes') });
  const granted = await cli(...GRANT, '--yes');
  expect(granted).toMatchObject({ code: 0, stdout: expect.stringContaining('revoke --ended') });
  expect(await cli('scan')).toMatchObject({ code: 0 });
  expect(await cli('revoke', '--ended')).toMatchObject({ code: 0, stdout: 'No grant is waiting to be removed.\n' });
  expect(await cli('revoke', 'oncall')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/removed +role\/oncall/),
  });
  expect(principalsOn(sandbox, 'prod')).toEqual([role('ops')]);
}, 120_000);
