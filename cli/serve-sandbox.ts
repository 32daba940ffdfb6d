import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { quote } from 'shlex';
import { demoAccount, driftDemoAccount, withStack } from '../sandbox/demo-account.js';
import { DEMO_ADMIN_ROLE, DEMO_ROLE, demoOrganization, driftDemoMembers } from '../sandbox/demo-organization.js';
import { sandboxVariables } from '../sandbox/environment.js';
import { startSandbox } from '../sandbox/sandbox.js';
import { describeError, UserError } from '../shared/model/errors.js';
import { DEFAULT_DESIRED } from './options.js';
import { note, print } from './output.js';
import { deployStack, runScheduledScan, SANDBOX_BUCKET } from './sandbox-stack.js';

export interface SandboxOptions {
  port?: number;
  drift: boolean;
  /** In seconds. */
  scanEvery?: number;
  accounts?: number;
  reader: boolean;
}

/** Serves until it is interrupted. Its standard output is a shell script, comments included. Alerts go to standard error. */
export async function serveSandbox({ port, drift, scanEvery, accounts, reader }: SandboxOptions): Promise<void> {
  const bare = accounts ? demoOrganization(accounts, reader) : demoAccount;
  const { seed: deployed, desiredState } = withStack(bare, ...(accounts ? [DEMO_ROLE] : []));
  const seed = reader ? deployed : { ...deployed, clusters: bare.clusters };
  const everywhere = accounts ? ` --account all --role ${DEMO_ROLE}` : '';
  const options = { port, recordCalls: false, settleMs: 2000, loopbackTokens: true };
  const sandbox = await startSandbox(seed, options).catch((error) => {
    throw new UserError(`Cannot serve on port ${port} (${error.message}). Choose another --port, or leave it out.`);
  });
  const changes = drift ? [...driftDemoAccount(sandbox.account), ...driftDemoMembers(sandbox.accounts.values())] : [];
  const directory = await mkdtemp(join(tmpdir(), 'access-drift-sandbox-'));
  const desired = join(directory, DEFAULT_DESIRED);
  await writeFile(desired, desiredState);
  deployStack(sandbox, { desiredState, onEmail: (text) => note(`\n${text.trimEnd()}`) });
  const stop = new AbortController();
  const interrupted = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]).then(() => stop.abort());

  print(
    [
      `# A simulated AWS account is at ${sandbox.url} until you press Ctrl-C.`,
      ...changes.map((change) => `#   ${change}`),
      '# Paste this into another terminal:',
      '',
      // A profile or a service's own endpoint variable would outrank ours.
      "unset AWS_PROFILE $(env | grep -o '^AWS_[A-Z0-9_]*')",
      ...Object.entries(sandboxVariables(sandbox.url)).map(([name, value]) => `export ${name}=${quote(value)}`),
      // Its clusters speak https, and a proxy cannot reach them.
      'export no_proxy="127.0.0.1,${no_proxy:-$NO_PROXY}"',
      // kubectl would otherwise reach a real cluster, and `aws eks update-kubeconfig` would change the real file.
      `export KUBECONFIG=${quote(join(directory, 'kubeconfig'))}`,
      // Terraform would otherwise ask HashiCorp for its latest version.
      'export CHECKPOINT_DISABLE=1',
      '',
      '# The AWS CLI (2.13, 1.29 or later) and Terraform then use this account too.',
      '# So does kubectl, after: aws eks update-kubeconfig --name prod-eu',
      '# Try scan, plan, remediate and status, or edit the file:',
      `#   access-drift scan --desired ${quote(desired)}`,
      '# Or find the admins that the EKS API does not show:',
      '#   access-drift who --grade cluster-admin',
      `# The stack is deployed, with that file published and its store in s3://${SANDBOX_BUCKET}. Its alerts appear here.`,
      '#   access-drift plan --deployed',
      '#   access-drift test-alert',
      scanEvery
        ? `# It scans every ${scanEvery} s.`
        : '# To have it scan and enforce by itself, start with --scan-every 10.',
      ...(accounts
        ? [
            `# This account manages an organization of ${accounts}. The stack is only in this one, and the role ${DEMO_ROLE} is in each:`,
            `#   access-drift who --account all --role ${DEMO_ROLE} --grade cluster-admin`,
            `#   access-drift init --account all --role ${DEMO_ROLE} --out organization.yaml`,
            `#   access-drift scan --account all --role ${DEMO_ROLE} --desired organization.yaml`,
          ]
        : []),
      ...(reader
        ? []
        : [
            '# No cluster lets the reader in yet. The script needs the AWS CLI and kubectl:',
            `#   access-drift doctor${everywhere}`,
            `#   access-drift reader-access${everywhere} > let-in.sh`,
            `#   bash let-in.sh${accounts ? ` --role ${DEMO_ADMIN_ROLE}` : ''}`,
          ]),
    ].join('\n'),
  );

  await Promise.all([interrupted, scanEvery && keepScanning(scanEvery, stop.signal)]);
  await Promise.all([sandbox.close(), rm(directory, { recursive: true })]);
}

/** A run that has begun is finished, since its calls would fail and be retried once the sandbox had closed. */
async function keepScanning(seconds: number, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    await runScheduledScan().catch((error) => note(`The scheduled scan failed: ${describeError(error)}`));
    await sleep(seconds * 1000, undefined, { signal }).catch(() => undefined);
  }
}
