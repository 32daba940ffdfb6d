import { shortHash } from '../model/hash.js';
import { ruleSubject } from '../model/rule.js';
import type { Content, Grant, TargetMonth } from './stored-formats.js';

type States = TargetMonth['states'];

export function subjectOf(grant: Grant): string {
  if ('person' in grant) return JSON.stringify([grant.person, grant.group]);
  if ('about' in grant) return grant.about;
  return 'principalArn' in grant ? grant.principalArn : ruleSubject(grant);
}

export function bySubject(grants: Grant[]): Map<string, Grant> {
  return new Map(grants.map((grant) => [subjectOf(grant), grant]));
}

/** For JSON values, in which a field that is undefined is one that is left out. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
  const [one, other] = [a, b] as [Record<string, unknown>, Record<string, unknown>];
  for (const key in one) if (!isSame(one[key], other[key])) return false;
  for (const key in other) if (one[key] === undefined && other[key] !== undefined) return false;
  return true;
}

export function stateId(content: Content): string {
  return shortHash(content, 16);
}

/** Adds `content` as its difference from the newest whole state. */
export function withState(states: States, content: Content): States {
  const id = stateId(content);
  if (states.some((state) => state.id === id)) return states;
  const base = content.only ? undefined : states.findLast(({ only }) => !only)?.id;
  const before = base && contentOf(states, base);
  if (!before) return [...states, { id, ...content }];

  const [had, has] = [bySubject(before.grants), bySubject(content.grants)];
  const grants = content.grants.filter((grant) => !isSame(grant, had.get(subjectOf(grant))));
  return [...states, { id, base, ...content, grants, removed: [...had.keys()].filter((subject) => !has.has(subject)) }];
}

/** Undefined if the state, or one that it builds on, is not there. */
export function contentOf(states: States, id: string): Content | undefined {
  const chain: States = [];
  let wanted: string | undefined = id;
  for (const state of states.toReversed()) {
    if (state.id !== wanted) continue;
    chain.push(state);
    wanted = state.base;
  }
  if (wanted !== undefined) return undefined;

  const grants = new Map<string, Grant>();
  for (const state of chain.toReversed()) {
    for (const subject of state.removed ?? []) grants.delete(subject);
    for (const grant of state.grants) grants.set(subjectOf(grant), grant);
  }
  return { grants: [...grants.values()], only: chain[0]?.only, unlistedPrincipals: chain[0]?.unlistedPrincipals };
}
