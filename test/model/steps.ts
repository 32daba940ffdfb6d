// Makes up stories. Each is a shuffled deck, so that even a few of them hold every kind of step.
import fc from 'fast-check';
import { DRIFT, type File, OFFERS, type Offer, TRICKS } from './account.js';
import type { Step } from './story.js';
import { DAMAGE, DOCUMENTS, REFUSALS } from './troubles.js';

const keyOf = <Key extends string>(table: Record<Key, unknown>) => fc.constantFrom(...(Object.keys(table) as Key[]));
const sometimes = <T>(value: fc.Arbitrary<T>, weight = 2) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight }, { arbitrary: value, weight: 1 });
const step = (kind: Step['do'], fields = {}) => fc.record({ do: fc.constant(kind), ...fields }) as fc.Arbitrary<Step>;

const deployed = fc.boolean();
const mode = fc.constantFrom('enforce', 'enforce', 'notify');
const afterChange = fc.record({ at: fc.constant('change'), nth: fc.constantFrom(1, 1, 1, 2) });
const kill = fc.oneof(afterChange, fc.record({ at: fc.constant('write'), nth: fc.integer({ min: 1, max: 10 }) }));
const trouble = fc.oneof(
  { arbitrary: fc.constant({}), weight: 4 },
  { arbitrary: fc.record({ kill }), weight: 1 },
  { arbitrary: fc.record({ refused: keyOf(REFUSALS) }), weight: 1 },
);
const troubled = (one: fc.Arbitrary<Step>) => fc.tuple(one, trouble).map((parts) => Object.assign({}, ...parts));

/** A story is about a few offers, so that its steps meet. */
function deckFor(offers: Offer[]) {
  const borrower = fc.constantFrom(...offers.map((offer) => OFFERS[offer].name));
  const admin = fc.constantFrom<File['admin']>('successor', 'ghost', 'node', 'nobody');
  const file = { mode, admin, drops: sometimes(borrower) };
  const minutes = fc.constantFrom(1, 20, 60, 200);

  const lend = step('grant', { offer: fc.constantFrom(...offers), minutes, deployed });
  const grant = troubled(lend);
  // Of any offer, since one that is on loan already needs no change.
  const killedGrant = step('grant', { offer: keyOf(OFFERS), minutes, deployed, kill: afterChange });
  const schedule = troubled(step('schedule'));
  const remediate = troubled(step('remediate', { deployed }));
  const revoke = troubled(step('revoke', { name: borrower, deployed }));
  const revokeEnded = troubled(step('revoke', { deployed }));
  const repair = fc.oneof(schedule, remediate);
  const wait = step('wait', { minutes: fc.constantFrom(2, 6, 25, 70) });
  const snooze = (name) => troubled(step('snooze', { name, minutes, deployed, byFinding: fc.boolean() }));
  const snoozedDrift = keyOf(DRIFT).chain((name) =>
    fc.tuple(step('drift', { name: fc.constant(name) }), snooze(fc.constant(name)), repair),
  );

  const look = troubled(fc.oneof(step('scan', { deployed }), step('status', { deployed })));
  const outlast = step('wait', { minutes: fc.constantFrom(6, 70, 240) });
  // Most troubles are put right soon, or the rest of the story would be nothing but refusals.
  const mostly = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 3 });
  const republish = mostly(step('publish', { file: fc.record({ mode }) }));
  const damage = step('damage', { document: keyOf(DOCUMENTS), how: keyOf(DAMAGE) });
  const any = fc.oneof(schedule, remediate, revoke, revokeEnded, grant, look);

  const cards = [
    fc.tuple(grant),
    fc.tuple(lend, repair),
    fc.tuple(killedGrant, any, mostly(outlast)),
    fc.tuple(mostly(lend), revoke),
    fc.tuple(outlast, look, sometimes(fc.oneof(revokeEnded, remediate), 1)),
    fc.tuple(wait, schedule),
    snoozedDrift,
    fc.tuple(fc.oneof(snooze(fc.oneof(borrower, fc.constant('ops'))), step('pause', { deployed }))),
    fc.tuple(step('drift', { name: keyOf(DRIFT) }), remediate, sometimes(troubled(step('undo', { deployed })), 1)),
    fc.tuple(
      step('edit', { file: fc.record({ ...file, admin: sometimes(admin), keeps: sometimes(borrower) }) }),
      any,
      republish,
    ),
    fc.tuple(troubled(step('publish', { file: fc.record(file) })), sometimes(schedule, 1), remediate),
    fc.tuple(troubled(step('init', { except: fc.boolean() })), sometimes(schedule, 1), republish),
    fc.tuple(step('trick', { trick: keyOf(TRICKS) })),
    fc.tuple(damage, sometimes(outlast, 1), any, mostly(step('mend'))),
  ];
  // Shrinking brings a card's place down to 0, which leaves the card out.
  const places = fc.tuple(...cards.map(() => fc.nat(1000)));
  return fc
    .tuple(places, lend, sometimes(step('schedule'), 1), fc.tuple(...cards))
    .map(([order, loan, firstRun, dealt]) => {
      const kept = [...dealt.keys()].filter((index) => order[index] > 0).sort((a, b) => order[a] - order[b]);
      return [firstRun, loan, ...kept.flatMap((index) => dealt[index])].filter(Boolean) as Step[];
    });
}

export const story = fc.noBias(
  fc.record({
    first: fc.record({ mode }) as fc.Arbitrary<File>,
    steps: fc.subarray(Object.keys(OFFERS) as Offer[], { minLength: 2, maxLength: 3 }).chain(deckFor),
  }),
);
