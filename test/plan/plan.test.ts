import { describe, expect, it } from 'vitest';
import { GUARDS } from '../../shared/model/guard.js';
import { liveRule, NOW, policy, rule } from '../support/builders.js';
import { ADMIN, declared, live, minutesAgo, outline, planFor, VIEW } from './support.js';

it('plans only enforce targets when nobody is there', () => {
  const scenario = { entries: [[], [declared('qa')]], block: { mode: 'notify' } };
  expect(outline(planFor(scenario))).toEqual(['Create qa: ready']);
  expect(outline(planFor({ ...scenario, unattended: true }))).toEqual([]);
});

it("grants, then exchanges, then removes, and a principal's removals depend on its grants", () => {
  const held = [policy('Admin'), policy('Edit', 'web')];
  const wanted = [policy('Edit', 'api'), policy('View')];
  const { actions } = planFor({
    entries: [[live('dev', { accessPolicies: held })], [declared('dev', { accessPolicies: wanted })]],
  });
  expect(actions.map(({ summary, removal, dependsOn }) => [summary, removal, dependsOn])).toEqual([
    ['Associate AmazonEKSViewPolicy on the whole cluster', false, []],
    ['Change the scope to AmazonEKSEditPolicy on api', true, [1]],
    ['Disassociate AmazonEKSAdminPolicy', true, [1, 2]],
  ]);
});

it('authorizes narrow before broad and revokes broad before narrow, with those who keep their access outermost', () => {
  const staff = ['10.0.0.0/16', 'staff'];
  const rules = [
    [staff, ['10.0.1.0/24', 'staff'], ['10.0.1.0/24', 'x'], ['10.8.0.0/16', 'x']].map((pair) => liveRule(...pair)),
    [staff, ['10.0.2.0/24', 'dba'], ['10.0.2.0/24', 'staff'], ['10.9.0.0/16', 'dba']].map((pair) => rule(...pair)),
  ];
  expect(outline(planFor({ rules }))).toEqual([
    'Authorize 10.0.2.0/24 staff: ready',
    'Authorize 10.0.2.0/24 dba: ready',
    'Authorize 10.9.0.0/16 dba: ready',
    'Revoke 10.8.0.0/16 x: ready',
    'Revoke 10.0.1.0/24 x: ready',
    'Revoke 10.0.1.0/24 staff: ready',
  ]);
});

it('skips a broad rule while the narrow one that limits it is held', () => {
  const rules = [[], [{ ...rule('10.0.5.0/24', 'dba'), managedBy: 'terraform' }, rule('10.0.0.0/16', 'staff')]];
  expect(planFor({ rules }).actions[1]).toMatchObject({
    status: 'skipped',
    reason: expect.stringContaining('staff gains 10.0.5.0/24'),
  });
});

describe("a plan's ID", () => {
  const withStranger = (fields) => ({ entries: [[live('ops', ADMIN), live('x', fields)], [declared('ops', ADMIN)]] });
  const { id } = planFor(withStranger(VIEW));

  it('ignores the clock, targets in sync and guards that hold nothing', () => {
    const rules = [[liveRule('10.0.0.0/8', 'staff')], [rule('10.0.0.0/8', 'staff')]];
    expect(planFor({ ...withStranger(VIEW), rules, allow: GUARDS, now: new Date(NOW.getTime() + 1e7) }).id).toBe(id);
  });

  it("changes with a subject's prior state and with a hold", () => {
    const memory = () => ({ snoozes: [{ principal: '*', until: minutesAgo(-1) }] });
    expect(new Set([id, planFor(withStranger(ADMIN)).id, planFor({ ...withStranger(VIEW), memory }).id]).size).toBe(3);
  });
});
