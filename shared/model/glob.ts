import { isMatch, matcher } from 'matcher';

/** `*` matches anything, `/` included, and a leading `!` excludes. Cluster names are case-sensitive, so this is too. */
export function matchesGlob(text: string, patterns: string | readonly string[]): boolean {
  return isMatch(text, patterns, { caseSensitive: true });
}

export function filterByGlob(texts: readonly string[], pattern: string): string[] {
  return matcher(texts, pattern, { caseSensitive: true });
}

export function isGlob(pattern: string): boolean {
  return pattern.includes('*') || pattern.startsWith('!');
}
