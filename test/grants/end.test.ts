// What the end of a grant does without, what it leaves, and what commands say until it is over.
import { describe, expect, it } from 'vitest';
import { exitCodeOf } from '../../shared/report/exit-code.js';
import { grantExitCode, grantText } from '../../shared/report/grant.js';
import { verdictOf } from '../../shared/report/wording.js';
import { endGrants } from '../../shared/run/end-grants.js';
import { reportOf, scan } from '../../shared/run/scan.js';
import { admin, CLUSTER, entry, policy, role, rule, VPN } from '../safety/document.js';
import { desiredOf, OWN_ENTRY, seedOf } from '../safety/inside.js';
import { DECLARED, onRequest, pass, SEED, STAFF, STANDING, useGrants } from './support.js';

const { sandbox, live, world } = useGrants();
const GRANTS = 'controls/grants.json';
const ENDED = { action: 'revoke', ended: true };
const plus = (...more) => [...STANDING, ...more].sort();
const onCluster = (entries) => ({ ...SEED, clusters: [{ name: CLUSTER, entries }] });
const held = (name) => sandbox.account.cluster(CLUSTER).entries.get(role(name));
const scanned = async (base) => reportOf(await scan({ ...base, runId: 'scan' }));

function loseDesiredState(base) {
  const fail = () => Promise.reject(new Error('access.yaml is not YAML'));
  base.desired = { read: fail, currentVersion: fail };
}

function damage({ store }, ...prefixes) {
  const keys = [...store.objects.keys()].filter((key) => prefixes.some((prefix) => key.startsWith(prefix)));
  expect(keys).not.toEqual([]);
  for (const key of keys) store.objects.set(key, '{"schemaVer');
}

/** Leaves the fields that release 0.2.0 wrote. */
function asOldRecords({ store }) {
  const { grants } = JSON.parse(store.objects.get(GRANTS));
  const old = grants.map(({ before, declared, severity, ...grant }) => grant);
  store.objects.set(GRANTS, JSON.stringify({ schemaVersion: 1, grants: old }));
}

async function lendAll({ grant, run }) {
  await run();
  for (const [name, where] of [['oncall'], ['dev'], ['dba', { endpoint: VPN }]]) await grant(name, where);
  expect(live()).toEqual(plus('oncall', 'oncall ClusterAdmin', 'dev Edit', '10.9.0.0/16 dba'));
}

const OWN_CALLS = /AccessEntry|AccessPolic|AuthorizationRules|ClientVpnIngress|GetCallerIdentity/;
const month = (days) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 7);

const OBSTACLES = {
  'AWS refuses every other call': () =>
    sandbox.fail({ when: ({ operation }) => !OWN_CALLS.test(operation), error: 'denied' }),
  'the desired state cannot be read': ({ base }) => loseDesiredState(base),
  'the desired state manages nothing': ({ redeclare }) => redeclare({}),
  'the desired state contradicts itself': ({ redeclare }) =>
    redeclare({
      ...DECLARED,
      entries: [...DECLARED.entries, ...['a', 'b'].map((username) => ({ ...admin('ops'), username }))],
    }),
  'the history is damaged': ({ base }) => damage(base, 'history/'),
  'the ledger is damaged': ({ base }) => damage(base, 'ledger/'),
  'the lock is damaged': ({ base }) => damage(base, 'lock/'),
  'the snoozes are damaged': async ({ base, ask }) => {
    await ask({ action: 'pause', for: '1h' });
    const grants = base.store.objects.get(GRANTS);
    damage(base, 'controls/');
    base.store.objects.set(GRANTS, grants);
  },
  'the archive of grants is damaged': ({ base }) => {
    for (const days of [0, 1]) base.store.objects.set(`controls/grants/${month(days)}.json`, '{');
  },
};

describe.each(['this release', '0.2.0'])('a grant that %s recorded', (release) => {
  it.each(Object.keys(OBSTACLES))('ends on time though %s', async (obstacle) => {
    const own = await world();
    await lendAll(own);
    if (release === '0.2.0') asOldRecords(own.base);
    await OBSTACLES[obstacle](own);
    pass(61);
    const report = await own.ask(ENDED);
    expect(live()).toEqual(STANDING);
    expect([grantExitCode(report), report.grants.map(({ removedAt }) => Boolean(removedAt))]).toEqual([
      0,
      [true, true, true],
    ]);
    expect(await endGrants({ ...own.base, runId: 'next' })).toBeUndefined();
  });
});

describe('the end of a grant', () => {
  it('takes admin from a borrower who has shut the reader out', async () => {
    const entries = [OWN_ENTRY, admin('ops')];
    const desired = desiredOf({ entries: [...entries, onRequest(admin('oncall'))], mappings: [], bindings: [] });
    const { grant, ask } = await world(desired, { seed: { ...seedOf({ entries }), principals: SEED.principals } });
    expect(grantExitCode(await grant('oncall'))).toBe(0);
    sandbox.fail({ service: 'kubernetes', error: 'denied' });
    pass(61);
    expect([grantExitCode(await ask(ENDED)), held('oncall')]).toEqual([0, undefined]);
  });

  it('gives back the declared mapping that its entry hid', async () => {
    const doors = {
      entries: [OWN_ENTRY, admin('ops')],
      mappings: [{ principalArn: role('oncall'), groups: ['viewers'] }],
      bindings: [{ group: 'viewers', clusterRole: 'view' }],
    };
    const desired = desiredOf({
      ...doors,
      entries: [...doors.entries, onRequest(entry('oncall', policy('Edit', 'web')))],
    });
    const { grant, ask, findings } = await world(desired, { seed: { ...seedOf(doors), principals: SEED.principals } });
    expect([grantExitCode(await grant('oncall')), held('oncall')]).toEqual([0, expect.anything()]);
    pass(61);
    expect([grantExitCode(await ask(ENDED)), held('oncall'), await findings()]).toEqual([0, undefined, []]);
  });

  it('puts back the scope, the groups and the username from its record alone', async () => {
    const lasting = { ...entry('dev', policy('Edit', 'web')), kubernetesGroups: ['staff'] };
    const lent = { ...entry('dev', policy('Edit')), username: 'responder', kubernetesGroups: ['responders', 'staff'] };
    const { base, grant, ask, findings } = await world(
      { ...DECLARED, entries: [admin('ops'), lasting, onRequest(lent)], rules: [STAFF] },
      { seed: onCluster([admin('ops'), lasting]) },
    );
    await grant('dev');
    expect(held('dev')).toMatchObject({ username: 'responder', kubernetesGroups: ['responders', 'staff'] });
    const { desired } = base;
    loseDesiredState(base);
    expect(grantExitCode(await ask({ action: 'revoke', name: 'dev' }))).toBe(0);
    base.desired = desired;
    expect(await findings()).toEqual([]);
  });

  it('leaves what another grant lends, and the last to end takes the entry', async () => {
    const lent = [policy('View'), policy('ClusterAdmin')].map((one) => onRequest(entry('oncall', one)));
    const { base, grant, ask } = await world({ ...DECLARED, entries: [...DECLARED.entries.toSpliced(1, 1), ...lent] });
    await grant('oncall', { only: ['AmazonEKSClusterAdminPolicy'], for: '10m' });
    await grant('oncall', { only: ['AmazonEKSViewPolicy'] });
    loseDesiredState(base);
    pass(11);
    expect([grantExitCode(await ask(ENDED)), live()]).toEqual([3, plus('oncall', 'oncall View')]);
    pass(50);
    expect([grantExitCode(await ask(ENDED)), live()]).toEqual([0, STANDING]);
  });

  it('leaves an admin that a repair has counted on, though the desired state is then lost', async () => {
    const { base, grant, ask, redeclare } = await world();
    await grant('oncall');
    redeclare({ ...DECLARED, entries: [admin('oncall'), entry('dev', policy('View'))] });
    await ask({ action: 'remediate' });
    expect(held('ops')).toBeUndefined();
    loseDesiredState(base);
    pass(61);
    await ask(ENDED);
    expect(live()).toContain('oncall ClusterAdmin');
  });

  it('leaves admin that was added to its entry, and does not call that removed', async () => {
    const { grant, ask } = await world({
      ...DECLARED,
      entries: [admin('ops'), onRequest(entry('oncall', policy('View')))],
    });
    await grant('oncall');
    sandbox.account.putEntry(CLUSTER, entry('oncall', policy('View'), policy('ClusterAdmin')));
    const report = await ask({ action: 'revoke', name: 'oncall' });
    expect([grantExitCode(report), live()]).toEqual([2, plus('oncall', 'oncall ClusterAdmin')]);
    expect(grantText(report)).toContain('the entry stays');
  });

  it.each([
    ['oncall', {}, { entries: [admin('ops'), admin('oncall')] }],
    ['dba', { endpoint: VPN }, { rules: [STAFF, rule('10.9.0.0/16', 'dba')] }],
  ])('does not say that what %s now has for good was removed', async (name, where, declared) => {
    const { grant, ask, redeclare, alerts } = await world();
    await grant(name, where);
    const lent = live();
    redeclare({ ...DECLARED, ...declared });
    const report = await ask(ENDED);
    expect([live(), grantExitCode(report)]).toEqual([lent, 2]);
    expect(grantText(report)).toMatch(/^ *ended .*\n.*declares it for good/);
    expect((await alerts()).findLast(({ event }) => event === 'grant-ended').message).not.toContain('gone');
  });

  it('reports what it took as findings, as they were before', async () => {
    const own = await world();
    await lendAll(own);
    pass(61);
    const { findings, remaining, plan } = await own.ask(ENDED);
    expect(findings.map(({ kind, expired }) => `${kind} ${expired}`).sort()).toEqual([
      'entry-unexpected true',
      'policy-unexpected true',
      'rule-unexpected true',
    ]);
    expect(plan.actions.flatMap(({ findingIds }) => findingIds).sort()).toEqual(findings.map(({ id }) => id).sort());
    expect(remaining).toEqual([]);
  });

  it('is not taken for done while EKS cannot be read, whatever else is damaged', async () => {
    const { base, grant, ask, run } = await world();
    await run();
    await grant('oncall');
    damage(base, 'history/');
    sandbox.fail({ service: 'eks', error: 'denied' });
    const report = await ask({ action: 'revoke', name: 'oncall' });
    expect([grantExitCode(report), live()]).toEqual([2, plus('oncall', 'oncall ClusterAdmin')]);
    expect(grantText(report)).toMatch(/may still be there.*AccessDenied/);
  });
});

describe('scan and plan', () => {
  it('do not pass until the access is gone, whatever is snoozed or would not fail them', async () => {
    const { base, grant, ask } = await world();
    const codes = async () =>
      [await scanned(base), await ask({ action: 'plan' })].map((one) => exitCodeOf(one, 'never'));
    await grant('oncall');
    await ask({ action: 'snooze', principal: 'oncall', for: '1d', reason: 'INC-7' });
    expect(await codes()).toEqual([0, 0]);
    pass(61);
    expect(await codes()).toEqual([2, 2]);
    expect(exitCodeOf(await ask({ action: 'plan', endpoints: [VPN] }), 'never')).toBe(0);
    expect(exitCodeOf(await ask({ action: 'remediate', allow: ['snoozed'] }), 'never', true)).toBe(0);
    expect(await codes()).toEqual([0, 0]);
  });

  it('do not pass where the cluster is no longer managed', async () => {
    const { base, grant, redeclare } = await world();
    await grant('oncall');
    redeclare({ rules: DECLARED.rules });
    const report = await scanned(base);
    expect(exitCodeOf(report, 'critical')).toBe(2);
    expect(verdictOf(report)).toMatch(/^Lent access has ended, and may still be there: role\/oncall on prod/);
  });

  it('do not take a damaged record for no grants', async () => {
    const { base, grant } = await world();
    await grant('oncall');
    damage(base, GRANTS);
    expect(exitCodeOf(await scanned(base), 'never')).toBe(3);
  });
});
