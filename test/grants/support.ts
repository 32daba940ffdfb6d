import { afterEach, vi } from 'vitest';
import { parseDesiredState } from '../../shared/desired/parse.js';
import { drainOutbox } from '../../shared/ledger/outbox.js';
import { newRunId } from '../../shared/run/context.js';
import { endGrants } from '../../shared/run/end-grants.js';
import { recordScan } from '../../shared/run/record-scan.js';
import { enforce } from '../../shared/run/repair.js';
import { enforceTargets } from '../../shared/run/repair-scope.js';
import { scan } from '../../shared/run/scan.js';
import { admin, CLUSTER, documentOf, entry, policy, role, rule, VPN } from '../safety/document.js';
import { useEngine } from '../safety/harness.js';

export const MINUTE = 60_000;
export const onRequest = (item, longest = '4h') => ({ ...item, onRequest: longest });
export const STAFF = rule('10.0.0.0/16', 'staff');

export const DECLARED = {
  entries: [
    admin('ops'),
    onRequest(admin('oncall')),
    entry('dev', policy('View'), onRequest(policy('Edit', 'web'), '1h')),
  ],
  rules: [STAFF, onRequest(rule('10.9.0.0/16', 'dba'), '2h')],
};

export const SEED = {
  principals: ['oncall', 'intern'].map(role),
  clusters: [{ name: CLUSTER, entries: [admin('ops'), entry('dev', policy('View'))] }],
  vpnEndpoints: [{ id: VPN, rules: [STAFF] }],
};

export const STANDING = ['10.0.0.0/16 staff', 'dev', 'dev View', 'ops', 'ops ClusterAdmin'];

export const inMode = (declared, mode) => JSON.stringify({ ...JSON.parse(documentOf(declared)), mode });
export const pass = (minutes) => vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + minutes * MINUTE });

export function useGrants() {
  const { sandbox, start, justBefore } = useEngine();
  afterEach(() => vi.useRealTimers());

  /** What is live, from the sandbox's own records. */
  function live(cluster = CLUSTER): string[] {
    const entries = [...sandbox.account.cluster(cluster).entries].flatMap(([arn, { policies: held }]) => {
      const name = arn.split('/').at(-1);
      const policies = [...held.keys()].map((policyArn) => /AmazonEKS(\w+)Policy/.exec(policyArn)[1]);
      return [name, ...policies.map((one) => `${name} ${one}`)];
    });
    const rules = sandbox.account.endpoint(VPN).rules.filter(({ status }) => status !== 'revoking');
    return [...entries, ...rules.map((one) => `${one.targetNetworkCidr} ${one.accessGroupId}`)].sort();
  }

  async function world(declared = DECLARED, { seed = SEED, mode = 'notify' } = {}) {
    const { base, ask } = await start(seed, typeof declared === 'string' ? declared : inMode(declared, mode));
    const context = () => ({ ...base, runId: newRunId(new Date()) });
    async function alerts() {
      const sent = [];
      await drainOutbox(base.store, { owner: 'test', now: new Date() }, async (some) => void sent.push(...some));
      return sent;
    }
    return {
      base,
      ask,
      alerts,
      findings: async () => (await scan(context())).comparison.findings.map(({ kind }) => kind),
      grant: (name, more = {}, given = {}) =>
        ask(
          { action: 'grant', name, ...(!more.endpoint && { cluster: CLUSTER }), for: '1h', reason: 'INC-7', ...more },
          given,
        ),
      redeclare(next) {
        const state = parseDesiredState([{ name: 'access.yaml', text: inMode(next, mode) }]);
        base.desired = { read: async () => ({ state, revision: { version: '2' } }), currentVersion: async () => '2' };
      },
      /** Does as the state machine does, and gives the events that it would send. */
      async run(trail) {
        const own = { ...context(), trail };
        const result = await scan(own);
        await recordScan(own, result);
        await endGrants(own);
        const targets = enforceTargets(result.comparison);
        if (targets.length > 0) await enforce(own, targets);
        return (await alerts()).map(({ event }) => event);
      },
    };
  }
  return { sandbox, justBefore, live, world };
}
