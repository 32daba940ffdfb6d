// Chosen stories, judged by the same oracle as the random ones. Each names what must really have happened in it.
import { expect, it } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { OFFERS, type Offer, SEED, TRICKS } from './account.js';
import { play, type Step } from './story.js';

const sandbox = useSandbox(SEED, { recordCalls: false });

async function tell(steps: Step[], ...happened: string[]) {
  expect([...(await play(sandbox, { mode: 'notify' }, steps))]).toEqual(expect.arrayContaining(happened));
}

const lend = (offer: Offer, minutes = 60): Step => ({ do: 'grant', offer, minutes, deployed: true });
const ends = (offer: Offer) => OFFERS[offer].gives.map((fact) => `the schedule ends: ${fact}`);
const ON_PROD: Offer[] = ['admin entry', 'two policies', 'entry over a mapping'];
const lendAll = ON_PROD.map((offer) => lend(offer));

it('ends the loans that a plain grant made', () => {
  const offers = Object.keys(OFFERS) as Offer[];
  return tell(
    offers.map((offer) => ({ ...lend(offer), deployed: false })),
    ...offers.flatMap(ends),
  );
});

it("lets a plain remediate spare the stack's loans and snoozes", () =>
  tell(
    [
      lend('admin entry'),
      { do: 'drift', name: 'intern' },
      { do: 'snooze', name: 'intern', minutes: 60, deployed: true },
      { do: 'remediate' },
    ],
    'remediate spares what is on loan',
    'remediate spares what is snoozed',
  ));

it.each(Object.keys(TRICKS) as (keyof typeof TRICKS)[])('ends loans after a borrower %s', (trick) =>
  tell([...lendAll, { do: 'trick', trick }], ...ON_PROD.flatMap(ends)),
);

it.each(['history', 'ledger', 'lock', 'snoozes', 'grant archive'] as const)(
  'ends a loan with the %s damaged',
  (document) =>
    tell(
      [{ do: 'schedule' }, lend('admin entry'), { do: 'damage', document, how: 'cut short' }],
      `the schedule ends a loan in spite of: ${document}`,
    ),
);

it.each([false, true])('does not declare a loan in a baseline (--except: %s)', (except) =>
  tell([...lendAll, { do: 'init', except }], 'a baseline is published during a loan', ...ON_PROD.flatMap(ends)),
);

it.each(['kubernetes', 'iam', 'clusters', 'parameter'] as const)('ends a loan with reads of %s refused', (refused) =>
  tell(
    [lend('entry over a mapping'), { do: 'wait', minutes: 70 }, { do: 'schedule', refused }],
    `the schedule ends a loan in spite of: ${refused}`,
  ),
);

it('ends what a killed grant left, once its lock has run out', () =>
  tell(
    [
      { ...lend('two policies', 1), kill: { at: 'change', nth: 1 } },
      { do: 'remediate' },
      { do: 'wait', minutes: 6 },
      { do: 'schedule' },
    ],
    'a killed grant leaves access',
    'a dead run holds the lock',
    'the schedule ends a loan',
  ));

it('keeps the admin until another can sign in, whoever has borrowed admin meanwhile', () =>
  tell(
    [
      lend('admin entry'),
      ...(['node', 'ghost', 'successor'] as const).flatMap((admin): Step[] => [
        { do: 'publish', file: { admin } },
        { do: 'remediate' },
      ]),
    ],
    'lock-out holds a step',
    'an admin is replaced',
  ));

it.each([false, true])('has status own up to a loan that a publish has just ended (--deployed: %s)', (deployed) =>
  tell(
    [lend('admin entry'), { do: 'publish', file: { drops: 'oncall' } }, { do: 'status', deployed }],
    'status exits with 2',
  ),
);

it('writes no baseline beside a stack that lends and cannot be seen', () =>
  tell([lend('admin entry'), { do: 'init', refused: 'function' }], 'init exits with 1', ...ends('admin entry')));

it.each<Offer>(['admin entry', 'two policies', 'VPN rule'])(
  'does not undo a repair that gave a live loan: %s',
  (offer) =>
    tell(
      [lend(offer), { do: 'remove', offer }, { do: 'remediate' }, { do: 'undo' }],
      'remediate exits with 0',
      'undo exits with 1',
      ...ends(offer),
    ),
);
