// What could not be read, told once for each cause.
import type { Alike } from './cause.js';
import { groupBy, uniqueBy } from './collections.js';
import { describeTarget, type TargetRef, targetKey } from './target.js';

export interface Cause<Item> {
  items: Item[];
  targets: Alike<TargetRef>;
  /** What went wrong, and then the cure. */
  reason: string;
}

const sentencesIn = (reason: string) => reason.replace(/\.?$/, '.').split(/(?<=\.) (?=[A-Z])/);

/** Each sentence once, at its last place, so that a cure which several reasons share comes at the end. */
export function joinReasons(reasons: readonly string[]): string {
  if (new Set(reasons).size === 1) return reasons[0] ?? '';
  return [...new Set(reasons.flatMap(sentencesIn).reverse())].reverse().join(' ');
}

/** A reason ends with its cure, so those that end alike are one cause. */
export function causeOfFailure(reason: string, target: TargetRef): string {
  const [start, ...detail] = sentencesIn(anywhere(reason, target)).at(-1)?.split(': ') ?? [];
  // After its code, an error of AWS's may also name the target outside an ARN.
  const words = detail.flatMap((part) => part.split(/[\s'".,]+/)).filter((word) => word !== target.name);
  return [target.type, start, ...words].join(' ');
}

export function byCause<Item extends { target: TargetRef }>(
  items: readonly Item[],
  reasonOf: (item: Item) => string,
): Cause<Item>[] {
  const general = (item: Item) => anywhere(reasonOf(item), item.target);
  const causes = groupBy(items, (item) => causeOfFailure(reasonOf(item), item.target));
  return [...causes.values()].map((same) => {
    const targets = uniqueBy(
      same.map(({ target }) => target),
      targetKey,
    ) as Alike<TargetRef>;
    const exact = new Set(same.map(reasonOf));
    const differsByName = exact.size > new Set(same.map(general)).size;
    return { items: same, targets, reason: joinReasons(differsByName ? same.map(general) : [...exact]) };
  });
}

/** AWS's errors name the target, in an ARN. */
function anywhere(reason: string, { account, region, name }: TargetRef): string {
  return reason.replace(/\barn:[^\s)]+/g, (arn) =>
    arn
      .split(/([:/])/)
      .map((part) => (part === name || part === region || part === account ? '*' : part))
      .join(''),
  );
}

export function describeUnread({ targets, reason }: { targets: TargetRef[]; reason: string }): string {
  return `All or part of ${targets.map(describeTarget).join(', ')}: ${reason}`;
}
