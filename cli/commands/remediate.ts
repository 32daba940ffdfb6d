import type { Command } from 'commander';
import {
  addOptions,
  findingOption,
  planRequestOf,
  type RepairOptions,
  repairOptions,
  type ScopeOptions,
  scopeOptions,
} from '../options.js';

export function addRemediate(program: Command): void {
  addOptions(
    program.command('remediate').description('plan afresh, ask, and repair'),
    repairOptions(),
    scopeOptions(),
    findingOption(),
  ).action(remediate);
}

async function remediate(options: RepairOptions & ScopeOptions): Promise<void> {
  const { repair } = await import('../repair.js');
  const request = planRequestOf(options);
  await repair(
    {
      command: ['remediate'],
      plan: { action: 'plan', ...request },
      apply: { action: 'remediate', ...request, approve: options.approve, wait: options.wait },
    },
    options,
  );
}
