// Which of an account's callers are worth asking about a role, so that thousands are never tried on each of thousands.
import { groupBy, once, remember } from '../../model/collections.js';
import type { PolicyDocument, Statement } from '../../model/policy.js';
import { type Caller, policiesOver } from './callers.js';
import { fillIn } from './conditions.js';
import { factsOf, mayEverCall } from './evaluate.js';
import { ASSUME, mayAssume } from './may-assume.js';
import { statementsAbout, statementsOf } from './rules.js';
import { isLike } from './wildcards.js';

/** A role of the same account, with no name. It stands for every role that a caller's policies do not single out. */
export const anyRoleBeside = (arn: string) => arn.replace(/:role\/.*/s, ':role/');

export const aboutAssuming = (policy: PolicyDocument | undefined) => statementsAbout(statementsOf(policy), ASSUME);

/** The names of the tags, in lower case, that these statements ask of a role. */
export function tagsAskedBy(statements: Statement[]): string[] {
  const asked = JSON.stringify(statements).matchAll(/resourcetag\/([^"},]+)/gi);
  return [...asked].map(([, name = '']) => name.trim().toLowerCase());
}

/** The callers of one account, as they stand to the roles of one account. */
export interface Pool {
  /** Those who may be allowed to assume a role that no policy singles out. */
  wide: Caller[];
  /** Those whose policies may treat this role otherwise. */
  singlingOut(roleArn: string): Caller[];
  tagsAsked: string[];
}

const indexes = new WeakMap<Caller[], ReturnType<typeof index>>();

export const candidatesAmong = (callers: Caller[]) => remember(indexes, callers, () => index(callers));

function index(callers: Caller[]) {
  const byKey = once(() => new Map(callers.map((caller) => [caller.key, caller])));
  const byStart = new Map<number, Map<string | undefined, Caller[]>>();
  const matching = new Map<string, Caller[]>();
  const pools = new Map<string, Pool>();

  function match(pattern: string): Caller[] {
    const start = startOf(pattern);
    const groups = remember(byStart, start.length, () =>
      groupBy(callers, ({ arn }) => nameIn(arn)?.slice(0, start.length)),
    );
    return [...(groups.get(start) ?? []), ...(groups.get(undefined) ?? [])].filter(({ arn }) => isLike(arn, pattern));
  }

  return {
    withKey: (key: string) => byKey().get(key),
    matching: (pattern: string) => remember(matching, pattern, () => match(pattern)),
    /** `isOpen`: the trust policy names `*`, which in the role's own account needs no Allow of the caller's. */
    pool: (anyRole: string, isOpen: boolean) =>
      remember(pools, `${anyRole} ${isOpen}`, () => poolOf(callers, anyRole, isOpen)),
  };
}

/** A role's or a user's path and name. Undefined if that has a colon, where a pattern's `:role/` could match too. */
const nameIn = (arn: string) => /^[^/]*\/([^:]*)$/.exec(arn)?.[1];
/** How the `nameIn` of whatever matches this pattern starts. */
const startOf = (pattern: string) => /:(?:role|user)\/([\w+=,.@/-]*)/.exec(pattern)?.[1] ?? '';

/** Stands for a pattern that the role's own tags fill in. */
const BY_TAG = '';

function poolOf(all: Caller[], anyRole: string, isOpen: boolean): Pool {
  const callers = isOpen ? all : all.filter((caller) => mayEverCall(caller, ASSUME));
  const holders = new Map<string, Caller[]>();
  const asking = new Set<Statement>();
  for (const caller of callers) {
    const facts = factsOf(caller, { action: ASSUME, resource: anyRole });
    for (const policy of policiesOver(caller)) {
      for (const statement of aboutAssuming(policy)) {
        asking.add(statement);
        const written = statement.resources?.patterns ?? [];
        const { patterns } = fillIn(written, 'literal' in policy ? undefined : facts);
        const narrow = patterns.filter((pattern) => !(pattern.endsWith('*') && isLike(anyRole, pattern)));
        if (written.some((pattern) => /resourcetag\//i.test(pattern))) narrow.push(BY_TAG);
        for (const pattern of narrow) remember(holders, pattern, () => []).push(caller);
      }
    }
  }
  const byStart = groupBy(holders.keys(), startOf);
  const lengths = [...new Set([...byStart.keys()].map(({ length }) => length))];

  function singlingOut(roleArn: string): Caller[] {
    const name = nameIn(roleArn);
    const patterns =
      name === undefined ? [...holders.keys()] : lengths.flatMap((length) => byStart.get(name.slice(0, length)) ?? []);
    return patterns
      .filter((pattern) => pattern === BY_TAG || isLike(roleArn, pattern) !== isLike(anyRole, pattern))
      .flatMap((pattern) => holders.get(pattern) ?? []);
  }

  // The most that such a trust policy could allow. With the role's tags unknown, no condition on them makes a no.
  const principals = [{ type: 'AWS', id: isOpen ? '*' : (all[0]?.account ?? '') }];
  const allow: Statement = { id: '1', effect: 'Allow', principals, actions: { patterns: ['*'] }, conditions: [] };
  const role = { arn: anyRole, trust: { statements: [allow] } };
  return {
    wide: callers.filter((caller) => mayAssume(caller, role).answer === 'yes'),
    singlingOut,
    tagsAsked: [...new Set(tagsAskedBy([...asking]))],
  };
}
