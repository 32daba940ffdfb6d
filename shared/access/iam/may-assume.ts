// Whether a role or a user may assume a role: its trust policy must agree, and so must the caller's side.
import { remember } from '../../model/collections.js';
import { indexIam, principalKey } from '../../model/iam.js';
import type { AccountIam } from '../../model/inventory.js';
import type { AccountPolicies, Policy, PolicyDocument, PolicyHolder, Statement } from '../../model/policy.js';
import { isServiceLinked } from '../../model/principal.js';
import { type Caller, policiesIn, policyAt, tagIn } from './callers.js';
import { type Choice, type Facts, UNKNOWN } from './conditions.js';
import { decide, isCertain, NO, type Rule, type Verdict } from './decide.js';
import { factsOf, limitsOn } from './evaluate.js';
import { ALLOW_ALL, orAllowAll, rulesIn, statementsAbout } from './rules.js';

export const ASSUME = 'sts:AssumeRole';

export interface Role {
  arn: string;
  trust: PolicyDocument;
  /** Left out: they were not read. */
  tags?: Record<string, string>;
  rcps?: Policy[];
}

const holders = new WeakMap<AccountPolicies, Map<string, PolicyHolder>>();

/** Undefined unless IAM listed the role with its trust policy. */
export function roleIn(source: AccountIam, arn: string): Role | undefined {
  const found = indexIam(source).find(arn);
  if (typeof found !== 'object' || !found.trust) return undefined;
  const read = policiesIn(source);
  if (!read) return { arn: found.arn, trust: found.trust };
  const holder = remember(holders, read, () => new Map(read.holders.map((one) => [one.arn, one]))).get(found.arn);
  const rcps = read.organization?.isManagement ? undefined : read.organization?.controls?.rcps;
  return {
    arn: found.arn,
    trust: found.trust,
    tags: holder && (holder.tags ?? {}),
    rcps: rcps?.map((place) => policyAt(read, place)),
  };
}

/** What an `AWS` principal names. A deleted one, which IAM shows by its unique ID, has a `key` that nobody has. */
export type Named =
  | { is: 'everyone' }
  | { is: 'account'; account: string }
  | { is: 'principal'; key: string }
  | { is: 'session'; key: string; role: string; session: string };

export function parseAwsPrincipal(id: string): Named {
  if (id === '*') return { is: 'everyone' };
  const account = /^(?:arn:[^:]+:iam::)?(\d{12})(?::root)?$/.exec(id)?.[1];
  if (account) return { is: 'account', account };
  const [, partition, owner, name, session] = /^arn:([^:]+):sts::(\d{12}):assumed-role\/([^/]+)\/(.+)$/.exec(id) ?? [];
  const role = `arn:${partition}:iam::${owner}:role/${name}`;
  return session
    ? { is: 'session', key: principalKey(role), role, session }
    : { is: 'principal', key: principalKey(id) };
}

export const awsPrincipalsIn = ({ principals = [] }: Statement) => principals.filter(({ type }) => type === 'AWS');
export const namedIn = (statement: Statement) => awsPrincipalsIn(statement).map(({ id }) => parseAwsPrincipal(id));

type Naming = Rule & { named: Named };
const namings = new WeakMap<PolicyDocument, Naming[]>();

/** One for each `AWS` principal of each statement about assuming. A policy that could not be read may name anyone. */
function namingsIn(trust: PolicyDocument): Naming[] {
  return remember(namings, trust, () => {
    const policy = { ...trust, name: 'trust policy' };
    if (!('statements' in trust)) {
      const doubt = 'its trust policy, which could not be read, allows it';
      return ALLOW_ALL.statements.map((statement) => ({ policy, statement, doubt, named: { is: 'everyone' } }));
    }
    return statementsAbout(trust.statements, ASSUME).flatMap((statement) =>
      namedIn(statement).map((named) => ({ policy, statement, named })),
    );
  });
}

/** The `principalKey` of each role and user that an Allow names. */
export const principalsNamedBy = (trust: PolicyDocument) =>
  namingsIn(trust).flatMap(({ statement, named }) => (statement.effect === 'Allow' && 'key' in named ? named.key : []));

const takesIn = (named: Named, { account, key }: Caller) =>
  named.is === 'everyone' || (named.is === 'account' ? named.account === account : named.key === key);

const sessionOf = ({ named }: Naming) => (named.is === 'session' ? named.session : undefined);

export function mayAssume(caller: Caller, role: Role): Verdict {
  const about = namingsIn(role.trust).filter(({ named }) => takesIn(named, caller));
  if (!about.some(sessionOf)) return judge(caller, role, about);
  const forAll = about.flatMap((rule) => {
    const session = sessionOf(rule);
    if (!session) return rule;
    return rule.statement.effect === 'Deny' ? { ...rule, doubt: `its session is not named ${session}` } : [];
  });
  const general = judge(caller, role, forAll);
  if (general.answer === 'yes') return general;

  const passing = [...new Set(about.flatMap((rule) => sessionOf(rule) ?? []))].flatMap((session) => {
    const rules = about.filter((rule) => (sessionOf(rule) ?? session) === session);
    const verdict = judge(caller, role, rules);
    return verdict.answer === 'yes' ? { session, verdict } : [];
  });
  // One verdict speaks for all of those sessions, so it carries a condition that any of them has.
  const verdict = (passing.find(({ verdict }) => verdict.condition) ?? passing[0])?.verdict;
  return verdict ? { ...verdict, sessions: passing.map(({ session }) => session) } : NO;
}

/** A caller sets the new session's tags and length, and picks STS's region. Its name and a source identity count as unknown. */
const CHOSEN = [
  'aws:requesttag/*',
  'aws:tagkeys',
  'sts:transitivetagkeys',
  'sts:durationseconds',
  'aws:requestedregion',
];

/** Anyone can send none, which is what the roles of `cdk bootstrap` ask. Who knows the right one cannot be told. */
const EXTERNAL_ID: Choice = () => [undefined, UNKNOWN];

/** `trust` holds the trust policy's rules that name this caller. */
function judge(caller: Caller, role: Role, trust: Naming[]): Verdict {
  const allows = trust.filter(({ statement }) => statement.effect === 'Allow');
  if (allows.length === 0) return NO;
  const request = { action: ASSUME, resource: role.arn, chosen: CHOSEN };
  const ofRequest = factsOf(caller, request);
  const facts: Facts = (key) => {
    if (key === 'sts:externalid') return EXTERNAL_ID;
    return /^(aws|iam):resourcetag\//.test(key) ? tagIn(role.tags, key) : ofRequest(key);
  };
  const denies: Rule[] = trust.filter(({ statement }) => statement.effect === 'Deny');
  const identity = rulesIn(caller.policies, request, facts, denies);
  const direct = role.arn.includes(`::${caller.account}:`) ? allows.filter(({ named }) => named.is !== 'account') : [];
  if (identity.length + direct.length === 0) return NO;
  const { boundary, scps } = limitsOn(caller, request, facts, denies);
  // RCPs only deny, and spare service-linked roles.
  if (role.rcps && !isServiceLinked(caller.arn)) rulesIn(role.rcps.map(orAllowAll), request, facts, denies);

  // Within an account, a trust policy that names the caller needs no Allow in the caller's own policies.
  // A boundary that is silent then stops a role that is named by its ARN, but not a session, nor whoever `*` takes in.
  const byArn = direct.filter(({ named }) => named.is === 'principal');
  const unbounded = direct.filter(({ named }) => named.is !== 'principal');
  // AWS's pages disagree on whether it stops a user.
  const disputed = caller.kind === 'user' ? byArn.map((rule) => ({ ...rule, doubt: BOUNDARY_SPARES })) : [];
  const ways = [
    { grants: [unbounded], limits: scps },
    { grants: [byArn], limits: [...boundary, ...scps] },
    { grants: [allows, identity], limits: [...boundary, ...scps] },
    { grants: [disputed], limits: scps },
  ];
  let best = NO;
  for (const { grants, limits } of ways) {
    if (grants.some(({ length }) => length === 0)) continue;
    const verdict = decide({ grants, limits, denies }, facts);
    if (isCertain(verdict)) return verdict;
    if (best.answer === 'no') best = verdict;
  }
  return best;
}

const BOUNDARY_SPARES = 'its boundary does not apply to a user whom a trust policy names';
