const TIME = /\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?/g;

/** Runs and plans get new IDs each time. A finding's ID never changes, so a guide must show the real one. */
const ID = /\b(?:\d{8}-\d{6}-[0-9a-f]{6}|[0-9a-f]{16})\b/g;

/** Printed only when a command is slow. */
const PROGRESS = /^.* \(\d+s\)\n/gm;

const literal = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const timeless = (text: string) => `${text.replace(TIME, 'TIME').trimEnd()}\n`;

/**
 * Whether `actual` is what a guide shows. A line of `...` stands for any lines, and ` ...` for the rest of a line.
 * Adds to `ids` what each ID in the guide stood for.
 */
export function findShown(shown: string, actual: string, ids = new Map<string, string>()): boolean {
  const pattern = literal(timeless(shown))
    .replace(/^\\\.\\\.\\\.\n/gm, '(?:.*\\n)*?')
    .replace(/ \\\.\\\.\\\.$/gm, ' .*')
    .replace(ID, `(${ID.source})`);
  const match = new RegExp(`^${pattern}$`).exec(timeless(actual.replace(PROGRESS, '')));
  if (match) shown.match(ID)?.forEach((id, index) => void ids.set(id, match[index + 1]));
  return match !== null;
}
