import { quote } from 'shlex';
import { printable } from './text.js';

/**
 * One word of a command, in a form that nothing on the way to a shell rewrites. A character that cannot be shown, and a
 * backtick, which could end a code block, become the bytes that bash, zsh and ksh read inside `$'...'`.
 */
export function shellWord(word: string): string {
  if (printable(word) === word && !word.includes('`')) return word.startsWith('=') ? `''${quote(word)}` : quote(word);
  const bytes = (text: string) => [...new TextEncoder().encode(text)].map((byte) => byte.toString(8).padStart(3, '0'));
  const escaped = [...word].map((one) =>
    printable(one) === one && !"`'\\!".includes(one) ? one : `\\${bytes(one).join('\\')}`,
  );
  return `$'${escaped.join('')}'`;
}

export function shellCommand(words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}
