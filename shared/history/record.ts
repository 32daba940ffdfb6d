import pMap from 'p-map';
import { contextFor } from '../compare/target-result.js';
import { groupBy } from '../model/collections.js';
import type { PinnedState } from '../model/desired.js';
import { UserError } from '../model/errors.js';
import type { Finding } from '../model/finding.js';
import { shortHash } from '../model/hash.js';
import type { Inventory, LiveCluster, LiveEndpoint } from '../model/inventory.js';
import type { Snooze } from '../model/memory.js';
import { refOf, targetKey, targetOf } from '../model/target.js';
import { latest } from '../model/time.js';
import { requireSameAccount, type Store } from '../store/store.js';
import { Archive, dayOf, monthOf, STORE_CALLS } from './archive.js';
import { type ActorOf, recordAuthors } from './authors.js';
import { indexMonths } from './month-index.js';
import {
  holdersOf,
  observeAssumers,
  observeCluster,
  observeEndpoint,
  observeInside,
  observePeople,
  observeTrust,
} from './observe.js';
import { observeTerms } from './observe-terms.js';
import { ASSUMERS, isScheduled, isWhole, peopleSection, sightingsOf, TRUST } from './sightings.js';
import { stateId, withState } from './states.js';
import type { Content, Found, Section, Unread } from './stored-formats.js';

export interface Recording {
  inventory: Inventory;
  pinned: PinnedState;
  runId: string;
  now: Date;
  /** A read of named targets asks it only about the changes that it is the first to see. */
  actorOf?: ActorOf;
  /** With these two, the record says which drift was snoozed. */
  findings?: Finding[];
  snoozes?: Snooze[];
}

/** Adds one read to the history. Runs may overlap, arrive in any order and be repeated. */
export async function recordHistory(
  store: Store,
  { inventory, pinned, runId, now, actorOf, findings = [], snoozes = [] }: Recording,
): Promise<void> {
  const { account, startedAt, scope, regions } = inventory;
  const archive = new Archive(store);
  const isStored = await storedStates(archive, inventory);
  const context = contextFor(inventory, pinned.state, now);
  const { iam } = context;
  const faults: UserError[] = [];

  async function keep(section: Section, seen: Content | Unread) {
    if ('cause' in seen) return seen;
    const state = stateId(seen);
    try {
      if (!isStored(section, state)) {
        await archive.changeTargetMonth(monthOf(startedAt), section, ({ states }) => ({
          states: withState(states, seen),
        }));
      }
      return { state, ...(seen.only && { partial: true }) };
    } catch (error) {
      // One damaged document must not cost the other targets their record.
      if (!(error instanceof UserError)) throw error;
      faults.push(error);
      return { cause: 'unreadable', reason: error.message } as const;
    }
  }

  const findingsOn = groupBy(snoozes.length > 0 ? findings : [], (finding) => targetKey(targetOf(finding)));
  async function keepTarget(live: LiveCluster | LiveEndpoint): Promise<Found> {
    const target = refOf(live);
    const seen = live.type === 'cluster' ? observeCluster(live, iam) : observeEndpoint(live, pinned.state.groupNames);
    const inside = live.type === 'cluster' && !('cause' in seen) && observeInside(live, iam, inventory);
    const kept = {
      ...target,
      ...(await keep(target, seen)),
      ...(inside && { inside: await keep({ ...target, section: 'kubernetes' }, inside) }),
    };
    const terms = 'state' in kept && observeTerms(live, context, findingsOn.get(targetKey(live)) ?? [], snoozes);
    const stored = terms && (await keep({ ...target, section: 'terms' }, terms));
    return stored && 'state' in stored ? { ...kept, terms: stored.state } : kept;
  }

  async function keepPeople(holder: string) {
    const section = peopleSection(holder);
    return { holder: section.name, ...(await keep(section, observePeople(inventory, holder))) };
  }

  const people = inventory.people && (await pMap(holdersOf(inventory), keepPeople, STORE_CALLS));
  const trusted = observeTrust(inventory);
  const trust = trusted && (await keep(TRUST, trusted));
  const assumable = observeAssumers(inventory);
  const assumers = assumable && (await keep(ASSUMERS, assumable));

  // States go first, so that no read is ever logged without them.
  const view = {
    desiredState: pinned.revision,
    scope: { ...scope, targets: scope.targets?.map(refOf) },
    regions,
    unlisted: inventory.unlisted.map(({ type, region, failure }) => ({ type, region, reason: failure.reason })),
    targets: await pMap([...inventory.clusters, ...inventory.endpoints], keepTarget, STORE_CALLS),
    ...(people && { people }),
    ...(trust && 'state' in trust && { trust: trust.state }),
    ...(assumers && { assumers }),
  };
  const read = { runId, startedAt, finishedAt: endOf(inventory, now), view: { id: shortHash(view, 12), ...view } };
  await archive.addRead(account, read);
  const earlier = (await archive.readsOn([dayOf(startedAt)])).filter((other) => other.startedAt < startedAt);
  if (faults[0]) throw faults[0];
  if (actorOf) await recordAuthors(archive, read, now, actorOf);
  // The index only saves time, so the day's first scan tries it, and a failure waits for the next day's.
  if (isScheduled(read) && !earlier.some(isScheduled)) await indexMonths(store).catch(() => {});
}

/** Tells from the last log which states this month holds already, so that an unchanged target costs no call. */
async function storedStates(archive: Archive, { account, startedAt }: Inventory) {
  const days = await archive.days();
  const day = days.findLast((other) => other <= dayOf(startedAt)) ?? days[0];
  // If that log is damaged, this read is still worth keeping.
  const log = day === undefined ? undefined : await archive.log(day).catch(() => undefined);
  requireSameAccount(archive.store, log?.account, account);
  const reads = day && log && monthOf(day) === monthOf(startedAt) ? await archive.readsOn([day]) : [];
  const hasCheckpoint = await archive.checkpointsIn(monthOf(startedAt));
  return (target: Section, state: string) => {
    const last = sightingsOf(target, reads).findLast((sighting) => isWhole(sighting) || 'cause' in sighting);
    return hasCheckpoint(target) && last !== undefined && 'state' in last && last.state === state;
  };
}

/** IAM is read last. Where it was not, all that is known is that the read is over by now. */
function endOf({ startedAt, iam, clusters, endpoints }: Inventory, now: Date): string {
  const lastBegun = [...clusters, ...endpoints].reduce((last, { readAt }) => latest(last, readAt), startedAt);
  return iam?.readAt !== undefined && iam.readAt >= lastBegun ? iam.readAt : latest(lastBegun, now.toISOString());
}
