// What a change does to the assertions, and which of them the declared access newly breaks.

import { scopeOfQuestion } from '../access/who/question.js';
import { answersTo, type Breach } from '../compare/assertion-answers.js';
import { ANY_ACCOUNT, forOutsiders, nameToAllow } from '../compare/assertion-names.js';
import { failure } from '../compare/assertions.js';
import { groupBy, once, sortedSet } from '../model/collections.js';
import type { Assertion, DesiredState } from '../model/desired.js';
import type { Position, Version } from '../model/diff.js';
import { isGradeAtLeast } from '../model/effect.js';
import { BOUNDS } from '../model/finding.js';
import { isGlob, selectsAllOf } from '../model/glob.js';
import { asKnownName } from '../model/known-as.js';
import type { WhoQuestion } from '../model/question.js';
import { includesType, typesIn } from '../model/scope.js';
import { TARGET_TYPES, type TargetType } from '../model/target.js';
import { listOf } from '../model/text.js';
import { accountGroups, describeAccounts } from './accounts.js';
import { describePlaces, type Place, Places } from './places.js';
import { exactNames, regionsRead, statementsOf } from './statements.js';
import { both, type Cause, type Pair, type Verdict } from './topic.js';
import { inventoryOf } from './world.js';

type Change = Omit<Cause, keyof Position> & { assertion: Assertion };

/** What changes alike in several accounts is one cause. */
export function assertionChanges(versions: Pair<Version>, now: number): Cause[] {
  const states = both(versions, ({ state }) => state);
  if (!states.before.assertions && !states.after.assertions) return [];
  const groups = accountGroups(states, (state) => [
    ...state.clusters,
    ...state.vpnEndpoints,
    ...(state.assertions ?? []),
  ]);
  const found = groups.flatMap((group) => {
    const account = group.accounts.find((id) => /^\d+$/.test(id)) ?? [states.after.account].flat()[0] ?? ANY_ACCOUNT;
    return [...edits(group.states), ...newlyBroken(group.states, account, now)].map((change) => ({ group, change }));
  });
  const alike = groupBy(found, ({ change: { subject, says, detail, targets } }) =>
    JSON.stringify([subject, says, detail, targets]),
  );
  return [...alike.values()].map((same) => {
    const { assertion, says, ...change } = same[0].change;
    const where = describeAccounts(
      same.map(({ group }) => group),
      groups,
    );
    const isKept = states.after.assertions?.includes(assertion);
    const [, file = '', line] = /^(.*):(\d+)$/s.exec(assertion.origin) ?? [];
    const position = (!isKept && versions.after.locate(undefined, ['assertions'])) || { file, line: Number(line) };
    return { ...change, says: where ? `${says}, ${where}` : says, ...position };
  });
}

function edits(states: Pair<DesiredState>): Change[] {
  const { before, after } = both(states, ({ assertions = [] }) => new Map(assertions.map((one) => [one.name, one])));
  const change = (assertion: Assertion, rest: Omit<Verdict, 'kind' | 'subject'>): Change => ({
    ...{ kind: 'assertion', subject: `The assertion "${assertion.name}"`, targets: [], assertion },
    ...rest,
  });
  const dropped = [...before.values()]
    .filter(({ name }) => !after.has(name))
    .map((old) => {
      const heir = [...after.values()].find((one) => loosenings(old, one).length === 0);
      return heir
        ? change(heir, { severity: 'low', says: `takes the place of "${old.name}", whose findings get new IDs` })
        : change(old, { severity: 'high', says: 'is removed', takesAway: true });
    });
  const kept = [...after.values()].flatMap((assertion) => {
    const old = before.get(assertion.name);
    if (!old) return change(assertion, { severity: 'info', says: 'is new' });
    const [looser, stricter] = [loosenings(old, assertion), loosenings(assertion, old)];
    if (looser.length === 0)
      return stricter.length > 0 ? change(assertion, { severity: 'low', says: 'is stricter' }) : [];
    return change(assertion, {
      severity: 'high',
      says: `is looser: ${looser.map(({ says }) => says).join('; ')}`,
      detail: JSON.stringify([assertion.only, assertion.onlyPeople]),
      takesAway: looser.some(({ isByName }) => !isByName),
    });
  });
  return [...dropped, ...kept];
}

/** What `after` lets pass that `before` did not. To allow someone by name is to declare them, and loses no oversight. */
function loosenings(before: Assertion, after: Assertion): { says: string; isByName?: boolean }[] {
  const narrowed = Object.entries(ASKS_NO_LESS).flatMap(([key, holds]) =>
    holds(before.question, after.question) ? [] : key.replace('principals', 'names'),
  );
  if (before.selfGrant !== after.selfGrant) narrowed.push('selfGrant');
  const bounds = BOUNDS.flatMap((bound) => {
    const [was, is] = [before[bound], after[bound]];
    if (!was) return [];
    if (!is) return { says: `it no longer has ${bound}` };
    const added = sortedSet([...addedTo(was, is), ...addedTo(forOutsiders(was), forOutsiders(is))]);
    if (added.length === 0) return [];
    return { says: `${bound} now allows ${listOf(added, 10)}`, isByName: !added.some(isGlob) };
  });
  return [
    ...(narrowed.length > 0 ? [{ says: `it asks about less, by its ${listOf(narrowed, Infinity)}` }] : []),
    ...bounds,
  ];
}

function addedTo(before: readonly string[], after: readonly string[]): string[] {
  const was = before.map(asKnownName);
  const [known, exclusions] = [new Set(was), after.filter((name) => name.startsWith('!'))];
  const included = after.filter((name) => !name.startsWith('!'));
  const hasExclusions = was.some((name) => name.startsWith('!'));
  return (included.length === 0 && exclusions.length > 0 ? ['*'] : included).filter((name) => {
    if (!hasExclusions && known.has(asKnownName(name))) return false;
    // A thing has several names, so an exclusion that is dropped may let in one that is listed by another.
    const keepsExclusions = was.every((one) => !one.startsWith('!') || exclusions.map(asKnownName).includes(one));
    return !keepsExclusions || !selectsAllOf(was, [name, ...exclusions].map(asKnownName));
  });
}

function targetsCovered(type: TargetType) {
  const namesIn = (question: WhoQuestion) => {
    const scope = scopeOfQuestion(question);
    return includesType(scope, type) ? (scope[TARGET_TYPES[type].filter] ?? ['*']) : [];
  };
  return (before: WhoQuestion, after: WhoQuestion) => selectsAllOf(namesIn(after), namesIn(before));
}

/** Whether the new question is sure to have every answer of the old one, as far as each key goes. */
const ASKS_NO_LESS: Record<
  Exclude<keyof WhoQuestion, 'unused'>,
  (before: WhoQuestion, after: WhoQuestion) => boolean
> = {
  principals: ({ principals: was = ['*'] }, { principals: is }) => !is || addedTo(is, was).length === 0,
  regions: ({ regions: was = ['*'] }, { regions: is = ['*'] }) => selectsAllOf(is, was),
  clusters: targetsCovered('cluster'),
  endpoints: targetsCovered('vpn-endpoint'),
  namespace: (before, { namespace }) => !namespace || namespace === before.namespace,
  grade: ({ grade: was }, { grade: is }) => !is || (was !== undefined && isGradeAtLeast(was, is)),
  address: (before, { address }) => !address || address === before.address,
};

/** One that was broken already is no change. Who is behind a role, and who may grant themselves access, only a scan can tell. */
function newlyBroken(states: Pair<DesiredState>, account: string, now: number): Change[] {
  return typesIn({}).flatMap((type) => {
    const { filter, noun } = TARGET_TYPES[type];
    const asked = both(states, ({ assertions = [] }) =>
      assertions.filter(({ selfGrant, question }) => !selfGrant && includesType(scopeOfQuestion(question), type)),
    );
    if (asked.after.length === 0) return [];

    const all = [states.before, states.after];
    const named = all.flatMap((state) => [
      ...state[TARGET_TYPES[type].blocks].flatMap(({ regions = [] }) => regions),
      ...(state.assertions ?? []).flatMap(({ question }) => question.regions ?? []),
    ]);
    const regions = both(states, regionsRead(all, named));
    const places = new Places();
    const frame = { places, contents: new Map(), names: exactNames(all, type), account };
    const declared = both(states, (state, when) =>
      groupBy(statementsOf(state, type, { ...frame, regions: regions[when] }), ({ selector }) => selector),
    );
    const selectors = new Map(
      [...asked.before, ...asked.after].map((one) => {
        const { [filter]: names = ['*'], regions: own = regions.after } = one.question;
        return [one, places.selector(names, own)];
      }),
    );

    const partition = places.partition([...declared.before.keys(), ...declared.after.keys(), ...selectors.values()]);
    const found = partition.places.flatMap((place) => {
      const inventories = both(declared, (bySelector) =>
        once(() => {
          const statements = place.selectors.flatMap((selector) => bySelector.get(selector) ?? []);
          return inventoryOf(type, statements, account, now);
        }),
      );
      function breachesOf(assertion: Assertion | undefined, when: keyof Pair<unknown>): Breach[] {
        if (!assertion || !place.selectors.some((selector) => selector === selectors.get(assertion))) return [];
        const question = { ...assertion.question, regions: undefined, clusters: undefined, endpoints: undefined };
        const { groupNames } = states[when];
        return answersTo({ ...assertion, question: { ...question, [filter]: ['*'] } }, inventories[when](), {
          groupNames,
        }).breaches;
      }
      return asked.after.flatMap((assertion) => {
        const breaches = breachesOf(assertion, 'after');
        if (breaches.length === 0) return [];
        const old = asked.before.find(({ name }) => name === assertion.name);
        const known = new Set(breachesOf(old, 'before').map(({ subject }) => subject));
        return breaches.filter(({ subject }) => !known.has(subject)).map((breach) => ({ assertion, breach, place }));
      });
    });

    const bySubject = groupBy(found, ({ assertion, breach }) => JSON.stringify([assertion.name, breach.subject]));
    return [...bySubject.values()].map(([{ assertion, breach, place }, ...others]): Change => {
      const { severity, effects } = failure(assertion, [breach, ...others.map((one) => one.breach)], account);
      const on: Place[] = [place, ...others.map((one) => one.place)];
      const name = (subject: string) => nameToAllow(subject, account);
      return {
        ...{ kind: 'assertion', assertion, severity, noun },
        subject: states.after.groupNames.get(breach.subject) ?? name(breach.subject),
        says: `would break the assertion "${assertion.name}", whose ${breach.bound} does not list it`,
        effects: effects.map((one) => ('group' in one ? one : { ...one, principalArn: name(one.principalArn) })),
        targets: describePlaces(on, regions.after),
      };
    });
  });
}
