// What the CLI suggests where there is no stack.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { READER_OBJECTS } from '../../sandbox/kubernetes/reader.js';
import { commandsOf } from '../../shared/report/html/select/findings.js';
import { runCli } from '../support/cli.js';
import { ACCOUNT, AS_MEMBER, arn, documentOf, GRANT, later, MEMBER, seedOf, useAccounts } from './account.js';
import { paste } from './paste.js';

const { sandbox, cwd, write, run, add, has } = useAccounts();
const ALL = '--account all --role operator';

it('leads from a scan to a repair, and back through its undo', async () => {
  add('stray');
  const planned = await paste('cli/next-steps.ts plan', await run('scan'));
  expect([planned.code, has('stray')]).toEqual([2, true]);
  const repaired = await paste('cli/next-steps.ts remediate', planned.stdout);
  expect([repaired.code, has('stray'), existsSync(join(cwd(), '.access-drift'))]).toEqual([0, false, true]);

  const asked = await paste('cli/next-steps.ts undo 2', repaired.stdout);
  expect(asked.stderr).toContain('no terminal');
  const undone = await paste('cli/next-steps.ts undo', asked.stdout);
  expect([undone.code, has('stray')]).toEqual([0, true]);
});

it('keeps to its profile, and to a store and a file with odd names', async () => {
  add('stray');
  write("it's\tours; $HOME.yaml", documentOf());
  write('access.yaml', 'not: [valid');
  write('credentials', '[team]\naws_access_key_id = sandbox\naws_secret_access_key = sandbox\n');
  const env = { ...AS_MEMBER, AWS_SHARED_CREDENTIALS_FILE: join(cwd(), 'credentials') };
  const planned = await run(`plan --desired "it's\tours; $HOME.yaml" --state 'my \`state\`' --profile team`, env);
  await paste('cli/next-steps.ts remediate', planned, { env });
  expect([has('stray'), existsSync(join(cwd(), 'my `state`'))]).toEqual([false, true]);
});

it('finishes a repair that failed', async () => {
  add('stray');
  const allow = sandbox.fail({ operation: 'DeleteAccessEntry', error: 'denied' });
  const failed = await run('remediate --yes');
  allow();
  await paste('cli/next-steps.ts remediate', failed, { confirms: true });
  expect(has('stray')).toBe(false);
});

it('looks past the grace time', async () => {
  add('stray');
  write('access.yaml', documentOf({ mode: 'enforce' }));
  const waiting = await run('plan --unattended');
  const { stdout } = await paste('cli/next-steps.ts plan --unattended', waiting);
  expect([/^ +ready /m.test(waiting), /^ +ready /m.test(stdout), has('stray')]).toEqual([false, true, true]);
});

it("repairs with the page's command", async () => {
  add('stray', MEMBER);
  add('stray');
  const data = JSON.parse(/type="application\/json">(.*?)<\/script>/.exec(await run(`scan --format html ${ALL}`))[1]);
  const commands = data.causes.flatMap((cause) => commandsOf(cause, data));
  const ofMember = commands.find((command) => command.includes(`--account ${MEMBER}`));
  await paste('cli/next-steps.ts remediate 2', ofMember, { confirms: true });
  expect([has('stray', MEMBER), has('stray')]).toEqual([false, true]);
});

it('leads from a scan of many accounts to a repair in one', async () => {
  const members = Array.from({ length: 11 }, (_, n) => `${222222222210 + n}`);
  sandbox.reset({ ...seedOf(ACCOUNT), accounts: members.map((id) => seedOf(id)) });
  for (const id of members) add('stray', id);
  const planned = await paste('cli/next-steps.ts plan', await run(`scan ${ALL}`));
  const rest = await paste('cli/next-steps.ts plan 2', planned.stdout);
  await paste('cli/next-steps.ts remediate --approve', rest.stdout);
  expect(members.filter((id) => !has('stray', id))).toEqual(members.slice(10));
  expect(existsSync(join(cwd(), '.access-drift/accounts', members[10]))).toBe(true);
});

it('scans what init wrote', async () => {
  const { code, stdout } = await paste('cli/run-init.ts scan', await run('init --out baseline.yaml'));
  expect([code, stdout]).toEqual([0, expect.stringContaining('1 target in sync')]);
});

it('scans what init added to', async () => {
  await run('init --out baseline.yaml');
  const { code, stdout } = await paste('cli/run-update.ts scan', await run('init --update baseline.yaml'));
  expect([code, stdout]).toEqual([0, expect.stringContaining('1 target in sync')]);
});

describe('with a cluster that does not let the caller in', () => {
  const READER = arn('team/reader');

  it.each(['scan', 'plan', 'who', 'doctor', 'migration-check', 'status --state recorded'])(
    'prints what does, after %s',
    async (command) => {
      sandbox.options.admitAllCallers = false;
      write('access.yaml', documentOf({ kubernetes: true }));
      sandbox.account.cluster('prod').authenticationMode = 'API_AND_CONFIG_MAP';
      if (command.startsWith('status')) await run('scan --state recorded');
      const printed = await run(`${command} --account ${ACCOUNT}`);
      const { stdout } = await paste('cli/next-steps.ts reader-access', printed);
      expect(stdout).toContain(`cluster eu-west-1 prod API_AND_CONFIG_MAP \\\n    ${READER} `);
    },
  );

  it('adds the rest to a baseline, once it does', async () => {
    sandbox.options.admitAllCallers = false;
    const printed = await run('init --out baseline.yaml');
    expect((await paste('cli/next-steps.ts reader-access', printed)).stdout).toContain(READER);
    sandbox.account.putEntry('prod', { principalArn: READER, kubernetesGroups: ['access-drift-reader'] });
    for (const object of READER_OBJECTS) sandbox.account.putObject('prod', object);

    const rest = await paste('cli/run-init.ts init --except --out', printed);
    expect(readFileSync(join(cwd(), 'rest.yaml'), 'utf8')).toContain('roleBindings');
    expect((await paste('cli/run-init.ts scan', rest.stdout)).code).toBe(0);
  });
});

it('publishes where nothing is published yet', async () => {
  const printed = await run('scan --desired ssm:/team/access');
  // Only the reader knows where their file is.
  await paste('shared/desired/parameter.ts publish', printed, { cwd: cwd() });
  expect(await run('scan --desired ssm:/team/access')).toContain('No drift');
});

describe('a grant', () => {
  it('ends by the command that came with it', async () => {
    const granted = await run(`${GRANT} --state loans --account ${MEMBER} --role operator`);
    expect(has('responder', MEMBER)).toBe(true);
    const { code } = await paste('shared/run/grant.ts revoke --ended', granted, { env: later(61) });
    expect([code, has('responder', MEMBER)]).toEqual([0, false]);
  });

  it.each(['', ` --account ${ACCOUNT}`, ` ${ALL}`])('ends by the command in the status%s', async (where) => {
    await run(`${GRANT} --state loans`);
    const status = await run(`status --state loans${where}`, later(61));
    await paste('cli/next-steps.ts revoke --ended', status, { env: later(61) });
    expect(has('responder')).toBe(false);
  });

  it('can be made once what stood in its way is removed', async () => {
    add('responder');
    await paste('shared/run/grant.ts remediate --finding', await run(`${GRANT} --state loans`), { confirms: true });
    expect(has('responder')).toBe(false);
    await run(`${GRANT} --state loans`);
    expect(has('responder')).toBe(true);
  });
});

describe('--account without --role', () => {
  it.each([
    ...['scan', 'plan', 'remediate --yes', 'undo 20260101-000000-abcdef --yes', 'who', 'init --out new.yaml'],
    ...[`${GRANT} --state loans`, 'revoke --ended --state loans', 'publish access.yaml', 'migration-check'],
    ...['status --state loans', 'history --state loans', 'pause --for 1h --state loans', 'resume --state loans'],
    ...[
      'snooze --clear --state loans',
      'test-alert',
      'reader-access --principal me',
      'doctor',
      'diff ssm: access.yaml',
    ],
  ])('refuses %s with the credentials of another account, before any other call', async (command) => {
    const { code, stderr } = await runCli([...command.split(' '), '--account', ACCOUNT], {
      cwd: cwd(),
      env: AS_MEMBER,
    });
    expect([code, stderr]).toEqual([1, expect.stringContaining(`these credentials are for ${MEMBER}`)]);
    expect(sandbox.calls.map(({ operation }) => operation)).toEqual(['GetCallerIdentity']);
  });

  it.each(['scan', 'plan', 'who', 'status --state loans'])('leaves the output of %s as it is', async (command) => {
    add('stray');
    if (command.startsWith('status')) await run('scan --state loans');
    const timeless = async (pin: string) =>
      (await run(`${command} --format json${pin}`)).replace(/"\d{4}-[^"]+Z"/g, '0');
    expect(await timeless(' --account 1111-2222-3333')).toBe(await timeless(''));
  });
});

it('leads from the start of a review to its close', async () => {
  add('stray');
  const closed = await paste('cli/run-review.ts review', await run('review start --out "our review"'));
  expect([closed.code, closed.stdout]).toEqual([2, expect.stringContaining('Undecided')]);
});
