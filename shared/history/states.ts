import { isSame, remember, uniqueBy } from '../model/collections.js';
import { shortHash } from '../model/hash.js';
import { ruleSubject } from '../model/rule.js';
import { describeSteps } from '../model/steps.js';
import { byText } from '../model/text.js';
import type { Content, Grant, Item, TargetMonth, Term } from './stored-formats.js';

type States = TargetMonth['states'];

const powerKeys = new WeakMap<Item, string>();

export function subjectOf(item: Item | Grant): string {
  if ('principalArn' in item) return item.principalArn;
  if ('list' in item) return remember(powerKeys, item, () => `${item.list}: ${describeSteps(item.steps)}`);
  if ('person' in item) return JSON.stringify([item.person, item.group]);
  if ('idle' in item) return item.idle;
  if ('setRole' in item) return `${item.role} ${item.setRole}${item.session ? ` ${item.session}` : ''}`;
  if ('assumable' in item) return item.assumable;
  if ('sharedAs' in item) return `list ${item.sharedAs}`;
  if ('assumer' in item) return item.assumer.principal;
  return 'about' in item ? item.about : ruleSubject(item);
}

export function inOrder<T extends Item>(items: T[]): T[] {
  return items.sort((a, b) => byText(subjectOf(a), subjectOf(b)));
}

export function bySubject<T extends Item | Grant>(items: T[]): Map<string, T> {
  return new Map(items.map((item) => [subjectOf(item), item]));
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
  for (let place = states.length - 1; place >= 0 && wanted !== undefined; place--) {
    const state = states[place];
    if (state?.id !== wanted) continue;
    chain.push(state);
    wanted = state.base;
  }
  if (wanted !== undefined) return undefined;

  const grants = new Map<string, Item>();
  for (const state of chain.toReversed()) {
    for (const subject of state.removed ?? []) grants.delete(subject);
    for (const grant of state.grants) grants.set(subjectOf(grant), grant);
  }
  const { only, unlistedPrincipals, basis } = chain[0] ?? {};
  return { grants: [...grants.values()], only, unlistedPrincipals, basis };
}

export function distinctTerms(terms: Term[]): Term[] {
  return uniqueBy(terms, (term) => JSON.stringify(term));
}
