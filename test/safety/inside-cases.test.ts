import { describe, expect, it } from 'vitest';
import { enforce } from '../../shared/run/repair.js';
import { outline } from '../plan/support.js';
import { admin, CLUSTER, entry, policy, REGION, role } from './document.js';
import { accessWrites, useEngine } from './harness.js';
import { awsAuthOf, type Doors, desiredOf, manifestsOf, OWN_ENTRY, seedOf } from './inside.js';

const { sandbox, start, justBefore } = useEngine();

const remediate = { action: 'remediate' };
const master = (name: string) => ({ principalArn: role(name), groups: ['system:masters'] });
const viewer = (name: string) => entry(name, policy('View'));
const withOwn = (doors: Doors) => ({ ...doors, entries: [OWN_ENTRY, ...doors.entries] });
const principals = ['ci', 'ops', 'new'].map(role);
const begin = (live: Doors, desired: Doors) =>
  start({ ...seedOf(withOwn(live)), principals }, desiredOf(withOwn(desired)));
const hasEntry = (name: string) => sandbox.account.cluster(CLUSTER).entries.has(role(name));
const setMappings = (...mappings) => {
  sandbox.account.cluster(CLUSTER).kubernetes.awsAuth = awsAuthOf(mappings);
};

describe('a viewer whose entry hides an admin mapping', () => {
  const live = { entries: [admin('ops'), viewer('ci')], mappings: [master('ci')] };
  const desired = { entries: [admin('ops')] };

  it('keeps the entry', async () => {
    const { ask } = await begin(live, desired);
    const { plan } = await ask(remediate);
    expect(outline(plan)).toEqual(['Delete ci: revives-mapping']);
    expect(plan.notes).toEqual([]);
    expect(hasEntry('ci')).toBe(true);
  });

  it('keeps it where Kubernetes is turned off, and no cluster is called', async () => {
    const { ask } = await begin(live, desired);
    expect(outline((await ask({ ...remediate, kubernetes: false })).plan)).toEqual(['Delete ci: revives-mapping']);
    expect(sandbox.calls.filter(({ service }) => service === 'kubernetes')).toEqual([]);
  });

  it.each(['GetAwsAuth', 'ListClusterRoleBindings'])('keeps it while %s is refused', async (operation) => {
    const { ask, enforce: unattended } = await begin(live, desired);
    sandbox.fail({ operation, error: 'denied' });
    for (const { targets, plan } of [await ask(remediate), await unattended()]) {
      expect(targets).toMatchObject([{ status: 'unknown' }]);
      expect(plan.actions).toMatchObject([{ guards: expect.arrayContaining(['revives-mapping']) }]);
    }
    expect(accessWrites(sandbox)).toEqual([]);
  });

  it('is not made an admin by an undo', async () => {
    const { ask } = await begin({ ...live, entries: [admin('ops')] }, { entries: live.entries });
    const { runId } = await ask(remediate);
    expect(outline((await ask({ action: 'undo', runId })).plan)).toEqual(['Delete ci: revives-mapping']);
  });
});

describe('between the plan and the write', () => {
  const desired = { entries: [viewer('new')], mappings: [master('ops')] };
  const lastStep = async (live: Doors, meanwhile: () => void, wanted: Doors = desired) => {
    const { ask } = await begin(live, wanted);
    justBefore('CreateAccessEntry', meanwhile);
    const { plan } = await ask(remediate);
    return plan.actions.at(-1);
  };
  const live = { entries: [admin('ci')], mappings: [master('ops')] };

  it('a mapped admin who stays lets the last admin entry go', async () => {
    expect(await lastStep(live, () => undefined)).toMatchObject({ operation: 'DeleteAccessEntry', status: 'done' });
  });

  it.each([
    ['that mapping goes', () => setMappings(), 'lock-out'],
    ['an entry hides that mapping', () => sandbox.account.putEntry(CLUSTER, viewer('ops')), 'lock-out'],
    ['a mapping appears under the entry', () => setMappings(master('ops'), master('ci')), 'Plan again'],
    [
      'the cluster stops answering',
      () => void sandbox.fail({ service: 'kubernetes', error: 'denied' }),
      'Could not read',
    ],
  ])('the entry stays if %s', async (_, meanwhile, reason) => {
    expect((await lastStep(live, () => void meanwhile())).reason).toContain(reason);
    expect(hasEntry('ci')).toBe(true);
  });

  it('nobody joins a group that has just been bound to more', async () => {
    const [manifest] = manifestsOf({ group: 'dev', clusterRole: 'cluster-admin' });
    const wanted = { entries: [viewer('ci'), { ...entry('new'), kubernetesGroups: ['dev'] }], bindings: [] };
    const step = await lastStep({ entries: [] }, () => void sandbox.account.putObject(CLUSTER, manifest), wanted);
    expect(step).toMatchObject({ subject: role('new'), status: 'skipped' });
  });
});

describe('a run that reads only some principals', () => {
  const bystanders = Array.from({ length: 14 }, (_, n) => viewer(`dev-${n}`));
  const mappings = [master('ops')];

  it.each([
    ['finds the mapped admin', [], 'Delete ci: done'],
    ['sees the entry that hides that admin', [viewer('ops')], 'Delete ci: lock-out'],
  ])('%s', async (_, more, expected) => {
    const entries = [...bystanders, ...more];
    const { base } = await begin({ entries: [...entries, admin('ci')], mappings }, { entries, mappings });
    const target = { type: 'cluster' as const, region: REGION, name: CLUSTER, principalArns: [role('ci')] };
    const { plan } = await enforce({ ...base, runId: 'narrowed' }, [target]);
    expect(outline(plan)).toEqual([expected]);
    expect(JSON.stringify(sandbox.calls.map(({ input }) => input))).not.toContain('dev-9');
  });
});

it('removes its own access last, when told to', async () => {
  const live = withOwn({ entries: [admin('ops'), viewer('zed')] });
  const { ask } = await start(seedOf(live), desiredOf({ entries: [admin('ops')], mappings: [] }));
  expect(outline((await ask({ action: 'plan' })).plan)).toEqual(['Delete zed: ready', 'Delete sandbox: lock-out']);
  const { plan } = await ask({ ...remediate, allow: ['lock-out'] });
  expect(outline(plan)).toEqual(['Delete zed: done', 'Delete sandbox: done']);
});
