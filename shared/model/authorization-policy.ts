// An endpoint's Cedar policy. It decides who may connect at all, so it can only narrow what the rules give.
import { shortHash } from './hash.js';

export interface AuthorizationPolicy {
  document: string;
  /** `enabled`: it only logs its decisions, and blocks nobody. */
  shadowMode: 'enabled' | 'disabled';
}

export interface LiveAuthorizationPolicy extends AuthorizationPolicy {
  /** `creating`, `updating`, `active` or `failed`. */
  status: string;
}

const TOKEN = /"(?:\\.|[^"\\])*"|\/\/[^\r\n]*|\w+|\S/g;

/** Equal for documents that differ only in layout, line endings, comments or the order of their statements. */
export function documentId(document: string): string {
  const statements: string[][] = [[]];
  for (const [token] of document.replaceAll('\r\n', '\n').matchAll(TOKEN)) {
    if (token === ';') statements.push([]);
    else if (!token.startsWith('//')) statements.at(-1)?.push(token);
  }
  return shortHash(statements.map((tokens) => tokens.join(' ')).sort(), 12);
}

export const IN_SHADOW_MODE = 'in shadow mode';

/** One spelling for policies that mean the same. */
export function describeAuthorizationPolicy({ document, shadowMode }: AuthorizationPolicy): string {
  return `document ${documentId(document)} ${shadowMode === 'enabled' ? IN_SHADOW_MODE : 'enforced'}`;
}
