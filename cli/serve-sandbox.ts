import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { quote } from 'shlex';
import { demoAccount, demoDesiredState, driftDemoAccount } from '../sandbox/demo-account.js';
import { sandboxVariables } from '../sandbox/environment.js';
import { startSandbox } from '../sandbox/sandbox.js';
import { UserError } from '../shared/model/errors.js';
import { DEFAULT_DESIRED, type SandboxOptions } from './options.js';
import { print } from './output.js';

/** Serves until it is interrupted. What it prints is a shell script, comments included. */
export async function serveSandbox({ port, drift }: SandboxOptions): Promise<void> {
  const sandbox = await startSandbox(demoAccount, { port, recordCalls: false, settleMs: 2000 }).catch((error) => {
    throw new UserError(`Cannot serve on port ${port} (${error.message}). Choose another --port, or leave it out.`);
  });
  const changes = drift ? driftDemoAccount(sandbox.account) : [];
  const directory = await mkdtemp(join(tmpdir(), 'access-drift-sandbox-'));
  const desired = join(directory, DEFAULT_DESIRED);
  await writeFile(desired, demoDesiredState);
  const interrupted = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);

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
      '',
      '# Then try scan, plan, remediate and status, or edit the file:',
      `#   access-drift scan --desired ${quote(desired)}`,
      '# Or find the admins that the EKS API does not show:',
      '#   access-drift who --kubernetes --grade cluster-admin',
    ].join('\n'),
  );

  await interrupted;
  await Promise.all([sandbox.close(), rm(directory, { recursive: true })]);
}
