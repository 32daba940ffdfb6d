// Finds names by their parts, as people remember them. A question takes whole names, so this only supplies or suggests those.

const PART = /\p{Lu}+(?!\p{Ll})\p{N}*|\p{Lu}?[\p{Ll}\p{Lo}\p{N}]+/gu;

const withoutAccents = (text: string) => text.normalize('NFD').replace(/\p{M}/gu, '');

/** The name from the start of each part on. `ana.López` gives `ana.lopez` and `lopez`, and `SREAdmins` ends with `admins`. */
export function tailsOf(name: string): string[] {
  const plain = withoutAccents(name);
  const starts = new Set([0, ...[...plain.matchAll(PART)].map(({ index }) => index)]);
  return [...starts].map((start) => plain.slice(start).toLowerCase());
}

/** Whether each word of the text starts a part, so that `sre` finds `former-sre@example.com`, and not `AWSReservedSSO`. */
export function startingParts(text: string): (tails: string[]) => boolean {
  const words = withoutAccents(text).toLowerCase().split(/\s+/).filter(Boolean);
  const isIn = (tail: string, word: string) => (/^[@._-]/.test(word) ? tail.includes(word) : tail.startsWith(word));
  return (tails) => words.every((word) => tails.some((tail) => isIn(tail, word)));
}
