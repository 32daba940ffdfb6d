// The one rule for patterns: `*` matches anything, `/` included, and a leading `!` excludes. A list selects what any
// inclusion matches and no exclusion does. A list of exclusions alone selects everything else.
import { isMatch, matcher } from 'matcher';

/** Cluster names are case-sensitive. */
const OPTIONS = { caseSensitive: true };

/** The library takes a backslash for an escape, but here it is part of a name, as in the group `CORP\staff`. */
const escaped = (pattern: string) => pattern.replaceAll('\\', '\\\\');

const isExclusion = (pattern: string) => pattern.startsWith('!');

export function matchesGlob(text: string, patterns: string | readonly string[]): boolean {
  // Most patterns are plain names, and the library would make a regular expression of each.
  if (typeof patterns === 'string' && !isGlob(patterns)) return text === patterns;
  return isMatch(text, [patterns].flat().map(escaped), OPTIONS);
}

export function filterByGlob(texts: readonly string[], pattern: string): string[] {
  return matcher(texts, escaped(pattern), OPTIONS);
}

export function isGlob(pattern: string): boolean {
  return pattern.includes('*') || isExclusion(pattern);
}

/** For a thing with several names: one must be included, and none may be excluded. */
export function matchesByAnyName(names: readonly string[], patterns: readonly string[]): boolean {
  const { included, excluded } = split(patterns);
  const matchesAny = (pattern: string) =>
    isGlob(pattern) ? isMatch(names, escaped(pattern), OPTIONS) : names.includes(pattern);
  return included.some(matchesAny) && !excluded.some(matchesAny);
}

/** As `matchesByAnyName`, for a list that may hold thousands of exact names. */
export function matching(patterns: readonly string[]): (names: string[]) => boolean {
  const [exact, globs] = [new Set(patterns), patterns.filter(isGlob)];
  if (globs.length === 0) return (names) => names.some((name) => exact.has(name));
  return (names) => {
    const listed = names.filter((name) => !isGlob(name) && exact.has(name));
    const hasNoSay = listed.length === 0 && globs.length < patterns.length && globs.every((one) => one[0] === '!');
    return !hasNoSay && matchesByAnyName(names, [...listed, ...globs]);
  };
}

/** Whether `outer` is sure to select every name that `inner` does. */
export function selectsAllOf(outer: readonly string[], inner: readonly string[]): boolean {
  const [wide, narrow] = [split(outer), split(inner)];
  const excludesNoMore = wide.excluded.every((pattern) => matchesGlob(pattern, narrow.excluded));
  return narrow.included
    .filter((pattern) => !matchesGlob(pattern, narrow.excluded))
    .every((pattern) =>
      isGlob(pattern) ? excludesNoMore && matchesGlob(pattern, wide.included) : matchesGlob(pattern, outer),
    );
}

/** The part of a list that is to blame if it looks mistyped, given the names that the list selected. */
export function unmatchedPattern(selected: readonly string[], patterns: readonly string[]): string | undefined {
  const { included, excluded } = split(patterns);
  const exclusions = patterns.filter(isExclusion);
  if (selected.length === 0 && exclusions.length > 0) return patterns.join(' ');
  const unmatched = included.find(
    (pattern) => !matchesGlob(pattern, excluded) && filterByGlob(selected, pattern).length === 0,
  );
  return unmatched && [unmatched, ...exclusions].join(' ');
}

/** The exclusions that match none of these names. */
export function idleExclusions(names: readonly string[], patterns: readonly string[]): string[] {
  return patterns.filter((pattern) => isExclusion(pattern) && filterByGlob(names, pattern.slice(1)).length === 0);
}

function split(patterns: readonly string[]): { included: string[]; excluded: string[] } {
  const included = patterns.filter((pattern) => !isExclusion(pattern));
  const excluded = patterns.filter(isExclusion).map((pattern) => pattern.slice(1));
  return { included: included.length === 0 && excluded.length > 0 ? ['*'] : included, excluded };
}
