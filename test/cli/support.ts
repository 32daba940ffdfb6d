import { beforeEach } from 'vitest';
import { demoAccount, demoDesiredState, driftDemoAccount } from '../../sandbox/demo-account.js';
import { runCli, startCli, workspace } from '../support/cli.js';
import { useSandbox } from '../support/sandbox.js';

export const INTERN = 'arn:aws:iam::111122223333:user/intern';
export const VPN = demoAccount.vpnEndpoints[0].id;

/** The demo's account after its drift, and a working directory with its `access.yaml`. */
export function useDriftedAccount() {
  const sandbox = useSandbox(demoAccount);
  let cwd: string;
  beforeEach(() => {
    driftDemoAccount(sandbox.account);
    cwd = workspace({ 'access.yaml': demoDesiredState });
  });

  const run = (command: string, env?) => runCli(command.split(' '), { cwd, env });
  return {
    sandbox,
    cwd: () => cwd,
    run,
    start: (command: string) => startCli(command.split(' '), { cwd }),
    json: async (command: string) => JSON.parse((await run(`${command} --format json`)).stdout),
    /** The operations that changed access, in order. */
    writes: () =>
      sandbox.calls
        .filter(({ write, service }) => write && ['eks', 'ec2'].includes(service))
        .map(({ operation }) => operation),
    hasIntern: () => sandbox.account.cluster('prod-eu').entries.has(INTERN),
  };
}

/** The arguments of the last command that a text report suggests. */
export const suggestion = (stdout: string) => [...stdout.matchAll(/^ {2}access-drift (.*)$/gm)].at(-1)?.[1];
