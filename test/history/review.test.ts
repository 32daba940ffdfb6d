import '../support/unpaced.js';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterAll, expect, it, vi } from 'vitest';
import { askHistory } from '../../shared/history/ask.js';
import { answerHistory, fetchHistory } from '../../shared/history/remote.js';
import { DAY, later } from '../../shared/model/time.js';
import { newRunId } from '../../shared/run/context.js';
import { endGrants } from '../../shared/run/end-grants.js';
import { recordScan } from '../../shared/run/record-scan.js';
import { scan } from '../../shared/run/scan.js';
import { directoryStore } from '../../shared/store/directory.js';
import { ADMINS, DIRECTORY, RULE, ssoRole } from '../people/support.js';
import { useEngine } from '../safety/harness.js';
import { admin, role, VPN } from '../stack/account.js';
import { runCli, workspace } from '../support/cli.js';
import { csvOf } from './support.js';

const { sandbox, start } = useEngine();
const ON_CALL = ssoRole('OnCall');
const VIEWER = {
  principalArn: ssoRole('Billing'),
  accessPolicies: [
    { policyArn: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy', accessScope: { type: 'cluster' } },
  ],
};
const at = (time: string) => new Date(`2025-${time}Z`).toISOString();
const Q2 = { since: at('04-01T00:00'), until: at('06-30T23:59:59.999') };
const rowsOf = (csv: string) => parse<Record<string, string>>(csv, { columns: true });
let store: ReturnType<typeof directoryStore>;
const ask = (question) => askHistory(store, { ...Q2, ...question }, new Date());

/** A scan each Monday and around the outage, from before the quarter to after it. */
async function replay() {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(at('03-17T00:00')) });
  const accessEntries = [
    { ...admin(ADMINS), reason: 'Runs the platform', expires: '2025-12-31T00:00:00Z' },
    { ...admin(ON_CALL), onRequest: '4h' },
    VIEWER,
  ];
  const { base, ask: request } = await start(
    {
      principals: [ON_CALL, role('vendor')],
      clusters: ['prod', 'test'].map((name) => ({ name, entries: [admin(ADMINS), VIEWER] })),
      vpnEndpoints: [{ id: VPN, rules: [RULE] }],
      directory: { ...DIRECTORY, permissionSets: [...DIRECTORY.permissionSets, { name: 'OnCall', users: ['eve'] }] },
    },
    JSON.stringify({
      ...{ version: 1, regions: ['eu-west-1'], people: true },
      clusters: [{ name: '*', accessEntries }],
      vpnEndpoints: [{ id: VPN, authorizationRules: [{ ...RULE, reason: 'Backups' }] }],
    }),
  );
  store = base.store = directoryStore(join(workspace({}), 'state'));
  const { directory } = sandbox.account;
  const context = () => ({ ...base, runId: newRunId(new Date()) });
  const run = async (time: string) => {
    vi.setSystemTime(at(time));
    const own = context();
    await recordScan(own, await scan(own));
  };
  let allow: () => void;
  const after = {
    '03-17': () => directory.join('Platform', 'early'),
    '03-24': () => directory.leave('Platform', 'early'),
    '04-14': () => directory.join('Platform', 'gus'),
    '05-05': () => directory.leave('Platform', 'ben'),
    '05-11': () => (allow = sandbox.fail({ operation: 'ListInstances', error: 'denied' })),
    '05-12': () => allow(),
    '05-19': () => directory.putUser({ name: 'cy', disabled: true }),
    async '06-02'() {
      vi.setSystemTime(at('06-02T14:00'));
      await request({ action: 'grant', name: 'OnCall', cluster: 'prod', for: '1h', reason: 'INC-42' });
      await run('06-02T14:15');
      vi.setSystemTime(at('06-02T15:00'));
      await endGrants(context());
    },
    async '06-09'() {
      vi.setSystemTime(at('06-15T06:00'));
      await request({ action: 'snooze', principal: 'vendor', for: '3d', reason: 'Migration', requestedBy: 'ana' });
      sandbox.account.putEntry('prod', admin(role('vendor')));
    },
    '06-16': () => sandbox.account.cluster('prod').entries.delete(role('vendor')),
    '07-07': () => directory.join('Platform', 'late'),
  };
  const mondays = Array.from({ length: 18 }, (_, week) => later(at('03-17T00:00'), week * 7 * DAY).slice(5, 10));
  for (const day of [...mondays, '05-11', '05-13'].sort()) {
    await run(`${day}T06:00`);
    await after[day]?.();
  }
  vi.useRealTimers();
}
afterAll(() => vi.useRealTimers());

it('says which people could administer prod in the second quarter, and why', async () => {
  await replay();
  const question = '--since 2025-04 --until 2025-06 --cluster prod --grade cluster-admin --format csv';
  const csv = (await runCli(['history', '--state', store.location, ...question.split(' ')])).stdout;
  const rows = rowsOf(csv);
  const access = rows.filter(({ row }) => row === 'access');
  const short = (time: string) => time.slice(5, 16);
  expect(
    access
      .map((row) =>
        [
          row.person || row.subject,
          row.person_group,
          short(row.held_from),
          short(row.held_until),
          row.reason || row.grant_reason || row.snooze_reason,
        ].join(),
      )
      .sort(),
  ).toEqual([
    'ana,,04-01T00:00,06-30T23:59,Runs the platform',
    'ana,Platform,04-01T00:00,06-30T23:59,Runs the platform',
    `${role('vendor')},,06-09T06:00,06-23T06:00,Migration`,
    'ben,Platform,04-01T00:00,05-11T06:00,Runs the platform',
    'cy,,04-01T00:00,05-26T06:00,Runs the platform',
    'eve,,06-02T14:00,06-02T15:00,INC-42',
    'gus,Platform,04-14T06:00,06-30T23:59,Runs the platform',
  ]);
  const of = (name: string) => access.find(({ person }) => person === name);
  expect(of('cy')).toMatchObject({ note: 'The user was disabled.', expires: '2025-12-31T00:00:00.000Z' });
  expect(of('gus')).toMatchObject({ joined_earliest: at('04-14T06:00'), joined_latest: at('04-21T06:00') });
  expect(of('eve')).toMatchObject({
    grant_requester: expect.stringMatching(/^arn:aws:/),
    grant_until: at('06-02T15:00'),
    began_by: at('06-02T14:00'),
    began_latest: at('06-02T14:00'),
  });
  expect(of('')).toMatchObject({ snooze_requester: 'ana', people_unknown: 'It is not a role of Identity Center.' });
  expect(rows.filter(({ row }) => row === 'gap')).toMatchObject([
    {
      section: 'people',
      subject: ADMINS,
      gap_cause: 'unreadable',
      gap_from: at('05-11T06:00'),
      gap_to: at('05-13T06:00'),
    },
  ]);

  // The unreadable day is a gap, in which people are presumed, and which an answer about anyone shows.
  const outage = { since: at('05-12T00:00'), until: at('05-12T23:59'), clusters: ['prod'], grade: 'cluster-admin' };
  const during = rowsOf(csvOf(await ask(outage))).filter(({ row }) => row === 'access');
  expect(during.map(({ person, certainty }) => `${person} ${certainty}`).sort()).toEqual(
    ['ana', 'ana', 'cy', 'gus'].map((name) => `${name} presumed`),
  );
  expect(await ask({ ...outage, principals: ['zed'] })).toMatchObject({ periods: [], gaps: [{ section: 'people' }] });

  // A person's name finds their clusters and VPN rules, and nobody else's rows.
  const ofBen = rowsOf(csvOf(await ask({ principals: ['BEN'] }))).filter(({ row }) => row === 'access');
  expect(ofBen.map(({ target, person, reason }) => [target, person, reason].join())).toEqual([
    'prod,ben,Runs the platform',
    'test,ben,Runs the platform',
    `${VPN},ben,Backups`,
  ]);
  expect(csvOf(await ask({ principals: ['!ana'] }))).not.toMatch(/,ana,(Platform)?,,2025/);

  // The same answer arrives in parts.
  let calls = 0;
  const inParts = await fetchHistory((payload) => answerHistory(store, `run-${calls++}`, payload, 500), Q2);
  expect([calls > 2, inParts]).toEqual([true, JSON.parse(JSON.stringify(await ask({})))]);

  // Whoever may read only the history still gets an answer, and is told what it lacks.
  const get = (key: string) => (key.startsWith('history/') ? store.get(key) : Promise.reject(new Error('Denied')));
  const limited = await askHistory({ ...store, get }, { ...Q2, principals: ['eve'], grade: 'admin' }, new Date());
  expect([limited.periods.length, limited.cannotSee.at(-1)]).toEqual([1, expect.stringMatching(/on request.*Denied/)]);
}, 120_000);
