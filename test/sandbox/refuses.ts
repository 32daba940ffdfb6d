import { expect } from 'vitest';

export function refuses(call: Promise<unknown>, name: string, message = ''): Promise<void> {
  return expect(call).rejects.toMatchObject({ name, message: expect.stringContaining(message) });
}
