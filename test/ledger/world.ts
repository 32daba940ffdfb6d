import { compare } from '../../shared/compare/compare.js';
import { updateLedger } from '../../shared/ledger/ledger.js';
import { enqueue } from '../../shared/ledger/observe.js';
import { drainOutbox } from '../../shared/ledger/outbox.js';
import { recordComparison } from '../../shared/ledger/record.js';
import { temporaryStore } from '../store/temporary.js';
import * as build from '../support/builders.js';

export const HOUR = 60;
export const at = (minutes) => new Date(build.NOW.getTime() + minutes * 60_000);
export const iso = (minutes) => at(minutes).toISOString();

export const PROD = { type: 'cluster', region: build.REGION, name: 'prod' };
export const INTERN = build.user('intern');
export const holding = (arn, ...policies) =>
  build.liveEntry(arn, { accessPolicies: policies.map((name) => build.policy(name)) });
export const ADMIN = holding(INTERN, 'ClusterAdmin');
export const VIEWER = holding(INTERN, 'View');
export const ACTOR = {
  name: 'intern',
  arn: INTERN,
  time: iso(-2),
  sourceAddress: '203.0.113.7',
  tool: 'console',
  eventName: 'CreateAccessEntry',
  eventId: 'event-1',
};

export const declaring = (accessEntries, fields) =>
  build.desiredState({ clusters: [build.clusterBlock({ accessEntries })], ...fields });
export const onlyPrincipal = (arn) => ({ targets: [{ ...PROD, principalArns: [arn] }] });

/** What a read that began at `minute` makes of the cluster `prod` with these entries, or of `inventory`. */
export function look(
  minute,
  { entries = [], failure, scope = {}, inventory, state = declaring([]), version = '1', actor } = {},
) {
  const cluster = build.liveCluster({ entries, failure, principalArns: scope.targets?.[0]?.principalArns });
  const live = build.inventoryOf({ startedAt: iso(minute), scope, clusters: [cluster], ...inventory });
  const comparison = compare(state, live, at(minute));
  const findings = comparison.findings.map((finding) => ({ ...finding, actor }));
  return { comparison: { ...comparison, findings }, pinned: { state, revision: { version } } };
}

/** A store, and the runs that write to it. Times are minutes from a fixed start. */
export function world(settings = {}) {
  const store = temporaryStore();
  const record = (minute, seen = {}) =>
    recordComparison(store, {
      ...look(minute, seen),
      runId: `run-${minute}`,
      now: at(seen.endsAt ?? minute),
      canEnforce: true,
      ...settings,
    });
  async function drain(minute = 0) {
    const sent = [];
    await drainOutbox(store, { owner: 'sender', now: at(minute) }, async (alerts) => void sent.push(...alerts));
    return sent;
  }
  const alerts = (minute, seen) => record(minute, seen).then(() => drain(minute));
  const events = async (minute, seen) => (await alerts(minute, seen)).map(({ event }) => event);
  return { store, record, drain, alerts, events };
}

export const queueAlerts = (store, alerts) => updateLedger(store, (ledger) => enqueue(ledger, alerts));
