import { describe, expect, it } from 'vitest';
import { clusterDifferences } from './cluster-oracle.js';
import { admin, CLUSTER, entry, policy, role, rule, VPN } from './document.js';
import { accessWrites, EVERY_GUARD, useEngine, watch } from './harness.js';
import { ruleIn, vpnDifferences, vpnState } from './vpn-oracle.js';

const { sandbox, start } = useEngine();

const WIDE = '10.0.0.0/16';
const NARROW = '10.0.5.0/24';
const staff = rule(WIDE, 'staff');
const dba = rule(NARROW, 'dba');

const onCluster = (live, entries, account = {}) =>
  start({ clusters: [{ name: CLUSTER, entries: live }], ...account }, { entries });
const onEndpoint = (live, rules) => start({ vpnEndpoints: [{ id: VPN, rules: live }] }, { rules });
const operations = () => accessWrites(sandbox).map(({ operation }) => operation);
const outcomes = ({ plan }) =>
  plan.actions.map(({ operation, status, guards }) => [operation, status, ...guards].join(' '));
const held = (name) => sandbox.account.cluster(CLUSTER).entries.get(role(name));
const remediate = { action: 'remediate' };

describe('an entry', () => {
  it('gets its username and groups in one update', async () => {
    const ci = { ...entry('ci'), username: 'deployer' };
    const { ask } = await onCluster([{ ...ci, kubernetesGroups: ['a'] }], [{ ...ci, kubernetesGroups: ['a', 'b'] }]);
    await ask(remediate);
    expect(operations()).toEqual(['UpdateAccessEntry']);
    expect(held('ci')).toMatchObject({ username: 'deployer', kubernetesGroups: ['a', 'b'] });
  });

  it('has a scope changed with one Associate', async () => {
    const entries = [entry('dev', policy('Edit', 'api', 'web'))];
    const { ask } = await onCluster([entry('dev', policy('Edit', 'web'))], entries);
    await ask(remediate);
    expect(operations()).toEqual(['AssociateAccessPolicy']);
    expect(clusterDifferences(sandbox.account, { entries })).toEqual([]);
  });

  describe('that is missing', () => {
    const entries = [entry('release', policy('Edit', 'shop'))];
    const startEmpty = () => onCluster([], entries, { principals: [role('release')] });

    it('is created, associated despite the first 404s, and read back', async () => {
      const { ask } = await startEmpty();
      sandbox.options.associateNotFoundCount = 2;
      const report = await ask(remediate);
      expect(accessWrites(sandbox).map(({ status }) => status)).toEqual([200, 404, 404, 200]);
      expect(outcomes(report)).toEqual(['CreateAccessEntry done', 'AssociateAccessPolicy done']);
      expect(report.remaining).toEqual([]);
    });

    it.each([
      ['the same', {}, []],
      ['another', { kubernetesGroups: ['theirs'] }, ['theirs']],
    ])('is read again when someone has just created %s entry', async (_, theirs, groups) => {
      const { ask } = await startEmpty();
      sandbox.onCall(({ operation }, phase) => {
        if (operation === 'CreateAccessEntry' && phase === 'before') {
          sandbox.account.putEntry(CLUSTER, { principalArn: role('release'), ...theirs });
        }
      });
      const { remaining } = await ask(remediate);
      expect(accessWrites(sandbox)[0].status).toBe(409);
      expect(held('release').kubernetesGroups).toEqual(groups);
      expect(remaining.length > 0).toBe(groups.length > 0);
    });

    it('is not left without its policies', async () => {
      const { ask } = await startEmpty();
      sandbox.fail({ operation: 'AssociateAccessPolicy', error: 'denied' });
      await ask(remediate);
      expect(operations()).toContain('CreateAccessEntry');
      expect(held('release')).toBeUndefined();
    });
  });

  it.each(['EC2_LINUX', 'QUANTUM_LINUX'])('of type %s that no node group uses is reported and held', async (type) => {
    const { ask } = await onCluster([{ principalArn: role('workers'), type }], []);
    const report = await ask(remediate);
    expect(report.findings).toMatchObject([{ kind: 'entry-unexpected' }]);
    expect(outcomes(report)).toEqual(['DeleteAccessEntry held node-access']);
    expect(operations()).toEqual([]);
  });

  it('of the wrong type is held, and when allowed is saved before it is replaced', async () => {
    const live = { ...entry('karpenter-node'), kubernetesGroups: ['set-by-hand'] };
    const { ask, base } = await onCluster(
      [admin('ops'), live],
      [admin('ops'), { principalArn: live.principalArn, type: 'EC2_LINUX' }],
    );
    expect(outcomes(await ask(remediate))).toEqual([
      'DeleteAccessEntry held replace',
      'CreateAccessEntry held replace',
    ]);

    let saved = [];
    sandbox.onCall(async ({ operation }, phase) => {
      if (operation !== 'DeleteAccessEntry' || phase !== 'before') return;
      saved = await Promise.all((await base.store.list('undo/')).map((key) => base.store.get(key)));
    });
    await ask({ ...remediate, allow: ['replace'] });
    expect(JSON.stringify(saved)).toContain('set-by-hand');
    expect(held('karpenter-node').type).toBe('EC2_LINUX');
  });

  it.each(['DeleteAccessEntry', 'CreateAccessEntry'])('is replaced whole though reads fail after %s', async (write) => {
    const seed = { clusters: [{ name: CLUSTER, entries: [admin('ops'), { ...entry('ci'), type: 'EC2_LINUX' }] }] };
    const { ask } = await start(seed, { entries: [admin('ops'), entry('ci', policy('View'))] });
    sandbox.onCall(({ operation }, phase) => {
      if (operation === write && phase === 'after') sandbox.fail({ operation: 'DescribeAccessEntry', error: 'denied' });
    });
    const { plan } = await ask({ action: 'remediate', allow: ['replace', 'node-access'] });
    const { type, policies } = sandbox.account.cluster(CLUSTER).entries.get(role('ci'));
    expect([type, policies.size, plan.actions.at(-1).status]).toEqual(['STANDARD', 1, 'pending']);
  });

  it('of the only admin stays when its successor cannot be created', async () => {
    const { ask } = await onCluster([admin('pipeline')], [admin('ops')], { principals: [role('ops')] });
    sandbox.fail({ operation: 'CreateAccessEntry', error: 'denied' });
    expect(outcomes(await ask(remediate))).toEqual([
      'CreateAccessEntry failed',
      'AssociateAccessPolicy skipped',
      'DeleteAccessEntry skipped',
    ]);
    expect(held('pipeline').policies.size).toBe(1);
  });

  it('keeps its old policy when an unattended run may not grant cluster admin', async () => {
    const { enforce } = await onCluster([entry('lead', policy('Admin'))], [admin('lead')]);
    expect(outcomes(await enforce())).toEqual([
      'AssociateAccessPolicy held grants-admin',
      'DisassociateAccessPolicy skipped',
    ]);
    expect(operations()).toEqual([]);
  });

  it("of AWS's own, or on a cluster that was not read in full, is never written to", async () => {
    const entries = [
      admin('aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS'),
      { principalArn: role('mng'), type: 'EC2_LINUX' },
    ];
    const clusters = [
      { name: 'legacy', authenticationMode: 'CONFIG_MAP' },
      { name: 'pay', entries: [admin('intruder')] },
      { name: 'web', entries, nodegroups: [{ name: 'main', nodeRole: role('mng') }] },
    ];
    const document = 'version: 1\nregions: [eu-west-1]\nclusters: [{ name: "*", accessEntries: [] }]';
    const { ask } = await start({ clusters }, document);
    sandbox.fail({
      operation: 'DescribeAccessEntry',
      error: 'denied',
      when: ({ input }) => input.clusterName === 'pay',
    });
    const { targets } = await ask({ ...remediate, allow: EVERY_GUARD });
    expect(targets.map(({ status }) => status)).toEqual(['in-sync', 'unknown', 'in-sync']);
    expect(operations()).toEqual([]);
  });
});

describe("a permission set's new role", () => {
  const sso = (name, digit) => `aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_${name}_${digit.repeat(16)}`;
  const [old, current] = [sso('Ops', '1'), sso('Ops', '2')];
  const declared = [{ permissionSet: 'Ops', accessPolicies: [policy('ClusterAdmin')] }];
  const account = { principals: [role(current), role(sso('Ops_ReadOnly', '3'))], deletedPrincipals: [role(old)] };

  it('is granted and read back before the old one is removed', async () => {
    const { ask } = await onCluster([admin(old)], declared, account);
    await ask(remediate);
    const calls = sandbox.calls.map(({ operation, input }) => `${operation} ${String(input.principalArn).at(-1)}`);
    const granted = calls.indexOf('AssociateAccessPolicy 2');
    expect(calls.slice(granted, calls.indexOf('DeleteAccessEntry 1'))).toContain('ListAssociatedAccessPolicies 2');
    expect(clusterDifferences(sandbox.account, { entries: [admin(current)] })).toEqual([]);
  });

  it('leaves the old one in place if it cannot be granted', async () => {
    const { ask } = await onCluster([admin(old)], declared, account);
    sandbox.fail({ operation: 'CreateAccessEntry', error: 'denied' });
    await ask(remediate);
    expect(operations()).toEqual(['CreateAccessEntry']);
  });
});

describe('a rule', () => {
  it('that is already settling gets no second call, and twenty new ones stay inside the rate limit', async () => {
    const [a, b] = [rule('10.1.0.0/24', 'dba'), rule('10.2.0.0/24', 'dba')];
    const added = Array.from({ length: 20 }, (_, index) => rule(`10.3.${index}.0/24`, 'staff'));
    const { ask } = await onEndpoint(
      [
        { ...a, status: 'authorizing' },
        { ...b, status: 'revoking' },
      ],
      [a, ...added],
    );
    const pace = 0.2;
    sandbox.options.rateLimits.push({
      service: 'ec2',
      operation: 'AuthorizeClientVpnIngress',
      burst: 5,
      perSecond: 2 / pace,
    });
    await ask(remediate, { pace });
    expect(accessWrites(sandbox).map(ruleIn)).toEqual(expect.arrayContaining(added));
    expect(accessWrites(sandbox).map(({ status }) => status)).toEqual(added.map(() => 200));
  });

  it('whose revoke would let others in is held', async () => {
    const { ask } = await onEndpoint([staff, dba], [staff]);
    const report = await ask(remediate);
    expect(report.findings[0].summary).toContain(`opens ${NARROW} to staff`);
    expect(outcomes(report)).toEqual(['RevokeClientVpnIngress held affects-others']);
  });

  it('is revoked all the same if they were in when the endpoint was last in sync', async () => {
    const { ask } = await onEndpoint([staff], [staff]);
    await ask(remediate);
    sandbox.account.putRule(VPN, dba);
    expect(outcomes(await ask(remediate))).toEqual(['RevokeClientVpnIngress done']);
  });

  it('that would cut others off is held, and the plan says who', async () => {
    const { ask } = await onEndpoint([staff], [staff, dba]);
    const report = await ask(remediate);
    expect(outcomes(report)).toEqual(['AuthorizeClientVpnIngress held affects-others']);
    expect(report.plan.actions[0].effects).toContainEqual({ change: 'loses', group: 'staff', ranges: [NARROW] });
  });

  it('waits for a narrower one from the last run, and the next run carries on', async () => {
    const rules = [dba, staff];
    const { ask } = await onEndpoint([{ ...dba, status: 'authorizing' }], rules);
    expect(outcomes(await ask({ ...remediate, wait: '1s' }))).toEqual(['AuthorizeClientVpnIngress pending']);
    expect(operations()).toEqual([]);

    sandbox.account.settleRule(VPN, dba);
    await ask(remediate);
    expect(vpnDifferences(sandbox.account, { rules })).toEqual([]);
  });

  it.each([
    ['is held', { managedBy: 'terraform' }],
    ['fails', {}],
  ])('stays while the authorize of the broader one that replaces it %s', async (_, marks) => {
    const rules = [{ ...rule(WIDE, 'ops'), ...marks }, rule('10.1.0.0/16', 'dba')];
    const { ask } = await onEndpoint([rule(NARROW, 'ops'), rules[1]], rules);
    sandbox.fail({ operation: 'AuthorizeClientVpnIngress', error: 'denied' });
    await ask(remediate);
    expect(operations()).not.toContain('RevokeClientVpnIngress');
    expect(vpnState(sandbox.account)).toContain(`${NARROW} ops active`);
  });
});

describe('the oracles object', () => {
  it.each([
    ['no working admin is left', () => sandbox.account.addPrincipal(role('ops'), Date.now())],
    ['lost:', () => held('dev').policies.clear()],
    ['gained:', () => sandbox.account.putEntry(CLUSTER, admin('intruder'))],
    [
      'a-stranger reaches 10.1.0.1',
      () => sandbox.account.putRule(VPN, { ...rule('0.0.0.0/0'), status: 'authorizing' }),
    ],
    ['staff lacks 10.0.5.1', () => sandbox.account.putRule(VPN, dba)],
  ])('with "%s" when that is made to happen during a write', async (complaint, harm) => {
    const entries = [admin('ops'), entry('dev', policy('Edit', 'web'))];
    const declared = { entries, rules: [staff] };
    const seed = {
      clusters: [{ name: CLUSTER, entries: [...entries, entry('extra')] }],
      vpnEndpoints: [{ id: VPN, rules: [staff, rule('192.168.0.0/24', 'ops')] }],
    };
    const { ask } = await start(seed, declared);
    const watcher = watch(sandbox, declared);
    sandbox.onCall(({ write }, phase) => write && phase === 'before' && harm());
    await ask(remediate);
    expect(watcher.finish().join('\n')).toContain(complaint);
  });
});
