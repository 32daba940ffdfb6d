import type { Command } from 'commander';
import { DEFAULT_DESIRED } from '../options.js';

export function addValidate(program: Command): void {
  program
    .command('validate')
    .description('check a desired state, without credentials')
    .argument('[file...]', 'files or directories, which add up', [DEFAULT_DESIRED])
    .action(async (paths: string[]) => (await import('../run-validate.js')).runValidate(paths));
}
