import { describe, expect, it } from 'vitest';
import { buildDigest } from '../../shared/alerts/digest.js';
import { slackMessage } from '../../shared/alerts/slack/render.js';
import { addSnoozes } from '../../shared/ledger/controls.js';
import { updateLedger } from '../../shared/ledger/ledger.js';
import { readMemory, readStatus } from '../../shared/ledger/read.js';
import { statusText } from '../../shared/report/status.js';
import { refused } from '../../shared/sources/kubernetes/failures.js';
import { ORIGIN } from '../alerts/samples.js';
import { DENIED, liveEntry } from '../support/builders.js';
import { bound, holdingClusters, LEGACY, mapped, opened, REFUSED, stating } from './inside.js';
import { at, HOUR, INTERN, iso, onlyPrincipal, world } from './world.js';

const DRIFT = { mappings: [mapped(LEGACY, ['system:masters'])], bindings: [bound('viewers', 'cluster-admin')] };
const seeing = (cluster, state = stating()) => ({ state, inventory: holdingClusters(opened(cluster)) });
const openKinds = async (store) => (await readStatus(store, at(0))).findings.map(({ kind }) => kind).sort();
const labelsOf = (alerts) => buildDigest(ORIGIN, { alerts, runId: 'run' }).notices.map(({ label }) => label);

it.each(['awsAuth', 'rbac'])('closes nothing while %s is unread, which it announces once', async (section) => {
  const { store, events } = world();
  expect(await events(0, seeing(DRIFT))).toEqual(['opened', 'opened']);
  expect(await events(15, seeing({ [section]: REFUSED }))).toEqual(['target-unknown']);
  expect(await events(30, seeing({ [section]: REFUSED }))).toEqual([]);
  expect(await openKinds(store)).toEqual(['binding-unexpected', 'mapping-unexpected']);
  expect(await events(45, seeing(DRIFT))).toEqual(['target-recovered']);
  expect(await events(60, seeing({}))).toEqual(['closed', 'closed']);
});

it.each(['view', 'cluster-admin'])(
  "does not call an entry worse as its group's %s goes unread and back",
  async (role) => {
    const { events } = world();
    const cluster = { entries: [liveEntry(INTERN, { kubernetesGroups: ['ops'] })], bindings: [bound('ops', role)] };
    const state = stating({ accessEntries: [], roleBindings: [{ group: 'ops', clusterRole: role }] });
    expect(await events(0, seeing(cluster, state))).toEqual(['opened']);
    expect(await events(15, seeing({ ...cluster, rbac: REFUSED }, state))).toEqual(['target-unknown']);
    expect(await events(30, seeing(cluster, state))).toEqual(['target-recovered']);
  },
);

it.each(['awsAuth', 'rbac'])(
  'does not call a mapping or a binding worse as %s goes unread and back',
  async (section) => {
    const { events } = world();
    const cluster = { mappings: [mapped(LEGACY, ['ops'])], bindings: [bound('ops', 'view')] };
    expect(await events(0, seeing(cluster))).toEqual(['opened', 'opened']);
    expect(await events(15, seeing({ ...cluster, [section]: REFUSED }))).toEqual(['target-unknown']);
    expect(await events(30, seeing(cluster))).toEqual(['target-recovered']);
  },
);

it('announces a mapping that gains more', async () => {
  const { events } = world();
  const state = stating({ accessEntries: [], ignore: [{ group: 'ops' }] });
  const mappings = [mapped(LEGACY, ['ops'])];
  await events(0, seeing({ mappings, bindings: [bound('ops', 'view')] }, state));
  expect(await events(15, seeing({ mappings, bindings: [bound('ops', 'cluster-admin')] }, state))).toEqual([
    'worsened',
  ]);
});

it("keeps a binding's finding through a run that reads one principal", async () => {
  const { store, events } = world();
  await events(0, seeing(DRIFT));
  expect(await events(15, { ...seeing({ ...DRIFT, principalArns: [LEGACY] }), scope: onlyPrincipal(LEGACY) })).toEqual(
    [],
  );
  expect(await openKinds(store)).toHaveLength(2);
});

describe('turning Kubernetes off', () => {
  const OFF = { awsAuth: undefined, rbac: undefined, identityProviders: undefined };
  const identityProviders = { providers: [{ name: 'id', issuerUrl: 'https://id.example.com' }] };

  it.each(['API_AND_CONFIG_MAP', 'CONFIG_MAP'])('calls nothing resolved on a %s cluster', async (mode) => {
    const { alerts } = world();
    const settings = { authenticationMode: mode };
    await alerts(0, seeing({ ...DRIFT, identityProviders, settings }));
    const closed = (await alerts(15, seeing({ ...OFF, settings }))).filter(({ event }) => event === 'closed');
    const digest = buildDigest(ORIGIN, { alerts: closed, runId: 'run' });
    expect(digest.notices.map(({ label }) => label)).toEqual(Array(3).fill('No longer checked'));
    expect(digest.title).toContain('3 no longer checked');
    expect(JSON.stringify(slackMessage(JSON.stringify(digest)))).not.toMatch(/resolved|✅|while it lasted/i);
  });

  it('does not say that an unreadable cluster can be checked again', async () => {
    const { alerts } = world();
    await alerts(0, seeing({ rbac: REFUSED }));
    expect(labelsOf(await alerts(15, seeing(OFF)))).toEqual(['No longer checked']);
  });
});

it('says so when a cluster whose inside is unread loses its entries too', async () => {
  const { events } = world();
  expect(await events(0, seeing({ rbac: REFUSED }))).toEqual(['target-unknown']);
  expect(await events(15, seeing({ failure: DENIED }))).toEqual(['target-unknown']);
  expect(await events(30, seeing({ rbac: REFUSED }))).toEqual([]);
  expect(await events(45, seeing({ failure: DENIED }))).toEqual([]);
});

it('tells of clusters that keep the reader out once, with one cure', async () => {
  const refusal = (statusCode) => ({
    failure: { reason: refused({ statusCode, isStatus: true }).message, transient: false },
  });
  const clusters = [
    opened({ name: 'a', awsAuth: refusal(401), rbac: refusal(401) }),
    opened({ name: 'b', awsAuth: refusal(403), rbac: refusal(403) }),
    opened({ name: 'c', rbac: refusal(403) }),
  ];
  const alerts = await world().alerts(0, { state: stating(), inventory: holdingClusters(...clusters) });
  expect(buildDigest(ORIGIN, { alerts, runId: 'run' }).notices).toMatchObject([
    {
      headline: expect.stringMatching(/^3 clusters/),
      steps: [{}, { code: expect.stringMatching(/^access-drift reader-access --deployed /) }],
    },
  ]);
});

it('alerts about a directory that refuses only if it is required', async () => {
  const { events } = world();
  const inventory = { ...holdingClusters(opened()), people: { failure: DENIED } };
  expect(await events(0, { state: stating(), inventory })).toEqual([]);
  expect(await events(HOUR, { state: stating(), inventory })).toEqual([]);
  expect(await events(2 * HOUR, { state: stating(), inventory, scope: { people: {} } })).toEqual(['target-unknown']);
});

it.each(['group viewers', 'viewers', 'view*'])("mutes a subject's reminder with a snooze of %s", async (principal) => {
  const { store, alerts } = world();
  await alerts(0, seeing(DRIFT));
  await addSnoozes(store, [{ principal, until: iso(48 * HOUR) }], at(1));
  const reminded = await alerts(25 * HOUR, seeing(DRIFT));
  expect(reminded.map(({ event, finding }) => [event, finding.subject])).toEqual([['reminder', LEGACY]]);
});

it("keeps, shows and sends a later version's kind of finding, and closes it with its cluster", async () => {
  const { store, record, drain, events } = world();
  await record(0, seeing({ mappings: DRIFT.mappings }));
  await updateLedger(store, (ledger) =>
    JSON.parse(JSON.stringify(ledger).replaceAll('mapping-unexpected', 'from-later')),
  );

  expect(labelsOf(await drain(1))).toEqual(['New']);
  expect(await events(15, seeing({}))).toEqual([]);
  expect(statusText(await readStatus(store, at(15)))).toContain('from-later');
  expect(Object.keys((await readMemory(store, at(15))).firstSeen)).toHaveLength(1);
  await record(30, { state: stating(), inventory: holdingClusters() });
  expect(labelsOf(await drain(30))).toContain('Resolved');
  expect(await openKinds(store)).not.toContain('from-later');
});
