import { expect, it } from 'vitest';
import { exitCodeOf } from '../../shared/report/exit-code.js';
import { admin, CLUSTER, entry, policy, role } from '../safety/document.js';
import { accessWrites, useEngine } from '../safety/harness.js';

const { sandbox, start } = useEngine();
const tags = { team: 'web' };
const WEB = { ...entry('web', policy('View')), tags };
const NODES = { ...entry('web'), type: 'EC2_LINUX' };
const allow = ['replace', 'node-access'];
const live = () => sandbox.account.cluster(CLUSTER).entries.get(role('web'));

const world = (entries, declared) =>
  start(
    { clusters: [{ name: CLUSTER, entries: [admin('ops'), ...entries] }], principals: [role('web')] },
    { entries: [admin('ops'), ...declared] },
  );

/** Each prepares a request that makes the entry of `web`, with tags and one policy. */
const WAYS = {
  async repair() {
    const { ask } = await world([], [WEB]);
    return () => ask({ action: 'remediate' });
  },
  async replace() {
    const { ask } = await world([{ ...NODES, tags }], [entry('web', policy('View'))]);
    return () => ask({ action: 'remediate', allow });
  },
  async rollback() {
    const { ask } = await world([WEB], [NODES]);
    sandbox.fail({ operation: 'CreateAccessEntry', when: ({ input }) => input.type === NODES.type, error: 'denied' });
    return () => ask({ action: 'remediate', allow });
  },
  async undo() {
    const { ask } = await world([WEB], []);
    const { runId } = await ask({ action: 'remediate' });
    return () => ask({ action: 'undo', runId });
  },
  async grant() {
    const { ask } = await world([], [{ ...WEB, onRequest: '1h' }]);
    return () =>
      ask({ action: 'grant', name: 'web', cluster: CLUSTER, for: '1h', reason: 'Outage', requestedBy: 'ana' });
  },
};

function refuseTagging(when = (_resources: string[]) => true) {
  sandbox.fail({
    error: 'denied',
    when: (call) =>
      [call, ...call.alsoNeeds].some((need) => need.iamAction === 'eks:TagResource' && when(need.resources)),
  });
}

it.each(Object.keys(WAYS))('%s: tags a new entry with no more than the right to tag entries', async (way) => {
  const request = await WAYS[way]();
  refuseTagging((arns) => !arns.every((arn) => arn.includes(':access-entry/')));
  await request();
  expect([live()?.tags, live()?.policies.size]).toEqual([tags, 1]);
});

it.each(Object.keys(WAYS))('%s: keeps the entry and its policy if tagging is refused, and says so', async (way) => {
  const request = await WAYS[way]();
  refuseTagging();
  const report = await request();
  expect([live()?.type, live()?.tags, live()?.policies.size]).toEqual(['STANDARD', {}, 1]);
  expect(report.plan.actions.map(({ reason }) => reason).join()).toMatch(
    /tags \(team=web\) could not be set: AccessDenied/,
  );
  expect(exitCodeOf(report, 'low', true)).not.toBe(0);
});

it('can undo an entry that it could not tag', async () => {
  const { ask } = await world([], [WEB]);
  refuseTagging();
  const { runId } = await ask({ action: 'remediate' });
  expect(live()).toBeDefined();
  await ask({ action: 'undo', runId });
  expect(live()).toBeUndefined();
});

it('sends the tags with the entry where a policy demands them', async () => {
  const request = await WAYS.replace();
  sandbox.fail({ operation: 'CreateAccessEntry', when: ({ input }) => !input.tags, error: 'denied' });
  expect(exitCodeOf(await request(), 'low', true)).toBe(0);
  expect([live()?.type, live()?.tags]).toEqual(['STANDARD', tags]);
});

it('waits for EKS to know the new entry, and tags it before its policies', async () => {
  const request = await WAYS.repair();
  sandbox.fail({ operation: 'TagResource', times: 1, error: { code: 'NotFoundException', status: 404 } });
  expect((await request()).remaining).toEqual([]);
  const operations = accessWrites(sandbox).map(({ operation }) => operation);
  expect(operations).toEqual(['CreateAccessEntry', 'TagResource', 'TagResource', 'AssociateAccessPolicy']);
});
