import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { answerFrom, whoHasAccess } from '../../shared/access/who/who.js';
import { targetKey } from '../../shared/model/target.js';
import { DAY, later } from '../../shared/model/time.js';
import { keyInLogs, VPN_USERS } from '../../shared/model/usage.js';
import { pageData } from '../../shared/report/html/page-data.js';
import { selectAccess } from '../../shared/report/html/select/access.js';
import { csvOfView } from '../../shared/report/html/select/csv.js';
import { whoText } from '../../shared/report/who/text.js';
import * as build from '../support/builders.js';
import { trustPolicy } from '../support/iam.js';
import { whoCsv } from './answers.js';
import { bind, mapping, opened } from './support.js';

const { ACCOUNT, iamOf, inventoryOf, liveEndpoint, liveEntry, liveRule, NOW, policy, role, ssoRole } = build;
const ago = (days: number) => later(NOW, -days * DAY);
const [DEVS, DEPLOY, FRESH] = [ssoRole('Devs', 'a'), role('ci/deploy'), role('fresh')];
const [ANA, BEN] = ['Ana@example.com', 'ben@example.com'];
const OFF = 'The authenticator log is off.';

const use = (who: string, days: number, session?: string) => ({
  who: who.startsWith('arn:') ? keyInLogs(who) : who,
  session: session?.toLowerCase(),
  at: ago(days),
});
const logOf = (uses = [], days = 100) => ({ covered: [], since: ago(days), uses });

function world({ cluster = logOf(), vpn = logOf(), members = [ANA, BEN] } = {}) {
  const entry = (arn, days) => liveEntry(arn, { accessPolicies: [policy('View')], createdAt: ago(days) });
  const prod = opened(
    [mapping('444455556666')],
    [
      bind({ kind: 'ServiceAccount', name: 'web/app' }, 'edit'),
      bind({ kind: 'User', name: 'okta:cy' }, 'edit'),
      bind({ kind: 'User', name: `arn:aws:sts::${ACCOUNT}:assumed-role/deploy/release` }, 'cluster-admin'),
      bind(
        { kind: 'User', name: `arn:aws:sts::${ACCOUNT}:assumed-role/${DEVS.split('/').at(-1)}/ben-example.com` },
        'edit',
      ),
    ],
    {
      entries: [entry(DEVS, 140), entry(DEPLOY, 140), entry(FRESH, 2)],
      identityProviders: { providers: [{ name: 'okta', issuerUrl: 'https://okta.example', usernamePrefix: 'okta:' }] },
    },
  );
  const endpoint = liveEndpoint({ rules: [liveRule('10.0.0.0/16', 'g-1')] });
  const trust = trustPolicy({ Effect: 'Allow', Principal: { AWS: DEVS }, Action: 'sts:AssumeRole' });
  return inventoryOf({
    clusters: [prod],
    endpoints: [endpoint],
    iam: iamOf([DEVS, FRESH, { arn: DEPLOY, createdAt: ago(150), trust }]),
    people: {
      readAt: NOW.toISOString(),
      roles: [{ arn: DEVS, users: [], groupIds: ['g-1'] }],
      groups: [{ id: 'g-1', name: 'Engineering', members: members.map((name) => ({ name })) }],
    },
    usage: { [targetKey(prod)]: cluster, [targetKey(endpoint)]: vpn },
  });
}

const useIn = ({ lastUsed, unusedSince, usageUnknown }) => ({ lastUsed, unusedSince, usageUnknown });
const rowOf = (inventory, principal: string, question = {}, grade = undefined) =>
  whoHasAccess(inventory, question).access.find(
    (row) => row.principal === principal && (grade ? row.grade === grade : !row.condition),
  );
const useOf = (...asked: Parameters<typeof rowOf>) => useIn(rowOf(...asked));
const unknown = (why: string) => ({ usageUnknown: expect.stringContaining(why) });

describe('last use', () => {
  const busy = world({
    cluster: { ...logOf([use(DEVS, 1, ANA), use(DEPLOY, 3, BEN)]), oidc: logOf([use('User okta:cy', 5)]) },
    vpn: logOf([use(VPN_USERS, 2, ANA)]),
  });

  it("is a role's own, whatever its path, and no older than its entry", () => {
    expect(useOf(busy, DEPLOY)).toEqual({ lastUsed: ago(3) });
    expect(useOf(world(), DEPLOY)).toEqual({ unusedSince: ago(100) });
    expect(useOf(busy, FRESH)).toEqual({ unusedSince: ago(2) });
    expect(useOf(busy, 'user okta:cy')).toEqual({ lastUsed: ago(5) });
  });

  it('shows no silence from before its entry, after a use through an earlier one', () => {
    const { routes } = answerFrom(world({ cluster: logOf([use(FRESH, 95)]) }), { principals: [FRESH] });
    expect(routes[0].seen()).toEqual({ use: { lastUsed: ago(95) }, idleSince: ago(2) });
  });

  it.each([DEVS, 'g-1'])("is each person's own behind %s", (principal) => {
    const lastUsed = ago(principal === DEVS ? 1 : 2);
    expect(rowOf(busy, principal).usageByPerson).toEqual({ [ANA]: { lastUsed }, [BEN]: { unusedSince: ago(100) } });
    expect(useOf(busy, principal, { principals: [ANA] })).toEqual({ lastUsed });
    expect(useOf(busy, principal, { principals: [BEN] })).toEqual({ unusedSince: ago(100) });
  });

  it("is that person's, for a binding to one session of a permission set", () => {
    expect(useOf(busy, DEVS, {}, 'write')).toEqual({ unusedSince: ago(100) });
  });

  it('is unknown where the logs cannot tell', () => {
    expect(useOf(busy, 'serviceaccount web/app')).toEqual(unknown('only for those who sign in through IAM'));
    expect(useOf(busy, 'g-1')).toEqual(unknown('name no rule'));
    // Anyone may name a session after Ben, and Ana may name hers anything.
    for (const name of [ANA, BEN]) expect(useOf(busy, DEPLOY, { principals: [name] })).toEqual(unknown('chooses'));
    expect(useOf(busy, DEPLOY, {}, 'cluster-admin')).toEqual(unknown('chooses'));
    expect(useOf(world({ cluster: { covered: [], uses: [], shortfall: OFF } }), DEPLOY)).toEqual({ usageUnknown: OFF });
  });

  it.each([
    ['a certificate', [use(VPN_USERS, 9), use(VPN_USERS, 2, ANA)], 'name nobody'],
    ['names of another form', [use(VPN_USERS, 2, 'benjamin.b@example.com')], 'another name'],
  ])('is unknown for a VPN user who may have connected with %s', (_, uses, why) => {
    expect(useOf(world({ vpn: logOf(uses) }), 'g-1', { principals: [BEN] })).toEqual(unknown(why));
  });

  it('is unknown for a user whose name cannot be a session name', () => {
    const inventory = world({ cluster: logOf([use(DEVS, 1, 'jo_doe')]), members: ['Jo Doe'] });
    expect(useOf(inventory, DEVS, { principals: ['Jo Doe'] })).toEqual(unknown('another name'));
  });

  it('is left out unless the logs were read', () => {
    expect(JSON.stringify(whoHasAccess({ ...busy, usage: undefined }))).not.toMatch(/lastUsed|unusedSince|usage/);
  });

  it.each([{}, { principals: [BEN] }, { unused: '90d' }])('is the same in the CSV and the page, for %j', (question) => {
    const answer = answerFrom(busy, question);
    const linesIn = (csv: string) =>
      parse(csv, { columns: true })
        .filter(({ row }) => row === 'access')
        .map((line) =>
          ['principal', 'grade', 'person', 'last_used', 'unused_since', 'usage_unknown'].map((key) => line[key]),
        )
        .sort();
    const page = pageData({ accounts: [{ inventory: busy }], answer });
    const lines = linesIn(whoCsv(answer));
    expect(lines).toContainEqual([DEVS, 'read-only', BEN, '', ago(100), '']);
    expect(linesIn(csvOfView(page, { tab: 'access', components: '1' }))).toEqual(lines);
    if (question.principals) expect(JSON.stringify(page)).not.toContain(ANA);
  });

  it('does not find a busy person in a page of what is unused', () => {
    const page = pageData({ accounts: [{ inventory: busy }], answer: answerFrom(busy, { unused: '90d' }) });
    expect(page.verdict).toBe('Access with no use seen in 90d');
    const { clusters } = selectAccess(page, { tab: 'access' });
    const ways = clusters.answers.find(({ holder }) => holder.principal === DEVS).ways;
    expect(ways.map(({ people }) => people.map(({ name }) => name))).toEqual([[BEN], [BEN]]);
    const hers = selectAccess(page, { tab: 'access', who: ANA });
    expect([...hers.clusters.answers, ...hers.vpn.answers].map(({ holder }) => holder.principal)).not.toContain(DEVS);
  });

  it('names the idle people of a busy permission set in the text', () => {
    expect(whoText(answerFrom(busy))).toMatch(/last used 2026-05-31\s+no use seen since 2026-02-21 by ben@example.com/);
  });

  it('keeps, with `unused`, only the idle people of what is in use', () => {
    const question = { unused: '90d' };
    expect(whoHasAccess(busy, question).complete).toBe(true);
    expect(rowOf(busy, DEPLOY, question)).toBeUndefined();
    for (const principal of [DEVS, 'g-1']) {
      expect(rowOf(busy, principal, question)).toMatchObject({ people: [BEN], unusedSince: ago(100) });
    }
    expect(useOf(busy, DEPLOY, { unused: '2d' })).toEqual({ lastUsed: ago(3) });
    expect(useOf(busy, DEPLOY, { unused: '2d', principals: [ANA] })).toEqual({ unusedSince: later(ago(3), 1) });
  });

  it('is incomplete, with `unused`, where the logs are short or were not read', () => {
    const { complete, cannotSee } = whoHasAccess(busy, { unused: '101d' });
    expect(complete).toBe(false);
    expect(cannotSee).toContainEqual(expect.stringContaining('Use of cluster prod (eu-west-1) before 2026-02-21'));
    expect(whoHasAccess({ ...busy, usage: undefined }, { unused: '1d' }).complete).toBe(false);
  });

  it.each(['90', '0d', '3m', '-1d', 'soon'])('refuses %s as a time', (unused) => {
    expect(() => whoHasAccess(busy, { unused })).toThrow('such as 90d');
  });

  it('never calls anyone unused for a time that was not covered, or in which they may have signed in', () => {
    const days = fc.integer({ min: 1, max: 130 });
    const signIn = fc.tuple(fc.constantFrom(DEVS, DEPLOY, VPN_USERS), days, fc.constantFrom(ANA, BEN, undefined));
    const signIns = fc.uniqueArray(signIn, { selector: ([who, , session]) => `${who} ${session}`, maxLength: 6 });
    const property = fc.property(signIns, fc.option(days), fc.option(days), (all, covered, asked) => {
      const log = { covered: [], uses: all.map((one) => use(...one)), ...(covered && { since: ago(covered) }) };
      const question = asked ? { unused: `${asked}d` } : {};
      const { access, complete } = whoHasAccess(world({ cluster: log, vpn: log }), question);
      expect(complete).toBe(!asked || (covered !== null && covered >= asked));
      for (const row of access) {
        expect(Object.values(useIn(row)).filter(Boolean)).toHaveLength(1);
        const who = row.principal === 'g-1' ? VPN_USERS : row.principal;
        const claims = [
          [row.people, row],
          ...Object.entries(row.usageByPerson ?? {}).map(([name, own]) => [[name], own]),
        ];
        for (const [people, { unusedSince, lastUsed }] of claims) {
          if (asked && lastUsed) expect(lastUsed < ago(asked)).toBe(true);
          if (!unusedSince) continue;
          expect(covered !== null && unusedSince >= ago(covered)).toBe(true);
          const theirs = all.filter(([by, , name]) => by === who && (who === DEPLOY || !name || people.includes(name)));
          expect(theirs.filter(([, when]) => ago(when) >= unusedSince)).toEqual([]);
        }
      }
    });
    fc.assert(property);
  });
});
