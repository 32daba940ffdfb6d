// The placeholders that the authenticator fills in, in a username and in each group.

import { countBefore } from '../model/collections.js';
import { accountOf, parsePrincipalArn } from '../model/principal.js';

/** The characters that each can stand for. Whoever assumes a role chooses its session's name. */
const PLACEHOLDERS = new Map([
  ['{{SessionName}}', /[\w+=,.-]/],
  ['{{SessionNameRaw}}', /[\w+=,.@-]/],
  ['{{AccessKeyID}}', /[A-Z\d]/],
  ['{{EC2PrivateDNSName}}', /[a-z\d.-]/],
]);

const PLACEHOLDER = /(\{\{(?:SessionName|SessionNameRaw|AccessKeyID|EC2PrivateDNSName)\}\})/;

/** Fills in what is the same at every sign-in. An IAM user has no session name. */
export function fillTemplate(template: string, principalArn: string): string {
  if (!template.includes('{{')) return template;
  const filled = template.replaceAll('{{AccountID}}', accountOf(principalArn));
  return parsePrincipalArn(principalArn)?.kind === 'user' ? filled.replace(/\{\{SessionName(Raw)?\}\}/g, '') : filled;
}

export function isTemplate(name: string): boolean {
  return PLACEHOLDER.test(name);
}

/** Those of the sorted `names` that a caller with this template could sign in as. */
export function namesMatching(template: string, names: readonly string[]): string[] {
  const parts = template.split(PLACEHOLDER);
  const prefix = parts[0] ?? '';
  const candidates = names.slice(
    countBefore(names, (name) => name >= prefix),
    countBefore(names, (name) => name >= prefix && !name.startsWith(prefix)),
  );
  return candidates.filter((name) => fits(parts, name));
}

/** What STS takes as a session's name. AWS does not say what Identity Center makes of any other user name. */
export const SESSION_NAME = /^[\w+=,.@-]{2,64}$/;

/** Whether the session of this Identity Center user could turn `template` into `name`. */
export function sessionFits(user: string, { template, name }: { template: string; name: string }): boolean {
  if (!SESSION_NAME.test(user)) return true;
  const filled = template
    .replaceAll('{{SessionName}}', user.replaceAll('@', '-'))
    .replaceAll('{{SessionNameRaw}}', user);
  return fits(filled.split(PLACEHOLDER), name);
}

/** Follows every possible position at once: a regular expression would backtrack without end on a row of placeholders. */
function fits(parts: string[], name: string): boolean {
  let positions = new Set([0]);
  for (const part of parts) {
    const character = PLACEHOLDERS.get(part);
    const next = new Set<number>();
    for (const start of positions) {
      if (!character && name.startsWith(part, start)) next.add(start + part.length);
      for (let end = start + 1; character?.test(name[end - 1] ?? '') && !next.has(end); end++) next.add(end);
    }
    positions = next;
  }
  return positions.has(name.length);
}
