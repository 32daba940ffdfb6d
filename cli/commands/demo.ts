import type { Command } from 'commander';

export function addDemo(program: Command): void {
  program
    .command('demo')
    .description('watch a simulated account drift and be repaired; needs no credentials or network')
    .action(async () => (await import('../demo-story.js')).tellDemoStory());
}
