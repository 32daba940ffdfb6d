import { accessChanges } from '../access/changes.js';
import type { TargetRef } from '../model/target.js';
import { later, latest } from '../model/time.js';
import type { Change, Gap, Period, Span } from './answer.js';
import type { Grant } from './stored-formats.js';
import type { Stretch, Timeline } from './timeline.js';

/** CloudTrail gives whole seconds, so a call can seem to come just before the read that it followed. */
const TRAIL_ROUNDING_MS = 1000;

/** Every period that may have held at some time in the span. */
export function periodsOf(
  target: TargetRef,
  timeline: Timeline,
  gapsOf: (subject: string) => Gap[],
  span: Span,
): Period[] {
  return [...timeline.stretches].flatMap(([subject, stretches]) =>
    stretches.flatMap((stretch, index): Period | [] => {
      const { grant, read } = stretch;
      const next = stretches[index + 1];
      const [began, ended] = [changeOf(stretch), next && changeOf(next)];
      const hasEnded = ended !== undefined && ended.by <= span.since;
      if (!grant || hasEnded || (began?.after ?? read.startedAt) > span.until) return [];

      const lastSeenAt = ended ? undefined : timeline.lastReadOf(subject);
      // The part of the span in which it certainly held.
      const since = latest(span.since, began?.by ?? read.startedAt);
      const until = ended && ended.after < span.until ? ended.after : span.until;
      const isUnread =
        (lastSeenAt !== undefined && lastSeenAt < since && read.finishedAt < since) ||
        gapsOf(subject).some(({ from, to }) => from !== undefined && from < since && (to === undefined || to > until));
      const wasRead = read.startedAt <= span.until && read.finishedAt >= span.since;
      const isChanging = since > until && !(read.startedAt >= span.since && read.finishedAt <= span.until);
      return {
        target,
        subject,
        grant,
        access: accessOf(grant),
        certainty: isChanging ? 'changing' : isUnread && !wasRead ? 'presumed' : 'seen',
        ...(began && began.by >= span.since && { began }),
        ...(ended && ended.after <= span.until && { ended }),
        ...(!began && read.startedAt >= span.since && { firstSeenAt: read.startedAt }),
        ...(lastSeenAt !== undefined && lastSeenAt < span.until && { lastSeenAt }),
      };
    }),
  );
}

function changeOf({ after, read, attribution }: Stretch): Change | undefined {
  if (after === undefined) return undefined;
  const { runId, finishedAt, view } = read;
  const change: Change = { after, by: finishedAt, datedBy: 'reads', runId, desiredState: view.desiredState };
  if (!attribution) return change;

  const { actor, firstCallAt } = attribution;
  const by = later(actor.time, 0);
  const isBetweenReads = (time: string) => time > later(after, -TRAIL_ROUNDING_MS) && time <= finishedAt;
  if (!isBetweenReads(by) || firstCallAt === undefined) return { ...change, actor };
  return { ...change, after: isBetweenReads(firstCallAt) ? firstCallAt : after, by, datedBy: 'cloudtrail', actor };
}

function accessOf(grant: Grant): Period['access'] {
  if ('paths' in grant) return grant.paths.map((path) => ({ ...path, via: path.via.join(' > ') }));
  if (!('principalArn' in grant) || grant.dead) return [];
  return accessChanges(undefined, grant).map(({ grade, via, namespaces }) => ({ grade, via, namespaces }));
}
