import { beforeEach, expect, it } from 'vitest';
import { admin, desiredState, newsIn, principalsOn, role, SEED } from '../stack/account.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';

const sandbox = useSandbox(SEED);
const stack = useStack(sandbox, { allowRemediation: true });
const LEDGER = 'ledger/ledger.json';

const pathOf = (key: string) => `${stack.template.one('S3::Bucket').name}/${key}`;
const objectAt = (key: string) => sandbox.account.objects.get(pathOf(key));
const addIntruder = (cluster: string) => sandbox.account.putEntry(cluster, admin(role('intern')));

/** Returns a function that restores it. */
function damage(key: string, text = '{"schemaVersion":1,"op') {
  const intact = objectAt(key);
  sandbox.account.objects.set(pathOf(key), { ...objectAt(LEDGER), body: Buffer.from(text) });
  return () =>
    intact ? sandbox.account.objects.set(pathOf(key), intact) : sandbox.account.objects.delete(pathOf(key));
}

/** The alerts that one run sends, whether or not it fails. */
async function news() {
  const before = stack.digests().length;
  await stack.run().catch(() => {});
  return stack.digests().slice(before).flatMap(newsIn);
}

beforeEach(async () => {
  await stack.publish(desiredState());
  await stack.run();
});

it.each([
  [LEDGER, undefined, 'Restore an earlier version'],
  [LEDGER, '{"schemaVersion":2}', 'Upgrade to use it'],
  ['controls/controls.json', undefined, 'Restore an earlier version'],
])(
  'with %s unusable (%s), says so once, announces drift once, and repairs only afterwards',
  async (key, text, cure) => {
    const restore = damage(key, text);
    const { body } = objectAt(key);
    expect(await news()).toEqual(['run-failed']);
    expect(stack.digests()[0].alerts[0].message).toMatch(new RegExp(`${key}.*${cure}`));

    addIntruder('prod');
    expect(await news()).toEqual(['opened prod']);
    expect(stack.digests()[1].alerts[0].enforcement.state).toBe('blocked');
    expect(await news()).toEqual([]);
    await expect(stack.invoke('remediate', { action: 'remediate' })).rejects.toThrow(key);
    expect(principalsOn(sandbox, 'prod')).toContain(role('intern'));
    expect(objectAt(key).body).toEqual(body);

    restore();
    expect(await news()).toEqual(['repaired prod', 'run-recovered']);
    expect(await news()).toEqual([]);
  },
);

it('keeps the history, the status and the snoozes going, and repeats nothing once the ledger is moved away', async () => {
  damage(LEDGER);
  damage('ledger/standby.json');
  addIntruder('staging');
  expect(await news()).toEqual(['opened staging', 'run-failed']);
  const history = [...sandbox.account.objects].filter(([key]) => key.includes('/history/access/'));
  expect(history.map(([, { body }]) => body).join()).toContain(role('intern'));

  const { findings, lastFailure } = await stack.invoke('remediate', { action: 'status' });
  expect(lastFailure.reason).toContain(`${LEDGER} is damaged`);
  await stack.invoke('remediate', { action: 'snooze', finding: findings[0].id, for: '1h', reason: 'outage' });

  sandbox.account.objects.delete(pathOf(LEDGER));
  expect(await news()).toEqual(['run-recovered']);
  damage(LEDGER);
  expect(await news()).toEqual(['opened staging', 'run-failed']);
});

it('keeps what a restored ledger knew, and the alerts that were waiting in the standby', async () => {
  addIntruder('staging');
  await news();
  const restore = damage(LEDGER);
  sandbox.account.cluster('staging').entries.delete(role('intern'));
  const acceptAgain = sandbox.fail({ service: 'sns', error: 'denied' });
  await news();
  acceptAgain();
  restore();
  expect(await news()).toEqual(['closed staging', 'run-failed', 'run-recovered']);
});

it('scans without a turn that is damaged', async () => {
  damage('snapshots/turn.json');
  addIntruder('prod');
  expect(await news()).toEqual(['opened prod', 'repaired prod']);
});

it.each(['lock/remediation.json', `history/reads/${new Date().toISOString().slice(0, 10)}.json`])(
  'with %s damaged, alerts once and announces the recovery',
  async (key) => {
    const restore = damage(key);
    addIntruder('prod');
    expect(await news()).toEqual(['opened prod', 'run-failed']);
    expect(await news()).toEqual([]);
    restore();
    expect(await news()).toEqual(['repaired prod', 'run-recovered']);
  },
);
