import {
  type Candidate,
  candidatesOf,
  type Holding,
  holdingOf,
  isCertainAdmin,
  noteOnDoubtfulAdmin,
} from '../access/admins.js';
import { remember } from '../model/collections.js';
import type { ClusterDiff } from '../model/comparison.js';
import type { WayIn } from './lock-out.js';

/**
 * What a cluster's principals hold as its plan is played through. Working out a principal's paths is most of a plan's
 * time, so it is done only for those that the plan changes, and for as many others as it takes to find one way in.
 */
export function principalsOf(cluster: ClusterDiff) {
  const candidates = new Map(candidatesOf(cluster).map((candidate) => [candidate.principalArn, candidate]));
  const holdings = new Map<Candidate, Holding>();
  const searches = new Map<WayIn, { unseen: Iterator<Candidate>; confirmed: Set<string>; unconfirmed: Set<string> }>();

  const searchFor = (way: WayIn) =>
    remember(searches, way, () => ({
      unseen: candidates.values(),
      confirmed: new Set<string>(),
      unconfirmed: new Set<string>(),
    }));

  const current = (candidate: Candidate) =>
    remember(holdings, candidate, () =>
      holdingOf(cluster.access, candidate.principalArn, candidate.live, candidate.dead),
    );

  function weigh(way: WayIn, candidate: Candidate): void {
    const holders = searchFor(way)[candidate.confirmed ? 'confirmed' : 'unconfirmed'];
    if (way.remainsWith(current(candidate), candidate, cluster)) holders.add(candidate.principalArn);
    else holders.delete(candidate.principalArn);
  }

  let doubtful: string | undefined;

  return {
    /** Why the last one with this way in is kept. */
    reasonFor(way: WayIn): string {
      if (way.remainsWith !== isCertainAdmin) return way.reason;
      doubtful ??= noteOnDoubtfulAdmin(candidates.values(), cluster);
      return way.reason + doubtful;
    },
    find: (principalArn: string) => candidates.get(principalArn),
    holdingOf: current,
    change(candidate: Candidate, holding: Holding): void {
      holdings.set(candidate, holding);
      for (const way of searches.keys()) weigh(way, candidate);
    },
    /** Another principal with this way in whom IAM confirms, or else one whom it does not. */
    othersWith(way: WayIn, { principalArn }: Candidate): { confirmed?: string; unconfirmed?: string } {
      const { unseen, confirmed, unconfirmed } = searchFor(way);
      const another = ([first, second]: Iterable<string>) => (first === principalArn ? second : first);
      while (!another(confirmed)) {
        const next = unseen.next();
        if (next.done) return { unconfirmed: another(unconfirmed) };
        weigh(way, next.value);
      }
      return { confirmed: another(confirmed) };
    },
  };
}
