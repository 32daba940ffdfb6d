import { groupBy, once } from '../../model/collections.js';
import type { LiveEntry } from '../../model/entry.js';
import { isWritten } from '../../model/entry-writes.js';
import { type Actor, FINDING_KINDS, type Finding } from '../../model/finding.js';
import type { Inventory, LiveCluster } from '../../model/inventory.js';
import { type TargetRef, targetKey, targetOf } from '../../model/target.js';
import { later } from '../../model/time.js';
import type { Change } from './change.js';
import type { Trail } from './trail.js';

/** How far CloudTrail's time for a call may lie before EKS's for its result. */
export const CLOCK_SKEW_MS = 5000;

/** Of calls in the same second, the one that is listed first is taken for the newest. */
const ENTRY_CALLS = [
  'DeleteAccessEntry',
  'AssociateAccessPolicy',
  'DisassociateAccessPolicy',
  'UpdateAccessEntry',
  'CreateAccessEntry',
];
const RULE_CALLS = ['AuthorizeClientVpnIngress', 'RevokeClientVpnIngress'];

/** By finding ID, who caused each finding, where CloudTrail shows a call that accounts for what is live. */
export async function attribute(trail: Trail, inventory: Inventory, findings: Finding[]): Promise<Map<string, Actor>> {
  const entryOf = entryFinder(inventory);
  const actors = new Map<string, Actor>();
  // Regions have a rate limit each. Within one, findings come worst first, and so get the time budget first.
  const regions = [...groupBy(findings, ({ region }) => region).values()];
  await Promise.all(
    regions.map(async (inRegion) => {
      for (const finding of inRegion) {
        const cause = await causeOf(trail, finding, entryOf(finding));
        if (cause) actors.set(finding.id, cause.actor);
      }
    }),
  );
  return actors;
}

/** Finds the entry that a finding is about. Only the clusters that are asked about are indexed. */
export function entryFinder({ clusters }: Inventory): (finding: Finding) => LiveEntry | undefined {
  const index = ({ entries }: LiveCluster) => new Map(entries.map((entry) => [entry.principalArn, entry]));
  const indexes = new Map(clusters.map((cluster) => [targetKey(cluster), once(() => index(cluster))]));
  const entriesOn = (target: TargetRef) => indexes.get(targetKey(target))?.();
  return (finding) => entriesOn(targetOf(finding))?.get(finding.subject);
}

/** Finds the author of the newest change to a principal or a rule within a span of time. */
export function authorsIn(trail: Trail) {
  return async (target: TargetRef, subject: string, since: string, until: string) => {
    const eventNames = target.type === 'cluster' ? ENTRY_CALLS : RULE_CALLS;
    // CloudTrail drops the fraction of a second.
    const wholeSecond = since.replace(/\.\d+Z$/, '.000Z');
    return (await trail.newest({ target, subject, eventNames, since: wholeSecond, until }))?.actor;
  };
}

async function causeOf(trail: Trail, finding: Finding, entry: LiveEntry | undefined): Promise<Change | undefined> {
  const { kind, item } = finding;
  const { causes, reversedBy = [] } = FINDING_KINDS[kind];
  if (causes.length === 0) return undefined;

  const change = await trail.newest({
    target: targetOf(finding),
    subject: (kind === 'entry-tags' && entry?.accessEntryArn) || finding.subject,
    eventNames: [...causes, ...reversedBy],
    // Anything older was done to an earlier entry of the same principal.
    since: entry && later(entry.createdAt, -CLOCK_SKEW_MS),
    accepts: ({ write, settings }) =>
      item === undefined || (write && 'policyArn' in write ? write.policyArn === item : !!settings?.includes(item)),
  });
  if (!change || !causes.includes(change.actor.eventName)) return undefined;

  // If its result is not what is live, a newer call has yet to reach CloudTrail.
  const { write } = change;
  return !write || 'rule' in write || isWritten(entry, write) ? change : undefined;
}
