import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { Organizations, paginateListAccounts } from '@aws-sdk/client-organizations';
import { SSM } from '@aws-sdk/client-ssm';
import { STS } from '@aws-sdk/client-sts';
import { afterEach, expect, it, vi } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { refuses } from './refuses.js';

const [HUB, WEB, DATA, CLOSED] = ['111122223333', '222233334444', '333344445555', '444455556666'];
const USER = { credentials: { accessKeyId: 'user', secretAccessKey: 'sandbox' } };

const sandbox = useSandbox({
  callers: { user: `arn:aws:iam::${HUB}:user/ana` },
  delegatedAdministrator: DATA,
  accounts: [
    { account: WEB, alias: 'web', assumableRoles: ['reader'], clusters: [{ name: 'prod', tags: { team: 'web' } }] },
    { account: DATA, assumableRoles: ['reader'], clusters: [{ name: 'prod', tags: { team: 'data' } }] },
    { account: CLOSED, assumableRoles: ['reader'], state: 'CLOSED' },
  ],
});

afterEach(() => vi.useRealTimers());

async function enter(account: string, { role = 'reader', as = {}, ...input }: Record<string, unknown> = {}) {
  const RoleArn = `arn:aws:iam::${account}:role/${role}`;
  const { Credentials: given } = await new STS(as).assumeRole({ RoleArn, RoleSessionName: 'test', ...input });
  return { maxAttempts: 1, credentials: { accessKeyId: given.AccessKeyId, secretAccessKey: given.SecretAccessKey } };
}

async function pageSizes() {
  const sizes = [];
  for await (const { Accounts } of paginateListAccounts({ client: new Organizations() }, {}))
    sizes.push(Accounts.length);
  return sizes;
}

it('keeps the state of each account apart', async () => {
  const [web, data] = [await enter(WEB), await enter(DATA)];
  expect((await new STS(web).getCallerIdentity()).Account).toBe(WEB);
  expect((await new EKS().listClusters()).clusters).toEqual([]);
  const prodOf = async (config) => (await new EKS(config).describeCluster({ name: 'prod' })).cluster;
  const [ofWeb, ofData] = [await prodOf(web), await prodOf(data)];
  expect([ofWeb.tags, ofData.tags]).toEqual([{ team: 'web' }, { team: 'data' }]);
  expect(ofWeb.endpoint).not.toBe(ofData.endpoint);

  await new SSM(web).putParameter({ Name: '/a', Value: 'b', Type: 'String' });
  await refuses(new SSM(data).getParameter({ Name: '/a' }), 'ParameterNotFound');
  expect(sandbox.accounts.get(WEB).parameters.get('/a').value).toBe('b');
});

it('keeps a rate limit and a fault to one account', async () => {
  sandbox.options.rateLimits = [{ service: 'eks', perSecond: 0.001, burst: 1 }];
  const [web, data] = [new EKS(await enter(WEB)), new EKS(await enter(DATA))];
  await web.listClusters();
  await refuses(web.listClusters(), 'TooManyRequestsException');
  await data.listClusters();

  sandbox.accounts.get(DATA).rateLimits = [];
  sandbox.fail({ account: HUB, service: 'eks', error: 'denied' });
  await data.listClusters();
  await refuses(new EKS().listClusters(), 'AccessDeniedException');
  expect(sandbox.calls.slice(-2).map(({ account }) => account)).toEqual([DATA, HUB]);
});

it('lists 20 accounts a page, with their states, and empty pages if asked to', async () => {
  const { Accounts } = await new Organizations().listAccounts();
  expect(Accounts.map(({ Id, State }) => [Id, State])).toEqual([
    [HUB, 'ACTIVE'],
    [WEB, 'ACTIVE'],
    [DATA, 'ACTIVE'],
    [CLOSED, 'CLOSED'],
  ]);
  for (let n = 0; n < 21; n++) sandbox.addAccount({ account: String(900_000_000_000 + n) });
  sandbox.addAccount({ account: '555566667777', inOrganization: false });
  expect(await pageSizes()).toEqual([20, 5]);
  sandbox.options.emptyAccountPages = true;
  expect(await pageSizes()).toEqual([0, 20, 0, 5]);
  await refuses(new Organizations().listAccounts({ MaxResults: 21 }), 'InvalidInputException');
});

it('lists accounts only for the management account and the delegated administrator', async () => {
  const member = new Organizations(await enter(WEB));
  await refuses(member.listAccounts(), 'AccessDeniedException');
  expect((await member.describeOrganization()).Organization.MasterAccountId).toBe(HUB);
  expect((await new Organizations(await enter(DATA)).listAccounts()).Accounts).toHaveLength(4);

  sandbox.fail({ service: 'organizations', error: 'throttled' });
  await refuses(new Organizations({ maxAttempts: 1 }).listAccounts(), 'TooManyRequestsException');
  sandbox.reset({});
  await refuses(new Organizations().listAccounts(), 'AWSOrganizationsNotInUseException');
});

it('refuses a missing role, a closed account, an untrusted caller and a wrong external ID alike', async () => {
  const web = sandbox.accounts.get(WEB);
  web.allowAssuming({ role: 'for-data', trusts: [`arn:aws:iam::${DATA}:role/reader`] });
  web.allowAssuming({ role: 'for-vendor', trusts: [HUB], externalId: 'agreed' });
  await refuses(enter(WEB, { role: 'missing' }), 'AccessDenied');
  await refuses(enter(CLOSED), 'AccessDenied');
  await refuses(enter(WEB, { role: 'for-data' }), 'AccessDenied');
  await refuses(enter(WEB, { role: 'for-vendor', ExternalId: 'other' }), 'AccessDenied');
  await enter(WEB, { role: 'for-data', as: await enter(DATA) });
  await enter(WEB, { role: 'for-vendor', ExternalId: 'agreed' });
});

it('gives a role that assumes a role one hour at most', async () => {
  sandbox.accounts.get(WEB).allowAssuming({ role: 'long', maxSessionSeconds: 7200 });
  await refuses(enter(WEB, { role: 'long', DurationSeconds: 3601 }), 'ValidationError', 'role chaining');
  await refuses(enter(WEB, { as: USER, DurationSeconds: 3601 }), 'ValidationError', 'MaxSessionDuration');
  await enter(WEB, { role: 'long', as: USER, DurationSeconds: 7200 });
});

it("refuses a session that has ended, in each service's words", async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const web = await enter(WEB, { DurationSeconds: 900 });
  vi.advanceTimersByTime(899_000);
  await new EKS(web).listClusters();
  vi.advanceTimersByTime(1000);
  await refuses(new EKS(web).listClusters(), 'ExpiredTokenException');
  await refuses(new STS(web).getCallerIdentity(), 'ExpiredToken');
  await refuses(new EC2(web).describeRegions(), 'RequestExpired');
});
