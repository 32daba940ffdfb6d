import type { Command } from 'commander';

export function addTemplate(program: Command): void {
  program
    .command('template')
    .description('write the stack as plain CloudFormation, with its code and a role for --account')
    .requiredOption('--out <dir>', 'the directory to write to')
    .addHelpText('after', '\nExample:\n  access-drift template --out build')
    .action(async ({ out }: { out: string }) => {
      // This file is built into dist/cli/program.js.
      const built = new URL('../template/', import.meta.url);
      await (await import('../run-template.js')).runTemplate(built, out);
    });
}
