// How Vitest runs the files, in every configuration.
import { availableParallelism } from 'node:os';
import { BaseSequencer, type TestSpecification, type TestUserConfig } from 'vitest/node';
import { GO_VARIABLES } from './go.js';

/** Parts of the paths of the files that take longest. `.ci/run` prints them. */
const SLOW = [
  'integration/terraform.',
  'integration/package.',
  // These mock modules, so they and the files after them load the engine anew. A new process has to anyway.
  'test/golden/',
  'alerts/slack-function.',
  'integration/',
  'safety/faults.',
  'aws/wrong-replies.',
  'test/model/',
  'test/manual/',
  'compare/whole-answer.',
  'properties.',
  'test/functions/',
  'test/stack/',
  'test/suggestions/',
  'test/review/',
  'test/organization/',
  'test/cli/',
  'test/conformance/',
  'test/doctor/',
  'desired/limits.',
];

/** A slow file that began last would run alone. Vitest knows which are slow only after a run in the same checkout. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rankOf = ({ moduleId }: TestSpecification) => [...SLOW, ''].findIndex((part) => moduleId.includes(part));
    return (await super.sort(files)).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
}

export const SHARED: TestUserConfig = {
  globalSetup: ['test/support/temporary-directory.ts'],
  setupFiles: ['test/support/setup.ts'],
  // setup.ts keeps the files apart, for far less than a process each.
  isolate: false,
  env: GO_VARIABLES,
  // So that unpaced.ts can spy on it.
  server: { deps: { inline: ['p-throttle'] } },
  // Many tests wait for a retry, a rate limit or a time limit, and the cores should not wait with them.
  maxWorkers: availableParallelism() + 2,
  sequence: { sequencer: SlowFirst },
};
