import { expect, it } from 'vitest';
import { compareOne, found } from '../compare/support.js';
import { liveEntry, policy, role, user } from '../support/builders.js';
import { ADMIN, declared, live, minutesAgo, planFor } from './support.js';

const BACKUP = policy('AWSBackupFullAccessPolicyForBackup');
const RESTORE = policy('AWSBackupFullAccessPolicyForRestore');
const ONLY_BACKUP = { accessPolicies: [BACKUP] };
const guardsOn = (entry, items = [], more = {}) =>
  planFor({
    entries: [
      [live('ops', ADMIN), entry],
      [declared('ops', ADMIN), ...items],
    ],
    ...more,
  }).actions.map(({ guards }) => guards);

it("reports an entry like AWS Backup's at its full severity, and names the service", () => {
  const comparison = compareOne([live('anyone', ONLY_BACKUP)], []);
  expect(found(comparison)).toEqual(['high entry-unexpected role/anyone']);
  expect(comparison.findings[0]).toMatchObject({
    service: 'AWS Backup',
    summary: expect.stringContaining('AWS Backup works'),
  });
});

it.each([
  'AWSBackupFullAccessPolicyForRestore',
  'AmazonSagemakerHyperpodClusterPolicy',
  'AmazonAIOpsAssistantPolicy',
  'AmazonARCRegionSwitchScalingPolicy',
])('holds the deletion of an entry with only %s', (name) => {
  expect(guardsOn(live('service', { accessPolicies: [policy(name)] }))).toEqual([['service-access']]);
});

it('holds the removal of the policy that a restore adds to a declared backup role', () => {
  const restoring = live('backup', { accessPolicies: [BACKUP, RESTORE] });
  expect(guardsOn(restoring, [declared('backup', ONLY_BACKUP)])).toEqual([['service-access']]);
});

it.each([
  ['another policy', live('x', { accessPolicies: [BACKUP, policy('ClusterAdmin')] })],
  ['a group', live('x', { ...ONLY_BACKUP, kubernetesGroups: ['admins'] })],
  ['a username', live('x', { ...ONLY_BACKUP, username: 'root' })],
  ['a user', liveEntry(user('x'), ONLY_BACKUP)],
  ["another account's role", liveEntry('arn:aws:iam::444455556666:role/x', ONLY_BACKUP)],
  ['an expired grant', live('x', ONLY_BACKUP), [declared('x', { ...ONLY_BACKUP, expires: minutesAgo(1) })]],
  ['a deleted role', live('x', ONLY_BACKUP), [], { deleted: [role('x')] }],
])("does not let a service's policy shield %s", (_, entry, ...rest) => {
  expect(guardsOn(entry, ...rest)).toEqual([[]]);
});
