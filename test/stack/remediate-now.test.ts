import { beforeEach, describe, expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { accessWrites, admin, desiredState, newsIn, principalsOn, role, SEED } from './account.js';

const sandbox = useSandbox(SEED);

function useDriftedStack(context) {
  const stack = useStack(sandbox, context);
  beforeEach(async () => {
    await stack.publish(desiredState());
    for (const cluster of ['prod', 'staging']) sandbox.account.putEntry(cluster, admin(role('intern')));
  });
  return stack;
}

describe('a stack that may write to staging', () => {
  const stack = useDriftedStack({ allowRemediation: true, remediableClusters: 'staging', accountName: 'Payments' });
  const ask = (payload) => stack.invoke('remediate', payload);

  it('applies an approved plan whatever the mode, announces it, and can undo it', async () => {
    const { plan } = await ask({ action: 'plan', clusters: ['staging'] });
    expect(accessWrites(sandbox)).toEqual([]);

    const { runId } = await ask({ action: 'remediate', clusters: ['staging'], approve: plan.id });
    expect(principalsOn(sandbox, 'staging')).toEqual([role('ops')]);
    expect(stack.digests().map(newsIn)).toEqual([['opened staging', 'repaired staging']]);

    await ask({ action: 'undo', runId });
    expect(principalsOn(sandbox, 'staging')).toContain(role('intern'));
  });

  it('is stopped by IAM on any other cluster, and says so', async () => {
    const { plan } = await ask({ action: 'remediate', clusters: ['prod'] });
    expect(plan.actions).toMatchObject([
      { status: 'failed', reason: expect.stringContaining('eks:DeleteAccessEntry') },
    ]);
    expect(principalsOn(sandbox, 'prod')).toContain(role('intern'));
    expect(stack.denied.splice(0)).toEqual([expect.stringMatching(/^remediate: eks:DeleteAccessEntry on .*\/prod\//)]);
  });

  it.each([null, {}, 'remediate', { action: 'fix' }, { action: 'remediate', cluster: 'prod' }, { step: 'enforce' }])(
    'writes nothing for %j',
    async (payload) => {
      await expect(ask(payload)).rejects.toThrow(/nothing was written/);
      expect(sandbox.calls.filter(({ write, accessKeyId }) => write && accessKeyId === 'remediate')).toEqual([]);
    },
  );

  it('gives the outcome of a repair even if its alert cannot be sent', async () => {
    sandbox.fail({ service: 'sns', error: 'denied' });
    expect(await ask({ action: 'remediate', clusters: ['staging'] })).toMatchObject({ remaining: [] });
    expect(await ask({ action: 'status' })).toMatchObject({ unsentAlerts: 2 });
  });

  it("sends a test alert under the account's given name", async () => {
    expect(await runCli(['test-alert'])).toMatchObject({ code: 0 });
    expect(stack.digests()).toMatchObject([{ accountName: 'Payments', alerts: [{ event: 'test' }] }]);
  });
});

describe('a stack as it comes', () => {
  const stack = useDriftedStack({});

  it('plans, pauses and snoozes', async () => {
    expect((await stack.invoke('remediate', { action: 'plan' })).plan.actions).toHaveLength(2);
    await stack.invoke('remediate', { action: 'pause', for: '1h' });
    const status = await stack.invoke('remediate', { action: 'snooze', principal: '*', for: '1h', reason: 'incident' });
    expect(status).toMatchObject({ pause: {}, snoozes: [{ reason: 'incident' }] });
  });

  it("shows the schedule's plan for every target, with its guards, and offers no approval", async () => {
    await stack.publish(desiredState().replace('0s', '15m'));
    const waiting = await runCli(['plan', '--unattended', '--deployed']);
    expect(waiting.stdout).toMatch(/what the schedule would do.*plan --unattended --allow grace --deployed/s);
    const after = ['plan', '--unattended', '--deployed', '--allow', 'grace'];
    expect((await runCli(after)).stdout).not.toContain('--approve');
    const { plan } = JSON.parse((await runCli([...after, '--format', 'json'])).stdout);
    expect(plan.actions.map(({ target, status }) => `${target} ${status}`)).toEqual(['prod ready', 'staging ready']);
    expect(accessWrites(sandbox)).toEqual([]);
  });

  it('says that it cannot write, and what to do', async () => {
    const { code, stderr } = await runCli(['remediate', '--deployed', '--yes']);
    expect(code).toBe(1);
    expect(stderr).toMatch(/This stack cannot write.*allowRemediation=true/s);
    await expect(stack.invoke('remediate', { action: 'undo', runId: 'any' })).rejects.toThrow(/cannot write/);
  });
});
