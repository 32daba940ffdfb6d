import { hash } from 'node:crypto';

/** The first `length` hex digits of the SHA-256 of `value` as JSON. */
export function shortHash(value: unknown, length: number): string {
  return hash('sha256', JSON.stringify(value)).slice(0, length);
}
