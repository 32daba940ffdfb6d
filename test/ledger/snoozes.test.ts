import { describe, expect, it } from 'vitest';
import { buildDigest } from '../../shared/alerts/digest.js';
import { digestText } from '../../shared/alerts/digest-text.js';
import { addSnoozes } from '../../shared/ledger/controls.js';
import { readMemory } from '../../shared/ledger/read.js';
import { plan } from '../../shared/plan/plan.js';
import { ACCOUNT, declaredEntry, iamOf, policy, REGION, role } from '../support/builders.js';
import { at, declaring, holding, INTERN, iso, look, VIEWER, world } from './world.js';

const OPS = role('ops');
const seenWith = (graceMs) => ({
  entries: [VIEWER, holding(OPS, 'ClusterAdmin')],
  inventory: { iam: iamOf([OPS, INTERN]) },
  state: declaring([declaredEntry(OPS, { accessPolicies: [policy('ClusterAdmin')] })], {
    mode: 'enforce',
    limits: { maxRemovals: 10, graceMs },
  }),
});
const seen = seenWith(15 * 60_000);
const snooze = (minute) => ({ principal: 'intern', until: iso(minute), reason: 'outage', requestedBy: 'dana' });

describe('a snooze that runs out', () => {
  it('alerts once, with its reason and the time of the repair', async () => {
    const { store, alerts, events } = world();
    await events(0, seen);
    await addSnoozes(store, [snooze(60)], at(1));
    expect(await events(59, seen)).toEqual([]);
    const sent = await alerts(70, seen);
    expect(sent).toMatchObject([{ event: 'reminder', enforcement: { state: 'due', at: iso(85) } }]);
    const origin = { account: ACCOUNT, partition: 'aws', homeRegion: REGION, functionName: 'f' };
    expect(digestText(buildDigest(origin, { alerts: sent, runId: 'run' }))).toMatch(
      /Snooze ended.*Was snoozed: until .*, by dana: outage/s,
    );
    expect(await events(85, seen)).toEqual([]);
  });

  it('alerts even if no scan saw it, and the controls have been written since', async () => {
    const { store, events } = world();
    await events(0, seen);
    await addSnoozes(store, [snooze(5)], at(1));
    await addSnoozes(store, [{ principal: 'other', until: iso(60) }], at(6));
    expect(await events(15, seen)).toEqual(['reminder']);
  });

  it('is silent if it was renewed, or its drift is gone', async () => {
    const { store, events } = world();
    await events(0, seen);
    await addSnoozes(store, [snooze(5)], at(1));
    await addSnoozes(store, [snooze(20)], at(6));
    expect(await events(15, seen)).toEqual([]);
    expect(await events(30, { ...seen, entries: seen.entries.slice(1) })).toEqual(['closed']);
  });

  it.each([15, 0])('is not repaired by the run that announces it, with a grace of %i minutes', async (minutes) => {
    const given = seenWith(minutes * 60_000);
    const { store, events } = world();
    const guardsAt = async (minute, unattended = true) => {
      const { limits, groupNames } = given.state;
      const options = { limits, groupNames, memory: await readMemory(store, at(minute)), now: at(minute), allow: [] };
      return plan(look(minute, given).comparison, { ...options, unattended }).actions.map(({ guards }) => guards);
    };
    await events(0, given);
    await addSnoozes(store, [snooze(60)], at(1));
    expect(await guardsAt(61)).toEqual([['grace']]);
    await events(120, given);
    expect(await guardsAt(121)).toEqual([['grace']]);
    expect(await guardsAt(121, false)).toEqual([[]]);
    expect(await guardsAt(135)).toEqual([[]]);
  });
});
