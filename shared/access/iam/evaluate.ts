// Whether a role or a user may make a call, by its own policies, its boundary and the SCPs above it.

import { accountOf } from '../../model/principal.js';
import { type Caller, factAbout } from './callers.js';
import { type Facts, FREE } from './conditions.js';
import { decide, NO, type Rule, type Verdict } from './decide.js';
import { type Call, orAllowAll, rulesIn, statementsAbout } from './rules.js';

/** Keys are in lower case, and `*` ends a prefix. A key that is named nowhere here, and is no fact about the caller, is unknown. */
export interface Request extends Call {
  /** The keys whose values are known. Undefined: the key is absent. */
  context?: Record<string, string[] | undefined>;
  /** The keys that the caller sets as it likes, so the question is whether some request passes. */
  chosen?: readonly string[];
}

export function mayCall(caller: Caller, request: Request): Verdict {
  const facts = factsOf(caller, request);
  const denies: Rule[] = [];
  const identity = rulesIn(caller.policies, request, facts, denies);
  if (identity.length === 0) return NO;
  const { boundary, scps } = limitsOn(caller, request, facts, denies);
  return decide({ grants: [identity], limits: [...boundary, ...scps], denies }, facts);
}

/** The gates that only limit. Their Denies are added to `denies`. */
export function limitsOn(caller: Caller, call: Call, facts: Facts, denies: Rule[]) {
  return {
    boundary: caller.boundary ? [rulesIn([caller.boundary], call, facts, denies)] : [],
    scps: (caller.scps ?? []).map((level) => rulesIn(level.map(orAllowAll), call, facts, denies)),
  };
}

export function factsOf(caller: Caller, { resource, context, chosen }: Request): Facts {
  return (key) => {
    if (context && Object.hasOwn(context, key)) return context[key];
    const names = (one: string) => (one.endsWith('*') ? key.startsWith(one.slice(0, -1)) : key === one);
    const prefix = context && Object.keys(context).find(names);
    if (prefix) return context[prefix];
    if (chosen?.some(names)) return FREE;
    const part = key === 'aws:requestedregion' ? 3 : key === 'aws:resourceaccount' ? 4 : undefined;
    const named = part && resource.split(':')[part];
    if (named) return [named];
    const isOwn = key === 'aws:resourceorgid' && accountOf(resource) === caller.account;
    return factAbout(caller, isOwn ? 'aws:principalorgid' : key);
  };
}

/** A cheap filter. If this is false, `mayCall` says no on every resource. */
export function mayEverCall({ policies }: Pick<Caller, 'policies'>, action: string): boolean {
  return policies.some((policy) =>
    statementsAbout(orAllowAll(policy).statements, action).some(({ effect }) => effect === 'Allow'),
  );
}

/** Only a pattern for all of IAM matches the first. A Deny of one of the others takes away what makes an administrator. */
const ADMINISTRATION = ['iam:*', 'iam:CreateRole', 'iam:AttachRolePolicy', 'iam:PutRolePolicy'];

/** It is allowed all of IAM on any role, with no condition but MFA, so it can give itself whatever else it lacks. */
export function isAdministrator(caller: Caller): boolean {
  if (!mayEverCall(caller, 'iam:*')) return false;
  const resource = `arn:${caller.arn.split(':')[1]}:iam::${caller.account}:role/*`;
  return ADMINISTRATION.every((action) => {
    const verdict = mayCall(caller, { action, resource, chosen: OF_NEW_ROLE });
    return verdict.answer === 'yes' && (verdict.condition ?? 'MFA') === 'MFA';
  });
}

const OF_NEW_ROLE = ['iam:policyarn', 'aws:requesttag/*', 'aws:tagkeys', 'aws:resourcetag/*', 'iam:resourcetag/*'];
