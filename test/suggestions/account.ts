import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { split } from 'shlex';
import { beforeEach } from 'vitest';
import type { Seed } from '../../sandbox/sandbox.js';
import { runCli, startCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

export const [ACCOUNT, MEMBER] = ['111122223333', '222222222222'];
export const AS_MEMBER = { AWS_ACCESS_KEY_ID: 'member' };
export const GRANT = 'grant responder --cluster prod --for 1h --reason outage --yes';

export const arn = (name: string, account = ACCOUNT) => `arn:aws:iam::${account}:role/${name}`;
export const admin = (name: string, account = ACCOUNT) => ({
  principalArn: arn(name, account),
  accessPolicies: [{ policyArn: 'AmazonEKSClusterAdminPolicy', accessScope: { type: 'cluster' as const } }],
});

export function documentOf(block = {}, top = {}): string {
  const accessEntries = [admin('ops', '${account}'), { ...admin('responder', '${account}'), onRequest: '4h' }];
  const clusters = [{ name: '*', kubernetes: false, accessEntries, ...block }];
  return JSON.stringify({ version: 1, regions: ['eu-west-1'], clusters, ...top });
}

export const seedOf = (account: string, clusters = ['prod']) => ({
  account,
  regions: ['eu-west-1', 'us-east-1'],
  principals: ['ops', 'responder', 'stray', 'operator', 'team/reader'].map((name) => arn(name, account)),
  assumableRoles: ['operator'],
  clusters: clusters.map((name) => ({ name, authenticationMode: 'API' as const, entries: [admin('ops', account)] })),
});

export const SEED = {
  ...seedOf(ACCOUNT),
  callers: {
    sandbox: `arn:aws:sts::${ACCOUNT}:assumed-role/reader/ana`,
    member: `arn:aws:sts::${MEMBER}:assumed-role/operator/ana`,
  },
  accounts: [seedOf(MEMBER)],
};

/** Two accounts with a cluster each, and a working directory whose `access.yaml` describes both. */
export function useAccounts(seed: Seed = SEED) {
  const sandbox = useSandbox(seed);
  let cwd: string;
  beforeEach(() => {
    cwd = workspace({ 'access.yaml': documentOf() });
  });
  return {
    sandbox,
    cwd: () => cwd,
    write: (name: string, text: string) => writeFileSync(join(cwd, name), text),
    start: (command: string) => startCli(split(command), { cwd }),
    /** Resolves with all that the command printed. */
    async run(command: string, env?) {
      const { stdout, stderr } = await runCli(split(command), { cwd, env });
      return stdout + stderr;
    },
    json: async (command: string) => JSON.parse((await runCli(split(`${command} --format json`), { cwd })).stdout),
    add: (name: string, account = ACCOUNT, cluster = 'prod') =>
      sandbox.accounts.get(account).putEntry(cluster, admin(name, account)),
    has: (name: string, account = ACCOUNT) =>
      sandbox.accounts.get(account).cluster('prod').entries.has(arn(name, account)),
  };
}

/** The environment of a CLI whose clock is this far ahead. */
export function later(minutes: number) {
  const clock = `const Real = Date;
globalThis.Date = class extends Real {
  constructor(...given) { super(...(given.length > 0 ? given : [Date.now()])); }
  static now() { return Real.now() + ${minutes * 60_000}; }
  static [Symbol.hasInstance](value) { return value instanceof Real; }
};`;
  return { NODE_OPTIONS: `--import=${join(workspace({ 'clock.mjs': clock }), 'clock.mjs')}` };
}
