// Whom one trust policy names, and whether a stranger is among them.
import { uniqueBy } from '../../model/collections.js';
import type { PolicyCondition, Statement } from '../../model/policy.js';
import { accountNamedBy } from '../../model/principal.js';
import { describeConditions } from './condition-words.js';
import { decide, isCertain } from './decide.js';
import { parseAwsPrincipal } from './may-assume.js';
import { coversAction } from './rules.js';
import { type Crowd, crowdOf, type Setting } from './strangers.js';
import { DELETED, namePrincipal } from './trust-words.js';
import { isLike } from './wildcards.js';

type Principal = NonNullable<Statement['principals']>[number];

export interface Trusted {
  /** Completes "The role trusts ...". */
  who: string;
  /** Set if a stranger meets the statement's conditions, and no Deny stops them. */
  open?: Pick<Crowd, 'everyone' | 'edit'>;
  /** A role's ARN, which leads to a further trust policy. */
  role?: string;
  /** Only the session of that role that has this name. */
  session?: string;
  /** The permission sets of this account that a condition on `aws:PrincipalArn` names. */
  permissionSets?: string[];
  /** It names users, roles or accounts that exist. */
  isInIam?: true;
  /** The roles of this account that such a condition names in full. */
  picked?: string[];
  /** Nobody can count on this to assume the role: it names a service or nobody, is denied, or has a date. */
  unusable?: true;
}

/** `account` is the role's own. */
export function trustedIn(statements: Statement[], account: string, setting: Setting): Trusted[] {
  const trusted = statements
    .filter(({ effect }) => effect === 'Allow')
    .flatMap((allow) => (allow.principals ?? []).flatMap((one) => trustedBy(allow, one, statements, account, setting)));
  return uniqueBy(trusted, ({ who }) => who);
}

function trustedBy(
  allow: Statement,
  principal: Principal,
  all: Statement[],
  account: string,
  setting: Setting,
): Trusted[] {
  const action = actionOf(principal);
  if (!coversAction(allow, action)) {
    const isFederated = principal.id === '*' && FEDERATED_ACTIONS.some((one) => coversAction(allow, one));
    const condition = allow.conditions.length > 0 ? `, if ${describeConditions(allow.conditions)}` : '';
    return isFederated ? [{ who: `federated callers, with no provider named${condition}`, unusable: true }] : [];
  }
  const denies = all.filter(
    (one) =>
      one.effect === 'Deny' &&
      coversAction(one, action) &&
      one.principals?.some((denied) => takesIn(denied, principal)),
  );
  const unusable = isUnusable(allow, principal, denies) && { unusable: true as const };
  const crowd = crowdOf(principal, setting);
  if (crowd && admits(crowd, allow, denies)) {
    const { everyone, edit } = crowd;
    const despite = describeConditions(allow.conditions.filter(({ key }) => !/:aud$/i.test(key)));
    const who = despite ? `${everyone}, since anyone can meet "${despite}"` : everyone;
    return [{ who, open: { everyone, edit }, ...unusable }];
  }
  const exceptions = denies.map(({ conditions }) =>
    conditions.length > 0
      ? `, but is denied if ${describeConditions(conditions)}`
      : ', but a Deny statement cancels that',
  );
  const patterns = arnPatternsIn(allow, principal, account);
  const permissionSets = patterns.flatMap((pattern) => permissionSetIn(pattern, account) ?? []);
  const picked = patterns.filter((pattern) => pattern.includes(`::${account}:role/`) && !/[*?$]/.test(pattern));
  return namePrincipal(principal.type, principal.id, allow.conditions, account).map(({ who, rest, ...next }) => ({
    who: [who, rest.length > 0 ? `, if ${describeConditions(rest)}` : '', ...exceptions].join(''),
    ...next,
    ...(principal.type === 'AWS' && !DELETED.test(principal.id) && { isInIam: true }),
    ...(permissionSets.length > 0 && { permissionSets }),
    ...(picked.length > 0 && { picked }),
    ...unusable,
  }));
}

/** Only a certain yes counts, so that what is not known raises no alarm. */
function admits({ strangers }: Crowd, allow: Statement, denies: Statement[]): boolean {
  // A variable is left as it is written: it then fits what a stranger sets, such as a session's name, and nothing else.
  const policy = { name: 'trust policy', statements: [], literal: true as const };
  const ruleOf = (statement: Statement) => ({ policy, statement });
  const rules = { grants: [[ruleOf(allow)]], limits: [], denies: denies.map(ruleOf) };
  return strangers.every((stranger) => isCertain(decide(rules, stranger)));
}

function isUnusable({ conditions }: Statement, { type, id }: Principal, denies: Statement[]): boolean {
  const isDated = ({ operator }: PolicyCondition) => operator.startsWith('Date');
  // StringEquals takes a * for itself, and no name holds one.
  const isNeverMet = ({ operator, negated, ifExists, values }: PolicyCondition) =>
    operator.startsWith('StringEquals') && !negated && !ifExists && values.every((value) => value.includes('*'));
  return (
    (type === 'Service' && id !== 'account-access.amazonaws.com') ||
    DELETED.test(id) ||
    conditions.some((condition) => isDated(condition) || isNeverMet(condition)) ||
    denies.some((deny) => deny.conditions.every(isDated))
  );
}

const SET_PATTERN = /^arn:[^:]+:iam::([^:]+):role\/.*AWSReservedSSO_([\w+=,.@-]+?)(?:_?\*|_[\da-f]{16})$/;

/** A permission set's role is re-created under new names, so AWS advises trusting the account with a pattern for it. */
function permissionSetIn(pattern: string, account: string): string | undefined {
  const [, owner = '', name] = SET_PATTERN.exec(pattern) ?? [];
  return isLike(account, owner) ? name : undefined;
}

/** What a statement that takes in this whole account asks of `aws:PrincipalArn`. */
function arnPatternsIn({ conditions }: Statement, principal: Principal, account: string): string[] {
  if (principal.type !== 'AWS' || !takesIn(principal, { type: 'AWS', id: `arn:aws:iam::${account}:role/any` }))
    return [];
  return conditions
    .filter(({ key, negated }) => key.toLowerCase() === 'aws:principalarn' && !negated)
    .flatMap(({ operator, values }) => values.filter((value) => /^Arn|Like$/.test(operator) || !value.includes('*')));
}

const FEDERATED_ACTIONS = ['sts:AssumeRoleWithSAML', 'sts:AssumeRoleWithWebIdentity'] as const;

/** A statement that allows only another action, such as `sts:TagSession`, lets this principal assume nothing. */
function actionOf({ type, id }: Principal): string {
  return type === 'Federated' ? FEDERATED_ACTIONS[id.includes(':saml-provider/') ? 0 : 1] : 'sts:AssumeRole';
}

/** A Deny for an account takes in its roles and users, and one for a role takes in its sessions. */
function takesIn(denied: Principal, { type, id }: Principal): boolean {
  if (denied.id === '*') return denied.type === 'AWS' || denied.type === type;
  if (denied.id === id || type !== 'AWS') return denied.id === id;
  const [wide, narrow] = [parseAwsPrincipal(denied.id), parseAwsPrincipal(id)];
  if (wide.is === 'account') return accountNamedBy(id) === wide.account;
  return wide.is === 'principal' && narrow.is === 'session' && wide.key === narrow.key;
}
