// Who may assume a role directly. Most roles let the same callers in, so those are evaluated once for all of them.
import { type Assumer, sessionCondition } from '../../model/assumer.js';
import { remember } from '../../model/collections.js';
import type { AccountIam } from '../../model/inventory.js';
import type { PolicyDocument, Statement } from '../../model/policy.js';
import { accountOf, parsePrincipalArn, permissionSetOf } from '../../model/principal.js';
import { type Caller, unreadCaller } from './callers.js';
import { aboutAssuming, anyRoleBeside, candidatesAmong, type Pool, tagsAskedBy } from './candidates.js';
import { hasVariable } from './conditions.js';
import { isAdministrator } from './evaluate.js';
import { awsPrincipalsIn, mayAssume, type Named, namedIn, parseAwsPrincipal, type Role, roleIn } from './may-assume.js';
import { statementsOf } from './rules.js';
import { commonExample, isLike } from './wildcards.js';

export interface Account {
  source: AccountIam;
  callers: Caller[];
  /** Its policies were not read, so only those whom a trust policy picks by name are taken to be allowed. */
  isPresumed: boolean;
}

/** Equal lists are the same array. */
export interface Hops {
  /** Those whom the role lets in as other roles do. */
  shared: Assumer[];
  /** Those whom it names, or who name it. */
  own: Assumer[];
}

/** What the parts of a trust policy that name whole accounts come to. */
interface Crowd {
  id: number;
  hops: Assumer[];
  byPrincipal: Map<string, Assumer>;
}

const NOBODY: Assumer[] = [];
const UNJUDGED: Assumer[] = [
  { principal: '*', through: [], condition: 'a trust policy that could not be read allows it', outside: true },
];

/** `accounts` are those that were read, by ID. */
export function hopsIn(accounts: Map<string, Account>): (role: Role) => Hops {
  const crowds = new Map<string, Crowd>();
  const lists = new Map<string, Assumer[]>();

  function hopsOf(caller: Caller, role: Role, principal = caller.arn): Assumer[] {
    const verdict = mayAssume(caller, role);
    if (verdict.answer === 'no') return NOBODY;
    const account = accounts.get(caller.account);
    const marks = account ? marksOf(caller, account) : { outside: true as const };
    const needs = [verdict.condition, !account && 'that account allows it'];
    // Identity Center names a session after its user. Whoever assumes any other role chooses the name.
    const sessions = (permissionSetOf(caller.arn) && verdict.sessions) || [undefined];
    return sessions.map((session) => {
      const condition = [session && sessionCondition(session), ...needs].filter(Boolean).join(' and ');
      return { principal, through: [], ...(condition && { condition }), ...(session && { session }), ...marks };
    });
  }

  const accountsNamedBy = (statement: Statement) =>
    namedIn(statement).flatMap((named) =>
      named.is === 'everyone'
        ? [...accounts.values()]
        : named.is === 'account'
          ? (accounts.get(named.account) ?? [])
          : [],
    );

  function poolsFor(allow: Statement, role: Role): Pool[] {
    const isOpen = namedIn(allow).some(({ is }) => is === 'everyone');
    return accountsNamedBy(allow).flatMap(({ source, callers, isPresumed }) =>
      isPresumed
        ? []
        : candidatesAmong(callers).pool(anyRoleBeside(role.arn), isOpen && source.account === accountOf(role.arn)),
    );
  }

  function gather(role: Role, allows: Statement[]): Crowd {
    const callers = allows.flatMap((allow) => {
      const patterns = pickedBy(allow);
      if (!patterns) return poolsFor(allow, role).flatMap(({ wide }) => wide);
      return accountsNamedBy(allow).flatMap(({ callers }) => patterns.flatMap(candidatesAmong(callers).matching));
    });
    const outsiders = allows
      .flatMap((allow) => outsidersOf(allow, role))
      .filter(({ arn }) => !accounts.has(accountOf(arn)));
    const hops = [
      ...[...new Set(callers)].flatMap((caller) => hopsOf(caller, role)),
      ...outsiders.flatMap(({ arn, principal }) => hopsOf(unreadCaller(arn), role, principal)),
    ];
    return { id: crowds.size, hops, byPrincipal: new Map(hops.map((hop) => [hop.principal, hop])) };
  }

  function crowdOf(role: Role, statements: Statement[], pools: Pool[]): Crowd {
    const controls = role.rcps?.flatMap(aboutAssuming) ?? [];
    const anyRole = anyRoleBeside(role.arn);
    const isSingledOut = controls.some(({ resources }) =>
      resources?.patterns.some((one) => hasVariable(one) || isLike(role.arn, one) !== isLike(anyRole, one)),
    );
    const asked = [...pools.flatMap(({ tagsAsked }) => tagsAsked), ...tagsAskedBy([...statements, ...controls])];
    const tags = role.tags && Object.entries(role.tags).filter(([name]) => asked.includes(name.toLowerCase()));
    const alike = {
      arn: isSingledOut ? role.arn : anyRole,
      trust: { ...role.trust, statements },
      tags: tags && Object.fromEntries(tags),
    };
    return remember(crowds, JSON.stringify(alike), () => gather({ ...role, ...alike }, statements.filter(isAllow)));
  }

  function callerNamed(id: string): Caller | undefined {
    const named = parseAwsPrincipal(id);
    if (!('key' in named)) return undefined;
    const arn = named.is === 'session' ? named.role : id;
    const account = accounts.get(accountOf(arn));
    if (account) return candidatesAmong(account.callers).withKey(named.key);
    return parsePrincipalArn(arn) && unreadCaller(arn);
  }

  return (role) => {
    if ('unreadable' in role.trust) return { shared: NOBODY, own: UNJUDGED };
    const statements = aboutAssuming(role.trust);
    const ofAccounts = statements.flatMap(forWholeAccounts);
    const pools = [...new Set(ofAccounts.filter(isAllow).flatMap((allow) => poolsFor(allow, role)))];
    const crowd = crowdOf(role, ofAccounts, pools);
    const particular = new Set([
      ...statements.flatMap(awsPrincipalsIn).flatMap(({ id }) => callerNamed(id) ?? []),
      ...pools.flatMap((pool) => pool.singlingOut(role.arn)),
    ]);

    const own: Assumer[] = [];
    const replaced = new Set<string>();
    for (const caller of particular) {
      const [hops, usual] = [hopsOf(caller, role), crowd.byPrincipal.get(caller.arn)];
      if (usual && hops.length === 1 && hops[0]?.condition === usual.condition) continue;
      own.push(...hops);
      if (usual) replaced.add(caller.arn);
    }
    const rest = () => crowd.hops.filter(({ principal }) => !replaced.has(principal));
    return {
      shared: replaced.size === 0 ? crowd.hops : remember(lists, `${crowd.id} ${[...replaced]}`, rest),
      own: remember(lists, JSON.stringify(own), () => own),
    };
  };
}

const isAllow = ({ effect }: Statement) => effect === 'Allow';

/** The statement with only its accounts and `*`, and with nothing else that would tell it from another role's. */
function forWholeAccounts(statement: Statement): Statement[] {
  const principals = awsPrincipalsIn(statement).filter(({ id }) => !('key' in parseAwsPrincipal(id)));
  return principals.length > 0 ? [{ ...statement, id: '', principals }] : [];
}

export function trustsWholeAccount(trust: PolicyDocument | undefined): boolean {
  return aboutAssuming(trust)
    .flatMap(forWholeAccounts)
    .some((one) => isAllow(one) && !pickedBy(one));
}

/** The patterns by which a statement picks callers by name, as AWS advises for a permission set's role. */
function pickedBy({ conditions }: Statement): string[] | undefined {
  const patterns = conditions.find(
    ({ key, operator, negated, values }) =>
      key.toLowerCase() === 'aws:principalarn' &&
      !negated &&
      /^(String|Arn)(Equals|Like)$/.test(operator) &&
      !values.some(hasVariable),
  )?.values;
  return patterns?.every((pattern) => /\w/.test(pattern.split(/[:/]/).at(-1) ?? '')) ? patterns : undefined;
}

const NO_ACCOUNT = '000000000000';

/**
 * A caller of each kind that the statement may let in, and what an answer calls it if its account was not read.
 * The kinds come from the whole policy, since a Deny may spare only those whom it names.
 */
function outsidersOf(allow: Statement, role: Role): { arn: string; principal: string }[] {
  const conditions = aboutAssuming(role.trust).flatMap((statement) => statement.conditions);
  const mentioned = (wanted: string) =>
    conditions.flatMap(({ key, values }) => (key.toLowerCase() === wanted ? values : []));
  const patterns = [
    '*',
    ...mentioned('aws:principalarn'),
    ...mentioned('aws:username').map((name) => `*:user/${name}`),
  ];
  const accountsFor = (named: Named, pattern: string) =>
    named.is === 'account'
      ? named.account
      : // A pattern may begin with a wildcard.
        [accountOf(pattern.replace(/^[^:]*/, 'arn')), ...mentioned('aws:principalaccount')]
          .filter((id) => /^\d{12}$/.test(id))
          .concat(NO_ACCOUNT);
  return [...new Set(patterns)].flatMap((pattern) =>
    namedIn(allow)
      .flatMap((named) => accountsFor(named, pattern))
      .flatMap((account) => {
        const prefix = `arn:${role.arn.split(':')[1]}:iam::${account}:`;
        const examples = ['role', 'user'].flatMap((kind) => commonExample(`${prefix}${kind}/?*`, pattern) ?? []);
        return examples.map((arn) => ({
          arn,
          principal: account === NO_ACCOUNT ? '*' : arn === pattern ? arn : `${prefix}root`,
        }));
      }),
  );
}

type Marks = Pick<Assumer, 'administrator' | 'federated'>;
const marked = new WeakMap<Caller, Marks>();

export function marksOf(caller: Caller, { source, isPresumed }: Omit<Account, 'callers'>): Marks {
  return remember(marked, caller, () => {
    const trust = permissionSetOf(caller.arn) ? undefined : roleIn(source, caller.arn)?.trust;
    const allows = statementsOf(trust).filter(isAllow);
    return {
      ...(!isPresumed && isAdministrator(caller) && { administrator: true }),
      ...(allows.some(({ principals }) => principals?.some(({ type }) => type === 'Federated')) && { federated: true }),
    };
  });
}
