import { groupBy, isSame, uniqueBy } from '../model/collections.js';
import { type Action, wasWritten } from '../model/plan.js';
import { refOf, subjectKey, subjectKeyOf, type TargetRef } from '../model/target.js';
import { isBefore, later, MINUTE } from '../model/time.js';
import { type Archive, monthOf } from './archive.js';
import { isWhole, type Sighting, sightingsOf, targetsIn } from './sightings.js';
import type { Attribution, Author, Grant, NewRead } from './stored-formats.js';
import { type Stretch, timelineOf } from './timeline.js';

/** The author of the newest change to a principal's entry, or to a rule, between two times. */
export type ActorOf = (target: TargetRef, subject: string, from: string, to: string) => Promise<Author | undefined>;

/** A repair knows what it wrote minutes before CloudTrail does. */
export function authorOfWrites(actions: Action[], arn: string, requestedBy: string | undefined, now: Date): ActorOf {
  const written = actions.filter(wasWritten);
  const lastCalls = new Map(written.map((item) => [subjectKeyOf(item), item.operation]));
  const name = requestedBy ? `access-drift for ${requestedBy}` : 'access-drift';
  return async (target, subject) => {
    const eventName = lastCalls.get(subjectKey(target, subject));
    return eventName && { name, arn, time: now.toISOString(), eventName };
  };
}

const FILL_IN_MS = 60 * MINUTE;
/** CloudTrail usually takes about 5 minutes. */
const SETTLED_MS = 15 * MINUTE;
const MOST_CALLS_TRACED = 8;

/** Names the authors of the changes that `own` saw first, and of the last hour's that still lack one. */
export async function recordAuthors(archive: Archive, own: NewRead, now: Date, actorOf: ActorOf): Promise<void> {
  // A read of named targets follows an event or a repair, and its `actorOf` may know of nothing else.
  const isNamed = own.view.scope.targets !== undefined;
  const hourAgo = later(now, -FILL_IN_MS);
  const since = isNamed || own.startedAt < hourAgo ? own.startedAt : hourAgo;
  const readable = own.view.targets.filter((target) => 'state' in target);
  const reads = await archive.readsAround(since, own.startedAt, (outside) => {
    const others = outside.filter(({ startedAt }) => startedAt !== own.startedAt);
    return readable.every((target) => sightingsOf(refOf(target), others).some(isWhole));
  });
  const isDue = ({ read, attribution }: Stretch) =>
    (!attribution || attribution.provisional) &&
    (read.startedAt === own.startedAt || (!isNamed && read.finishedAt >= hourAgo));

  for (const target of targetsIn(reads).targets) {
    const sightings = recent(sightingsOf(target, reads), since);
    if (new Set(sightings.map((sighting) => 'state' in sighting && sighting.state)).size < 2) continue;

    const found: Attribution[] = [];
    for (const [subject, stretches] of (await timelineOf(archive, target, sightings)).stretches) {
      for (const [index, stretch] of stretches.entries()) {
        const { after, read, grant } = stretch;
        if (!after || !isDue(stretch) || changedOnlyInIam(stretches[index - 1]?.grant, grant)) continue;
        // The read is stored already, and a later run asks again.
        const calls = await traceCalls((to) => actorOf(target, subject, after, to), read.finishedAt).catch(() => {});
        const provisional = !isNamed && isBefore(now.toISOString(), later(read.finishedAt, SETTLED_MS));
        if (calls) found.push({ subject, seenAt: read.startedAt, ...calls, ...(provisional && { provisional }) });
      }
    }
    await save(archive, target, found);
  }
}

/** The successful sightings, starting at the last whole one before `since`. */
function recent(sightings: Sighting[], since: string): Sighting[] {
  const successful = sightings.filter((sighting) => !('cause' in sighting));
  const start = successful.findLastIndex(
    (sighting) =>
      isWhole(sighting) && sighting.runs.some((run) => run.reads().some(({ finishedAt }) => finishedAt < since)),
  );
  return successful.slice(Math.max(start, 0));
}

/** Its role or user was deleted or re-created, so no call to EKS explains the change. */
function changedOnlyInIam(before: Grant | undefined, after: Grant | undefined): boolean {
  const alive = (grant?: Grant) => grant && { ...grant, dead: undefined };
  return isSame(alive(before), alive(after));
}

/** One change between reads can be several calls, and the last alone does not say when access began. */
async function traceCalls(newestBy: (to: string) => Promise<Author | undefined>, end: string) {
  const actor = await newestBy(end);
  if (!actor) return undefined;
  let earliest = actor.time;
  for (let traced = 0; traced < MOST_CALLS_TRACED; traced++) {
    const previous = await newestBy(later(earliest, -1));
    if (!previous) return { actor, firstCallAt: later(earliest, 0) };
    if (!isBefore(previous.time, earliest)) break;
    earliest = previous.time;
  }
  return { actor };
}

async function save(archive: Archive, target: TargetRef, found: Attribution[]): Promise<void> {
  for (const [month, news] of groupBy(found, ({ seenAt }) => monthOf(seenAt))) {
    await archive.changeTargetMonth(month, target, ({ attributions }) => ({
      attributions: uniqueBy([...attributions, ...news], ({ seenAt, subject }) => `${seenAt} ${subject}`),
    }));
  }
}
