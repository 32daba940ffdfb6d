import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { mocksModules, renewModules } from './modules.js';

it("gives the next file the same engine, and a command line that has no one else's commands", async () => {
  const load = () => Promise.all([import('../../shared/model/errors.js'), import('../../cli/program.js')]);
  const [engine, cli] = await load();
  renewModules();
  const [nextEngine, nextCli] = await load();
  expect([nextEngine.UserError === engine.UserError, nextCli.program === cli.program]).toEqual([true, false]);
});

it.each([
  ['test/alerts/slack-function.test.ts', true],
  ['test/golden/golden.test.ts', true],
  ['test/model/random.test.ts', false],
])('tells whether %s mocks a module', (file, expected) => {
  expect(mocksModules(resolve(file))).toBe(expected);
});
