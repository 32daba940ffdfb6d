// What a grant tells the person who asks, and everyone else.
import { expect, it } from 'vitest';
import { describeTime } from '../../shared/model/text.js';
import { grantText } from '../../shared/report/grant.js';
import { admin, CLUSTER, entry, policy, role, VPN } from '../safety/document.js';
import { DECLARED, onRequest, SEED, useGrants } from './support.js';

const { sandbox, world } = useGrants();

it('says when the access really ends, if an earlier grant outlasts it', async () => {
  const { grant, alerts } = await world();
  const [{ until }] = (await grant('oncall')).grants;
  const short = await grant('oncall', { for: '1m' });
  for (const text of [grantText(short), (await alerts()).at(-1).message]) expect(text).toContain(describeTime(until));
  expect(grantText(await grant('oncall', { for: '2h' }))).not.toContain('earlier grant');
});

it('alerts at the severity of what is lent, on a renewal too', async () => {
  const entries = [...DECLARED.entries, onRequest(entry('intern', policy('View')))];
  const { grant, alerts } = await world({ ...DECLARED, entries });
  for (const name of ['oncall', 'oncall', 'intern']) await grant(name);
  await grant('dba', { endpoint: VPN });
  expect((await alerts()).map(({ severity }) => severity)).toEqual(['critical', 'critical', 'medium', 'high']);
});

it('names the people who get it, and is made without them if Identity Center refuses', async () => {
  const arn = role('aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Developers_0123456789abcdef');
  const directory = {
    groups: [{ name: 'web', members: ['ana@example.com', 'ben@example.com'] }],
    permissionSets: [{ name: 'Developers', groups: ['web'] }],
  };
  const entries = [admin('ops'), onRequest({ permissionSet: 'Developers', accessPolicies: [policy('Edit')] })];
  const { grant, ask, alerts } = await world({ entries }, { seed: { ...SEED, principals: [arn], directory } });
  const asked = await ask({ action: 'plan-grant', name: 'Developers', cluster: CLUSTER, for: '1h', reason: 'INC-7' });
  const texts = [
    grantText(asked, { proposed: true }),
    grantText(await grant('Developers')),
    (await alerts())[0].message,
  ];
  for (const text of texts) expect(text).toContain('ana@example.com, ben@example.com');

  sandbox.fail({ operation: 'ListInstances', error: 'denied' });
  const [unnamed] = (await grant('Developers')).grants;
  expect([unnamed.endedAt, unnamed.people]).toEqual([undefined, undefined]);
});
