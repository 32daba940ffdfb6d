import { expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { admin, desiredState, role, SEED } from './account.js';

const sandbox = useSandbox(SEED);
const stack = useStack(sandbox, { allowRemediation: true });
const deployed = (line: string) => runCli([...line.split(' '), '--deployed']);

async function undone(): Promise<string> {
  await stack.publish(desiredState());
  sandbox.account.putEntry('staging', admin(role('intern')));
  const { runId } = await stack.invoke('remediate', { action: 'remediate', requestedBy: 'dana' });
  await stack.invoke('remediate', { action: 'undo', runId, requestedBy: 'lee' });
  return runId;
}

it('names the undo and who ran it in its alert, and after the next scan', async () => {
  const runId = await undone();
  const actor = { name: 'lee', tool: `access-drift undo ${runId}` };
  expect(stack.digests().at(-1).alerts).toMatchObject([{ event: 'opened', finding: { actor } }]);
  await stack.run();
  expect((await stack.invoke('remediate', { action: 'status' })).findings).toMatchObject([{ actor }]);
});

it("lists recent repairs with the stack's own permissions", async () => {
  const runId = await undone();
  const listed = new RegExp(`${runId} .* by dana\\. Undone by`);
  expect((await deployed('status')).stdout).toMatch(listed);
  expect(await deployed('undo nothing --yes')).toMatchObject({ code: 1, stderr: expect.stringMatching(listed) });
});

it('refuses to snooze a critical finding without a reason', async () => {
  await undone();
  expect(await deployed('snooze --principal intern --for 1h')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Say why with --reason'),
  });
});
