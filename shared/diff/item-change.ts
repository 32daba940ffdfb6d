// Words and grades a change to the facts of one entry, mapping, binding or rule.
import { isExcess, severityOf } from '../compare/findings.js';
import { groupBy } from '../model/collections.js';
import type { ChangeKind } from '../model/diff.js';
import type { Effect } from '../model/effect.js';
import type { Finding } from '../model/finding.js';
import { type Severity, worstOf } from '../model/severity.js';
import { describeTime, listOf } from '../model/text.js';
import type { Statement } from './statements.js';
import { both, factsIn, type HeldFact, type Pair, type Verdict, type When } from './topic.js';

interface Item {
  kind: ChangeKind;
  /** Left out: as it was written. */
  subject?: string;
  own: Pair<Statement[]>;
  /** The new state's ignores that would hide it. */
  ignores: Statement[];
  now: number;
  /** What a scan finds about it at one moment, where one state is live and the other is desired. */
  scan(live: When, desired: When, time: number): Finding[];
}

export const describeEnd = (until: number) =>
  until === Infinity ? 'with no end' : `until ${describeTime(new Date(until).toISOString())}`;

export function itemChange({ kind, subject, own, ignores, now, scan }: Item): Verdict[] {
  const { before, after } = both(own, factsIn);
  const added = [...after.values()].filter(({ text }) => !before.has(text));
  const dropped = [...before.values()].filter(({ text }) => !after.has(text));
  const endBefore = ({ text }: HeldFact) => before.get(text)?.until ?? -Infinity;
  const moved = [...after.values()].filter((fact) => before.has(fact.text) && endBefore(fact) !== fact.until);
  if (added.length + dropped.length + moved.length === 0) return [];

  // A later or an earlier end shows only once the first of the two has come.
  const times = new Set([now, ...moved.map((fact) => Math.max(now, Math.min(fact.until, endBefore(fact))))]);
  const found = [...times].flatMap((time) => scan('after', 'before', time));
  const gains = found.flatMap(gainsOf);
  // A pattern is never missing, and a role that is gone has no grade, so a loss is the gain of going back.
  const losses = [...times]
    .flatMap((time) => scan('before', 'after', time).flatMap(gainsOf))
    .map((effect): Effect => ({ ...effect, change: 'loses' }));

  const ends = both({ before, after }, (facts) => latest([...facts.values()]));
  // An ignore hides whatever is not declared: a whole entry, mapping or rule, but each binding by itself.
  const ignoredUntil = latest([...factsIn(ignores).values()]);
  const isHidden = [...before.values()].some(({ text, until, weight }) => {
    const end = Math.max(now, kind === 'binding' ? (after.get(text)?.until ?? now) : ends.after);
    return !weight && end < until && end < ignoredUntil;
  });
  const lapsed = added.filter(({ until, weight }) => until <= now && !weight);
  const isTidying = [...added, ...dropped, ...moved].every((fact) => Math.max(fact.until, endBefore(fact)) <= now);
  const weights = ends.before > now && ends.after > now ? weigh(added, dropped, moved, endBefore) : [];
  const severity = worstOf([
    isTidying ? 'info' : 'low',
    ...found.filter(added.length + moved.length > 0 ? isUndeclared : isExcess).map(severityOfGain),
    ...(isHidden || lapsed.length > 0 ? ['high' as const] : []),
    ...weights,
  ]);

  const list = (facts: HeldFact[]) => listOf(facts.toSorted(byImportance).map(({ text }) => text));
  const clauses = [
    ...[...groupBy(added, ({ until }) => until)].map(
      ([until, same]) => `now has ${list(same)}${until === Infinity ? '' : ` ${describeEnd(until)}`}`,
    ),
    ...(dropped.length > 0 ? [`no longer has ${list(dropped)}`] : []),
    ...[...groupBy(moved, (fact) => `${describeEnd(fact.until)} (was ${describeEnd(endBefore(fact))})`)].map(
      ([ending, same]) => `has ${list(same)} ${ending}`,
    ),
    ...(isHidden ? ['is then hidden by an ignore, so it keeps whatever it has'] : []),
    ...(lapsed.length > 0 ? ['has expired already, so its removal skips grace and mass-removal'] : []),
  ];
  const [first] = [...added, ...moved, ...dropped];
  const path =
    first && moved.includes(first) ? [...first.path.slice(0, first.path.length > 1 ? 2 : 0), 'expires'] : first?.path;
  return [
    {
      kind,
      severity: severity ?? 'low',
      subject: subject ?? (own.after[0] ?? own.before[0])?.written ?? '',
      says: clauses.join('; '),
      detail: JSON.stringify([added, dropped, moved].map((facts) => facts.map(({ text }) => text).sort())),
      effects: isHidden ? gains : [...gains, ...losses],
      takesAway: isHidden || lapsed.length > 0 || (ends.before > now && ends.after < ends.before),
      // For what was taken from an item, the item that remains.
      statement: first && dropped.includes(first) ? (own.after[0] ?? first.statement) : first?.statement,
      path,
    },
  ];
}

export const gainsOf = ({ effects }: Finding) => effects.filter(({ change }) => change === 'gains');

/** An entry that gives nothing yet still lets its principal sign in, and a group that has no role may be given one. */
export const isUndeclared = (finding: Finding) => isExcess(finding) || finding.declaration !== undefined;

/** In a scan, what is missing is a fault. Here it was taken away on purpose, so it does not raise the severity. */
export function severityOfGain(finding: Finding): Severity {
  const onClusters = finding.effects.filter((effect) => 'grade' in effect);
  const gains = onClusters.filter(({ change }) => change === 'gains');
  return gains.length < onClusters.length ? severityOf(gains) : finding.severity;
}

const latest = (facts: HeldFact[]) => facts.reduce((last, { until }) => Math.max(last, until), -Infinity);

/** The item itself, then its access, then the rest. The order in which they were written plays no part. */
const byImportance = (a: HeldFact, b: HeldFact) => rankOf(a) - rankOf(b) || (a.text < b.text ? -1 : 1);
const rankOf = ({ path, weight }: HeldFact) => (path.length === 0 ? 0 : weight ? 2 : 1);

function weigh(added: HeldFact[], dropped: HeldFact[], moved: HeldFact[], endBefore: (fact: HeldFact) => number) {
  // A fact that comes, goes or ends with its grant is graded by that grant alone.
  const grantOf = (fact: HeldFact) => fact.statement.facts.find(({ weight }) => !weight)?.text;
  const apart = (facts: HeldFact[]) => {
    const texts = new Set<string | undefined>(facts.map(({ text }) => text));
    return facts.filter((fact) => fact.weight && !texts.has(grantOf(fact)));
  };
  const field = (fact: HeldFact) => `${fact.path[0]} ${grantOf(fact)}`;
  const [gained, lost] = [apart(added), apart(dropped)];
  const [gainedFields, lostFields] = [new Set(gained.map(field)), new Set(lost.map(field))];
  return [
    ...gained.map((fact) => (lostFields.has(field(fact)) && fact.weight?.replaced) || fact.weight?.added),
    ...lost.map((fact) => (gainedFields.has(field(fact)) && fact.weight?.replaced) || fact.weight?.dropped),
    ...apart(moved).map((fact) => (fact.until > endBefore(fact) ? fact.weight?.added : fact.weight?.dropped)),
  ].filter((severity) => severity !== undefined);
}
