import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { admin, DATA, EMPTY, HUB, ORGANIZATION, SHOP } from './support.js';

const sandbox = useSandbox(ORGANIZATION);
const ALL = '--account all --role audit';
let cwd: string;
const run = (command: string) => runCli(command.split(' '), { cwd });
const read = (name = 'access.yaml') => readFileSync(join(cwd, name), 'utf8');
const findings = async (flags = ALL) =>
  JSON.parse((await run(`scan ${flags} --format json`)).stdout).findings.map((one) => `${one.account} ${one.kind}`);

const WRITTEN = `# Ours.
version: 1
regions:   [eu-west-1]  # only here
account:
  - "${HUB}" # the hub
x-ops: &ops
  principalArn: 'arn:aws:iam::\${account}:role/ops'
  accessPolicies: [{ policyArn: AmazonEKSClusterAdminPolicy, accessScope: { type: cluster } }]
clusters:
    - name: prod # the shop
      accessEntries:
        - *ops

# The end.
`;

/** Whether `after` is `before` with characters added, and none changed or moved. */
function keeps(before: string, after: string): boolean {
  let at = 0;
  for (const character of after) if (character === before[at]) at += 1;
  return at === before.length;
}

it('adds accounts and clusters so that a scan is clean, keeps every line, and then has nothing to add', async () => {
  cwd = workspace({ 'access.yaml': WRITTEN });
  const { code, stdout } = await run(`init --update ${ALL}`);
  expect([code, stdout]).toEqual([0, expect.stringContaining('added 3 accounts, 3 clusters and 0 VPN endpoints')]);
  const updated = read();
  expect(updated.split('\n').filter((line) => line && WRITTEN.split('\n').includes(line))).toEqual(
    expect.arrayContaining(WRITTEN.split('\n').filter(Boolean)),
  );
  expect(updated).toContain(`- name: prod # the shop\n      account: ["${HUB}", "${SHOP}", "${DATA}"]\n`);
  expect(stdout).toContain(`access.yaml:10 leaves out ${EMPTY}`);
  expect(await findings()).toEqual([]);
  expect([(await run(`init --update ${ALL}`)).stdout, read()]).toEqual([
    expect.stringMatching(/^Nothing was/),
    updated,
  ]);
});

it('leaves drift on a managed cluster, though a new one has the same name and the same entry', async () => {
  cwd = workspace({ 'access.yaml': WRITTEN });
  for (const id of [HUB, SHOP]) sandbox.accounts.get(id).putEntry('prod', admin(id, 'intruder'));
  expect((await run(`init --update ${ALL}`)).stdout).toMatch(
    new RegExp(`role/intruder on ${SHOP}/prod: Cluster admin`),
  );
  expect(await findings()).toEqual([`${HUB} entry-unexpected`]);
});

it('takes a cluster that a glob matches for managed, in a file that is for any account', async () => {
  const written = 'version: 1\nregions: [eu-west-1]\nclusters:\n- name: "p*"\n  accessEntries: []';
  cwd = workspace({ 'access.yaml': written });
  await run(`init --update --account ${DATA} --role audit`);
  expect(read()).toContain(`${written}\n\n- name: etl\n  account: "${DATA}"\n`);
  expect(await findings(`--account ${DATA} --role audit`)).toEqual([`${DATA} entry-unexpected`]);
});

it("keeps a new account's missing entry from being granted, and its admins from failing init's assertions", async () => {
  cwd = workspace();
  sandbox.accounts.get(SHOP).putEntry('prod', admin(SHOP, 'shop-only'));
  sandbox.accounts.get(DATA).putEntry('prod', { ...admin(DATA), principalArn: `arn:aws:iam::${DATA}:user/dana` });
  await run(`init --account ${SHOP} --role audit --region eu-west-1`);
  expect(read()).toContain('name: Cluster admins');
  const { code, stdout } = await run(`init --update ${ALL}`);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/own assertions allow .*Cluster admins/)]);
  expect(read()).toMatch(/name: Cluster admins.*dana/s);
  expect(await findings()).toEqual([]);
});

const JSON_FILE = JSON.stringify(
  { version: 1, regions: 'all', account: [HUB], clusters: [{ name: 'prod', accessEntries: [admin(HUB)] }] },
  null,
  2,
);

it.each<[string, string, BufferEncoding, string?]>([
  ['UTF-16 with CRLF', `\uFEFF${WRITTEN.replace('Ours', 'Zoë').replaceAll('\n', '\r\n')}`, 'utf16le'],
  ['UTF-8 with a mark', `\uFEFF${WRITTEN.replace('# Ours.\n', '')}`, 'utf8'],
  ['JSON', JSON_FILE, 'utf8', 'access.json'],
  ['a file without blocks', `version: 1\nregions: all\naccount: "${HUB}"`, 'utf8'],
  ['two documents', `${WRITTEN}---\nmode: notify\n...\n`, 'utf8'],
])('keeps %s as it is', async (_, text, encoding, name = 'access.yaml') => {
  cwd = workspace({ [name]: Buffer.from(text, encoding) });
  expect(await run(`init --update ${name} ${ALL}`)).toMatchObject({ code: 0 });
  const after = readFileSync(join(cwd, name)).toString(encoding);
  expect(keeps(text, after)).toBe(true);
  expect(/(?<!\r)\n/.test(after)).toBe(!text.includes('\r'));
  if (name.endsWith('json')) expect(JSON.parse(after).account).toHaveLength(4);
  expect(await findings(`${ALL} --desired ${name}`)).toEqual([]);
});

it('adds a file to a directory, and the accounts to each file that lists them', async () => {
  cwd = workspace({ 'prod.yaml': WRITTEN, 'more.yaml': `account: ["${HUB}"]\nclusters: []\n` });
  await run(`init --update --out . --account ${SHOP},${DATA} --role audit`);
  expect(read('more.yaml')).toBe(`account: ["${HUB}", "${SHOP}", "${DATA}"]\nclusters: []\n`);
  expect(read('added.yaml')).toMatch(/name: etl/);
  expect(await findings(`--account ${HUB},${SHOP},${DATA} --role audit --desired .`)).toEqual([]);
});

it('adds no account that it could not read, and exits with 3', async () => {
  cwd = workspace({ 'access.yaml': WRITTEN });
  const { code, stdout } = await run(`init --update --account ${SHOP},999999999999 --role audit`);
  expect([code, stdout]).toEqual([3, expect.stringContaining('account 999999999999: Could not assume')]);
  expect(read()).toBe(WRITTEN.replace('the hub\n', `the hub\n  - "${SHOP}"\n`));
});

it('adds no account from a read of some of its regions', async () => {
  const written = WRITTEN.replace('[eu-west-1]', 'all');
  cwd = workspace({ 'access.yaml': written });
  const { code, stdout } = await run(`init --update ${ALL} --region eu-west-1`);
  expect([code, stdout, read()]).toEqual([3, expect.stringContaining('Leave out --region'), written]);
});

it.each(['a new account', 'a listed account'])('leaves a cluster that refuses in %s for a later run', async (where) => {
  const written = `version: 1\nregions: [eu-west-1]\naccount: "${where === 'a new account' ? HUB : SHOP}"\n`;
  cwd = workspace({ 'access.yaml': written });
  const command = `init --update --account ${SHOP} --role audit`;
  sandbox.options.admitAllCallers = false;
  expect([(await run(command)).code, read()]).toEqual([3, written]);
  sandbox.options.admitAllCallers = true;
  expect([(await run(command)).code, read()]).toEqual([0, expect.stringContaining('name: prod')]);
});

it.each([
  ['a fault', Buffer.from(`${WRITTEN}clustres: []\n`), '', 'access.yaml:15'],
  ['another encoding', Buffer.from(WRITTEN.replace('Ours', 'Zoë'), 'latin1'), '', 'Save it as UTF-8'],
  ['a region that it lacks', Buffer.from(WRITTEN), ' --region us-east-1', 'Keep --region within those'],
  [
    'an anchor on its accounts',
    Buffer.from(WRITTEN.replace('account:', 'account: &all').replace('shop\n', 'shop\n      account: *all\n')),
    '',
    'an anchor or an alias would change other blocks',
  ],
])('changes nothing in a file with %s', async (_, bytes, flags, message) => {
  cwd = workspace({ 'access.yaml': bytes });
  expect(await run(`init --update ${ALL}${flags}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect([readdirSync(cwd), readFileSync(join(cwd, 'access.yaml'))]).toEqual([['access.yaml'], bytes]);
});
