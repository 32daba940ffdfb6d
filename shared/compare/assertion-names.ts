// The names under `only` and `onlyPeople`. They match as in `who`, less the ways in which a namesake would pass.
import { matching } from '../model/glob.js';
import { asKnownName, type Grantee, knownNames } from '../model/known-as.js';
import { accountOf, parsePrincipalArn, permissionSetOf, shortPrincipal } from '../model/principal.js';

/** Stands for the account where a desired state names none. Names are matched with ARNs, which need digits here. */
export const ANY_ACCOUNT = '000000000000';

export const withAccount = (names: readonly string[] | undefined, account: string) =>
  names?.map((name) => name.replaceAll('${account}', account));

/** `sets` are the account's permission sets, in lower case. A person is given as the names that they go by. */
export function allowing(written: readonly string[] | undefined, account: string, sets = new Set<string>()) {
  const patterns = withAccount(written, account)?.map(asKnownName) ?? [];
  const [anyone, outsider] = [matching(patterns), matching(forOutsiders(patterns))];
  return (who: Grantee | string[]): boolean => {
    if (Array.isArray(who)) return anyone(who.map((name) => name.toLowerCase()));
    const arn = 'principalArn' in who ? who.principalArn : 'principal' in who ? who.principal : '';
    const names = knownNames(who);
    if (!arn.startsWith('arn:')) return anyone(names);
    if (account !== ANY_ACCOUNT && accountOf(arn) !== account) return outsider(names);
    // Whoever may create a role could name it after a permission set that is listed.
    return anyone(names) && (permissionSetOf(arn) !== undefined || anyone(names.filter((name) => !sets.has(name))));
  };
}

/** Another account chooses its own names, so only an ARN, or `*`, allows one of its roles or users. */
export function forOutsiders(patterns: readonly string[]): readonly string[] {
  const kept = patterns.filter((one) => /^(arn:|!|\*$)/.test(one));
  // Exclusions alone would select everything else.
  return kept.length < patterns.length && kept.every((one) => one[0] === '!') ? [] : kept;
}

/** A permission set's role has another name in each account, and after each re-creation. */
export function nameToAllow(subject: string, account: string): string {
  const set = parsePrincipalArn(subject)?.account === account && permissionSetOf(subject);
  return set || shortPrincipal(subject, account);
}
