import { expect, it } from 'vitest';
import { DECLARED, inMode, SEED } from '../grants/support.js';
import { admin, CLUSTER, role } from '../safety/document.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { suggestion } from './support.js';

const sandbox = useSandbox(SEED);
const stack = useStack(sandbox, { allowRemediation: 'true' });
const has = (name) => sandbox.account.cluster(CLUSTER).entries.has(role(name));

it.each([[[]], [['--deployed']]])('every command that writes can turn sources off, with %j', async (where) => {
  const text = inMode(DECLARED, 'notify');
  const cwd = workspace({ 'access.yaml': text });
  await stack.publish(text);
  const run = (words: string) => runCli([...words.split(' '), '--no-kubernetes', '--no-iam', ...where], { cwd });
  sandbox.account.putEntry(CLUSTER, admin('intern'));

  const repaired = await run('remediate --yes');
  expect([repaired.code, has('intern')]).toEqual([0, false]);
  const undone = await runCli([...suggestion(repaired.stdout).split(' '), '--yes'], { cwd });
  expect([undone.code, has('intern')]).toEqual([0, true]);
  const granted = await run(`grant oncall --cluster ${CLUSTER} --for 1h --reason outage --yes`);
  expect([granted.code, has('oncall')]).toEqual([0, true]);
  const revoked = await run('revoke oncall --format json');
  expect([revoked.code, has('oncall')]).toEqual([0, false]);
  expect(JSON.parse(revoked.stdout).leftOut.map(({ source }) => source)).toContain('trust');
  expect(sandbox.calls.filter(({ service }) => service === 'kubernetes')).toEqual([]);
});
