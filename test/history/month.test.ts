import { beforeAll, describe, expect, it } from 'vitest';
import { liveEndpoint, liveRule } from '../support/builders.js';
import { memoryStore } from '../support/memory-store.js';
import { ask, askAt, at, holders, prod, recordEvery, trailOf } from './support.js';

describe('a month of hourly scans, with none from the 14th to the 17th', () => {
  const store = memoryStore();
  const admins = {
    alice: ['05-01 00:00', '12-01 00:00'],
    bob: ['06-05 10:20', '06-09 16:40'],
    carol: ['06-10 08:30', '06-15 12:00'],
    dave: ['06-16 09:10', '06-25 11:30'],
    erin: ['06-15 01:00', '06-15 02:00'],
  } as const;

  beforeAll(async () => {
    const actorOf = trailOf([
      ['bob', 'ops', at('06-05 10:20')],
      ['dave', 'oncall', at('06-16 09:10')],
    ]);
    const accountAt = (time: string) => {
      if (time > at('06-14 00:00') && time < at('06-17 00:00')) return undefined;
      const names = Object.entries(admins).filter(([, [from, to]]) => at(from) <= time && time < at(to));
      const rules = time < at('06-20 00:30') ? [] : [liveRule('10.0.0.0/16', 'eng')];
      return { clusters: [prod(...names.map(([name]) => name))], endpoints: [liveEndpoint({ rules })] };
    };
    await recordEvery(store, 60, ['06-01 00:00', '07-02 00:00'], accountAt, { actorOf });
  });

  const outage = { from: at('06-14 00:00'), to: at('06-17 00:00'), cause: 'not-scanned', reason: expect.any(String) };

  it.each([
    ['06-03 12:30', ['alice seen']],
    ['06-05 10:19', ['alice seen']],
    ['06-05 10:21', ['alice seen', 'bob seen']],
    ['06-09 16:30', ['alice seen', 'bob changing']],
    ['06-09 17:30', ['alice seen']],
    ['06-13 23:30', ['alice seen', 'carol seen']],
    ['06-17 00:30', ['alice seen', 'dave seen']],
    ['06-30 23:30', ['alice seen', '10.0.0.0/16 eng seen']],
  ])('knows who had access at %s', async (time, expected) => {
    const answer = await askAt(store, time);
    expect(holders(answer)).toEqual(expected);
    expect(answer.gaps).toEqual([]);
  });

  it.each([
    ['06-15 01:30', ['alice presumed', 'carol changing']],
    ['06-16 12:00', ['alice presumed', 'carol changing', 'dave presumed']],
  ])('claims nothing for certain at %s, in the gap', async (time, expected) => {
    const answer = await askAt(store, time);
    expect(holders(answer)).toEqual(expected);
    expect(answer.gaps).toEqual([outage]);
  });

  it("gives a principal's intervals, dated by CloudTrail where it can be and by the reads where not", async () => {
    const { periods, gaps } = await ask(store, { principals: ['bob'], until: at('07-01 00:00') });
    expect(periods).toMatchObject([
      {
        access: [{ grade: 'cluster-admin', via: 'AmazonEKSClusterAdminPolicy' }],
        began: {
          after: at('06-05 10:20'),
          by: at('06-05 10:20'),
          datedBy: 'cloudtrail',
          actor: { name: 'ops' },
          desiredState: { version: '7', source: 'git:abc123' },
        },
        ended: { after: at('06-09 16:00'), by: at('06-09 17:00:01'), datedBy: 'reads' },
      },
    ]);
    expect(gaps).toEqual([outage]);
  });

  it('keeps one period across the end of a month', async () => {
    expect(holders(await ask(store, { principals: ['alice'] }))).toEqual(['alice seen']);
  });

  it('knows nothing before the record starts', async () => {
    expect(await askAt(store, '05-20 00:00')).toMatchObject({
      recordStartsAt: at('06-01 00:00'),
      periods: [],
      gaps: [{ cause: 'before-record', to: at('06-01 00:00') }],
    });
  });

  it('only presumes after the last scan', async () => {
    const answer = await askAt(store, '08-01 00:00', { clusters: ['prod'] });
    expect(answer.periods).toMatchObject([{ certainty: 'presumed', lastSeenAt: at('07-02 00:00') }]);
    expect(answer.gaps).toEqual([{ ...outage, from: at('07-02 00:00'), to: undefined }]);
  });

  it('answers for one time from a few objects', async () => {
    store.calls.length = 0;
    await askAt(store, '06-22 12:30');
    expect(store.calls.filter((call) => call !== 'list controls/')).toHaveLength(6);
    expect(store.calls).toHaveLength(7);
  });
});

describe('a year of daily scans', () => {
  it('still answers once the oldest objects have expired', async () => {
    const store = memoryStore();
    await recordEvery(store, 24 * 60, ['01-01 06:00', '12-30 06:00'], () => ({ clusters: [prod('alice')] }));
    // As S3 would, if it kept what was last written on or after 10 March.
    for (const key of store.objects.keys()) {
      if (/access\/2026-0[123]|reads\/2026-(0[12]|03-0)/.test(key)) store.objects.delete(key);
    }

    store.calls.length = 0;
    const april = await askAt(store, '04-01 12:00');
    expect(april).toMatchObject({ recordStartsAt: at('04-01 06:00'), gaps: [] });
    expect(holders(april)).toEqual(['alice seen']);
    expect(store.calls.length).toBeLessThan(25);
    expect(await askAt(store, '03-20 12:00')).toMatchObject({ periods: [], gaps: [{ cause: 'before-record' }] });
  });
});
