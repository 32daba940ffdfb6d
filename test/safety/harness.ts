import { afterAll } from 'vitest';
import type { Sandbox, Seed } from '../../sandbox/sandbox.js';
import { type Aws, connect } from '../../shared/aws/connection.js';
import { parseDesiredState } from '../../shared/desired/parse.js';
import type { Report } from '../../shared/model/report.js';
import { newRunId, type RunContext } from '../../shared/run/context.js';
import { perform } from '../../shared/run/perform.js';
import { enforce } from '../../shared/run/repair.js';
import { parseRequest, type RequestPayload } from '../../shared/run/requests.js';
import { memoryStore } from '../support/memory-store.js';
import { useSandbox } from '../support/sandbox.js';
import { suggest } from '../support/suggest.js';
import { clusterOracle } from './cluster-oracle.js';
import { CLUSTER, type Declared, documentOf, REGION, VPN } from './document.js';
import { vpnOracle } from './vpn-oracle.js';

export { GUARDS as EVERY_GUARD } from '../../shared/model/guard.js';

/** Drives the engine against one sandbox, for the enclosing file. */
export function useEngine() {
  const sandbox = useSandbox();
  let aws: Aws | undefined;
  afterAll(() => aws?.close());

  async function start(seed: Seed, declared: Declared | string) {
    sandbox.reset(seed);
    aws ??= await connect({ region: REGION });
    const text = typeof declared === 'string' ? declared : documentOf(declared);
    const pinned = { state: parseDesiredState([{ name: 'access.yaml', text }]), revision: { version: '1' } };
    const desired = { read: async () => pinned, currentVersion: async () => '1' };
    const base = { aws, desired, store: memoryStore(), pace: 0.001, canEnforce: true, suggest };
    const context = (given?: Partial<RunContext>) => ({ ...base, runId: newRunId(new Date()), ...given });
    const targets = [
      ...(seed.clusters ? [{ type: 'cluster' as const, region: REGION, name: CLUSTER }] : []),
      ...(seed.vpnEndpoints ? [{ type: 'vpn-endpoint' as const, region: REGION, name: VPN }] : []),
    ];
    return {
      /** What every run shares. A test may replace any of it. */
      base,
      ask: (payload: RequestPayload, given?: Partial<RunContext>) =>
        perform(context(given), parseRequest(payload)) as Promise<Required<Report>>,
      enforce: () => enforce(context(), targets) as Promise<Required<Report>>,
    };
  }

  /** Runs `act` once, just before the first call of this operation takes effect. */
  function justBefore(operation, act) {
    const stop = sandbox.onCall((call, phase) => {
      if (call.operation !== operation || phase !== 'before') return undefined;
      stop();
      return act();
    });
  }

  return { sandbox, start, justBefore };
}

/** The calls that changed, or tried to change, an entry or a rule. */
export function accessWrites({ calls }: Sandbox) {
  return calls.filter(({ write, service }) => write && (service === 'eks' || service === 'ec2'));
}

/** Asks the oracles around every write from now on. `finish` gives all that they found. */
export function watch(sandbox: Sandbox, declared: Declared, allow: string[] = []) {
  const cluster = declared.entries && clusterOracle(sandbox.account, declared, allow);
  const vpn = declared.rules && vpnOracle(sandbox.account, declared, allow);
  const broken: string[] = [];
  const stop = sandbox.onCall((call, phase) => {
    if (!call.write) return;
    const blame = (found: string[] = []) => broken.push(...found.map((what) => `${phase} ${call.operation}: ${what}`));
    if (call.service === 'eks' && phase === 'after') blame(cluster?.());
    if (call.service === 'ec2') blame(phase === 'before' ? vpn?.beforeWrite(call) : vpn?.afterWrite());
  });
  return {
    finish({ midBatch = false } = {}): string[] {
      stop();
      return [...broken, ...(midBatch ? [] : (vpn?.afterLastBatch() ?? []))];
    },
  };
}

/** Has rules settle only when they are read, each with even odds, so that they finish in any order. */
export function settleAtRandom(sandbox: Sandbox, coins: Iterator<boolean>, doomed: string[] = []): void {
  sandbox.options.settleMs = Infinity;
  const passedOver = new WeakMap<object, number>();
  sandbox.onCall(({ operation }, phase) => {
    if (operation !== 'DescribeClientVpnAuthorizationRules' || phase !== 'before') return;
    for (const rule of sandbox.account.endpoint(VPN).rules) {
      if (rule.status !== 'authorizing' && rule.status !== 'revoking') continue;
      passedOver.set(rule, (passedOver.get(rule) ?? 0) + 1);
      if (!coins.next().value && passedOver.get(rule) < 5) continue;
      const fails = rule.status === 'authorizing' && doomed.includes(`${rule.targetNetworkCidr} ${rule.accessGroupId}`);
      sandbox.account.settleRule(VPN, rule, fails ? 'failed' : undefined);
    }
  });
}
