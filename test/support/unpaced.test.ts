import './unpaced.js';
import pThrottle from 'p-throttle';
import { expect, it, vi } from 'vitest';
import { Pacer } from '../../shared/aws/pacer.js';

it('lifts both kinds of limit until Vitest restores its spies, as it does after each file', () => {
  const call = () => {};
  const limits = () => [new Pacer(5).maxRate, pThrottle({ limit: 1, interval: 1000 })(call) !== call];
  expect(limits()).toEqual([Infinity, false]);
  vi.restoreAllMocks();
  expect(limits()).toEqual([5, true]);
});
