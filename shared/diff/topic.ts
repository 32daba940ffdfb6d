// Compares the statements about one thing, such as a principal's entry, in each place where they can differ.
import { GlobIndex } from '../compare/glob-index.js';
import { groupBy, remember } from '../model/collections.js';
import type { ChangeKind } from '../model/diff.js';
import type { Effect } from '../model/effect.js';
import { AUTHENTICATED } from '../model/kubernetes.js';
import type { Severity } from '../model/severity.js';
import type { Fact, Path } from './facts.js';
import type { Place, Places } from './places.js';
import type { Kind, Statement } from './statements.js';

export interface Pair<T> {
  before: T;
  after: T;
}

export const both = <T, U>({ before, after }: Pair<T>, map: (side: T) => U): Pair<U> => ({
  before: map(before),
  after: map(after),
});

/** A change in one place. Equal ones are joined later. */
export interface Verdict {
  kind: ChangeKind;
  severity: Severity;
  subject: string;
  /** Follows the subject. */
  says: string;
  /** Tells changes apart where `says` is cut short. */
  detail?: string;
  effects?: Effect[];
  /** What to point at: a statement of either state, and a path below it. Without one, a top-level key. */
  statement?: Statement;
  path?: Path;
}

export interface Topic {
  own: Pair<Statement[]>;
  /** Statements that do not make a change, but decide what one means. */
  around?(side: Side): Statement[];
  /** Set if something other than `own` has changed. */
  isStirred?: boolean;
  /** Whether nothing checks this place any more. Nobody loses access there, and that has a change of its own. */
  isAbandoned?(place: Place): boolean;
  judge(own: Pair<Statement[]>, around: Pair<Statement[]>): Verdict[];
}

/** No pattern takes these in. */
export const EVERYONE = [`group ${AUTHENTICATED}`, 'group system:unauthenticated', 'user system:anonymous'];

/** One state's statements about one type of target. */
export class Side {
  readonly #byKind: Map<Kind, Statement[]>;
  readonly #bySubject = new Map<Kind, GlobIndex<Statement[]>>();

  constructor(statements: Statement[]) {
    this.#byKind = groupBy(statements, ({ kind }) => kind);
  }

  all(...kinds: Kind[]): Statement[] {
    return kinds.flatMap((kind) => this.#byKind.get(kind) ?? []);
  }

  about(kind: Kind, subject: string): Statement[] {
    return this.#index(kind).values.get(subject) ?? [];
  }

  /** Those about this subject, and about the patterns that take it in. */
  covering(kind: Kind, subject: string): Statement[] {
    return EVERYONE.includes(subject) ? this.about(kind, subject) : this.#index(kind).matching(subject).flat();
  }

  #index(kind: Kind): GlobIndex<Statement[]> {
    return remember(this.#bySubject, kind, () => {
      const index = new GlobIndex<Statement[]>();
      for (const statement of this.all(kind)) index.at(statement.subject, () => []).push(statement);
      return index;
    });
  }
}

/** One topic for each subject of this kind. */
export function topicsOf(sides: Pair<Side>, kind: Kind, rest: (subject: string) => Omit<Topic, 'own'>): Topic[] {
  const subjects = new Set([...sides.before.all(kind), ...sides.after.all(kind)].map(({ subject }) => subject));
  return [...subjects].map((subject) => ({ own: both(sides, (side) => side.about(kind, subject)), ...rest(subject) }));
}

export function compareTopic(topic: Topic, sides: Pair<Side>, places: Places): (Verdict & { places: Place[] })[] {
  const prints = both(topic.own, (statements) => new Set(statements.flatMap(printsOf)));
  const isIn = (set: Set<string>) => (statement: Statement) => printsOf(statement).every((print) => set.has(print));
  const changed = [
    ...topic.own.after.filter((statement) => !isIn(prints.before)(statement)),
    ...topic.own.before.filter((statement) => !isIn(prints.after)(statement)),
  ];
  if (changed.length === 0 && !topic.isStirred) return [];

  const bySelector = (statements: Statement[]) => groupBy(statements, ({ selector }) => selector);
  const own = both(topic.own, bySelector);
  const around = both(sides, (side) => bySelector(topic.around?.(side) ?? []));
  const partition = places.partition([own, around].flatMap(({ before, after }) => [...before.keys(), ...after.keys()]));
  const stirred = bySelector(changed);

  const reached = partition.places.filter(
    (place) =>
      (topic.isStirred || place.selectors.some((selector) => stirred.has(selector))) &&
      (place.selectors.some((selector) => own.after.has(selector)) || !topic.isAbandoned?.(place)),
  );
  const here =
    ({ selectors }: Place) =>
    (side: typeof own.before) =>
      selectors.flatMap((selector) => side.get(selector) ?? []);
  // A fleet's clusters often have blocks of their own that say the same, and are then judged once.
  const parts = [own.before, own.after, around.before, around.after];
  const alike = groupBy(reached, ({ selectors }) => {
    let key = '';
    for (const part of parts) {
      for (const selector of selectors)
        for (const statement of part.get(selector) ?? []) key += `${statement.content},`;
      key += ';';
    }
    return key;
  });
  const verdicts = [...alike.values()].flatMap((same) =>
    same
      .slice(0, 1)
      .flatMap((place) =>
        topic.judge(both(own, here(place)), both(around, here(place))).map((verdict) => ({ places: same, ...verdict })),
      ),
  );
  if (partition.isComplete) return verdicts;
  const says = 'could not be compared everywhere, since too many patterns or tags overlap. Review this change by hand';
  const [statement] = changed;
  return [
    ...verdicts,
    { places: [], kind: 'unsure', severity: 'high', subject: statement?.written ?? 'mode', says, statement },
  ];
}

function printsOf({ selector, subject, facts }: Statement): string[] {
  return facts.map(({ text, until }) => `${selector.id}\n${subject}\n${text}\n${until}`);
}

export type HeldFact = Fact & { statement: Statement };

/** Each fact once, with its latest end. */
export function factsIn(statements: readonly Statement[]): Map<string, HeldFact> {
  const held = new Map<string, HeldFact>();
  for (const statement of statements) {
    for (const fact of statement.facts) {
      if (fact.until > (held.get(fact.text)?.until ?? -Infinity)) held.set(fact.text, { statement, ...fact });
    }
  }
  for (const { text, until, impliedBy = '' } of [...held.values()]) {
    if ((held.get(impliedBy)?.until ?? -Infinity) >= until) held.delete(text);
  }
  return held;
}
