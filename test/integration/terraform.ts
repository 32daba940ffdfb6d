import { mkdirSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { quote } from 'shlex';
import { installPackages } from './programs.js';

/**
 * The directory that holds real Terraform, and a plugin directory with the real AWS provider. Every command hashes the
 * provider's file, which is over a gigabyte, so that file is a script which starts it.
 */
export async function installTerraform(): Promise<{ bin: string; plugins: string }> {
  const prefix = await installPackages(['terraform', 'terraform-provider-aws']);
  const installed = join(prefix, 'plugins');
  const provider = readdirSync(installed, { recursive: true }).find((path) =>
    basename(path).startsWith('terraform-provider-aws'),
  );
  const plugins = mkdtempSync(join(tmpdir(), 'plugins-'));
  mkdirSync(dirname(join(plugins, provider)), { recursive: true });
  const script = `#!/bin/sh\nexec ${quote(join(installed, provider))} "$@"\n`;
  writeFileSync(join(plugins, provider), script, { mode: 0o755 });
  return { bin: join(prefix, 'bin'), plugins };
}
