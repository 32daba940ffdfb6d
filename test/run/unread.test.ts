// Whole runs that write to a cluster whose Kubernetes API does not answer.
import { describe, expect, it } from 'vitest';
import { exitCodeOf } from '../../shared/report/exit-code.js';
import { grantExitCode } from '../../shared/report/grant.js';
import { DECLARED, onRequest, pass, SEED, STANDING, useGrants } from '../grants/support.js';
import { outline } from '../plan/support.js';
import { admin, CLUSTER, entry, policy, role } from '../safety/document.js';
import { awsAuthOf } from '../safety/inside.js';

const { sandbox, live, world } = useGrants();
const viewer = (name) => entry(name, policy('View'));
const [{ entries: STAYING }] = SEED.clusters;
const asked = (operation) => sandbox.calls.filter((call) => call.operation === operation).length;
const refuse = (filter = {}) => sandbox.fail({ service: 'kubernetes', error: 'denied', ...filter });

function mixed(entries, { declared = DECLARED, kubernetes = {}, principals = SEED.principals, mode = 'notify' } = {}) {
  const clusters = [{ name: CLUSTER, authenticationMode: 'API_AND_CONFIG_MAP', entries, kubernetes }];
  return world(declared, { seed: { ...SEED, principals, clusters }, mode });
}

describe('a repair', () => {
  const rogues = [admin('rogue-1'), admin('rogue-2')];

  it('asks the cluster once, makes the writes that do not depend on it, and is not clean', async () => {
    const { ask } = await mixed([...STAYING, ...rogues, viewer('intern')]);
    refuse();
    const report = await ask({ action: 'remediate' });
    expect(outline(report.plan)).toEqual([
      'Delete intern: revives-mapping',
      'Delete rogue-1: done',
      'Delete rogue-2: done',
    ]);
    expect(report.remaining).toEqual(report.plan.actions[0].findingIds);
    expect([exitCodeOf(report, 'never', true), asked('GetAwsAuth')]).toEqual([3, 1]);
    const { targets, findings } = await ask({ action: 'status' });
    expect([targets[0].status, findings.map(({ subject }) => subject)]).toEqual(['unknown', [role('intern')]]);
  });

  it('reads again only the part that answered', async () => {
    const { ask } = await mixed([...STAYING, ...rogues]);
    refuse({ operation: 'ListRoleBindings' });
    expect((await ask({ action: 'remediate' })).remaining).toEqual([]);
    expect([asked('ListRoleBindings'), asked('GetAwsAuth')]).toEqual([1, 4]);
  });

  it('is made by the schedule, which asks once more than its scan', async () => {
    const { run } = await mixed([...STAYING, ...rogues], { mode: 'enforce' });
    refuse();
    await run();
    expect([live(), asked('GetAwsAuth')]).toEqual([STANDING, 2]);
  });

  it('gives no STANDARD entry to a role that self-managed nodes may use', async () => {
    const Statement = [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { Service: 'ec2.amazonaws.com' } }];
    const { ask } = await mixed([admin('ops')], {
      declared: { entries: [admin('ops'), entry('intern'), entry('workers')] },
      principals: [role('intern'), { arn: role('workers'), trustPolicy: { Version: '2012-10-17', Statement } }],
    });
    refuse();
    const { plan } = await ask({ action: 'remediate' });
    expect(outline(plan)).toEqual(['Create intern: done', 'Create workers: node-access']);
  });
});

it('undo gives back an entry after a repair that left the cluster unreadable, and with no admin', async () => {
  const reader = { ...entry('intern'), kubernetesGroups: ['platform'] };
  const { ask } = await mixed([viewer('dev'), reader], { declared: { entries: [viewer('dev')] } });
  const { runId } = await ask({ action: 'remediate', kubernetes: true });
  refuse();
  const report = await ask({ action: 'undo', runId });
  expect([outline(report.plan), report.remaining]).toEqual([['Create intern: done'], []]);
  expect(exitCodeOf(report, 'low', true)).toBe(0);
});

describe('a loan', () => {
  const declared = { ...DECLARED, entries: [viewer('dev'), onRequest(viewer('oncall'))] };

  it.each(['revoke', 'its time'])('is made, and ended by %s, though nobody is an admin for good', async (ending) => {
    const { ask, grant, run } = await mixed([viewer('dev')], { declared });
    refuse();
    expect([grantExitCode(await grant('oncall')), asked('GetAwsAuth')]).toEqual([0, 1]);
    expect(live()).toContain('oncall View');
    if (ending === 'revoke') expect(grantExitCode(await ask({ action: 'revoke', name: 'oncall' }))).toBe(0);
    else {
      pass(61);
      await run();
    }
    expect(live()).not.toContain('oncall');
  });

  it('ends by giving back the mapping that it hid', async () => {
    const kubernetes = { awsAuth: awsAuthOf([{ principalArn: role('oncall'), groups: ['system:masters'] }]) };
    const entries = [admin('ops'), onRequest(viewer('oncall'))];
    const { ask, grant } = await mixed([admin('ops')], { declared: { ...DECLARED, entries }, kubernetes });
    await grant('oncall');
    expect(outline((await ask({ action: 'revoke', name: 'oncall' })).plan)).toEqual(['Delete oncall: done']);
  });

  it('ends though the cluster stops answering half way', async () => {
    const lent = [policy('Edit'), policy('ClusterAdmin')].map((one) => onRequest(one));
    const entries = [admin('ops'), entry('dev', policy('View'), ...lent)];
    const { ask, grant } = await mixed(STAYING, { declared: { ...DECLARED, entries } });
    await grant('dev');
    refuse({ when: () => asked('DisassociateAccessPolicy') > 0 });
    expect([grantExitCode(await ask({ action: 'revoke', name: 'dev' })), live()]).toEqual([0, STANDING]);
  });
});
