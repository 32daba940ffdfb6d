import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { addRemovals } from '../../shared/access/removal/of-answer.js';
import { answerFrom } from '../../shared/access/who/who.js';
import { withoutPlace, withPlace } from '../../shared/report/html/ends.js';
import { pageData } from '../../shared/report/html/page-data.js';
import { csvOfView } from '../../shared/report/html/select/csv.js';
import { whoCsv } from '../../shared/report/who/csv.js';
import {
  ACCOUNT,
  inventoryOf,
  liveCluster,
  liveEndpoint,
  liveEntry,
  liveRule,
  policy,
  REGION,
  ssoRole,
  user,
} from '../support/builders.js';
import { iamOf } from '../support/iam.js';
import { bind, opened } from '../who/support.js';
import { entry } from './page.js';

const stepsIn = (csv: string) =>
  parse(csv, { columns: true })
    .filter(({ row }) => row === 'access')
    .map((row) => [row.target, row.principal, row.person, row.via, row.remove, row.remove_command].join(' | '))
    .sort();

const ADMINS = ssoRole('Admins', 'a');
const withPeople = (...users: object[]) => ({
  clusters: [liveCluster({ entries: [liveEntry(ADMINS, { accessPolicies: [policy('ClusterAdmin')] })] })],
  people: { roles: [{ arn: ADMINS, users: [], groupIds: ['g'] }], groups: [{ id: 'g', name: 'Ops', members: users }] },
});

it.each([{}, { namespace: 'web' }])('gives each path of %j the step that who gives it', (question) => {
  const bindings = [bind('auditors', 'view', 'api'), bind('auditors', 'view', 'web')];
  const entries = [entry('ops', policy('View', 'api'), policy('AdminView', 'web'), policy('Edit', 'web'))];
  const live = withPeople({ name: 'ana' }, { name: 'ben' });
  const clusters = [...live.clusters, ...['a', 'ops'].map((name) => opened([], bindings, { name, entries }))];
  const inventory = inventoryOf({ ...live, clusters });
  const answer = answerFrom(inventory, question);
  addRemovals(answer, inventory);
  const expected = stepsIn([...whoCsv(answer)].join(''));
  expect(expected.join()).toMatch(/Take group auditors out of RoleBinding web.*Take ana out of the group Ops/s);
  expect(stepsIn(csvOfView(pageData({ accounts: [{ inventory }] }), { tab: 'access', ...question }))).toEqual(expected);
});

it.each(['ana', 'Ops', 'Admins', 'user/bot'])('gives a search for %s the steps that who gives that name', (name) => {
  const Principal = { AWS: [ADMINS, user('bot')] };
  const inventory = inventoryOf({
    ...withPeople({ name: 'ana' }, { name: 'ben' }),
    clusters: [liveCluster({ entries: [entry('on-call')] })],
    ...iamOf({
      roles: {
        [ADMINS]: { trust: [] },
        'on-call': { trust: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal }] },
      },
      users: { bot: {} },
    }),
  });
  const answer = answerFrom(inventory, { principals: [name] });
  addRemovals(answer, inventory);
  const expected = stepsIn([...whoCsv(answer)].join(''));
  expect(expected.join()).toMatch(/role\/on-call.*(Take|Stop)/);
  expect(expected.join()).not.toContain('access entry of');
  expect(stepsIn(csvOfView(pageData({ accounts: [{ inventory }] }), { tab: 'access', who: name }))).toEqual(expected);
});

it("does not offer a rule for all groups as one person's to remove", () => {
  const endpoints = [liveEndpoint({ rules: [liveRule('10.30.0.0/24'), liveRule('10.40.0.0/24', 'dba')] })];
  const data = pageData({ accounts: [{ inventory: inventoryOf({ ...withPeople({ name: 'ana' }), endpoints }) }] });
  expect(csvOfView(data, { tab: 'access' })).toContain('--revoke-all-groups');
  const hers = csvOfView(data, { tab: 'access', who: 'ana' });
  expect(hers).toContain('It is not theirs alone');
  expect(hers).not.toContain('--revoke-all-groups');
});

it("holds a fleet's steps once", () => {
  const clusters = Array.from({ length: 50 }, (_, n) => liveCluster({ name: `cluster-${n}`, entries: [entry('ops')] }));
  const data = pageData({ accounts: [{ inventory: inventoryOf({ clusters }) }] });
  expect(data.removals).toHaveLength(1);
  expect(csvOfView(data, { tab: 'access' })).toContain('--cluster-name=cluster-49 ');
});

it('does not take a character of a name for a blank', () => {
  const place = { account: ACCOUNT, region: REGION, name: 'prod' };
  const removal = { key: 'k', summary: 'Take \uE002, \uE003\uE006 and $& from prod' };
  expect(withPlace(withoutPlace(removal, place), place)).toEqual(removal);
});

it('withholds a membership in every account if one would lose its last admin', () => {
  const [both, alone] = [withPeople({ name: 'ana' }, { name: 'ben' }), withPeople({ name: 'ana' })];
  const accounts = [both, { ...alone, account: '444455556666' }].map((live) => ({ inventory: inventoryOf(live) }));
  const steps = stepsIn(csvOfView(pageData({ accounts }), { tab: 'access', who: 'ana' }));
  expect(steps).toEqual([expect.stringContaining('last working'), expect.stringContaining('last working')]);
});

it("has lines in who's CSV for a disabled person only if they are named", () => {
  const inventory = inventoryOf(withPeople({ name: 'ana' }, { name: 'gone', disabled: true }));
  const csvFor = (principals?: string[]) => [...whoCsv(answerFrom(inventory, { principals }))].join('');
  expect(csvFor(['gone'])).toMatch(/^access,.*disabled in Identity Center.*,gone,Ops,/m);
  expect(csvFor()).not.toContain('gone');
});
