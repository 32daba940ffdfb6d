import { createHash } from 'node:crypto';

/** The first `length` hex digits of the SHA-256 of `value` as JSON. */
export function shortHash(value: unknown, length: number): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, length);
}
