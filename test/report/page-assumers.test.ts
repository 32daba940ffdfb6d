import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { answerFrom } from '../../shared/access/who/who.js';
import { pageData } from '../../shared/report/html/page-data.js';
import { selectAccess } from '../../shared/report/html/select/access.js';
import { csvOfView } from '../../shared/report/html/select/csv.js';
import { describeAmount } from '../../shared/report/html/select/targets.js';
import { inventoryOf, liveCluster, role, ssoRole, user } from '../support/builders.js';
import { allowing, iamOf } from '../support/iam.js';
import { entry } from './page.js';

const OWNERS = ssoRole('Owners', 'a');
const APPS = Array.from({ length: 100 }, (_, n) => `app-${n}`);
const SERVICE = { Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { Service: 'lambda.amazonaws.com' } };
const inventory = inventoryOf({
  clusters: [liveCluster({ entries: APPS.map((name) => entry(name)) })],
  ...iamOf({
    roles: {
      ...Object.fromEntries(APPS.map((name) => [name, {}])),
      [OWNERS]: { trust: [], attached: ['AdministratorAccess'] },
      ci: { trust: SERVICE, policies: { 'ci-eks': { Sid: 'Everything', ...allowing('eks:*') } } },
    },
    users: { bot: { policies: { own: allowing('sts:AssumeRole', role('app-7')) } } },
  }),
  people: { roles: [{ arn: OWNERS, users: [{ name: 'olga' }], groupIds: [] }], groups: [] },
});
const data = pageData({ accounts: [{ inventory }] });
const rowsOf = (page, who) =>
  parse(csvOfView(page, { tab: 'access', who }), { columns: true }).filter(({ row }) => row !== 'note');

it('finds a role by who can assume it, and names the statement that lets someone in', () => {
  expect(rowsOf(data, 'bot')).toMatchObject([{ principal: role('app-7'), assumed_by: 'user/bot', person: '' }]);
  expect(rowsOf(data, 'ci')).toMatchObject([{ row: 'self-grant', note: expect.stringMatching(/ci-eks.*Everything/) }]);
});

it("holds the account's administrators and their people a few times, and not for each role", () => {
  expect(rowsOf(data, 'olga').filter(({ row }) => row === 'access')).toHaveLength(APPS.length);
  const { removals, removalsBehind, ...paths } = data;
  for (const name of ['olga', 'AWSReservedSSO_Owners']) {
    for (const part of [paths, removals, removalsBehind])
      expect(JSON.stringify(part).split(name).length - 1).toBeLessThan(4);
  }
});

it('holds nothing of the others when it was asked about one name', () => {
  const page = pageData({ accounts: [{ inventory }], answer: answerFrom(inventory, { principals: ['bot'] }) });
  expect(rowsOf(page, undefined)).toMatchObject([{ principal: role('app-7'), assumed_by: 'user/bot' }]);
  expect(JSON.stringify(page)).not.toMatch(/olga|Owners|ci-eks/);
});

it('finds a role whose trust policy names a user, where policies were not read', () => {
  const trust = { ...SERVICE, Principal: { AWS: user('leaver') } };
  const { iam } = iamOf({ roles: { 'app-1': { trust } }, users: { leaver: {} } });
  const policies = { failure: { reason: 'Access denied.', transient: false } };
  const page = pageData({ accounts: [{ inventory: { ...inventory, iam, policies } }] });
  expect(rowsOf(page, 'leaver').filter(({ row }) => row === 'access')).toMatchObject([
    { principal: role('app-1'), assumed_by: expect.stringMatching(/^unknown: /) },
  ]);
});

it('never says that nobody can, where policies were not read', () => {
  const policies = { failure: { reason: 'Access denied.', transient: false } };
  const page = pageData({ accounts: [{ inventory: { ...inventory, policies } }] });
  const { clusters, selfGrants } = selectAccess(page, { tab: 'access', who: 'bot' });
  expect(describeAmount(0, 'principal', clusters)).toMatch(/^Incomplete/);
  expect(describeAmount(0, 'principal', selfGrants)).toBe('Not read');
  expect(rowsOf(page, 'role/app-7')).toMatchObject([{ assumed_by: expect.stringMatching(/^unknown: /) }]);
  expect(page.warnings.join()).not.toContain('Identity Center');
});
