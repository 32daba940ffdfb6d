import { describe, expect, it } from 'vitest';
import { readMemory, readStatus } from '../../shared/ledger/read.js';
import {
  DENIED,
  desiredState,
  ENDPOINT,
  endpointBlock,
  liveEndpoint,
  liveRule,
  REGION,
  rule,
  THROTTLED,
} from '../support/builders.js';
import { at, declaring, INTERN, onlyPrincipal, world } from './world.js';

describe('a target that cannot be read', () => {
  it('alerts at once when denied, whatever the minimum, and again when it recovers', async () => {
    const { events } = world({ minimumSeverity: 'critical' });
    expect(await events(0, { failure: DENIED })).toEqual(['target-unknown']);
    expect(await events(15, { failure: DENIED })).toEqual([]);
    expect(await events(20, { scope: onlyPrincipal(INTERN) })).toEqual([]);
    expect(await events(30)).toEqual(['target-recovered']);
  });

  it('pages nobody for a passing throttle, but does for one that lasts 30 minutes', async () => {
    const { events } = world();
    const throttled = { failure: THROTTLED };
    expect([await events(0, throttled), await events(15), await events(30, throttled)]).toEqual([[], [], []]);
    expect(await events(59, throttled)).toEqual([]);
    expect(await events(60, throttled)).toEqual(['target-unknown']);
  });

  it('is not shown as in sync while its region cannot be listed', async () => {
    const { store, events, alerts } = world();
    await events(0);
    const inventory = { clusters: [], unlisted: [{ region: REGION, type: 'cluster', failure: DENIED }] };
    expect(await alerts(15, { inventory })).toMatchObject([{ event: 'target-unknown', target: { type: 'region' } }]);
    expect((await readStatus(store, at(15))).targets.map(({ status }) => status)).toEqual(['unknown', 'unknown']);
    expect(await events(30)).toEqual(['target-recovered']);
    expect((await readStatus(store, at(30))).targets).toMatchObject([{ name: 'prod', status: 'in-sync' }]);
  });

  it('alerts once if it was managed and its region leaves the desired state', async () => {
    const { events } = world({ minimumSeverity: 'high' });
    await events(0);
    const regions = ['us-east-1'];
    const moved = { state: declaring([], { regions }), inventory: { regions, clusters: [] } };
    expect([await events(15, moved), await events(30, moved)]).toEqual([['target-unknown'], []]);
  });
});

describe('an endpoint', () => {
  const staff = rule('10.0.0.0/16', 'staff');
  const state = desiredState({ vpnEndpoints: [endpointBlock({ authorizationRules: [staff] })] });
  const having = (...rules) => ({ state, inventory: { clusters: [], endpoints: [liveEndpoint({ rules })] } });
  const active = liveRule('10.0.0.0/16', 'staff');
  const authorizing = { ...active, status: 'authorizing' };

  it('alerts once about a rule that has been settling for 30 minutes', async () => {
    const { events } = world();
    const seen = having(authorizing);
    expect([await events(0, seen), await events(29, seen)]).toEqual([[], []]);
    expect([await events(30, seen), await events(45, seen)]).toEqual([['rule-stuck'], []]);
    await events(60, having(active));
    expect(await events(75, seen)).toEqual([]);
  });

  it('remembers its rules from when it was last in sync', async () => {
    const { store, record } = world();
    await record(0, having(active));
    await record(15, having(active, liveRule('10.0.5.0/24', 'dba')));
    expect((await readMemory(store, at(15))).lastInSync).toEqual({ [`vpn-endpoint/${REGION}/${ENDPOINT}`]: [staff] });
  });
});
