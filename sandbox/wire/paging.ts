import type { Options } from '../options.js';
import { AwsError } from '../service.js';

export interface PageRules {
  min?: number;
  max: number;
  /** The size when the caller names none; by default `max`. */
  usual?: number;
  sizeError: string;
  tokenError: string;
}

const TOKEN_PREFIX = 'after:';

/** Pages run in key order and a token names the last key given, so changes between pages skip nothing else. */
export function pager({ min = 1, max, usual = max, sizeError, tokenError }: PageRules) {
  function lastKeyOf(token: string): string {
    const text = Buffer.from(token, 'base64url').toString();
    if (!text.startsWith(TOKEN_PREFIX)) throw new AwsError(tokenError, 'The pagination token is not valid.');
    return text.slice(TOKEN_PREFIX.length);
  }

  return <T>(
    all: Iterable<T>,
    keyOf: (item: T) => string,
    { size = usual, token, options }: { size?: number; token?: string; options: Options },
  ): { items: T[]; nextToken?: string } => {
    if (!(size >= min && size <= max)) {
      throw new AwsError(sizeError, `The page size must be between ${min} and ${max}, not ${size}.`);
    }
    const after = token ? lastKeyOf(token) : '';
    const remaining = Array.from(all, (item) => ({ item, key: keyOf(item) }))
      .filter(({ key }) => key > after)
      .sort((a, b) => (a.key < b.key ? -1 : 1));
    const page = remaining.slice(0, Math.min(size, options.pageSize));
    const more = page.length < remaining.length;
    return {
      items: page.map(({ item }) => item),
      nextToken: more ? Buffer.from(TOKEN_PREFIX + page.at(-1)?.key).toString('base64url') : undefined,
    };
  };
}
