// An account's roles and users, each with the policies that bind it and what its requests are known to carry.
import { remember } from '../../model/collections.js';
import { indexIam, principalKey } from '../../model/iam.js';
import { type AccountIam, wasRead } from '../../model/inventory.js';
import type { AccountPolicies, Policy, PolicyCondition, PolicyDocument, PolicyHolder } from '../../model/policy.js';
import { isServiceLinked, parsePrincipalArn } from '../../model/principal.js';
import { type Fact, hasVariable, holds, UNKNOWN } from './conditions.js';
import { ALLOW_ALL, statementsAbout, statementsOf } from './rules.js';

export interface Caller {
  arn: string;
  /** Its `principalKey`. */
  key: string;
  account: string;
  kind: 'role' | 'user';
  holder: PolicyHolder;
  /** Its own, and its groups'. */
  policies: Policy[];
  boundary?: Policy;
  /** Each level must allow. Left out: none apply, or they were not read. */
  scps?: Policy[][];
  organizationId?: string;
  /** Left out: they were not read, or a session's tags may replace them. */
  tags?: Record<string, string>;
  /** Equal for callers that get the same answer from `mayCall` to every request. */
  likeness: string;
}

const callers = new WeakMap<AccountPolicies, Caller[]>();
const NONE: Caller[] = [];

/** Empty if the account's policies were not read. */
export function callersIn(source: AccountIam): Caller[] {
  const read = policiesIn(source);
  return read ? remember(callers, read, () => callersOf(read, source)) : NONE;
}

export const policiesIn = ({ policies }: AccountIam): AccountPolicies | undefined =>
  wasRead(policies) ? policies : undefined;

export const policyAt = ({ policies }: AccountPolicies, place: number): Policy =>
  policies[place] ?? { name: `number ${place}`, unreadable: 'it was not read' };

/** Its own, its boundary and its SCPs. */
export const policiesOver = ({ policies, boundary, scps = [] }: Caller) => policies.concat(boundary ?? [], ...scps);

/** A role or a user whose policies were not read. They are taken to allow everything, so answers are upper bounds. */
export function unreadCaller(arn: string): Caller {
  return { ...identityOf({ arn, policies: [] }), policies: [ALLOW_ALL], likeness: arn };
}

function identityOf(holder: PolicyHolder) {
  const { account = '', kind = 'role' } = parsePrincipalArn(holder.arn) ?? {};
  return { arn: holder.arn, key: principalKey(holder.arn), account, kind, holder };
}

function callersOf(read: AccountPolicies, source: AccountIam): Caller[] {
  const { organization } = read;
  const iam = indexIam(source);
  const at = (place: number) => policyAt(read, place);
  const ofGroup = new Map(read.groups.map(({ arn, policies }) => [arn, policies]));
  // AWS keeps at least one SCP on each level, so a level with none means that SCPs are turned off.
  const levels = organization?.isManagement ? undefined : organization?.controls?.scps.filter(({ length }) => length);
  const scps = levels?.map((level) => level.map(at));

  return read.holders.map((holder) => {
    const identity = identityOf(holder);
    const places = [
      ...new Set([...holder.policies, ...(holder.groups ?? []).flatMap((arn) => ofGroup.get(arn) ?? [])]),
    ];
    const found = iam.find(holder.arn);
    const hasOwnTags = identity.kind === 'user' || (typeof found === 'object' && !takesSessionTags(found.trust));
    const caller: Caller = {
      ...identity,
      policies: places.map(at),
      boundary: holder.boundary === undefined ? undefined : at(holder.boundary),
      scps: isServiceLinked(holder.arn) ? undefined : scps,
      organizationId: organization?.id,
      tags: hasOwnTags ? (holder.tags ?? {}) : undefined,
      likeness: '',
    };
    caller.likeness = [caller.account, places, holder.boundary, !caller.scps, whatTellsApart(caller)].join(' ');
    return caller;
  });
}

function takesSessionTags(trust: PolicyDocument | undefined): boolean {
  if (!trust || !('statements' in trust)) return true;
  return statementsAbout(trust.statements, 'sts:TagSession').some(({ effect }) => effect === 'Allow');
}

const ABOUT_CALLER = /^aws:(principal(arn|type|tag\/.*)|username)$/i;
const questions = new WeakMap<Policy, PolicyCondition[] | 'variables'>();

/** How the caller fares with each condition that asks who calls. An SCP that spares one role leaves the others alike. */
export function whatTellsApart(caller: Caller): string {
  let results = '';
  for (const policy of policiesOver(caller)) {
    const asked = remember(questions, policy, () => questionsIn(policy));
    if (asked === 'variables') return caller.arn;
    for (const condition of asked) {
      const fact = factAbout(caller, condition.key.toLowerCase());
      results += fact === UNKNOWN ? '?' : String(holds(condition, fact, { patterns: condition.values }))[0];
    }
  }
  return results;
}

function questionsIn(policy: Policy): PolicyCondition[] | 'variables' {
  const statements = statementsOf(policy);
  const conditions = statements.flatMap((statement) => statement.conditions);
  const values = [
    ...statements.flatMap((one) => one.resources?.patterns ?? []),
    ...conditions.flatMap((one) => one.values),
  ];
  const namesCaller = (value: string) => hasVariable(value) && /aws:(principal(arn|type|tag)|username)/i.test(value);
  return values.some(namesCaller) ? 'variables' : conditions.filter(({ key }) => ABOUT_CALLER.test(key));
}

/** Set only when an AWS service calls. */
export const OF_SERVICES =
  /^aws:(source(account|arn|owner|orgid|orgpaths)|principalservicenames?(list)?|calledvia\w*)$/;

/** What a request that the caller makes itself carries under a key, which is in lower case. */
export function factAbout(caller: Caller, key: string): Exclude<Fact, CallableFunction> {
  switch (key) {
    // A role's own ARN, with its path, and never its session's.
    case 'aws:principalarn':
      return [caller.arn];
    case 'aws:principalaccount':
      return [caller.account];
    case 'aws:principaltype':
      return [caller.kind === 'user' ? 'User' : 'AssumedRole'];
    case 'aws:username':
      return caller.kind === 'user' ? [caller.arn.slice(caller.arn.lastIndexOf('/') + 1)] : undefined;
    case 'aws:principalorgid':
      return caller.organizationId ? [caller.organizationId] : UNKNOWN;
    case 'aws:principalisawsservice':
    case 'aws:viaawsservice':
      return ['false'];
    case 'aws:securetransport':
      return ['true'];
    default:
      if (key.startsWith('aws:principaltag/')) return tagIn(caller.tags, key);
      return OF_SERVICES.test(key) ? undefined : UNKNOWN;
  }
}

/** `key` is as in `aws:resourcetag/team`. IAM ignores the letter case of a tag's name there. */
export function tagIn(tags: Record<string, string> | undefined, key: string): string[] | undefined | typeof UNKNOWN {
  if (!tags) return UNKNOWN;
  const wanted = key.slice(key.indexOf('/') + 1);
  const found = Object.entries(tags).find(([name]) => name.toLowerCase() === wanted);
  return found && [found[1]];
}
