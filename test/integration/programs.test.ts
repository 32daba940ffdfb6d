import { expect, it } from 'vitest';
import { findProgram, run } from './programs.js';

it('installs a pinned package once, for callers that ask at the same time', async () => {
  const [first, second] = await Promise.all([1, 2].map(() => findProgram('actionlint', 'actionlint=1.7')));
  expect(second).toBe(first);
  expect(await run(first, ['--version'])).toMatch(/^v?1\.7\./);
  await expect(findProgram('absent', 'actionlint=1.7')).rejects.toThrow('There is no absent in actionlint=1.7.');
});
