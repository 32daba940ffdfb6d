import { type Action, wasWritten } from '../model/plan.js';
import { subjectKey, subjectKeyOf, type TargetRef } from '../model/target.js';
import { lastAuthor } from '../trail/attribute.js';
import type { Trail } from '../trail/trail.js';
import type { Author } from './documents.js';

/** The author of the newest change to a principal's entry, or to a rule, between two times. */
export type ActorOf = (target: TargetRef, subject: string, from: string, to: string) => Promise<Author | undefined>;

export function authorsIn(trail: Trail): ActorOf {
  return (target, subject, from, to) => lastAuthor(trail, target, subject, from, to);
}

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
