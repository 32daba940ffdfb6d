import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseDesiredState, plan, scan } from '../../shared/index.js';
import { summarizeEffects } from '../../shared/model/effect-summary.js';
import { exitCodeOf } from '../../shared/report/exit-code.js';
import { VPN } from '../stack/account.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { DBA, desiredState, directoryCalls, MEMBER, READER, SEED } from './support.js';

const sandbox = useSandbox(SEED);
const stateOf = (...texts: string[]) => parseDesiredState(texts.map((text, n) => ({ name: `${n}.yaml`, text })));
const linesOf = ({ effects }) => summarizeEffects(effects).map(({ text }) => text);

describe('the people key', () => {
  it.each([
    ['true', {}],
    ['Yes', {}],
    ['false', false],
    ['{ region: EU-West-1 }', { region: 'eu-west-1' }],
    [`{ roleArn: "${READER}" }`, { roleArn: READER }],
  ])('reads %s', (written, people) => {
    expect(stateOf(`version: 1\nregions: all\npeople: ${written}`).people).toEqual(people);
  });

  it.each([
    ['{ role: x }', /0\.yaml:3.*role/],
    ['{ region: Ireland }', /0\.yaml:3.*not a region/],
    ['{ roleArn: "arn:aws:iam::999988887777:user/x" }', /0\.yaml:3.*not one role's ARN/],
    ['maybe', /0\.yaml:3.*people/],
  ])('refuses %s', (written, message) => {
    expect(() => stateOf(`version: 1\nregions: all\npeople: ${written}`)).toThrow(message);
  });

  it('must be the same in every file', () => {
    expect(() => stateOf(desiredState(true), 'people: { region: us-east-1 }')).toThrow('people differs');
  });
});

it('names people in effects, and changes no finding ID or plan ID', async () => {
  sandbox.account.putRule(VPN, { targetNetworkCidr: '10.9.0.0/16', accessGroupId: DBA });
  const plain = await plan(stateOf(desiredState(false)));
  expect(directoryCalls(sandbox)).toEqual([]);
  const named = await plan(stateOf(desiredState(true)));

  expect(named.findings.flatMap(linesOf)).toEqual([
    expect.stringMatching(/gains cluster admin .*\. That is ana, cy \(directly\); ben \(group Platform\)$/),
    'Databases gains 10.9.0.0/16. That is ben, eve (group Databases)',
  ]);
  expect(named.plan.actions.flatMap(linesOf)).toContain(
    'Databases loses 10.9.0.0/16. That is ben, eve (group Databases)',
  );
  expect(named.findings.map(({ id }) => id)).toEqual(plain.findings.map(({ id }) => id));
  expect(named.plan.id).toBe(plain.plan.id);
});

it('keeps only a few names of a large group', async () => {
  sandbox.account.directory.putGroup({ name: 'Platform', members: Array.from({ length: 300 }, (_, n) => `user-${n}`) });
  const [finding] = (await scan(stateOf(desiredState()), { people: true })).findings;
  expect(finding.effects[0].people).toHaveLength(8);
  expect(linesOf(finding)[0]).toMatch(/ and 294 more$/);
});

it('is not green for a directory that it could not read, and still plans the repair', async () => {
  sandbox.reset(MEMBER);
  const report = await plan(stateOf(desiredState(true)));
  expect(report.targets.filter(({ status }) => status === 'unknown')).toMatchObject([{ type: 'directory' }]);
  expect(exitCodeOf(report, 'never')).toBe(3);
  expect(report.findings[0].effects[0]).not.toHaveProperty('people');
  expect(report.plan.actions).toMatchObject([{ operation: 'DeleteAccessEntry', status: 'ready' }]);
});

it('exits with 3 from who until it is given the role', async () => {
  sandbox.reset(MEMBER);
  const [refused, allowed] = await Promise.all([
    runCli(['who', 'cy', '--people']),
    runCli(['who', 'cy', '--people-role', READER]),
  ]);
  expect(refused).toMatchObject({ code: 3, stdout: expect.stringContaining('--people-role') });
  expect(allowed).toMatchObject({ code: 0, stdout: expect.stringContaining('people assigned directly: cy') });
});

it('lets no attribute but names into any output or the store', async () => {
  for (const n of [1, 2, 3, 4, 5, 6]) sandbox.account.directory.join('Platform', `user-${n}`);
  const cwd = workspace({ 'access.yaml': desiredState(true) });
  const commands = [
    ...['text', 'json', 'csv'].map((format) => ['who', '--people', '--format', format]),
    ['who', '--people', '--endpoint', VPN],
    ...['json', 'markdown', 'html'].map((format) => ['scan', '--format', format]),
    ['scan', '--state', 'store'],
  ];
  const outputs = await Promise.all(commands.map((command) => runCli(command, { cwd })));
  const files = readdirSync(join(cwd, 'store'), { recursive: true, withFileTypes: true }).filter((file) =>
    file.isFile(),
  );
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8')).join();

  expect(directoryCalls(sandbox).map(({ operation }) => operation)).toEqual(
    expect.arrayContaining(['ListUsers', 'DescribeUser']),
  );
  for (const text of [...outputs.map(({ stdout, stderr }) => stdout + stderr), stored]) {
    expect(text).toMatch(/\bben\b/);
    expect(text).not.toContain('PRIVATE');
    expect(text).not.toContain('fay');
  }
}, 60_000);
