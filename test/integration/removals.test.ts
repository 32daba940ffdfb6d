// Each kind of `remove`, given to bash with the real AWS CLI and kubectl.
import '../support/unpaced.js';
import { delimiter, dirname } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { readAccess, whoHasAccess } from '../../shared/index.js';
import { arn, mayAssume, SEED, trusting } from '../removal/account.js';
import { startProgram, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { KUBERNETES_PACKAGES } from './kube-apiserver.js';
import { findProgram } from './programs.js';

useSandbox(SEED, { loopbackTokens: true });
let PATH: string;
beforeAll(async () => {
  const programs = [await findProgram('aws', ['awscli>=2.13']), await findProgram('kubectl', KUBERNETES_PACKAGES)];
  PATH = [...programs.map(dirname), process.env.PATH].join(delimiter);
}, 900_000);

const read = () => readAccess({ regions: ['eu-west-1'] });

/** Every path, once for each who takes it. */
async function paths(): Promise<string[]> {
  const { access, selfGrant, holders } = whoHasAccess(await read());
  return [...access, ...selfGrant].flatMap((row) => {
    const people = row.people ? holders.find((one) => one.principal === row.principal).people : [];
    const behind = [
      ...people.filter(() => !row.condition).map(({ name, group }) => `${name} by ${group ?? 'assignment'} in `),
      ...(row.assumedBy ?? []).map(({ principal }) => `${principal} in `),
    ];
    return ['', ...behind].map((who) => `${who}${row.principal} ${row.via.join(' > ')}`.replaceAll(arn(''), ''));
  });
}

const writing = (document: object) => `echo '${JSON.stringify(document)}' > "$1"`;
const sed = (script: string) => `sed -i.old '${script}' "$1"`;

// The name, what tells its rows apart, the paths that must go, and what the editor does.
it.each([
  ['ana', '', [/^ana by Platform/]],
  ['dan', '', [/^dan by assignment/]],
  ['dee', '', [/^dee by Dev/]],
  ['eve', '', [/^eve by assignment/, /^eve by Dev/]],
  ['Interns', '', [/^ivy by Interns/]],
  ['user/attached', '', [/^user\/attached in role\/ops/]],
  ['user/grouped', '', [/^user\/grouped in role\/ops/]],
  ['user/inline', '', [/^user\/inline in role\/ops/]],
  ['user/wide', '', [/^user\/wide in role\/ops/], writing(mayAssume('role/other'))],
  ['user/trusted', '', [/^user\/trusted in role\/named/], writing(trusting(arn('user/peer')))],
  ['role/pipeline', '', [/^role\/pipeline/, /^user\/builder/]],
  ['user/builder', '', [/^user\/builder/], writing(trusting(arn('user/builder'))).replace('Allow', 'Deny')],
  ['user/solo', '', [/^user\/solo/]],
  ['user/both', 'AdminView', [/^user\/both .*AdminView/]],
  ['user/joiner', "it's|writers", [/^user\/joiner .*writers/, /^user\/joiner .*it's/]],
  ['user/joiner', 'user joiner', [/^user\/joiner .*user joiner/]],
  ['role/mapped', '', [/^role\/mapped /], sed('/role\\/mapped"/d')],
  ['role/mapped-twice', 'writers', [/^role\/mapped-twice .*writers/], sed('s/, writers//')],
  ['gone@example.com', '', [/dev:gone-example.com/]],
  ['user second', '', [/^user second/], sed('s/name: second/name: first/')],
  ['dba', '', [/^dba /]],
])('ends the access of %s %s, and no other', { timeout: 120_000 }, async (name, via, lost, editor = 'false') => {
  const { access, selfGrant } = whoHasAccess(await read(), { principals: [name] });
  const rows = [...access, ...selfGrant].filter((row) => new RegExp(via).test(row.via.join(' > ')));
  const commands = new Set(rows.flatMap(({ remove }) => [remove, ...(remove.also ?? [])].map((step) => step.command)));
  const before = await paths();

  const cwd = workspace({ editor: `${editor}\n` });
  const script = [...commands].join('\n');
  const signIn = script.includes('kubectl') ? 'aws eks update-kubeconfig --name prod --region eu-west-1\n' : '';
  const env = {
    ...{ PATH, HOME: cwd, KUBECONFIG: `${cwd}/kubeconfig`, EDITOR: 'sh editor', no_proxy: '127.0.0.1' },
    ...{ AWS_REGION: 'us-east-1', AWS_DEFAULT_REGION: 'us-east-1', AWS_PAGER: '' },
  };
  const { code, stderr } = await startProgram('bash', ['-ec', signIn + script], { cwd, env }).result;
  expect(code, `${script}\n${stderr}`).toBe(0);

  const after = await paths();
  const isLost = (path: string) => lost.some((pattern) => pattern.test(path));
  expect(lost.filter((pattern) => !before.some((path) => pattern.test(path)))).toEqual([]);
  // A binding that nobody leads to any more becomes a row of its own.
  expect(new Set(after.filter((path) => !path.startsWith('group '))), stderr).toEqual(
    new Set(before.filter((path) => !isLost(path))),
  );
});
