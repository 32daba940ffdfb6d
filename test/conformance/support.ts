import { afterEach, beforeEach, vi } from 'vitest';
import { conformance, type Terminal } from '../../conformance/command.js';
import type { Sandbox, Seed } from '../../sandbox/sandbox.js';
import { useSandbox } from '../support/sandbox.js';

export const ENDPOINT = 'cvpn-endpoint-0123456789abcdef0';
export const IN_USE = 'cvpn-endpoint-0fedcba9876543210';
export const BOTH = ['scratch', '--endpoint', ENDPOINT, '--yes'];

/** Looks like what another run has made. */
export const OTHER_RUNS = 'arn:aws:iam::111122223333:role/access-drift-conformance-0000000000-n1';

const entries = ['arn:aws:iam::111122223333:role/ops', OTHER_RUNS].map((principalArn) => ({
  principalArn,
  accessPolicies: [{ policyArn: 'AmazonEKSClusterAdminPolicy' }],
}));

export const SEED: Seed = {
  clusters: [
    { name: 'scratch', entries },
    { name: 'prod', entries },
  ],
  vpnEndpoints: [
    { id: ENDPOINT, status: 'pending-associate' },
    { id: IN_USE, rules: [{ targetNetworkCidr: '192.0.2.0/24' }] },
  ],
};

export function stateOf({ account }: Sandbox) {
  return structuredClone({
    principals: account.principals,
    entries: [...account.clusters.values()].map((cluster) => cluster.entries),
    endpoints: account.endpoints,
  });
}

/** A sandbox, and the command with its real limits, on a clock that moves only when the command sleeps. */
export function useSuite() {
  const sandbox = useSandbox(SEED);
  beforeEach(() => {
    vi.useFakeTimers({ toFake: ['Date'] });
    // The SDK's own retries wait in real time.
    process.env.AWS_MAX_ATTEMPTS = '1';
  });
  afterEach(() => void vi.useRealTimers());

  async function run(args: string[], { onSleep, ...terminal }: Partial<Terminal> & { onSleep?(): void } = {}) {
    let output = '';
    const print = (text: string) => {
      output += `${text}\n`;
    };
    const code = await conformance(args, {
      print,
      warn: print,
      confirm: () => Promise.reject(new Error('It asked.')),
      async sleep(ms) {
        vi.setSystemTime(Date.now() + ms);
        onSleep?.();
      },
      catchInterrupts: () => new AbortController().signal,
      ...terminal,
    });
    const idsThat = (verdict: string) =>
      [...output.matchAll(new RegExp(`^${verdict} +([\\w-]+):`, 'gm'))].map(([, id]) => id);
    return { code, output, holds: idsThat('holds'), differs: idsThat('differs'), unchecked: idsThat('not checked') };
  }

  return { sandbox, run };
}
