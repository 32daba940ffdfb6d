import { times } from '../fleet.js';
import { CLI, median, type Row, ratio, timeProgram, writeDesired } from '../measure.js';

const RUNS = 21;

export async function startup(): Promise<Row[]> {
  const desired = writeDesired({ clusters: 3, entries: 10, endpoints: 1, rules: 10 });
  const command = (...args: string[]) => ({ args, samples: [] as number[] });
  const bare = command('-e', '');
  const commands = [command(CLI, '--help'), command(CLI, 'validate', desired)];
  // Taken in turn, so that a busy moment slows them all alike.
  for (const { args, samples } of times(RUNS, () => [bare, ...commands]).flat()) {
    samples.push(1000 * (await timeProgram(process.execPath, args)).seconds);
  }
  const floor = median(bare.samples);
  return commands.map(({ args, samples }) => ({
    measure: `start-up: ${args[1]}`,
    result: `${median(samples).toFixed(0)} ms`,
    beside: `${ratio(median(samples), floor)} bare node (${floor.toFixed(0)} ms)`,
    target: ['4x or less', median(samples) <= 4 * floor],
  }));
}
