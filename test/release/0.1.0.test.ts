// What 0.1.0 wrote must mean the same to every later release. If this fails, change the code, not the fixtures.

import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { connect } from '../../shared/aws/connection.js';
import { fileSource } from '../../shared/desired/files.js';
import { parameterSource } from '../../shared/desired/parameter.js';
import { askHistory } from '../../shared/history/ask.js';
import type { RunContext } from '../../shared/run/context.js';
import { notify } from '../../shared/run/notify.js';
import { perform } from '../../shared/run/perform.js';
import { recordScan } from '../../shared/run/record-scan.js';
import { parseRequest } from '../../shared/run/requests.js';
import { scan } from '../../shared/run/scan.js';
import { directoryStore } from '../../shared/store/directory.js';
import { workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';
import { suggest } from '../support/suggest.js';

const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/release/0.1.0/${name}`, import.meta.url));
const json = (name: string) => JSON.parse(readFileSync(fixture(name), 'utf8'));
const iam = (name: string) => `arn:aws:iam::111122223333:${name}`;

// First, so that the sandbox is seeded by this clock too.
beforeEach(() => void vi.setSystemTime('2026-12-01T00:21:00Z'));
afterEach(() => void vi.useRealTimers());

const sandbox = useSandbox(json('account.json'), { admitAllCallers: true });

async function withParameters(name: string) {
  const aws = await connect();
  onTestFinished(() => aws.close());
  for (const [Name, Value] of Object.entries<string>(json(name))) {
    await aws.client(SSMClient).send(new PutParameterCommand({ Name, Value, Type: 'String' }));
  }
  return { aws, suggest, desired: parameterSource(aws, '/access-drift/desired-state') };
}

describe('the desired state', () => {
  const admin = { policyArn: 'AmazonEKSClusterAdminPolicy', accessScope: { type: 'cluster' } };
  const plain = { type: 'STANDARD', kubernetesGroups: [], accessPolicies: [] };
  const origin = (line: number) => expect.stringMatching(new RegExp(`access\\.yaml:${line}$`));
  const state = {
    regions: ['eu-west-1', 'us-east-1'],
    account: '111122223333',
    mode: 'enforce',
    unmanaged: 'low',
    limits: { maxRemovals: 5, graceMs: 1_800_000 },
    groupNames: new Map([['S-1-5-21-1001', 'dba']]),
    clusters: [
      {
        origin: origin(12),
        names: ['prod*', '!prod-lab'],
        regions: ['eu-west-1'],
        matchTags: { environment: 'production' },
        mode: 'notify',
        modeOrigin: origin(15),
        allow: ['node-access', 'replace', 'grants-admin'],
        settings: {
          authenticationMode: 'API',
          endpointPublicAccess: true,
          endpointPrivateAccess: true,
          publicAccessCidrs: ['203.0.113.0/24'],
        },
        accessEntries: [
          { ...plain, line: 22, permissionSet: 'Admins', accessPolicies: [admin] },
          {
            line: 24,
            principalArn: 'arn:aws:iam::${account}:role/deploy',
            type: 'STANDARD',
            username: 'deploy:{{SessionName}}',
            kubernetesGroups: ['deployers'],
            tags: { team: 'platform' },
            accessPolicies: [
              {
                policyArn: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy',
                accessScope: { type: 'namespace', namespaces: ['api', 'web'] },
              },
              { ...admin, expires: '2026-11-01T17:00:00.000Z', reason: 'migration' },
            ],
          },
        ],
        ignore: [
          {
            principalArn: 'arn:aws:iam::${account}:role/preview-*',
            expires: '2027-06-30T00:00:00.000Z',
            reason: 'made by CI',
          },
        ],
      },
      {
        origin: origin(35),
        names: ['prod'],
        allow: [],
        settings: {},
        accessEntries: [
          {
            ...plain,
            line: 38,
            principalArn: 'arn:aws:iam::${account}:role/${cluster}-${region}-nodes-*',
            type: 'EC2_LINUX',
            managedBy: 'terraform',
          },
          {
            ...plain,
            line: 41,
            principalArn: 'arn:aws:iam::${account}:user/auditor',
            managedBy: 'pulumi',
            expires: '2027-01-31T00:00:00.000Z',
            reason: 'yearly audit',
          },
        ],
        ignore: [],
      },
    ],
    vpnEndpoints: [
      {
        origin: origin(48),
        names: ['cvpn-endpoint-*'],
        regions: ['eu-west-1'],
        matchTags: { Name: 'staff' },
        mode: 'enforce',
        modeOrigin: origin(51),
        allow: ['affects-others', 'managed-elsewhere', 'grace', 'flapping'],
        authorizationRules: [
          {
            line: 55,
            targetNetworkCidr: '10.0.0.0/16',
            accessGroupId: 'staff',
            description: 'Office network',
            managedBy: 'terraform',
          },
          {
            line: 56,
            targetNetworkCidr: '10.1.0.0/24',
            accessGroupId: 'S-1-5-21-1001',
            managedBy: 'terraform',
            expires: '2027-01-31T00:00:00.000Z',
            reason: 'upgrade',
          },
          { line: 57, targetNetworkCidr: '2001:db8::/32', managedBy: 'pulumi' },
        ],
        ignore: [
          {
            targetNetworkCidr: '10.9.0.0/24',
            accessGroupId: 'lab',
            expires: '2027-06-30T00:00:00.000Z',
            reason: 'experiments',
          },
        ],
      },
    ],
  };
  const withGroups = {
    ...state,
    groupNames: new Map([...state.groupNames, ...Object.entries(json('desired/groups.json').groupNames)]),
  };

  it('is read from its files', async () => {
    expect((await fileSource([fixture('desired')]).read()).state).toEqual(withGroups);
  });

  it.each([
    ['ssm-single.json', 'git:1111111', state],
    ['ssm-parts.json', 'git:2222222', withGroups],
  ])('is read from the parameters in %s', async (name, source, expected) => {
    const pinned = await (await withParameters(name)).desired.read();
    expect(pinned.state).toEqual(expected);
    expect(pinned.revision.source).toBe(source);
  });
});

describe('the state store', () => {
  const REPAIR = '20261201-000500-b9db25';
  const CONTRACTOR = '9bb57d975af0';
  const channel = {
    topicArn: 'arn:aws:sns:eu-west-1:111122223333:alerts',
    emailTopicArn: 'arn:aws:sns:eu-west-1:111122223333:email',
    functionName: 'access-drift-remediate',
  };
  let run: RunContext;
  const request = (payload: object) => perform(run, parseRequest(payload));

  beforeEach(async () => {
    const copy = workspace();
    cpSync(fixture('state'), copy, { recursive: true });
    run = { ...(await withParameters('ssm-parts.json')), store: directoryStore(copy), runId: 'later-release' };
  });

  it('gives the open findings, the snoozes and the pause', async () => {
    expect(await request({ action: 'status' })).toMatchObject({
      lastScan: { at: '2026-12-01T00:15:00.020Z', desiredState: { version: '2', source: 'git:2222222' } },
      targets: [
        { name: 'prod', status: 'drifted' },
        { name: 'legacy', status: 'unmanaged' },
        { name: 'cvpn-endpoint-0123456789abcdef0', status: 'in-sync' },
      ],
      findings: [
        {
          id: CONTRACTOR,
          kind: 'entry-unexpected',
          subject: iam('role/contractor'),
          firstSeenAt: '2026-12-01T00:15:00.250Z',
          snoozedUntil: '2026-12-01T02:20:00.000Z',
        },
        { id: '15d4792e1b04', kind: 'target-unmanaged', subject: 'legacy', firstSeenAt: '2026-11-30T21:00:00.230Z' },
      ],
      snoozes: [
        { finding: CONTRACTOR, reason: 'audit', requestedBy: 'on-call' },
        { principal: '*/break-glass', cluster: 'prod', until: '2026-12-02T00:20:00.000Z' },
      ],
      pause: { until: '2026-12-01T04:20:00.000Z', reason: 'upgrade' },
      unsentAlerts: 5,
    });
  });

  it('sends the waiting alerts to the one topic that has not had them', async () => {
    expect(await notify(run, channel)).toBe(5);
    expect(sandbox.account.messages).toMatchObject([{ topicArn: channel.emailTopicArn }]);
    for (const text of ['role/contractor', 'user/intern', 'role/deploy', '10.2.0.0/24', `undo ${REPAIR}`]) {
      expect(sandbox.account.messages[0].message).toContain(text);
    }
  });

  it('takes a new scan, which announces nothing again and adds to the history', async () => {
    await notify(run, channel);
    await recordScan(run, await scan(run));
    expect(await request({ action: 'status' })).toMatchObject({
      lastScan: { runId: 'later-release' },
      findings: [{ id: CONTRACTOR, firstSeenAt: '2026-12-01T00:15:00.250Z' }, { id: '15d4792e1b04' }],
      unsentAlerts: 0,
    });
    const { periods } = await askHistory(run.store, { since: '2026-12-01T00:16:00.000Z' }, new Date());
    expect(periods).toHaveLength(8);
    expect(periods.filter(({ began, ended, lastSeenAt }) => began || ended || lastSeenAt)).toEqual([]);
  });

  it('honours the lock until its lease ends, and then the snooze', async () => {
    expect((await request({ action: 'remediate' })).refusal).toMatchObject({
      code: 'lock-busy',
      message: expect.stringContaining('20261201-002000-e58792'),
    });
    vi.setSystemTime('2026-12-01T00:26:00Z');
    expect((await request({ action: 'remediate' })).plan.actions).toMatchObject([
      { subject: iam('role/contractor'), status: 'held', holds: [{ guard: 'snoozed' }] },
    ]);
  });

  it('plans the undo of the repair', async () => {
    const { plan } = await request({ action: 'plan-undo', runId: REPAIR });
    const policy = (name: string) => ({
      operation: 'AssociateAccessPolicy',
      policyArn: `arn:aws:eks::aws:cluster-access-policy/AmazonEKS${name}Policy`,
      accessScope: { type: 'cluster' },
    });
    const calls = (subject: string) => plan.actions.filter((action) => action.subject === subject);
    expect(plan.actions.map(({ status }) => status)).toEqual(['ready', 'ready', 'ready', 'ready', 'ready']);
    expect(calls(iam('user/intern'))).toMatchObject([{ operation: 'CreateAccessEntry' }, policy('ClusterAdmin')]);
    expect(calls(iam('role/deploy'))).toMatchObject([
      { operation: 'UpdateAccessEntry', kubernetesGroups: ['deployers', 'operators'] },
      policy('Edit'),
    ]);
    expect(calls('10.2.0.0/24 guests')).toMatchObject([
      { operation: 'AuthorizeClientVpnIngress', rule: { description: 'Temporary' } },
    ]);
  });

  it("tells a principal's history across two months, with its authors and the gaps", async () => {
    expect(await askHistory(run.store, { principals: ['intern'] }, new Date())).toMatchObject({
      recordStartsAt: expect.stringMatching(/^2026-11-30T21:00:00/),
      periods: [
        {
          access: [{ grade: 'cluster-admin' }],
          certainty: 'seen',
          began: {
            by: '2026-11-30T23:40:00.000Z',
            datedBy: 'cloudtrail',
            actor: { name: 'ops', tool: 'AWS CLI' },
            desiredState: { version: '2', source: 'git:2222222' },
          },
          ended: { runId: REPAIR, actor: { name: 'access-drift for on-call' } },
        },
      ],
      gaps: [
        { cause: 'not-scanned', to: expect.stringMatching(/^2026-11-30T23:30:00/) },
        { cause: 'not-covered', target: { name: 'legacy' } },
      ],
    });
  });

  it("answers from December's checkpoint once November has expired", async () => {
    const november = (await run.store.list('history/')).filter((key) => key.includes('2026-11'));
    for (const key of november) rmSync(join(run.store.location, key));
    const time = '2026-12-01T00:02:00.000Z';
    const { periods } = await askHistory(run.store, { since: time, until: time }, new Date());
    expect(periods.map(({ subject }) => subject.replace(/^arn:.*\//, ''))).toEqual([
      ...['AWSReservedSSO_Admins_0123456789abcdef', 'deploy', 'prod-eu-west-1-nodes-a1', 'auditor', 'intern'],
      ...['10.0.0.0/16 staff', '10.1.0.0/24 S-1-5-21-1001', '10.2.0.0/24 guests', '2001:db8::/32 *'],
    ]);
  });
});
