import { expect, it } from 'vitest';
import { rule, VPN } from '../safety/document.js';
import { accessWrites, useEngine } from '../safety/harness.js';

const { sandbox, start } = useEngine();
const STAFF = rule('10.0.0.0/16', 'staff');
const DBA = rule('10.9.0.0/24', 'dba');
const begin = (live, rules) => start({ vpnEndpoints: [{ id: VPN, rules: live }] }, { rules });
const outcomes = ({ plan }) => plan.actions.map(({ status }) => status);

it.each(['IncorrectState', 'ConcurrentMutationLimitExceeded'])(
  'retries %s, with a fresh token each time',
  async (code) => {
    const { ask } = await begin([STAFF], [STAFF, DBA]);
    sandbox.fail({ operation: 'AuthorizeClientVpnIngress', error: { code }, times: 7 });
    expect(outcomes(await ask({ action: 'remediate' }))).toEqual(['done']);
    expect(new Set(accessWrites(sandbox).map(({ input }) => input.ClientToken)).size).toBe(8);
  },
);

it('reports as pending what is still busy or settling when the wait ends', async () => {
  const { ask } = await begin([STAFF], [STAFF, DBA, rule('10.8.0.0/16', 'qa')]);
  sandbox.options.settleMs = Infinity;
  sandbox.fail({ when: ({ input }) => input.AccessGroupId === 'qa', error: { code: 'IncorrectState' } });
  const { plan } = await ask({ action: 'remediate', wait: '0s' });
  expect(plan.actions).toMatchObject([
    { status: 'pending', reason: expect.stringContaining('not settled') },
    { status: 'pending', reason: expect.stringContaining('busy') },
  ]);
});

it('does not take waiting for its turn as a repair that was undone', async () => {
  const { enforce } = await begin([{ ...DBA, status: 'authorizing' }], [DBA, rule('10.9.0.0/16', 'staff')]);
  for (let round = 0; round < 3; round++) expect(outcomes(await enforce())).toEqual(['pending']);
});

it('says so when the quota is full', async () => {
  const { ask } = await begin([STAFF], [STAFF, DBA]);
  sandbox.options.ruleQuota = 1;
  const { plan } = await ask({ action: 'remediate' });
  expect(plan.actions).toMatchObject([{ status: 'failed', reason: expect.stringContaining('quota leaves no room') }]);
});

it('sends none of a batch that the quota has room for only part of', async () => {
  const many = Array.from({ length: 199 }, (_, n) => rule(`10.1.${n}.0/24`, 'staff'));
  const { ask } = await begin(many, [...many, DBA, { ...DBA, accessGroupId: 'ops' }]);
  const report = await ask({ action: 'remediate' });
  expect([outcomes(report), accessWrites(sandbox)]).toEqual([['skipped', 'skipped'], []]);
  expect(report.plan.actions[0].reason).toContain('leaves room for 1');
});

it('starts no batch that it lacks the time to finish', async () => {
  const groups = Array.from({ length: 30 }, (_, n) => ({ ...DBA, accessGroupId: `group-${n}` }));
  const { ask } = await begin([STAFF], [STAFF, ...groups]);
  const report = await ask({ action: 'remediate' }, { pace: 10, deadline: Date.now() + 60_000 });
  expect([new Set(outcomes(report)), accessWrites(sandbox)]).toEqual([new Set(['pending']), []]);
});
