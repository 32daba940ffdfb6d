import { expect, it } from 'vitest';
import { changesOf } from '../diff/support.js';
import { admin, DATA, desired, HUB, SHOP } from './support.js';

const block = (account: unknown, ...names: string[]) => ({
  name: 'prod',
  account,
  accessEntries: names.map((name) => admin('${account}', name)),
});
const base = block(undefined, 'ops');
const summaries = (before, after) => changesOf(before, after).map(({ severity, summary }) => `${severity}: ${summary}`);

it('refuses a block for an account that is never read, and an ID that is none', () => {
  expect(() => desired({ account: [HUB, SHOP] })).toThrow(/account: "?333333333333"? is never read/);
  expect(() => desired({ clusters: [block('prod')] })).toThrow(/account/);
  expect(() => desired({ clusters: [block([])] })).toThrow(/empty/);
});

it('sees no change in a block that is split by account', () => {
  const before = { clusters: [block([SHOP, DATA], 'ops')] };
  expect(summaries(before, { clusters: [block(DATA, 'ops'), block(SHOP, 'ops')] })).toEqual([]);
});

it('names the account in which a widened block gives access', () => {
  const [change, ...others] = changesOf(
    { clusters: [base, block(SHOP, 'ci')] },
    { clusters: [base, block([SHOP, DATA], 'ci')] },
  );
  expect([change.severity, change.targets, others]).toEqual(['critical', [`prod (in account ${DATA})`], []]);
});

it('takes a removed account for a gain everywhere else', () => {
  const changes = changesOf({ clusters: [base, block(SHOP, 'ci')] }, { clusters: [base, block(undefined, 'ci')] });
  expect(changes.map(({ targets }) => targets)).toEqual([[`prod (in every account but ${SHOP})`]]);
});

it('tells a change in all accounts once', () => {
  const changes = changesOf(
    { clusters: [base, block(SHOP, 'ci')] },
    { clusters: [block(undefined, 'ops', 'new'), block(SHOP, 'ci')] },
  );
  expect(changes.map(({ targets }) => targets)).toEqual([['prod']]);
});

it('tells a dropped account once, and what an added one gains', () => {
  const [two, three] = [
    [HUB, SHOP],
    [HUB, SHOP, DATA],
  ].map((account) => ({ account, clusters: [base] }));
  expect(summaries(three, two)).toEqual([`high: account drops ${DATA}, so nothing there is checked.`]);
  expect(summaries(two, three)[0]).toMatch(new RegExp(`^critical: .*ops.*prod \\(in account ${DATA}\\)`));
});
