import type { Command } from 'commander';
import { addOptions, type RepairOptions, repairOptions } from '../options.js';

export function addUndo(program: Command): void {
  addOptions(
    program
      .command('undo')
      .description('reverse a repair, through the same guards')
      .argument('<run-id>', 'from the repair or its alert'),
    repairOptions(),
  ).action(undo);
}

async function undo(runId: string, options: RepairOptions): Promise<void> {
  const { repair } = await import('../repair.js');
  const { allow, approve, wait } = options;
  await repair(
    {
      command: ['undo', runId],
      plan: { action: 'plan-undo', runId, allow },
      apply: { action: 'undo', runId, allow, approve, wait },
    },
    options,
  );
}
