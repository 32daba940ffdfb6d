import { expect, it, vi } from 'vitest';
import { useSandbox } from '../support/sandbox.js';
import { useStack } from '../support/stack.js';

const stack = useStack(useSandbox());

it('logs a stack trace that names the source file, not the bundle', async () => {
  await expect(stack.invoke('list', {})).rejects.toThrow('cannot use that event');
  await vi.waitFor(() => {
    const { error } = stack.logs.find(({ level }) => level === 'ERROR');
    expect(error.stack).toMatch(/functions\/support\/handler\.ts:\d+/);
  });
});
