// Accounts mostly have the same access, so the text tells a period or a gap once for all that share it.
import type { Answer, Gap, Period } from '../../history/answer.js';
import { inAnyAccount } from '../../model/account.js';
import { type Alike, groupAlike } from '../../model/cause.js';
import { groupBy } from '../../model/collections.js';
import { type TargetRef, targetKey } from '../../model/target.js';
import { byText } from '../../model/text.js';
import { FEWEST_GROUPED } from '../grouping.js';

/** What one section of some targets has in common. Each period stands for one on each target. */
export interface Block {
  targets: Alike<TargetRef>;
  /** The first target's. */
  periods: Alike<Period>;
  /** The first and the last reads of those targets that have one within the span, earliest first. */
  firstReads: string[];
  lastReads: string[];
}

/** One for each account that was read. */
export function recordsOf(answer: Answer) {
  const { account: id, accounts = [{ ...answer, id }] } = answer;
  return accounts.flatMap(({ id, since, recordStartsAt, regions }) =>
    since && recordStartsAt && regions ? { id, since, recordStartsAt, regions } : [],
  );
}

export const dayOf = (time?: string) => time?.slice(0, 10);
const hourOf = (time?: string) => time?.slice(0, 13);

/** Each section has its own first and last read, and so its own block. */
const sectionOf = ({ target, section }: Period) => `${targetKey(target)} ${section ?? ''}`;

export function foldPeriods({ account, periods }: Answer): Block[] {
  const sorted = periods.toSorted((a, b) => byText(sectionOf(a), sectionOf(b)));
  const sections = groupBy(sorted, sectionOf);
  const blockOf = (own: Alike<Period>): Block => ({
    targets: [own[0].target],
    periods: own,
    firstReads: own
      .flatMap(({ firstSeenAt }) => firstSeenAt ?? [])
      .sort()
      .slice(0, 1),
    lastReads: own
      .flatMap(({ lastSeenAt }) => lastSeenAt ?? [])
      .sort()
      .slice(0, 1),
  });
  const blocks = [...sections.values()].map(blockOf);
  if (account) return blocks;

  const placed = blocks.flatMap((block) => {
    const turns = new Map<string, number>();
    return block.periods.map((period) => {
      // A permission set's old and new role are alike, and one target can have both.
      const likeness = likenessOf(period, block);
      turns.set(likeness, (turns.get(likeness) ?? 0) + 1);
      return { block, period, key: `${turns.get(likeness)} ${likeness}` };
    });
  });
  const alike = groupAlike(placed, ({ key }) => key, FEWEST_GROUPED);
  return groupAlike(alike, (same) => same.map(({ period }) => sectionOf(period)))
    .map(
      (same): Block => ({
        targets: same[0].map(({ period }) => period.target) as Alike<TargetRef>,
        periods: same.map(([{ period }]) => period) as Alike<Period>,
        firstReads: same[0].flatMap(({ block }) => block.firstReads).sort(),
        lastReads: same[0].flatMap(({ block }) => block.lastReads).sort(),
      }),
    )
    .sort((a, b) => b.targets.length - a.targets.length);
}

/** No two accounts are read at one moment, so the times of their first and last reads need only share a day. */
function likenessOf({ account, target, ...period }: Period, { firstReads, lastReads }: Block): string {
  const text = JSON.stringify([target.type, dayOf(firstReads[0]), dayOf(lastReads[0]), period], (key, value) => {
    if (key === 'lastSeenAt' || (key === 'firstSeenAt' && value === firstReads[0])) return dayOf(value);
    // The text does not say when an entry was made, and no two were made at once.
    return key === 'createdAt' ? undefined : value;
  });
  return inAnyAccount(text, account);
}

/** Gaps that start and end within the same hours. `from` and `to` then take them all in. */
export function foldGaps({ account, gaps }: Answer): (Pick<Gap, 'from' | 'to'> & { gaps: Alike<Gap> })[] {
  const keyOf = ({ account, target, section, from, to, reason }: Gap) => [
    [target?.type, section, hourOf(from), hourOf(to)],
    inAnyAccount(reason, account),
  ];
  return groupAlike(gaps, keyOf, account ? Infinity : FEWEST_GROUPED).map((same) => ({
    gaps: same,
    from: same.map(({ from }) => from).sort()[0],
    to: same
      .map(({ to }) => to)
      .sort()
      .at(-1),
  }));
}
