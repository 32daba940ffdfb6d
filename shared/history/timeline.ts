import pMap from 'p-map';
import { countBefore, isSame, sortedSet } from '../model/collections.js';
import { parsePrincipalArn } from '../model/principal.js';
import { type Archive, STORE_CALLS } from './archive.js';
import { isRegrade, WORDED } from './regrade.js';
import { joiner, withSharedAssumers } from './routes.js';
import type { Sighting } from './sightings.js';
import { bySubject, contentOf } from './states.js';
import type { Attribution, Basis, Content, Grant, Read, Section } from './stored-formats.js';

/** A stretch over which every read found the same for one principal or rule. */
export interface Stretch {
  /** Left out: there was no such entry or rule. */
  grant?: Grant;
  /** The read that first found it so. */
  read: Read;
  /** The start of the last read that found it otherwise. Left out: no earlier read says. */
  after?: string;
  attribution?: Attribution;
  /** It differs from the stretch before only in how it was read, so nothing began or ended. */
  regraded?: true;
  /** How it was graded before each regrade, oldest first. */
  earlier?: { grant: Grant; until: string }[];
}

type Joined = Omit<Content, 'grants'> & { grants: Grant[]; idle?: Set<string> };

/** One target through a run of reads. */
export interface Timeline {
  /** One whose state is no longer stored counts as unreadable. */
  sightings: Sighting[];
  /** By subject, oldest first. */
  stretches: Map<string, Stretch[]>;
  /** By subject, the reads of a few principals that named it. */
  readAlone: Map<string, Set<Read>>;
  /** When the last read that covered this subject started. */
  lastReadOf(subject: string): string | undefined;
  /** Whether IAM could not say, for some read, which principals were alive. */
  lackedIam: boolean;
  /** What the reads of a cluster's inside stood on. */
  bases: { basis: Basis; startedAt: string }[];
}

const EXPIRED = { cause: 'unreadable', reason: 'Its record for that month has expired or was removed.' } as const;

/** With `isWanted`, it follows only those subjects. */
export async function timelineOf(
  archive: Archive,
  target: Section,
  seen: Sighting[],
  isWanted?: (subject: string) => boolean,
): Promise<Timeline> {
  const names = sortedSet(seen.flatMap((one) => ('state' in one ? one.month : [])));
  const load = async (name: string) => [name, await archive.targetMonth(name, target, isWanted)] as const;
  const months = new Map(await pMap(names, load, STORE_CALLS));
  const timeline = newTimeline();
  const join = joiner();
  function joined(stored: Content): Joined {
    if (target.section === 'assumers') return { grants: withSharedAssumers(stored) };
    // The other sections have no items that must be joined.
    if (target.section !== 'kubernetes') return stored as Joined;
    const idle = new Set(stored.grants.flatMap((item) => ('idle' in item ? item.idle : [])));
    return { basis: stored.basis ?? WORDED, idle, grants: join(stored) };
  }
  let last: { key: string; content?: Joined } | undefined;
  for (const sighting of seen) {
    if ('cause' in sighting) {
      timeline.sightings.push(sighting);
      continue;
    }
    const { month, runs } = sighting;
    const [{ first }] = runs;
    const key = 'state' in sighting ? `${month} ${sighting.state}` : 'absent';
    if (key !== last?.key) {
      const states = months.get(month)?.states ?? [];
      const stored = 'state' in sighting && contentOf(states, sighting.state);
      last = { key, content: stored === false ? { grants: [] } : stored && joined(stored) };
      if (last.content?.basis) timeline.bases.push({ basis: last.content.basis, startedAt: first.startedAt });
    }
    const { content } = last;
    timeline.sightings.push(content ? sighting : { ...EXPIRED, month, runs });
    if (!content) continue;
    if (content.unlistedPrincipals) timeline.lackedIam = true;
    // Of whole reads that saw the same, only the first and the last can date a change.
    if (!content.only) for (const read of [first, runs.at(-1)?.last ?? first]) timeline.see(content, read);
    else if (!isWanted || content.only.some(isWanted))
      for (const read of runs.flatMap((run) => run.reads())) timeline.see(content, read);
  }

  for (const attribution of [...months.values()].flatMap((month) => month?.attributions ?? [])) {
    const stretch = timeline.stretches
      .get(attribution.subject)
      ?.find(({ read }) => read.startedAt === attribution.seenAt);
    if (stretch) stretch.attribution = attribution;
  }
  return timeline;
}

/** Whether a read that started between these times, both included, found a state. No `to`: at any time since. */
export function wasReadBetween({ sightings }: Timeline, from: string, to: string | undefined): boolean {
  return sightings.some((sighting) => {
    if (!('state' in sighting)) return false;
    const { runs } = sighting;
    const reads = runs[countBefore(runs, ({ last }) => last.startedAt >= from)]?.reads() ?? [];
    const first = reads[countBefore(reads, ({ startedAt }) => startedAt >= from)];
    return first !== undefined && (to === undefined || first.startedAt <= to);
  });
}

function newTimeline(): Timeline & { see(content: Joined, read: Read): void } {
  const stretches = new Map<string, Stretch[]>();
  const readAlone = new Map<string, Set<Read>>();
  /** Of those read by name since the last whole read. */
  const lastReadAlone = new Map<string, string>();
  let lastWholeRead: string | undefined;
  let lastContent: Joined | undefined;
  const lastReadOf = (subject: string) => lastReadAlone.get(subject) ?? lastWholeRead;

  function compare(content: Joined, read: Read): void {
    const grants = bySubject(content.grants);
    for (const subject of content.only ?? new Set([...stretches.keys(), ...grants.keys()])) {
      const known = stretches.get(subject) ?? [];
      const open = known.at(-1);
      const before = open?.grant;
      const grant = keepDeadStatus(grants.get(subject), before, content);
      // Each month has its own copy. Once that is taken up, the month's other states compare by identity.
      if (open && isSame(before, grant)) open.grant = grant;
      if (isSameAccess(open?.grant, grant)) continue;
      stretches.set(subject, known);
      const next = { grant, read, after: lastReadOf(subject) };
      if (!isRegrade({ ...lastContent, grant: before }, { ...content, grant })) extend(known, next);
      else if (!open || !before || !grant) known.push({ ...next, regraded: true });
      else Object.assign(open, { grant, earlier: [...(open.earlier ?? []), { grant: before, until: read.startedAt }] });
    }
  }

  function see(content: Joined, read: Read): void {
    if (content !== lastContent) compare(content, read);
    lastContent = content;
    for (const subject of content.only ?? []) {
      lastReadAlone.set(subject, read.startedAt);
      readAlone.set(subject, (readAlone.get(subject) ?? new Set<Read>()).add(read));
    }
    if (content.only) return;
    lastWholeRead = read.startedAt;
    lastReadAlone.clear();
  }

  return { sightings: [], stretches, lackedIam: false, bases: [], readAlone, lastReadOf, see };
}

/**
 * A slow read can see a change that a quick one, started later, was too early for. That looks like a change made,
 * undone and made again, and is taken for the one change that explains it.
 */
function extend(stretches: Stretch[], next: Stretch): void {
  const [original, slow, quick] = [stretches.at(-3), stretches.at(-2), stretches.at(-1)];
  const overlapped = slow?.after !== undefined && next.after !== undefined && next.after < slow.read.finishedAt;
  if (overlapped && isSameAccess(slow.grant, next.grant) && isSameAccess(original?.grant, quick?.grant)) {
    stretches.splice(-2, 2, { ...slow, after: next.after });
  } else {
    stretches.push(next);
  }
}

/** Two rules with one subject give the same access, even if the group was renamed. */
function isSameAccess(a: Grant | undefined, b: Grant | undefined): boolean {
  return (a !== undefined && b !== undefined && 'targetNetworkCidr' in a) || isSame(a, b);
}

/** When IAM could not be listed, an entry keeps the `dead` status that it had. */
function keepDeadStatus(grant: Grant | undefined, before: Grant | undefined, { unlistedPrincipals }: Joined) {
  if (!(unlistedPrincipals && grant && 'createdAt' in grant && before && 'createdAt' in before)) return grant;
  const isUnlisted = unlistedPrincipals.includes(parsePrincipalArn(grant.principalArn)?.kind ?? '');
  return isUnlisted && grant.createdAt === before.createdAt ? { ...grant, dead: before.dead } : grant;
}
