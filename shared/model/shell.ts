import { quote } from 'shlex';
import { printable } from './text.js';

/**
 * One word of a command, in a form that nothing on the way to a shell rewrites. Some characters become the bytes
 * that bash, zsh and ksh read inside `$'...'`: one that cannot be shown, a backtick, which could end a code block, and a
 * semicolon, after which a CSV cell may get a mark.
 */
export function shellWord(word: string): string {
  if (printable(word) === word && !/[`;]/.test(word)) return quote(word);
  const bytes = (text: string) => [...new TextEncoder().encode(text)].map((byte) => byte.toString(8).padStart(3, '0'));
  const escaped = [...word].map((one) =>
    printable(one) === one && !"`;'\\!".includes(one) ? one : `\\${bytes(one).join('\\')}`,
  );
  return `$'${escaped.join('')}'`;
}

export function shellCommand(words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}

/** A role's or a cluster's name is the same in many accounts, so the AWS CLI is first asked whose credentials it has. */
export function inAccount(account: string, command: string): string {
  return `aws sts get-caller-identity --query=Account --output=text | grep ${shellWord(account)} && ${command}`;
}
