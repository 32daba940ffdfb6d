// The `aws` commands that we print, given to bash and the real AWS CLI.
import { chmodSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { READER_OBJECTS } from '../../sandbox/kubernetes/reader.js';
import { ACCOUNT, AS_MEMBER, admin, arn, MEMBER, SEED, seedOf, useAccounts } from '../suggestions/account.js';
import { startProgram, workspace } from '../support/cli.js';
import { findProgram, installPackages, run as runProgram } from './programs.js';

const VPN = 'cvpn-endpoint-0123456789abcdef0';
const trusting = (AWS: string) => ({
  Version: '2012-10-17',
  Statement: [{ Effect: 'Allow', Principal: { AWS }, Action: 'sts:AssumeRole' }],
});

const { sandbox, write, run, json } = useAccounts();
let bin: string;
beforeAll(async () => {
  bin = dirname(await findProgram('aws', ['awscli>=2.13']));
}, 900_000);

function shell(command: string, env = {}, files = {}) {
  const elsewhere = { AWS_REGION: 'us-east-1', AWS_DEFAULT_REGION: 'us-east-1', AWS_PAGER: '' };
  const options = { cwd: workspace(files), env: { ...elsewhere, PATH: bin + delimiter + process.env.PATH, ...env } };
  return startProgram('bash', ['-c', command], options).result;
}

/** conda-forge's AWS CLI is older than endpoints' policies, so it is given AWS's own newer API models. */
async function currentModels(): Promise<string> {
  const python = join(await installPackages(['botocore>=1.43.107']), 'bin/python');
  return (await runProgram(python, ['-c', 'import botocore; print(botocore.__path__[0] + "/data")'])).trim();
}

/** The same drift in two accounts. */
function drift(of: (account: string) => object, blocks: object) {
  sandbox.reset({ ...SEED, ...of(ACCOUNT), accounts: [{ ...seedOf(MEMBER), ...of(MEMBER) }] });
  write('access.yaml', JSON.stringify({ version: 1, regions: ['eu-west-1'], ...blocks }));
}

/** The finding's command ends it, and writes nothing with another account's credentials. */
async function expectRepair(env = {}, files = {}) {
  const { findings } = await json('scan');
  expect(findings).toHaveLength(1);
  expect((await shell(findings[0].fix.command, { ...env, ...AS_MEMBER }, files)).code).not.toBe(0);
  expect(sandbox.calls.filter(({ write, errorCode }) => write && !errorCode)).toEqual([]);
  expect(await shell(findings[0].fix.command, env, files)).toMatchObject({ code: 0 });
  expect((await json('scan')).findings).toEqual([]);
}

it('removes an OIDC provider', async () => {
  const identityProviders = [{ name: 'old', issuerUrl: 'https://old.example.com' }];
  drift(() => ({ clusters: [{ name: 'prod', identityProviders }] }), {
    clusters: [{ name: 'prod', accessEntries: [] }],
  });
  await expectRepair();
});

it('edits a trust policy', async () => {
  const open = (account: string) => ({
    principals: [{ arn: arn('ops', account), trustPolicy: trusting('*') }],
    clusters: [{ name: 'prod', entries: [admin('ops', account)] }],
  });
  drift(open, { clusters: [{ name: 'prod', accessEntries: [admin('ops')] }] });
  const EDITOR = join(workspace(), 'editor');
  writeFileSync(EDITOR, `#!/bin/sh\nsed -i.old 's|"\\*"|"${arn('stray')}"|' "$1"\n`);
  chmodSync(EDITOR, 0o755);
  await expectRepair({ EDITOR });
});

it("puts back an endpoint's authorization policy", async () => {
  const document = 'permit (principal, action, resource) when { context.saml.team == "staff" };';
  const blocks = { vpnEndpoints: [{ id: VPN, authorizationRules: [], authorizationPolicy: { document } }] };
  drift((account) => ({ clusters: [], vpnEndpoints: account === ACCOUNT ? [{ id: VPN }] : [] }), blocks);
  await expectRepair({ AWS_DATA_PATH: await currentModels() }, { 'policy.cedar': document });
});

it('gives the reader its entry', async () => {
  sandbox.options.admitAllCallers = false;
  for (const object of READER_OBJECTS) sandbox.account.putObject('prod', object);
  expect((await json('who')).targets).toMatchObject([{ status: 'unknown' }]);
  const [command] = /aws .*create-access-entry.*/.exec(
    await run('reader-access --principal me --cluster prod --region eu-west-1'),
  );
  expect(await shell(command)).toMatchObject({ code: 0 });
  expect((await json('who')).targets).toMatchObject([{ status: 'read' }]);
});
