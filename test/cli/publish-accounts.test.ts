import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { demoOrganization } from '../../sandbox/demo-organization.js';
import { DEFAULT_PARAMETER } from '../../shared/model/names.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

const sandbox = useSandbox(demoOrganization(4));
const [HUB, OPEN, REFUSING, CLOSED] = ['111122223333', '222233330001', '222233330002', '222233330003'];
const ALL = ['--account', 'all', '--role', 'audit'];
const versions = () => [...sandbox.accounts.values()].map((one) => one.parameters.get(DEFAULT_PARAMETER)?.version);

it('says which accounts were read and which took the version, and finishes the rest when it is repeated', async () => {
  const cwd = workspace();
  sandbox.accounts.get(CLOSED).state = 'CLOSED';
  sandbox.accounts.get(REFUSING).assumableRoles.clear();

  const init = await runCli(['init', ...ALL], { cwd });
  expect(init).toMatchObject({ code: 3, stdout: expect.stringContaining('5 clusters and 1 VPN endpoint in 2 of 3') });
  expect(readFileSync(join(cwd, 'access.yaml'), 'utf8')).toContain(`# REVIEW: account ${REFUSING}: Left out.`);

  const first = await runCli(['publish', ...ALL], { cwd });
  expect(first).toMatchObject({ code: 1, stderr: expect.stringContaining(`failed in ${REFUSING}.`) });
  expect(first.stdout.trim().split('\n')).toEqual([
    `${DEFAULT_PARAMETER} in eu-west-1, for accounts ${HUB}, ${OPEN}`,
    'Nothing is published there yet, so all of this is new.',
    '',
    expect.stringMatching(`^${HUB} .*Published as version 1`),
    expect.stringMatching(`^${OPEN} .*Published as version 1`),
    expect.stringMatching(`^${REFUSING} .*Failed. Could not assume`),
    expect.stringMatching(`^${CLOSED} .*Skipped`),
    '',
    'This version is current in 2 of 3 accounts.',
  ]);
  expect(versions()).toEqual([1, 1, undefined, undefined]);

  sandbox.accounts.get(REFUSING).allowAssuming('audit');
  expect(await runCli(['publish', ...ALL], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('3 of 3'),
  });
  expect(versions()).toEqual([1, 1, 1, undefined]);
});

it('writes nowhere if the file is invalid, and not in an account that the file is not for', async () => {
  const cwd = workspace({
    'bad.yaml': 'version: 2',
    'access.yaml': `{ version: 1, regions: all, account: "${OPEN}" }`,
  });
  expect((await runCli(['publish', 'bad.yaml', ...ALL], { cwd })).code).toBe(1);
  expect(sandbox.calls).toEqual([]);
  expect((await runCli(['publish', ...ALL], { cwd })).code).toBe(1);
  expect(versions()).toEqual([undefined, 1, undefined, undefined]);
});
