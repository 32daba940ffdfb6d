import { expect, it } from 'vitest';
import { liveRule, policy, role, rule } from '../support/builders.js';
import { ADMIN, declared, live, outline, planFor, VIEW } from './support.js';

const eleven = (make) => Array.from({ length: 11 }, (_, n) => make(n));
const besideOps = (liveEntries, declaredEntries = []) => [
  [live('ops', ADMIN), ...liveEntries],
  [declared('ops', ADMIN), ...declaredEntries],
];
const rescoped = (from, to) =>
  besideOps(
    eleven((n) => live(`dev-${n}`, { accessPolicies: [policy('Edit', from)] })),
    eleven((n) => declared(`dev-${n}`, { accessPolicies: [policy('Edit', to)] })),
  );
const staff = (make) => make('10.0.0.0/16', 'staff');
const subnets = (make, group) => eleven((n) => make(`10.0.${n}.0/24`, group));
const verdicts = (scenario) => [
  ...new Set(planFor(scenario).actions.map(({ removal, guards, status }) => `${removal} ${guards.join() || status}`)),
];

it.each([
  ['widening a namespace to a wildcard', { entries: rescoped('dev-a', 'dev-*') }],
  ['widening a wildcard', { entries: rescoped('dev-a*', '*') }],
  [
    'deleting the entry of a role that is gone',
    { entries: besideOps(eleven((n) => live(`gone-${n}`, VIEW))), deleted: eleven((n) => role(`gone-${n}`)) },
  ],
  ['widening rules to one that covers them', { rules: [subnets(liveRule, 'staff'), [staff(rule)]] }],
])('does not take %s for a removal', (_, scenario) => {
  expect(verdicts(scenario)).toEqual(['false ready']);
});

it.each([
  ['narrowing a wildcard', { entries: rescoped('dev-*', 'dev-a') }],
  ['deleting an entry that only RBAC can give anything', { entries: besideOps(eleven((n) => live(`dev-${n}`))) }],
  [
    'replacing a generated username',
    {
      entries: besideOps(
        eleven((n) => live(`dev-${n}`)),
        eleven((n) => declared(`dev-${n}`, { username: `dev-${n}` })),
      ),
    },
  ],
  [
    'a new rule that cuts another group off',
    { rules: [[staff(liveRule)], [staff(rule), ...subnets(rule, 'dba')]], allow: ['affects-others'] },
  ],
])('takes %s for a removal', (_, scenario) => {
  expect(verdicts(scenario)).toEqual(['true mass-removal']);
});

it('holds a revoke that takes something only because the removals before it are held', () => {
  const halves = [rule('10.0.0.0/17', 'dba'), rule('10.0.128.0/17', 'dba')];
  const limits = { maxRemovals: 1, graceMs: 0 };
  expect(
    outline(planFor({ rules: [[staff(liveRule)], halves], limits, allow: ['affects-others', 'lock-out'] })),
  ).toEqual([
    'Authorize 10.0.0.0/17 dba: mass-removal',
    'Authorize 10.0.128.0/17 dba: mass-removal',
    'Revoke 10.0.0.0/16 staff: mass-removal',
  ]);
});
