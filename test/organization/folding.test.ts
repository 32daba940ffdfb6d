// The text of many alike accounts is about as long as that of one, and still shows the account that differs.
import { describe, expect, it } from 'vitest';
import { allowing } from '../../sandbox/demo-account.js';
import type { Seed } from '../../sandbox/sandbox.js';
import { runCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { admin } from './support.js';

const IDS = Array.from({ length: 30 }, (_, n) => `${222222220000 + n}`);
const ALL = '--account all --role audit --region eu-west-1';
const arn = (id: string, name: string) => `arn:aws:iam::${id}:${name}`;
const developers = (id: string) =>
  arn(id, `role/aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Developers_abcd${id}`);
const may = (Action: string) => ({ own: allowing({ Action, Resource: '*' }) });

function alike(id: string, assumers = ['user/ana']): Seed {
  const trustPolicy = allowing({ Principal: { AWS: assumers.map((one) => arn(id, one)) }, Action: 'sts:AssumeRole' });
  const entries = [admin(id), { ...admin(id), principalArn: developers(id) }];
  return {
    account: id,
    regions: ['eu-west-1'],
    assumableRoles: ['audit'],
    principals: [
      ...assumers.map((one) => arn(id, one)),
      { arn: arn(id, 'role/ops'), trustPolicy },
      { arn: arn(id, 'role/owner'), policies: may('*') },
      { arn: arn(id, 'role/pipeline'), policies: may('eks:*') },
    ],
    clusters: [
      { name: 'prod', entries, ageInDays: 10 + IDS.indexOf(id) },
      { name: 'staging', entries: [...entries, admin(id, 'ci')] },
    ],
    vpnEndpoints: [
      { id: `cvpn-endpoint-00000${id}`, tags: { Name: 'staff' }, rules: [{ targetNetworkCidr: '10.0.0.0/16' }] },
    ],
  };
}

const organization = ([first, ...accounts]: Seed[]): Seed => ({ ...first, accounts });
const sandbox = useSandbox(organization(IDS.map((id) => alike(id))));
const run = (command: string, cwd?: string) => runCli(command.split(' '), { cwd });
const text = async (command: string, cwd?: string) => (await run(command, cwd)).stdout;

async function expectAtMostTwice(all: string): Promise<void> {
  const one = await text(`who --account ${IDS[1]} --role audit --region eu-west-1`);
  expect(one).toMatch(/role\/ops.*role\/pipeline.*role\/owner.*VPN staff/s);
  expect(all.split('\n').length, all).toBeLessThanOrEqual(2 * one.split('\n').length);
  expect(all.length, all).toBeLessThanOrEqual(2 * one.length);
}

describe('who', () => {
  it('is at most twice as long on 30 alike accounts as on one, and names them', async () => {
    const all = await text(`who ${ALL}`);
    await expectAtMostTwice(all);
    expect(all).toMatch(/Developers \(SSO\) +on all 60 clusters in 30 accounts \[1\]/);
    expect(all).toMatch(/role\/ci +on staging \(eu-west-1\) in 30 accounts \[1\]/);
    expect(all).toContain(`[1]   ${IDS.join(', ')}\n`);
  });

  it('shows the account that has more, and the one that has less', async () => {
    sandbox.accounts.get(IDS[7]).putEntry('prod', admin(IDS[7], 'ci'));
    sandbox.accounts.get(IDS[9]).cluster('prod').entries.delete(arn(IDS[9], 'role/ops'));
    const all = await text(`who ${ALL}`);
    await expectAtMostTwice(all);
    expect(all).toMatch(new RegExp(`role/ci +on .*prod \\(eu-west-1\\) in account ${IDS[7]}`));
    expect(all).toMatch(new RegExp(`role/ops +on all clusters but prod \\(${IDS[9]}, eu-west-1\\)`));
  });

  it('keeps a role apart that someone else can assume, though the text has no room to name them', async () => {
    const crowd = [...'abcdefghi'].map((name) => `user/${name}`);
    const ids = IDS.slice(0, 6);
    sandbox.reset(organization(ids.map((id) => alike(id, [...crowd, id === ids[3] ? 'user/zed' : 'user/yan']))));
    const all = await text(`who ${ALL}`);
    expect(all).toMatch(new RegExp(`${arn(ids[3], 'role/ops')}\n +on prod \\(${ids[3]}`));
    expect(all).toMatch(
      new RegExp(`role/ops +on prod, staging .* in 5 accounts \\[2].*\\[2] +those of \\[1] but ${ids[3]}`, 's'),
    );
  });

  it("lists the teams' own roles together only where they have the same access", async () => {
    const ids = IDS.slice(0, 4);
    sandbox.reset(organization(ids.map((id) => alike(id))));
    for (const [n, id] of ids.entries())
      sandbox.accounts.get(id).putEntry(n < 3 ? 'staging' : 'prod', admin(id, `t${n}`));
    const all = await text(`who ${ALL}`);
    expect(all).toContain(`\n  role/t0 (${ids[0]}), role/t1 (${ids[1]}), role/t2 (${ids[2]})\n`);
    expect(all).toMatch(new RegExp(`${arn(ids[3], 'role/t3')}\n +on prod \\(${ids[3]}`));
  });

  it('gives one step for all accounts, with the command for each', async () => {
    const all = await text(`who role/ci ${ALL}`);
    expect(all).toContain('Delete the access entry of role/ci on staging, in 30 accounts [1]');
    const commands = [...all.matchAll(/grep (\d+) && aws eks delete-access-entry .*=(\S+)$/gm)];
    expect(commands.map(([, id, principal]) => [id, principal])).toEqual(IDS.map((id) => [id, arn(id, 'role/ci')]));
  });
});

describe('in four accounts, of which the last has one more entry', () => {
  const ids = IDS.slice(0, 4);
  const inAll = `prod (eu-west-1) in accounts ${ids.join(', ')}`;
  const times = (all: string, part: string) => all.split(part).length - 1;

  it("scan and history tell a permission set's roles once", async () => {
    sandbox.reset(organization(ids.map((id) => alike(id))));
    sandbox.accounts.get(ids[3]).putEntry('prod', admin(ids[3], 'odd'));
    const clusters = [{ name: 'prod', accessEntries: [admin('${account}')] }];
    const cwd = workspace({ 'access.yaml': JSON.stringify({ version: 1, regions: ['eu-west-1'], clusters }) });
    for (const command of ['scan', 'history']) {
      const all = await text(`${command} ${ALL} --cluster prod --state kept`, cwd);
      expect(all).toContain(inAll);
      expect(all).toContain('AWSReservedSSO_Developers_*');
      expect(all).not.toContain('Developers_abcd');
      expect(all).toMatch(new RegExp(`cluster prod \\(${ids[3]}, eu-west-1\\).*\n.*role/odd`));
    }
  });

  it('migration-check tells a mapping once, and writes one block for it', async () => {
    const mapped = (id: string): Seed => {
      const names = id === ids[3] ? ['prod', 'odd'] : ['prod'];
      const mapRoles = (name: string) => `- { rolearn: "${arn(id, `role/${name}-admin`)}", groups: [system:masters] }`;
      return {
        ...alike(id),
        principals: names.map((name) => arn(id, `role/${name}-admin`)),
        clusters: names.map((name) => ({
          name,
          authenticationMode: 'API_AND_CONFIG_MAP',
          kubernetes: { awsAuth: { mapRoles: mapRoles(name) } },
        })),
      };
    };
    sandbox.reset(organization(ids.map(mapped)));
    const { code, stdout } = await run(`migration-check ${ALL}`);
    expect([code, times(stdout, 'role/prod-admin loses'), times(stdout, '::${account}:role/prod-admin')]).toEqual([
      2, 1, 1,
    ]);
    expect(stdout).toContain(inAll);
    expect(stdout).toMatch(new RegExp(`cluster odd \\(${ids[3]}, eu-west-1\\): not ready.*role/odd-admin loses`, 's'));

    const cwd = workspace();
    await run(`migration-check ${ALL} --out entries.yaml`, cwd);
    const { plan } = JSON.parse(await text(`plan ${ALL} --desired entries.yaml --format json`, cwd));
    const created = plan.actions.filter((one) => one.operation === 'CreateAccessEntry' && one.target === 'prod');
    expect(created.map(({ subject }) => subject)).toEqual(ids.map((id) => arn(id, 'role/prod-admin')));
  });
});
