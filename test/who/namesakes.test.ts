import { expect, it } from 'vitest';
import { proveNone } from '../../shared/access/who/proof.js';
import { answerFrom } from '../../shared/access/who/who.js';
import { inventoryOf, liveEntry, policy, ssoRole } from '../support/builders.js';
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
