import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { beforeEach, describe, expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';
import { ACCOUNT } from '../support/template.js';
import { serveWebhook, WEBHOOK_SECRET } from '../support/webhook.js';
import { admin, desiredState, newsIn, principalsOn, role, SEED, VPN } from './account.js';

const PERSON = 'on-call@example.com';
const ADMIN_POLICY = 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy';
const WORLD = { ClientVpnEndpointId: VPN, TargetNetworkCidr: '0.0.0.0/0' };

const sandbox = useSandbox({
  ...SEED,
  principals: [role('intern'), role('contractor')],
  callers: { person: `arn:aws:sts::${ACCOUNT}:assumed-role/AWSReservedSSO_Admins_0123456789abcdef/${PERSON}` },
});
const stack = useStack(sandbox, { allowRemediation: true, slackWebhookSecret: WEBHOOK_SECRET });
beforeEach(() => stack.publish(desiredState()));

const asPerson = { credentials: { accessKeyId: 'person', secretAccessKey: 'sandbox' } };
const entryOf = (name) => ({ clusterName: 'prod', principalArn: role(name) });

/** Resolves with what CloudTrail logged meanwhile. */
async function logged(act) {
  const start = sandbox.account.trail.length;
  await act({ eks: new EKS(asPerson), ec2: new EC2(asPerson) });
  return sandbox.account.trail.slice(start);
}

const associateAdmin = (eks, name) =>
  eks.associateAccessPolicy({ ...entryOf(name), policyArn: ADMIN_POLICY, accessScope: { type: 'cluster' } });
const makeAdmin = (name = 'intern') =>
  logged(({ eks }) => eks.createAccessEntry(entryOf(name)).then(() => associateAdmin(eks, name)));
const removeEntry = (name = 'intern') => logged(({ eks }) => eks.deleteAccessEntry(entryOf(name)));

/** Hands the events function one batch, and resolves with the inputs of the executions that it started. */
async function deliver(records, otherBodies = []) {
  const start = sandbox.account.executions.size;
  const events = records.map((detail) => JSON.stringify({ 'detail-type': 'AWS API Call via CloudTrail', detail }));
  await stack.invoke('events', { Records: [...otherBodies, ...events].map((body) => ({ body })) });
  return [...sandbox.account.executions.values()].slice(start);
}

async function check(records, before?) {
  const inputs = await deliver(records);
  expect(inputs).toHaveLength(1);
  await stack.run(inputs[0], before);
}

const news = () => stack.digests().flatMap(newsIn);
const alerts = () => stack.digests().flatMap((digest) => digest.alerts);
const openSubjects = async () =>
  (await stack.invoke('remediate', { action: 'status' })).findings.map(({ subject }) => subject).sort();
const lastInventory = () =>
  JSON.parse([...sandbox.account.objects].findLast(([key]) => key.endsWith('/inventory.json'))[1].body);
const callsOfStack = () =>
  sandbox.calls.filter(({ service, accessKeyId }) => ['eks', 'ec2'].includes(service) && accessKeyId !== 'person');

describe('a hand-made admin', () => {
  it.each([10, 1000])('among %i entries is one Slack post naming the person, for at most 9 calls', async (size) => {
    const posts = await serveWebhook();
    for (let n = 2; n < size; n++) sandbox.account.putEntry('prod', admin(role(`member-${n}`)));
    sandbox.account.cluster('prod').nodegroups = [...'abcdefgh'].map((name) => ({ name, nodeRole: role('nodes') }));

    await check(await makeAdmin());
    for (const { message } of sandbox.account.messages) await stack.invoke('slack', { Records: [{ body: message }] });

    expect(alerts()).toMatchObject([{ event: 'opened', severity: 'critical', finding: { subject: role('intern') } }]);
    expect(posts).toEqual([expect.stringContaining(PERSON)]);
    expect(callsOfStack().length).toBeLessThanOrEqual(9);
    expect(callsOfStack().filter(({ operation }) => operation === 'ListIdentityProviderConfigs')).toHaveLength(1);
    expect(principalsOn(sandbox, 'prod')).toHaveLength(size);
  });

  it('is left for the schedule to repair, and does not count as a scan', async () => {
    await check(await makeAdmin());
    expect(callsOfStack().filter(({ write }) => write)).toEqual([]);
    expect(stack.logs.filter((line) => 'ScansCompleted' in line)).toEqual([]);

    await stack.run();
    expect(news()).toEqual(['opened prod', 'repaired prod']);
  });

  it('is in the history, with who granted it and what removed it', async () => {
    await stack.run();
    await check(await makeAdmin());
    await stack.run();

    const state = `s3://${stack.template.one('S3::Bucket').name}`;
    const { stdout } = await runCli([
      'history',
      '--state',
      state,
      '--principal',
      'intern',
      '--since',
      '1d',
      '--format',
      'json',
    ]);
    expect(JSON.parse(stdout).periods).toMatchObject([
      { subject: role('intern'), began: { actor: { name: PERSON } }, ended: { actor: { name: 'access-drift' } } },
    ]);
  });

  it('closes no other finding, and closes its own when it is removed', async () => {
    await stack.publish(desiredState().replaceAll('enforce', 'notify'));
    for (const cluster of ['prod', 'staging']) sandbox.account.putEntry(cluster, admin(role('contractor')));
    sandbox.account.putRule(VPN, { targetNetworkCidr: '0.0.0.0/0' });
    await stack.run();
    const others = await openSubjects();
    for (const cluster of ['prod', 'staging']) sandbox.account.removeEntry(cluster, role('contractor'));
    sandbox.account.removeRule(VPN, { targetNetworkCidr: '0.0.0.0/0' });

    await check(await makeAdmin());
    expect(await openSubjects()).toEqual([...others, role('intern')]);
    await check(await removeEntry());

    expect(others).toHaveLength(3);
    expect(await openSubjects()).toEqual(others);
    expect(news().slice(3)).toEqual(['opened prod', 'closed prod']);
  });
});

it('tells of a batch of changes in one digest, naming who made each', async () => {
  await check([
    ...(await makeAdmin()),
    ...(await removeEntry('ops')),
    ...(await logged(({ ec2 }) => ec2.authorizeClientVpnIngress({ ...WORLD, AuthorizeAllGroups: true }))),
    ...(await logged(({ eks }) => eks.createAccessEntry(entryOf('contractor')))),
  ]);

  expect(stack.digests()).toHaveLength(1);
  const told = alerts().map(({ finding: { kind, actor } }) => `${kind} by ${actor?.name}`);
  const kinds = ['entry-missing', 'entry-unexpected', 'entry-unexpected', 'rule-unexpected'];
  expect(told.sort()).toEqual(kinds.map((kind) => `${kind} by ${PERSON}`));
});

describe('nothing starts for', () => {
  it('a failed call', async () => {
    const records = await logged(({ eks }) => expect(eks.createAccessEntry(entryOf('ops'))).rejects.toThrow());
    expect(records).toMatchObject([{ errorCode: 'ResourceInUseException' }]);
    expect(await deliver(records)).toEqual([]);
  });

  it("the stack's own repair", async () => {
    sandbox.account.putEntry('prod', admin(role('intern')));
    const records = await logged(() => stack.invoke('remediate', { action: 'remediate' }));
    expect(records).toMatchObject([{ eventName: 'DeleteAccessEntry' }]);
    expect(await deliver(records)).toEqual([]);
  });

  it('an unfamiliar message, which does not hold up the rest of its batch', async () => {
    const [created] = await makeAdmin();
    const unfamiliar = [{ ...created, eventName: 'CreateAddon' }, { ...created, requestParameters: null }, 7];
    const bodies = ['', 'not JSON', 'null', '{}'];
    expect(await deliver(unfamiliar, bodies)).toEqual([]);
    expect(await deliver([...unfamiliar, created], bodies)).toHaveLength(1);
  });
});

describe('an event', () => {
  it('that comes twice starts one run, and is no news in another batch', async () => {
    const [created, associated] = await makeAdmin();
    await check([created, associated]);
    expect(await deliver([associated, created, created])).toEqual([]);
    await check([associated]);
    expect(news()).toEqual(['opened prod']);
  });

  it('that comes after the repair opens nothing', async () => {
    const records = await makeAdmin();
    await stack.run();
    await check(records);
    expect(news()).toEqual(['opened prod', 'repaired prod']);
    expect(await openSubjects()).toEqual([]);
  });

  it('for an old removal does not close the grant that followed it', async () => {
    await makeAdmin();
    const removal = await removeEntry();
    await check(await makeAdmin());
    await check(removal);
    expect(news()).toEqual(['opened prod']);
    expect(await openSubjects()).toEqual([role('intern')]);
  });

  it('is not lost if its run cannot be started at first', async () => {
    const records = await makeAdmin();
    sandbox.fail({ operation: 'StartExecution', error: 'denied', times: 1 });
    await expect(deliver(records)).rejects.toThrow(/StartExecution/);
    await check(records);
    expect(news()).toEqual(['opened prod']);
  });

  it.each([
    ['a cluster that is gone', { requestParameters: { name: 'gone', principalArn: role('intern') } }],
    ['a region that the desired state leaves out', { awsRegion: 'us-east-1' }],
  ])('about %s is no news', async (_, change) => {
    await stack.publish(desiredState().replace('"all"', '["eu-west-1"]'));
    const [created] = await makeAdmin();
    await check([{ ...created, ...change }]);
    expect(news()).toEqual([]);
  });
});

describe('a grant that came and went', () => {
  const told = (target) => [
    { event: 'came-and-went', severity: 'critical', finding: { target, actor: { name: PERSON } } },
  ];

  it('is told once, though its events come in reverse and a scan follows', async () => {
    const records = [...(await makeAdmin()), ...(await removeEntry())];
    await stack.run();
    for (const record of records.reverse()) await check([record]);
    await stack.run();
    expect(alerts()).toMatchObject(told('prod'));
    expect(await openSubjects()).toEqual([]);
  });

  it('is told for a VPN rule', async () => {
    const records = await logged(async ({ ec2 }) => {
      await ec2.authorizeClientVpnIngress({ ...WORLD, AuthorizeAllGroups: true });
      await ec2.revokeClientVpnIngress({ ...WORLD, RevokeAllGroups: true });
    });
    await check(records);
    expect(alerts()).toMatchObject(told(VPN));
  });

  it('is told for a policy on a declared entry', async () => {
    sandbox.account.putEntry('prod', { principalArn: role('intern') });
    await stack.publish(desiredState([{ principalArn: role('intern') }]));
    const records = await logged(async ({ eks }) => {
      await associateAdmin(eks, 'intern');
      await eks.disassociateAccessPolicy({ ...entryOf('intern'), policyArn: ADMIN_POLICY });
    });
    await check(records);
    expect(alerts()).toMatchObject(told('prod'));
  });
});

describe('no alert is lost or repeated when', () => {
  beforeEach(() => stack.publish(desiredState().replaceAll('enforce', 'notify')));

  it.each(['start', 'compare', 'notify'])("an event's run comes before a scheduled run's %s step", async (step) => {
    sandbox.account.putEntry('staging', admin(role('contractor')));
    await stack.run({}, { [step]: async () => check(await makeAdmin()) });
    await stack.run();
    expect(news().sort()).toEqual(['opened prod', 'opened staging']);
  });

  it.each(['compare', 'notify'])("a scheduled run comes before the %s step of an event's run", async (step) => {
    sandbox.account.putEntry('staging', admin(role('contractor')));
    await check(await makeAdmin(), { [step]: () => stack.run() });
    expect(news().sort()).toEqual(['opened prod', 'opened staging']);
  });

  it("a scheduled run and two events' runs go at once", async () => {
    const inputs = [...(await deliver(await makeAdmin())), ...(await deliver(await makeAdmin('contractor')))];
    await Promise.all([{}, ...inputs].map((input) => stack.run(input)));
    expect(news()).toEqual(['opened prod', 'opened prod']);
    expect(await openSubjects()).toEqual([role('contractor'), role('intern')]);
  });

  it('a grant comes and goes while a scan is reading', async () => {
    await stack.run();
    async function compare() {
      const { readAt } = lastInventory().clusters.find(({ name }) => name === 'prod');
      for (const record of [...(await makeAdmin()), ...(await removeEntry())]) record.eventTime = readAt;
    }
    await stack.run({}, { compare });
    await stack.run();
    expect(news()).toEqual(['came-and-went prod']);
  });

  it('a grant follows a read within the second in which that began', async () => {
    await stack.run();
    const records = [];
    async function compare() {
      records.push(...(await makeAdmin()));
      for (const record of records) record.eventTime = lastInventory().startedAt.replace(/\.\d+Z$/, 'Z');
    }
    await stack.run({}, { compare });
    await check(records);
    expect(news()).toEqual(['opened prod']);
  });

  it("SNS fails for all of an event's run", async () => {
    const recover = sandbox.fail({ service: 'sns' });
    await expect(check(await makeAdmin())).rejects.toThrow(/internal error/);
    recover();
    await stack.run();
    await stack.run();
    expect(alerts()).toMatchObject([{ event: 'opened', finding: { actor: { name: PERSON } } }]);
  });
});
