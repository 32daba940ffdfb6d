import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { addSnoozes, setPause } from '../../shared/ledger/controls.js';
import { EMPTY_LEDGER } from '../../shared/ledger/ledger.js';
import { observe } from '../../shared/ledger/observe.js';
import { readStatus } from '../../shared/ledger/read.js';
import { DENIED, declaredEntry, desiredState, iamOf, policy, role, user } from '../support/builders.js';
import {
  ACTOR,
  ADMIN,
  at,
  declaring,
  HOUR,
  holding,
  INTERN,
  iso,
  look,
  onlyPrincipal,
  VIEWER,
  world,
} from './world.js';

const openFindings = async (store) => (await readStatus(store, at(0))).findings;

describe('a finding', () => {
  it('alerts once when it opens, once when it closes, and again when it returns', async () => {
    const { events } = world();
    expect(await events(0, { entries: [ADMIN] })).toEqual(['opened']);
    expect(await events(15, { entries: [ADMIN] })).toEqual([]);
    expect(await events(30)).toEqual(['closed']);
    expect(await events(45)).toEqual([]);
    expect(await events(60, { entries: [ADMIN] })).toEqual(['opened']);
  });

  it('alerts when it gets worse but not when it gets better, and closes at its worst severity', async () => {
    const { events, alerts } = world();
    await events(0, { entries: [VIEWER] });
    expect(await alerts(15, { entries: [ADMIN] })).toMatchObject([{ event: 'worsened', severity: 'critical' }]);
    expect(await events(30, { entries: [VIEWER] })).toEqual([]);
    expect(await alerts(45)).toMatchObject([{ event: 'closed', severity: 'critical' }]);
  });

  it('is repeated daily only if it is critical', async () => {
    const { events } = world();
    const seen = { entries: [ADMIN, holding(user('editor'), 'Edit')] };
    await events(0, seen);
    expect(await events(24 * HOUR - 1, seen)).toEqual([]);
    expect(await events(24 * HOUR, seen)).toEqual(['reminder']);
    expect(await events(25 * HOUR, seen)).toEqual([]);
    expect(await events(48 * HOUR, seen)).toEqual(['reminder']);
  });

  it('is announced despite a snooze, which mutes only its reminders', async () => {
    const { store, events } = world();
    await addSnoozes(store, [{ principal: '*user/intern', until: iso(30 * HOUR) }], at(0));
    expect(await events(0, { entries: [VIEWER] })).toEqual(['opened']);
    expect(await events(15, { entries: [ADMIN] })).toEqual(['worsened']);
    expect(await events(25 * HOUR, { entries: [ADMIN] })).toEqual([]);
    expect(await events(30 * HOUR, { entries: [ADMIN] })).toEqual(['reminder']);
  });

  it('is tracked in silence until it reaches the minimum severity', async () => {
    const { store, events } = world({ minimumSeverity: 'high' });
    expect(await events(0, { entries: [VIEWER] })).toEqual([]);
    expect(await openFindings(store)).toHaveLength(1);
    expect(await events(15)).toEqual([]);
    await events(30, { entries: [VIEWER] });
    expect(await events(45, { entries: [ADMIN] })).toEqual(['opened']);
  });

  it('stays open while its target is unknown or a run looks elsewhere', async () => {
    const { store, events } = world();
    await events(0, { entries: [ADMIN] });
    expect(await events(1, { scope: onlyPrincipal(role('other')) })).toEqual([]);
    expect(await events(2, { scope: { clusters: ['web'] }, inventory: { clusters: [] } })).toEqual([]);
    expect(await events(3, { failure: DENIED })).toEqual(['target-unknown']);
    expect(await openFindings(store)).toHaveLength(1);
    expect(await events(4, { scope: onlyPrincipal(INTERN) })).toEqual(['closed']);
  });
});

describe('what a new document makes missing', () => {
  const state = declaring([declaredEntry(role('dev'), { accessPolicies: [policy('View')] })]);
  const missing = { state, version: '2', inventory: { iam: iamOf([role('dev'), INTERN]) } };
  const granted = { ...missing, entries: [holding(role('dev'), 'View')] };

  it('waits out grace, while undeclared access does not', async () => {
    const { events, alerts } = world();
    await events(0);
    const seen = { ...missing, entries: [ADMIN] };
    expect(await alerts(5, seen)).toMatchObject([{ finding: { kind: 'entry-unexpected' } }]);
    expect(await events(19, seen)).toEqual([]);
    expect(await alerts(20, seen)).toMatchObject([{ event: 'opened', finding: { kind: 'entry-missing' } }]);
  });

  it('is never mentioned if it is granted in time, and alerts at once if it is removed later', async () => {
    const { events } = world();
    await events(0);
    expect([await events(5, missing), await events(10, granted)]).toEqual([[], []]);
    expect(await events(11, missing)).toEqual(['opened']);
  });
});

describe('an unmanaged target', () => {
  const state = desiredState();

  it('is news by default', async () => {
    expect(await world().events(0, { state })).toEqual(['opened']);
  });

  it('alerts once, as high, if it was managed, even with a failed read in between', async () => {
    const { events, alerts } = world();
    await events(0);
    await events(5, { failure: { reason: 'Throttling', transient: true } });
    expect(await alerts(15, { state })).toMatchObject([{ severity: 'high', finding: { kind: 'target-unmanaged' } }]);
    expect(await events(30, { state })).toEqual([]);
    expect(await alerts(45)).toMatchObject([{ event: 'closed', severity: 'high' }]);
  });
});

describe('a slow scan', () => {
  it('does not close what a later read opened', async () => {
    const { store, events } = world();
    await events(5, { entries: [ADMIN], scope: onlyPrincipal(INTERN) });
    expect(await events(0, { endsAt: 6 })).toEqual([]);
    expect(await readStatus(store, at(6))).toMatchObject({ targets: [{ status: 'drifted' }], findings: [{}] });
  });

  it('does not open what a later read found gone, but opens the rest', async () => {
    const { alerts, events } = world();
    await events(5, { scope: onlyPrincipal(INTERN) });
    const sent = await alerts(0, { entries: [ADMIN, holding(role('other'), 'View')], endsAt: 6 });
    expect(sent).toMatchObject([{ finding: { subject: role('other') } }]);
  });

  it('is not overruled by a later read that failed', async () => {
    const { events } = world();
    await events(5, { failure: DENIED });
    expect(await events(0, { entries: [ADMIN], endsAt: 6 })).toEqual(['opened']);
  });

  it('leaves open what the latest read of each subject found, in whatever order runs end or are repeated', () => {
    const subjects = ['a', 'b', 'c'].map(user);
    const read = fc.record({
      present: fc.subarray(subjects),
      only: fc.option(fc.constantFrom(...subjects), { freq: 2 }),
      fails: fc.integer({ min: 0, max: 4 }).map((roll) => roll === 0),
      endsAt: fc.nat(20),
    });
    fc.assert(
      fc.property(fc.array(read, { maxLength: 8 }), (reads) => {
        let ledger = EMPTY_LEDGER;
        const inOrderOfEnding = [...reads.entries()].sort(([, a], [, b]) => a.endsAt - b.endsAt);
        for (const [minute, { present, only, fails, endsAt }] of inOrderOfEnding) {
          const entries = present.filter((arn) => !fails && (!only || arn === only)).map((arn) => holding(arn, 'View'));
          const seen = look(minute, {
            entries,
            scope: only ? onlyPrincipal(only) : {},
            failure: fails ? DENIED : undefined,
          });
          const run = {
            ...seen,
            ...EMPTY_LEDGER.settings,
            controls: { snoozes: [] },
            runId: 'run',
            now: at(10 + endsAt),
          };
          ledger = observe(ledger, run);
          expect(observe(ledger, run)).toEqual(ledger);
        }
        for (const arn of subjects) {
          const isThere = reads.findLast(({ only, fails }) => !fails && (!only || only === arn))?.present.includes(arn);
          const told = ledger.outbox
            .filter(({ alert }) => alert.finding?.subject === arn)
            .map(({ alert }) => alert.event);
          expect(ledger.open.some(({ finding }) => finding.subject === arn)).toBe(Boolean(isThere));
          expect(told).toEqual(told.map((_, index) => (index % 2 ? 'closed' : 'opened')));
          expect(told.length % 2).toBe(Number(Boolean(isThere)));
        }
      }),
      { numRuns: 300 },
    );
  });
});

describe('the actor', () => {
  it('is gained from any later run, reaches an unsent alert, and is kept', async () => {
    const { store, record, drain, alerts } = world();
    await record(5, { entries: [ADMIN] });
    expect((await readStatus(store, at(5))).findings[0].actor).toBeUndefined();
    await record(4, { entries: [ADMIN], actor: ACTOR, endsAt: 6 });
    expect(await drain()).toMatchObject([{ event: 'opened', finding: { actor: ACTOR } }]);
    await record(15, { entries: [ADMIN], actor: { ...ACTOR, name: 'someone-else' } });
    await record(20, { entries: [ADMIN] });
    expect((await readStatus(store, at(20))).findings[0].actor).toEqual(ACTOR);
    expect(await alerts(30)).toMatchObject([{ event: 'closed', finding: { actor: ACTOR } }]);
  });

  it('becomes whoever made the finding worse', async () => {
    const { events, alerts } = world();
    await events(0, { entries: [VIEWER], actor: ACTOR });
    const [alert] = await alerts(5, { entries: [ADMIN], actor: { ...ACTOR, name: 'someone-else' } });
    expect(alert.finding.actor.name).toBe('someone-else');
  });
});

describe('enforcement', () => {
  const enforced = { entries: [ADMIN], state: declaring([], { mode: 'enforce' }) };
  const foretold = async ({ alerts }, seen) => (await alerts(0, seen))[0].enforcement;

  it('is due after grace, or after a pause', async () => {
    expect(await foretold(world(), enforced)).toEqual({ state: 'due', at: iso(15) });
    const paused = world();
    await setPause(paused.store, { until: iso(120) });
    expect(await foretold(paused, enforced)).toEqual({ state: 'due', at: iso(120) });
  });

  it('is off in notify mode, and in a stack that may not write', async () => {
    expect(await foretold(world(), { entries: [ADMIN] })).toEqual({ state: 'off' });
    expect(await foretold(world({ canEnforce: false }), enforced)).toEqual({ state: 'off' });
  });
});
