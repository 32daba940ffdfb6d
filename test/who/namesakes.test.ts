import { expect, it } from 'vitest';
import { namesToProve, proveNone } from '../../shared/access/who/proof.js';
import { answerFrom } from '../../shared/access/who/who.js';
import { inventoryOf, liveEntry, policy, ssoRole, user } from '../support/builders.js';
import { iamOf } from '../support/iam.js';
import { opened } from './support.js';

const ADMINS = ssoRole('Admins', 'a');
const inventory = inventoryOf({
  clusters: [opened([], [], { entries: [liveEntry(ADMINS, { accessPolicies: [policy('ClusterAdmin')] })] })],
  ...iamOf({ roles: { [ADMINS]: { trust: [] } }, users: { ana: {}, an: {} } }),
  people: { roles: [{ arn: ADMINS, users: [{ name: 'Ana@example.com' }], groupIds: [] }], groups: [] },
});

it.each([
  [['ana'], 'namesake'],
  [['ana', 'ana@example.com'], 'left'],
  [['user/ana'], 'none'],
  [['an'], 'none'],
])('does not let an IAM user hide the person of that name: %j is %s', (principals, verdict) => {
  const answer = answerFrom(inventory, { principals });
  expect(proveNone(answer, false, [])).toEqual({ verdict });
  expect(answer.cannotSee.join().includes('The access of Ana@example.com')).toBe(verdict === 'namesake');
});

it.each([
  [['ana@example.com'], 'namesake'],
  [['ana@example.com', 'user/ana'], 'left'],
  [['ana@example.com', '!user/ana'], 'none'],
])('does not let a person hide the IAM user of that name: %j is %s', (given, verdict) => {
  const entries = [liveEntry(user('ana'), { accessPolicies: [policy('ClusterAdmin')] })];
  const { names, others } = namesToProve(given, false);
  const answer = answerFrom({ ...inventory, clusters: [opened([], [], { entries })] }, { principals: names });
  expect(proveNone(answer, false, others)).toEqual({ verdict });
  expect(answer.cannotSee.join().includes("add '!user/ana'")).toBe(verdict !== 'left');
});
