import { distance } from 'fastest-levenshtein';

const fold = (word: string) => word.toLowerCase().replace(/[\s_-]/g, '');

/** The one of `known` that differs from `word` in letter case and word breaks alone. */
export function sameWord<T extends string>(word: string, known: readonly T[]): T | undefined {
  const folded = fold(word);
  return known.find((candidate) => fold(candidate) === folded);
}

/** The one of `known` that `word` is likely a slip for. */
export function nearestWord(word: string, known: readonly string[], maxEdits = 2): string | undefined {
  const folded = fold(word);
  const edits = (candidate: string) => distance(folded, fold(candidate));
  return known
    .filter((candidate) => Math.abs(fold(candidate).length - folded.length) <= maxEdits)
    .filter((candidate) => edits(candidate) <= Math.min(maxEdits, candidate.length / 2))
    .sort((a, b) => edits(a) - edits(b))[0];
}
