import { describe, expect, it } from 'vitest';
import { isKnownAs } from '../../shared/model/known-as.js';
import { findSnooze } from '../../shared/model/memory.js';
import { ADMIN, holding, iso, look, at as minute } from '../ledger/world.js';
import { liveCluster, role } from '../support/builders.js';
import { memoryStore } from '../support/memory-store.js';
import { ask, askAt, at, holders, prod, record, recordEvery } from './support.js';

const account = role('intern').split(':')[4];

describe('--principal', () => {
  it.each([
    [['!intern'], ['alice', 'ingrid']],
    [['!INTERN'], ['alice', 'ingrid']],
    [['!role/intern'], ['alice', 'ingrid']],
    [[`!${role('intern')}`], ['alice', 'ingrid']],
    [[`!arn:aws:sts::${account}:assumed-role/intern/session`], ['alice', 'ingrid']],
    [['role/in*', '!intern'], ['ingrid']],
    [['*', '!in*'], ['alice']],
    [['!alice', '!intern'], ['ingrid']],
  ])('%j selects %j in the history', async (principals, names) => {
    const store = memoryStore();
    await record(store, at('06-01 10:00'), { clusters: [prod('alice', 'ingrid', 'intern')] });
    expect(holders(await askAt(store, '06-01 10:00', { principals }))).toEqual(names.map((name) => `${name} seen`));
  });

  it('does not snooze the principal that it excludes', () => {
    const { findings } = look(0, { entries: [ADMIN, holding(role('alice'), 'View')] }).comparison;
    const snoozed = findings.filter((finding) =>
      findSnooze([{ principal: '!intern', until: iso(9) }], finding, minute(0)),
    );
    expect(snoozed.map(({ subject }) => subject)).toEqual([role('alice')]);
  });

  it.each([
    [{ accessGroupId: 'S-1-5', groupName: 'staff' }, '!staff', false],
    [{ accessGroupId: 'CORP\\staff' }, 'corp\\staff', true],
    [{ accessGroupId: 'CORP\\staff' }, 'corp\\*', true],
    [{}, '!staff', true],
    [{}, 'staff', false],
  ])('for the VPN group %j, %s is %s', (group, pattern, expected) => {
    expect(isKnownAs(group, [pattern])).toBe(expected);
  });
});

describe('--cluster', () => {
  async function scanned(clusters) {
    const store = memoryStore();
    const fields = { scope: { clusters }, clusters: [liveCluster({ name: 'prod-us' })] };
    await recordEvery(store, 15, ['06-01 10:00', '06-01 12:00'], () => fields);
    return (asked) => ask(store, { since: at('06-01 10:30'), until: at('06-01 11:00'), clusters: asked });
  }

  it.each([
    [['prod-*', '!prod-eu'], ['prod-*'], ['not-scanned']],
    [['!prod-eu', '!dev'], ['!dev'], ['not-scanned']],
    [['prod-*'], ['prod-*', '!prod-eu'], []],
    [['prod-*', '!prod-eu'], ['prod-*', '!prod-eu'], []],
    [['prod-*'], ['prod-us', 'prod-eu', '!prod-eu'], []],
  ])('after scans of %j, a question about %j has the gaps %j', async (sought, asked, causes) => {
    const { gaps } = await (await scanned(sought))(asked);
    expect(gaps.map(({ cause }) => cause)).toEqual(causes);
  });

  it('names the exclusion that left nothing', async () => {
    await expect((await scanned(undefined))(['prod-*', '!prod-us'])).rejects.toThrow('matches prod-* !prod-us.');
  });
});
