import { type Command, InvalidArgumentError } from 'commander';
import type { SandboxOptions } from '../options.js';

export function addSandbox(program: Command): void {
  program
    .command('sandbox')
    .description("serve the demo's account on this machine, for trying the other commands")
    .option('--port <port>', 'the port on 127.0.0.1 (default: a free one)', port)
    .option('--no-drift', 'start with the account in sync')
    .option('--scan-every <seconds>', "run the stack's scheduled scan, which alerts and enforces", seconds)
    .option('--accounts <number>', 'serve an organization of this many accounts', accounts)
    .action(async (options: SandboxOptions) => (await import('../serve-sandbox.js')).serveSandbox(options));
}

function port(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new InvalidArgumentError('Give a number up to 65535.');
  return Number(value);
}

function seconds(value: string): number {
  if (!/^[1-9]\d*$/.test(value) || Number(value) > 86_400)
    throw new InvalidArgumentError('Give a number of seconds from 1 to 86400.');
  return Number(value);
}

function accounts(value: string): number {
  if (!/^[1-9]\d*$/.test(value) || Number(value) > 200) throw new InvalidArgumentError('Give a number from 1 to 200.');
  return Number(value);
}

export function addDemo(program: Command): void {
  program
    .command('demo')
    .description('watch a simulated account drift and be repaired; needs no credentials or network')
    .action(async () => (await import('../demo-story.js')).tellDemoStory());
}
