import { afterEach, describe, expect, it, vi } from 'vitest';
import { logSignIn } from '../../sandbox/account/sign-ins.js';
import { DAY, MINUTE } from '../../shared/model/time.js';
import { keyInLogs, lastUseIn, VPN_USERS } from '../../shared/model/usage.js';
import { keepUsage, readUsage } from '../../shared/sources/logs/read.js';
import { connected, REGION, read, role, times } from '../inventory/support.js';
import { memoryStore } from '../support/memory-store.js';
import { useSandbox } from '../support/sandbox.js';

const NOW = Date.now();
const SSO = role('aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admins_0123456789abcdef');
const CI = role('ci/deploy');
const [PROD, VPN] = [`cluster/${REGION}/prod`, `vpn-endpoint/${REGION}/cvpn-endpoint-01`];
const GROUP = '/aws/eks/prod/cluster';
const KEY = 'ledger/usage.json';

const sandbox = useSandbox({
  clusters: [
    {
      name: 'prod',
      logging: ['audit', 'authenticator'],
      entries: [{ principalArn: SSO }, { principalArn: CI }],
      signIns: [
        { arn: SSO, session: 'Dana@example.com', lastDaysAgo: 1, everyDays: 1 },
        { arn: SSO, session: 'eli@example.com', lastDaysAgo: 8 },
        { arn: CI, session: 'build-1', lastDaysAgo: 3 },
      ],
    },
  ],
  vpnEndpoints: [
    { id: 'cvpn-endpoint-01', logGroup: 'vpn', signIns: [{ session: 'dana', lastDaysAgo: 2, everyDays: 3 }] },
  ],
});
afterEach(() => vi.useRealTimers());

const ago = (days) => new Date(NOW - days * DAY).toISOString();
const daysAgo = (time) => time && Math.round((NOW - Date.parse(time)) / DAY);
const inventory = (scope = {}) => read({ scope: { kubernetes: false, people: false, ...scope } });
const usageNow = async (options = {}, scope = {}) =>
  readUsage(await connected(), await inventory(scope), { since: ago(10), ...options });
const keep = async (store) => keepUsage(await connected(), await inventory(), store, {});
const group = () => sandbox.account.logs.group(REGION, GROUP);
const prod = () => sandbox.account.cluster('prod');
const line = (at, text) => sandbox.account.logs.put(REGION, GROUP, 'authenticator-1', at, `level=info ${text}`);
const refuse = () => sandbox.fail({ operation: 'FilterLogEvents', error: 'denied' });
const searches = () => sandbox.calls.filter(({ operation }) => operation === 'FilterLogEvents');

describe.each([[['audit', 'authenticator']], [['audit']]])('with the logs %s', (logging) => {
  it('knows the last use of each role and each person', async () => {
    prod().logging = logging;
    const { [PROD]: usage } = await usageNow();
    const last = (arn, session?) => daysAgo(lastUseIn(usage, keyInLogs(arn), session).at);
    expect([last(SSO), last(SSO, 'dana@example.com'), last(SSO, 'eli@example.com'), last(CI)]).toEqual([1, 1, 8, 3]);
    expect(lastUseIn(usage, keyInLogs(SSO), 'fay@example.com')).toEqual({ since: usage.since });
    expect(usage.since <= ago(10)).toBe(true);
    expect(usage.shortfall).toBeUndefined();
  });
});

it('calls nobody unused across an audited request that came through IAM and names no role', async () => {
  prod().logging = ['audit'];
  const user = { username: 'deploy', uid: 'aws-iam-authenticator:111122223333:AROAEXAMPLE1' };
  sandbox.account.logs.put(REGION, GROUP, 'kube-apiserver-audit-1', NOW - 2 * DAY, JSON.stringify({ user }));
  const { since, shortfall } = (await usageNow())[PROD];
  expect([daysAgo(since), shortfall]).toEqual([2, expect.stringContaining("could be anyone's")]);
});

it('counts only successful connections to that endpoint', async () => {
  for (const [id, status] of [
    ['01', 'failed'],
    ['02', 'successful'],
  ]) {
    const attempt = { 'connection-log-type': 'connection-attempt', 'connection-attempt-status': status };
    const message = JSON.stringify({ ...attempt, 'client-vpn-endpoint-id': `cvpn-endpoint-${id}`, username: 'eli' });
    sandbox.account.logs.put(REGION, 'vpn', 'any', NOW - DAY, message);
  }
  const { [VPN]: usage } = await usageNow();
  expect(usage.uses.map(({ who, session, at }) => [who, session, daysAgo(at)])).toEqual([[VPN_USERS, 'dana', 2]]);
  expect(usage.shortfall).toBeUndefined();
});

it('takes no refused sign-in for a use, and a sign-in without a session for anyone', async () => {
  line(NOW - DAY, 'msg="STS response" arn="arn:aws:sts::111122223333:assumed-role/other/eve" session=eve userid=A');
  line(NOW - 4.5 * DAY, `msg="access granted" arn="${keyInLogs(SSO)}" client="127.0.0.1:1" username=admin`);
  line(NOW - DAY, 'msg="access granted" client="127.0.0.1:1" uid="aws-iam-authenticator:administrative:eks:a"');
  const { [PROD]: usage } = await usageNow();
  expect(lastUseIn(usage, role('other')).at).toBeUndefined();
  expect(lastUseIn(usage, keyInLogs(SSO), 'fay').since).toBe(new Date(NOW - 4.5 * DAY + 1).toISOString());
  expect(usage.shortfall).toBeUndefined();
});

it('shows those who sign in through OIDC, and keeps nothing else of a request', async () => {
  prod().identityProviders = [{ name: 'okta', issuerUrl: 'https://example.com' }];
  const request = { user: { username: 'okta:dana', groups: ['ops'] }, requestObject: { password: 'hunter2' } };
  sandbox.account.logs.put(REGION, GROUP, 'kube-apiserver-audit-1', NOW - 2 * DAY, JSON.stringify(request));
  const { [PROD]: usage } = await usageNow({}, { kubernetes: true });
  expect(['User okta:dana', 'Group ops'].map((who) => daysAgo(lastUseIn(usage.oidc, who).at))).toEqual([2, 2]);
  const store = memoryStore();
  await keepUsage(await connected(), await inventory({ kubernetes: true }), store, {});
  expect(store.objects.get(KEY)).toContain('okta:dana');
  expect(store.objects.get(KEY) + JSON.stringify(usage)).not.toContain('hunter2');
});

it('leaves out the uses of an earlier role of the same name', async () => {
  sandbox.account.addPrincipal(CI, NOW - 2 * DAY);
  expect(lastUseIn((await usageNow())[PROD], keyInLogs(CI)).at).toBeUndefined();
});

it('keeps few of the sessions of CI, and calls none of the rest idle', async () => {
  for (const n of times(500, Number)) logSignIn(sandbox.account.logs, prod(), CI, `run-${n}`, NOW - DAY - n * MINUTE);
  const { [PROD]: usage } = await usageNow();
  expect(usage.uses.filter(({ who }) => who === keyInLogs(CI))).toHaveLength(21);
  const { at, since } = lastUseIn(usage, keyInLogs(CI), 'run-20');
  expect([at, Date.parse(since)]).toEqual([undefined, NOW - DAY - 20 * MINUTE + 1]);
});

it.each([
  ['off', () => (prod().logging = []), /authenticator log is off. Turn it on/, undefined],
  ['gone', () => sandbox.account.logs.groups.clear(), /does not exist/, undefined],
  ['in another class', () => (group().logGroupClass = 'INFREQUENT_ACCESS'), /the class STANDARD/, undefined],
  ['refused', () => refuse(), /Allow .*logs:FilterLogEvents.*AccessDenied/, undefined],
  ['short', () => (group().retentionInDays = 5), /retention is 5d. Raise it/, 5],
  ['of a re-created cluster', () => (prod().createdAt = new Date(ago(2))), /cluster is younger/, 2],
  ['broken', () => line(NOW - 6 * DAY, 'msg="access granted" arn="arn:aws:iam::1111'), /could be anyone's/, 6],
  ['silent for a while', () => silence(4.1, 4), /silent before .* may have been off/, 4],
  ['silent lately', () => silence(0.1, 0), /silent lately/, undefined],
])('says why logs that are %s cover less', async (_, arrange, shortfall, days) => {
  arrange();
  const { [PROD]: usage } = await usageNow();
  expect(usage.shortfall).toMatch(shortfall);
  expect(daysAgo(usage.since)).toBe(days);
});

function silence(from, until) {
  for (const write of group().writers.splice(0)) write();
  group().events = group().events.filter(
    ({ timestamp }) => timestamp < NOW - from * DAY || timestamp > NOW - until * DAY,
  );
}

it('covers the latest time when it runs out of time', async () => {
  const known = await inventory({ clusters: ['prod'] });
  Object.assign(sandbox.options, { pageSize: 20, latencyMs: 30 });
  vi.useFakeTimers({ toFake: ['Date'] });
  const onProgress = ({ events }) => events >= 100 && vi.setSystemTime(Date.now() + 10 * MINUTE);
  const { [PROD]: usage } = await readUsage(await connected(), known, { onProgress });
  expect(usage.shortfall).toMatch(/too large to read in one go/);
  expect(daysAgo(usage.since)).toBeOneOf([2, 3]);
});

describe('a store', () => {
  it('outlives the retention, and is read on from at most once an hour', async () => {
    const store = memoryStore();
    await keep(store);
    const first = searches().length;
    await keep(store);
    expect(searches()).toHaveLength(first);

    vi.useFakeTimers({ toFake: ['Date'], now: NOW + 60 * MINUTE });
    group().retentionInDays = 1;
    await keep(store);
    const { [PROD]: usage } = await usageNow({ store });
    expect(daysAgo(lastUseIn(usage, keyInLogs(SSO), 'eli@example.com').at)).toBe(8);
    expect([daysAgo(usage.since), usage.shortfall]).toEqual([12, undefined]);
    expect(
      searches()
        .slice(first)
        .map(({ input }) => input.startTime > NOW - 80 * MINUTE),
    ).toEqual(times(4, () => true));
  });

  it('does not vouch for the time since it was last read on from', async () => {
    const store = memoryStore();
    await keep(store);
    refuse();
    expect(daysAgo((await usageNow({ store }))[PROD].since)).toBe(12);
    vi.useFakeTimers({ toFake: ['Date'], now: NOW + 180 * MINUTE });
    expect((await usageNow({ store }))[PROD].since).toBeUndefined();
  });

  it('is not written by someone who may not read the logs', async () => {
    const store = memoryStore();
    refuse();
    await keep(store);
    expect(store.objects.size).toBe(0);
  });

  it('forgets a target that is gone', async () => {
    const store = memoryStore();
    await keep(store);
    sandbox.account.removeCluster('prod');
    vi.useFakeTimers({ toFake: ['Date'], now: NOW + 60 * MINUTE });
    await keep(store);
    expect(Object.keys(JSON.parse(store.objects.get(KEY)).targets)).toEqual([VPN]);
  });

  it.each(['{', '{"schemaVersion":1}', '{"schemaVersion":2}'])('that holds %s is left alone', async (body) => {
    const store = memoryStore();
    store.objects.set(KEY, body);
    await expect(keep(store)).rejects.toThrow(/left as it is/);
    const { [PROD]: usage } = await usageNow({ store, since: ago(30) });
    expect([daysAgo(usage.since), store.objects.get(KEY)]).toEqual([12, body]);
    expect(usage.shortfall).toMatch(/could not be used.*cluster is younger/);
  });
});
