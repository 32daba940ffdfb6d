import { describe, expect, it } from 'vitest';
import { admin, CLUSTER, entry, policy, role } from './document.js';
import { useEngine } from './harness.js';

const { sandbox, start, justBefore } = useEngine();

const ELSEWHERE = 'arn:aws:iam::111122223334:role/ops';
const elsewhere = (item) => ({ ...item, principalArn: ELSEWHERE });
const clusterOf = (...entries) => ({ clusters: [{ name: CLUSTER, entries }] });
const principals = () => [...sandbox.account.cluster(CLUSTER).entries.keys()].sort();
const deletion = ({ plan }) => plan.actions.find(({ operation }) => operation === 'DeleteAccessEntry');
const remediate = { action: 'remediate' };

describe('an only admin that is declared in another account', () => {
  const foreign = elsewhere(admin('ops'));

  it.each([
    ['the admin policy', admin('ops'), remediate],
    ['an ungraded group', { ...entry('ops'), kubernetesGroups: ['platform'] }, { ...remediate, kubernetes: false }],
  ])('does not replace one who has %s, in the first run or the next', async (_, real, request) => {
    const { ask } = await start(clusterOf(real), { entries: [elsewhere(real)] });
    for (const report of [await ask(request), await ask(request)]) {
      expect(deletion(report)?.holds).toEqual([{ guard: 'lock-out', reason: expect.stringContaining(ELSEWHERE) }]);
    }
    expect(principals()).toContain(role('ops'));
  });

  it('does not let the real one be narrowed', async () => {
    const { ask } = await start(clusterOf(admin('ops'), foreign), { entries: [foreign, entry('ops')] });
    expect((await ask(remediate)).plan.actions).toMatchObject([{ guards: ['lock-out'] }]);
  });

  it('holds no removal of someone who is no admin', async () => {
    const { enforce } = await start(clusterOf(foreign, entry('intern', policy('Edit'))), { entries: [foreign] });
    await enforce();
    expect(principals()).toEqual([ELSEWHERE]);
  });

  it('is accepted on the word of a person', async () => {
    const { ask } = await start(clusterOf(foreign, admin('intruder')), { entries: [foreign] });
    await ask({ ...remediate, allow: ['lock-out'] });
    expect(principals()).toEqual([ELSEWHERE]);
  });

  it('holds nothing beside an admin of this account', async () => {
    const entries = [foreign, admin('break-glass')];
    const { enforce } = await start(clusterOf(...entries, admin('intruder')), { entries });
    await enforce();
    expect(principals()).toEqual([role('break-glass'), ELSEWHERE]);
  });

  it('does not stand in for an admin who goes between the plan and the write', async () => {
    const entries = [foreign, admin('break-glass')];
    const seed = { principals: [role('dev')], ...clusterOf(...entries, admin('old')) };
    const { ask } = await start(seed, { entries: [...entries, entry('dev')] });
    justBefore('CreateAccessEntry', () => sandbox.account.cluster(CLUSTER).entries.delete(role('break-glass')));
    expect(deletion(await ask(remediate))).toMatchObject({
      status: 'skipped',
      reason: expect.stringContaining(ELSEWHERE),
    });
    expect(principals()).toContain(role('old'));
  });
});

it.each([
  ['ListRoles', 'held'],
  ['GetRole', 'skipped'],
])('keeps an admin while %s cannot confirm the one who would remain', async (operation, status) => {
  const { ask } = await start(clusterOf(admin('ops'), admin('old')), { entries: [admin('ops')] });
  sandbox.fail({ operation, error: 'denied', times: Infinity });
  expect(deletion(await ask(remediate)).status).toBe(status);
  expect(principals()).toContain(role('old'));
});
